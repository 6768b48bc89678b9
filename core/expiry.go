package core

import (
	"strconv"

	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
)

// expirationOf returns a message's own time to live, or none.
func expirationOf(m *message.Message) (ttl int64, err error) {
	text, found := m.Properties().Get(message.Expiration)
	if !found {
		return none, nil
	}
	ttl, err = strconv.ParseInt(alias.String(text), 10, 64)
	switch {
	case ttl < 0:
		return none, refuse(Conflict, "invalid expiration '%s': {value_negative,%s}", text, text)
	case ttl > MaxTTL:
		return none, refuse(Conflict, "invalid expiration '%s': {value_too_large,%s}", text, text)
	case err != nil:
		return none, refuse(Conflict, "invalid expiration '%s': no_integer", text)
	}
	return ttl, nil
}

// deadlineOfNext is deadlineOf for what l.peek returned. A session must finish a
// delivery that it has begun [MQTT-4.4.0-1], and one of exactly once that it may have.
func (q *Queue) deadlineOfNext(l *lane, e *entry) int64 {
	if q.mustFinish(l, e) || q.spec.role == roleInbox && e.message.Persistent() && len(l.requeued) > 0 {
		return never
	}
	return q.deadlineOf(e.message)
}

// mustFinish is true of a message whose packet id a client may remember, and would take
// for that of a later one.
func (q *Queue) mustFinish(l *lane, e *entry) bool {
	return q.spec.role == roleInbox && e.seq < l.sentBelow && e.message.ExactlyOnce()
}

// deadlineOf returns when a message in this queue expires.
func (q *Queue) deadlineOf(m *message.Message) int64 { return deadline(m, q.rules.messageTTL) }

func deadline(m *message.Message, longest int64) int64 {
	own, _ := expirationOf(m)                       // it was checked when it was published
	ttl := int64(min(uint64(own), uint64(longest))) // unsigned, none is the greatest
	switch ttl {
	case none:
		return never
	case 0:
		return m.Time()
	default:
		// The message's time was rounded down, and it must not expire early.
		return after(m.Time()+1, ttl)
	}
}

// expire takes expired messages off the front of each lane, and sets the timer
// for the next. As in RabbitMQ, one behind a live message waits for its turn.
func (q *Queue) expire(now int64) (starved *lane) {
	next, empty := int64(never), true
	for i := range q.lanes {
		l := &q.lanes[i]
		for q.deliverable(l) && l.deadline <= now {
			e := l.peek()
			if e == nil && len(l.requeued) == 0 && l.paged.deadline > now {
				l.deadline = l.paged.deadline
				break
			} else if e == nil {
				starved = l
				break
			}
			if l.deadline = q.deadlineOfNext(l, e); l.deadline <= now {
				q.kill(l, e, Expired)
			}
		}
		if l.deadline > now {
			next = min(next, l.deadline)
		}
		empty = empty && l.ready() == 0 && l.taken.Len() == 0
	}
	q.mayExpire = !empty
	q.wakeAt(next)
	return starved
}

// trim drops messages from the front until the queue is within its limits.
func (q *Queue) trim() (starved *lane) {
	for index := q.front(); index >= 0 && q.rules.exceeded(q.ready, q.readyBytes); index = q.front() {
		l := &q.lanes[index]
		e := l.peek()
		if e == nil {
			return l
		}
		if q.pinned = q.mustFinish(l, e); q.pinned {
			break
		}
		q.kill(l, e, Overflowed)
	}
	return nil
}

// touch restarts the clock of x-expires.
func (q *Queue) touch() {
	if q.rules.expires != none {
		q.usedAt = clock()
		q.wakeAt(q.abandonedAt())
	}
}

func (q *Queue) lockAndTouch() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.touch()
}

// abandonedAt is when the queue is to be deleted for want of use.
func (q *Queue) abandonedAt() int64 {
	if q.rules.expires == none || len(q.consumers) > 0 {
		return never
	}
	return after(q.usedAt+1, q.rules.expires)
}

func (q *Queue) wakeAt(at int64) {
	if q.timer.needs(at) && !q.deleted {
		q.timer.set(q.vhost.broker, at, q.wake)
	}
}

func (q *Queue) wake() {
	q.mu.Lock()
	q.timer.rang()
	abandonedAt := q.abandonedAt()
	abandoned := abandonedAt <= clock()
	if !abandoned {
		q.wakeAt(abandonedAt)
	}
	q.serveAndUnlock()
	if abandoned {
		q.vhost.OwnClient().discard(q, DeleteConditions{ifAbandoned: true})
	}
}
