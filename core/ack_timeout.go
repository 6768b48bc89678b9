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

const timeoutArgument = "x-consumer-timeout"

// timeout is the consumer's own or else its queue's, and not positive if there is none.
func (c *Consumer) timeout() int64 {
	if c.autoAck || c.fetching || c.subscriber {
		return none
	}
	if own, given := c.about().Arguments.Get(timeoutArgument).Int(); given {
		return own
	}
	return c.queue.rules.consumerTimeout
}

// setTimeout follows the queue's rules. What the consumer took while it had no timeout has none.
func (c *Consumer) setTimeout() {
	timeout := c.timeout()
	switch {
	case c.overdue == nil && timeout > 0:
		c.overdue = &ackWatch{timeout: timeout, since: map[Hold]int64{}}
	case c.overdue == nil:
	case timeout > 0:
		c.overdue.timeout = timeout
		c.overdue.timer.set(c.queue.vhost.broker, clock(), c.checkOverdue)
	default:
		c.overdue.timeout = never
	}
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
