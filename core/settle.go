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
	// Written is Ack for a message that was Sent, and counts as no acknowledgement.
	Written
)

func (o Outcome) consumes() bool { return o == Ack || o == Written }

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

// Postpone ends a hold at the next Flush. Its message comes back after that many
// milliseconds, unless that exceeds its queue's delivery limit.
func (c *Client) Postpone(hold Hold, delay int64) {
	r := c.gather()
	if !r.forwardNow(Settlement{hold, Return}, delay) {
		c.Settle(hold, Return)
	}
}

// Settle ends holds of one vhost at once, for callers that are not on their
// client's goroutine. Like Resume, it must be called with no lock held that a
// sink takes.
func Settle(settlements []Settlement) {
	if len(settlements) == 0 {
		return
	}
	c := settlements[0].Consumer.queue.vhost.OwnClient()
	for _, s := range settlements {
		c.Settle(s.Hold, s.Outcome)
	}
	c.Flush()
}

// settle ends the run's holds in memory, and notes what the store must hear.
func (r *run) settle() {
	for rest := r.settlements; len(rest) > 0; {
		c, q, acks := rest[0].Consumer, rest[0].Consumer.queue, 0
		q.mu.Lock()
		for ; len(rest) > 0 && rest[0].Consumer == c; rest = rest[1:] {
			if rest[0].Outcome == Ack && !c.autoAck {
				acks++
			}
			if change := q.settle(rest[0], q.fateOf(rest[0])); change.disk != notOnDisk {
				r.records = append(r.records, change)
			}
		}
		c.count(Acked, acks)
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

// fate is what a settlement does to a message that is not acknowledged.
type fate struct {
	// counted says that it adds to the delivery count.
	counted bool
	// leaves says that the message goes from its queue, for that reason.
	leaves bool
	reason Drop
}

func (q *Queue) fateOf(s Settlement) fate {
	switch r := q.rules; {
	case s.Outcome.consumes():
		return fate{}
	case s.Outcome == Reject:
		return fate{leaves: true, reason: Rejected}
	case s.Outcome == Requeue && q.vhost.broker.stopping.Load():
		return fate{} // that is no fault of the message's
	case q.inbox != nil:
		return fate{} // MQTT sends it again unaltered
	case r.deliveryLimit != none && int64(q.lanes[s.lane].returns[s.Seq]) >= r.deliveryLimit:
		return fate{counted: true, leaves: true, reason: Undeliverable}
	default:
		waits := s.Outcome == Requeue && r.retryFailed || s.Outcome == Return && r.retryReturn
		return fate{counted: true, leaves: waits, reason: retrying}
	}
}

// settle takes the fate from its caller, since asking twice could give two answers.
func (q *Queue) settle(s Settlement, f fate) record {
	if q.deleted {
		return record{}
	}
	s.Consumer.give(s.Hold)
	q.enlist(s.Consumer)
	l := &q.lanes[s.lane]
	if s.Outcome.consumes() {
		return q.release(l, s.Seq)
	}
	if f.counted {
		l.setReturns(s.Seq, l.returns[s.Seq]+1)
	}
	if f.leaves {
		return q.condemn(q.release(l, s.Seq), f.reason)
	}
	e := l.taken.Get(s.Seq)
	q.heldBytes -= int64(e.bodySize)
	l.requeued.push(s.Seq)
	l.deadline = 0
	q.becameReady(int(s.lane), e)
	return record{lane: l.id, entry: *e, returns: l.returns[s.Seq]}
}

// release takes a held message out of its lane.
func (q *Queue) release(l *lane, seq uint64) record {
	e, _ := l.taken.Remove(seq)
	q.stir()
	q.heldBytes -= int64(e.bodySize)
	q.forget(e.message)
	return l.depart(e)
}
