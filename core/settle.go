package core

// Outcome is what becomes of a message that was held.
type Outcome uint8

// The outcomes of a hold.
const (
	// Ack consumes the message.
	Ack Outcome = iota
	// Requeue puts it back in its place after a failure, such as the loss of its
	// consumer.
	Requeue
	// Return is Requeue for a message that was handed back without a failure. Only
	// x-delayed-retry-type tells the two apart.
	Return
	// Reject drops or dead-letters it.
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
	// A count must reach the journal before any later end of its message.
	r.stores = r.stores || (outcome == Requeue || outcome == Return) && hold.Consumer.queue.stored
}

// Settle ends holds of one vhost at once, for callers that are not on their
// client's goroutine. Like Resume, it must be called with no lock held that a
// sink takes.
func Settle(settlements []Settlement) {
	if len(settlements) == 0 {
		return
	}
	c := settlements[0].Consumer.queue.vhost.internalClient()
	for _, s := range settlements {
		c.Settle(s.Hold, s.Outcome)
	}
	c.Flush()
}

// settle ends the run's holds in memory, and notes what the store must hear.
func (r *run) settle() {
	for rest := r.settlements; len(rest) > 0; {
		q := rest[0].Consumer.queue
		q.mu.Lock()
		for ; len(rest) > 0 && rest[0].Consumer.queue == q; rest = rest[1:] {
			if change := q.settle(rest[0]); change.disk != notOnDisk {
				r.records = append(r.records, change)
			}
		}
		q.unlock()
		r.target(q)
	}
	for _, q := range r.handovers {
		q.mu.Lock()
		q.handingOver = false
		q.activate()
		q.mu.Unlock()
		r.target(q)
	}
}

func (q *Queue) settle(s Settlement) record {
	if q.deleted {
		return record{}
	}
	s.Consumer.give(s.Hold)
	q.enlist(s.Consumer)
	l := &q.lanes[s.lane]
	if s.Outcome == Ack {
		return q.release(l, s.Seq)
	}
	reason, leaves := q.fateOf(s)
	if s.Outcome != Reject && !q.excused(s) {
		l.setReturns(s.Seq, l.returns[s.Seq]+1)
	}
	if leaves {
		return q.condemn(q.release(l, s.Seq), reason)
	}
	e := l.taken.Get(s.Seq)
	l.requeued.push(s.Seq)
	l.deadline = 0
	q.becameReady(int(s.lane), e)
	return record{lane: l.id, entry: *e, returns: l.returns[s.Seq]}
}

// fateOf reports whether a message that is not acknowledged will leave its queue, and why.
func (q *Queue) fateOf(s Settlement) (reason Drop, leaves bool) {
	switch r := q.rules; {
	case s.Outcome == Reject:
		return Rejected, true
	case q.excused(s):
		return 0, false
	case r.deliveryLimit != none && int64(q.lanes[s.lane].returns[s.Seq]) >= r.deliveryLimit:
		return Undeliverable, true
	default:
		return retrying, s.Outcome == Requeue && r.retryFailed || s.Outcome == Return && r.retryReturn
	}
}

// excused reports whether a message comes back only because the broker is stopping.
func (q *Queue) excused(s Settlement) bool {
	return s.Outcome == Requeue && q.vhost.broker.stopping.Load()
}

// release takes a held message out of its lane.
func (q *Queue) release(l *lane, seq uint64) record {
	e, _ := l.taken.Remove(seq)
	q.forget(e.message)
	return l.depart(e)
}
