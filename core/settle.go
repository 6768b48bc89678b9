package core

import (
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/internal/ordered"
)

// Outcome is what becomes of a message that was held.
type Outcome uint8

// The outcomes of a hold.
const (
	// Ack consumes the message.
	Ack Outcome = iota
	// Requeue puts it back in its place, to be delivered again.
	Requeue
	// Reject drops it.
	Reject
)

// Settlement ends a hold.
type Settlement struct {
	Hold
	Outcome Outcome
}

// Settle ends a hold at the next Flush.
func (c *Client) Settle(hold Hold, outcome Outcome) {
	r := c.gather()
	r.settlements = append(r.settlements, Settlement{hold, outcome})
}

// erasure is a settled message that the store has yet to hear of.
type erasure struct {
	lane  journal.Lane
	entry entry
}

// Settle ends holds of one broker at once, for callers that are not on their
// client's goroutine. It returns the batch that makes that safe. Like Resume, it
// must be called with no lock held that a sink takes.
func Settle(settlements []Settlement) journal.Ticket {
	var erasures ordered.Deque[erasure]
	for rest := settlements; len(rest) > 0; {
		q := rest[0].Consumer.queue
		q.mu.Lock()
		for ; len(rest) > 0 && rest[0].Consumer.queue == q; rest = rest[1:] {
			if e := q.settle(rest[0]); e.disk != notOnDisk {
				erasures.Reserve(len(rest))
				erasures.Push(erasure{q.lane, e})
			}
		}
		q.serveAndUnlock()
	}
	if erasures.Len() == 0 {
		return 0
	}
	defer erasures.Truncate(0)
	w := settlements[0].Consumer.queue.vhost.broker.journal.Begin()
	for _, e := range erasures.Items() {
		e.entry.erase(w, e.lane)
	}
	return w.End()
}

// settle returns the entry that left the queue, if one did.
func (q *Queue) settle(s Settlement) entry {
	if q.deleted {
		return entry{}
	}
	s.Consumer.held--
	q.enlist(s.Consumer)
	switch s.Outcome {
	case Requeue:
		q.requeued.push(s.Seq)
		return entry{}
	case Reject:
		q.vhost.broker.CountDrop(Rejected, 1)
	case Ack:
	}
	e, _ := q.taken.Remove(s.Seq)
	q.forget(e.message)
	return e
}
