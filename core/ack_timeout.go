package core

import "fmt"

// AckTimeout is why a consumer that held a message for too long is served no more.
type AckTimeout struct {
	Milliseconds int64
}

func (e *AckTimeout) Error() string {
	return fmt.Sprintf("delivery acknowledgement timed out. Timeout value used: %d ms", e.Milliseconds)
}

// ackWatch enforces x-consumer-timeout for one consumer.
type ackWatch struct {
	timeout int64
	since   map[Hold]int64
	timer   alarmClock
	missed  bool
}

func (c *Consumer) watch(hold Hold) {
	now := clock() + 1
	c.overdue.since[hold] = now
	if at := after(now, c.overdue.timeout); c.overdue.timer.needs(at) {
		c.overdue.timer.set(c.queue.vhost.broker, at, c.checkOverdue)
	}
}

func (c *Consumer) endWatchIfDone() {
	if c.overdue != nil && c.Cancelled() && (c.held == 0 || c.queue.deleted) {
		c.overdue.timer.stop()
	}
}

func (c *Consumer) checkOverdue() {
	q, w := c.queue, c.overdue
	q.mu.Lock()
	defer q.mu.Unlock()
	w.timer.rang()
	if q.deleted || w.missed {
		return
	}
	next := int64(never)
	for _, since := range w.since {
		next = min(next, after(since, w.timeout))
	}
	if next > clock() {
		w.timer.set(q.vhost.broker, next, c.checkOverdue)
		return
	}
	w.missed, c.started = true, false
	q.delist(c)
	c.sink.Cancelled(&AckTimeout{w.timeout})
}
