package core

import (
	"math"

	"github.com/warrenmq/warren/core/message"
)

// DeliveryCountHeader is added to a message that has come back, and says how often.
const DeliveryCountHeader = "x-delivery-count"

// serveAndUnlock does all that a change to the queue has made possible.
func (q *Queue) serveAndUnlock() {
	if q.advanceAndUnlock(0) {
		q.vhost.bury(q)
	}
}

func (q *Queue) lockAndServe() {
	q.mu.Lock()
	q.serveAndUnlock()
}

// advanceAndUnlock reads from disk at most once on the caller's goroutine, which
// makes a connection that resumes many consumers pace the reading, and leaves
// any more to the background. It reports whether there are dead to bury.
func (q *Queue) advanceAndUnlock(now int64) (dead bool) {
	starved := q.advance(now)
	if starved == nil || q.loading != nil {
		dead = len(q.dead) > 0
		q.unlock()
		return dead
	}
	q.load(starved)
	more := q.advance(now) != nil && !q.pumping
	q.pumping = q.pumping || more
	dead = len(q.dead) > 0
	q.unlock()
	b := q.vhost.broker
	b.relieve(0)
	if more {
		b.inBackground(q.pump)
	}
	return dead
}

// pump waits for its turn before it looks whether a read is still wanted. Otherwise
// thousands of queues would read at once, for the room in a few connections.
func (q *Queue) pump() {
	turns := q.vhost.broker.pumpTurns
	turns <- struct{}{}
	defer func() { <-turns }()
	q.mu.Lock()
	q.pumping = false
	q.serveAndUnlock()
}

// advance delivers, expires and trims as far as memory allows. It returns the
// lane whose next message it must have from disk to go on, if any. A time of
// zero stands for the present.
func (q *Queue) advance(now int64) (starved *lane) {
	if q.fault != nil {
		return nil
	}
	if now == 0 && q.mayExpire {
		now = clock()
	}
	if starved = q.dispatch(now); starved == nil && q.mayExpire {
		starved = q.expire(now)
	}
	if starved == nil && !q.rules.refusing && q.rules.exceeded(q.ready, q.readyBytes) {
		// Trimming brings another message to the front, with a deadline of its own.
		if starved = q.trim(); starved == nil && q.mayExpire {
			starved = q.expire(now)
		}
	}
	if q.inbox != nil && len(q.willing) > 0 && q.beginReplay() {
		q.vhost.broker.inBackground(q.replay)
	}
	return starved
}

// dispatch serves the willing consumers of the highest priority in turn.
func (q *Queue) dispatch(now int64) (starved *lane) {
	for len(q.willing) > 0 && q.front() >= 0 {
		c, turn := q.willing[0], 1
		if c.next == c {
			turn = math.MaxInt
		}
		switch full, starved := q.serve(c, turn, now); {
		case starved != nil:
			return starved
		case full:
			q.delist(c)
		default:
			ring, _ := q.ringOf(c) // forgiving may have put another first
			q.willing[ring] = c.next
		}
	}
	return nil
}

// serve offers a consumer up to turn messages, and reports why it stopped early.
func (q *Queue) serve(c *Consumer, turn int, now int64) (full bool, starved *lane) {
	if !c.sink.Begin(c) {
		return true, nil
	}
	var made deliveryCounts
	defer c.countDeliveries(&made)
	defer c.sink.End()
	for index := q.front(); turn > 0 && index >= 0; index = q.front() {
		l := &q.lanes[index]
		e := l.peek()
		if e == nil {
			return false, l
		}
		// A message with no time to live may still go to a consumer that is waiting.
		if q.mayExpire && q.deadlineOfNext(l, e) < now {
			q.kill(l, e, Expired)
			continue
		}
		if !mayRead(c.rule, e.message) {
			if q.withhold(c, l, e) {
				return true, nil
			}
			continue
		}
		if !q.offer(c, index, e, &made) {
			return true, nil
		}
		turn--
	}
	return false, nil
}

// offer reports whether the consumer can take more.
func (q *Queue) offer(c *Consumer, index int, e *entry, made *deliveryCounts) bool {
	l := &q.lanes[index]
	d := Delivery{Hold{c, e.seq, uint16(index)}, e.message, e.seq < l.sentBelow, e.disk != notOnDisk}
	if l.returns != nil || e.message.Retried() {
		l.countOn(&d)
	}
	answer := c.sink.Offer(d)
	if answer == Declined {
		return false
	}
	if made[answer]++; d.Redelivered {
		c.count(Redelivered, 1)
	}
	if answer != Consumed {
		q.pop(l, e, true)
		c.take(d.Hold)
		return c.hasCredit()
	}
	if l.returns != nil {
		l.depart(*e)
	}
	q.pop(l, e, false)
	return true
}

// countOn tells a delivery how often its message has come back.
func (l *lane) countOn(d *Delivery) {
	headers := d.Message.Properties().Headers()
	if count := l.returns[d.Seq]; count > 0 {
		d.Message, d.Redelivered = d.Message.WithHeaders(withDeliveryCount(headers, count)), true
	} else if d.Message.Retried() {
		// It brought its count with it, from the time that it spent away.
		carried, _ := headers.Get(DeliveryCountHeader).Int()
		l.setReturns(d.Seq, uint32(carried))
		d.Redelivered = true
	}
}

func withDeliveryCount(headers message.Table, count uint32) message.Table {
	return headers.Without(DeliveryCountHeader).AppendInt(DeliveryCountHeader, int64(count))
}
