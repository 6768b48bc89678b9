package core

import (
	"slices"

	"github.com/warrenmq/warren/core/message"
)

// Transaction gathers messages that are routed at once, as in RabbitMQ, and reach
// their queues only at its commit. The zero value is an empty one, and to roll it
// back is to forget it.
type Transaction struct {
	run        *run
	unroutable int
}

// Size is roughly how much memory the transaction holds.
func (tx *Transaction) Size() int {
	if tx.run == nil {
		return 0
	}
	return tx.run.bytes + (len(tx.run.messages)+tx.run.placements)*entryCost
}

// PublishIn is Publish as part of a transaction.
func (c *Client) PublishIn(tx *Transaction, m *message.Message) (queues int, err error) {
	if err := c.checkProperties(m); err != nil {
		return 0, err
	}
	if tx.run == nil {
		tx.run = newRun()
	}
	// Bindings may have changed since its last message.
	tx.run.routed = nil
	queues, lost, err := tx.run.publishOrReply(c.vhost, published{message: m, forced: true}, c.principal.Load())
	if lost {
		tx.unroutable++
	}
	return queues, err
}

// CheckTransacted bounds the memory that one connection's transactions hold. The first
// message always fits.
func CheckTransacted(held, adding int) error {
	const limit = 256 << 20
	if held > 0 && held+adding > limit {
		return refuse(Conflict, "the connection's transactions are larger than the limit of %d MiB", limit>>20)
	}
	return nil
}

// Commit carries out a transaction and ends holds, as one change that no crash can
// split. No stored message of it is delivered before it is safe. If it refuses, it
// has done nothing. Either way it leaves the transaction empty.
func (c *Client) Commit(tx *Transaction, settlements []Settlement) error {
	return c.commit(tx, settlements, nil)
}

func (c *Client) commit(tx *Transaction, settlements []Settlement, request *Request) error {
	c.Flush()
	r, unroutable := tx.run, tx.unroutable
	if *tx = (Transaction{}); r != nil {
		if err := r.checkTargets(); err != nil {
			r.recycle()
			return err
		}
		r.restartClocks()
		c.run = r
	}
	r = c.gather()
	r.atomic, r.request, r.stores = true, request, r.stores || request != nil
	for _, s := range settlements {
		if s.Outcome == Ack || !r.forwardNow(s, 0) {
			c.Settle(s.Hold, s.Outcome)
		}
	}
	c.Flush()
	c.broker.CountDrop(Unroutable, unroutable)
	return nil
}

// forwardNow settles a hold whose message goes on elsewhere, as part of this run
// instead of a burial after it. It reports false, and does nothing, for any other.
// A delay takes the place of the queue's own rule for retries.
func (r *run) forwardNow(s Settlement, delay int64) bool {
	q := s.Consumer.queue
	q.mu.Lock()
	f := q.fateOf(s)
	if delay > 0 && !f.leaves {
		f = fate{counted: true, leaves: true, reason: retrying}
	}
	if q.deleted || !f.leaves || !q.forwards(f.reason) {
		q.mu.Unlock()
		return false
	}
	q.settle(s, f)
	dead := q.dead[len(q.dead)-1]
	q.dead = slices.Delete(q.dead, len(q.dead)-1, len(q.dead))
	q.unlock()
	r.target(q)
	r.bury(q, &dead, delay)
	return true
}

// restartClocks makes lifetimes and delays count from now.
func (r *run) restartClocks() {
	began := r.now
	r.now = max(clock(), began)
	for i := range r.messages {
		r.messages[i].message.Stamp(r.now)
	}
	for i := range r.parked {
		p := &r.parked[i]
		p.message.Stamp(after(p.message.Time(), r.now-began))
		p.from = r.now
	}
}

// checkTargets refuses a run that one of its queues could not take whole.
func (r *run) checkTargets() error {
	for i := range r.targets {
		if t := &r.targets[i]; len(t.messages) > 0 {
			if reason, obstacle := r.obstacle(t); reason != 0 {
				return refuse(reason, "%v %s, so the transaction or batch was refused whole", t.queue, obstacle)
			}
		}
	}
	return nil
}

func (r *run) obstacle(t *target) (Reason, string) {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	// A temporary queue's going is no more than a subscriber's leaving.
	if q.deleted && q.stored {
		return Conflict, "was deleted"
	}
	if q.deleted || !q.rules.refusing {
		return 0, ""
	}
	// Consumers that are waiting would take the first messages as they came.
	left, bytes := t.messages, q.readyBytes
	if q.ready == 0 {
		left = left[q.appetite(len(left)):]
	}
	for _, share := range left {
		bytes += int64(len(r.messages[share.index].message.Body()))
	}
	if len(left) > 0 && q.rules.exceeded(q.ready+len(left), bytes) {
		return Full, "is full"
	}
	return 0, ""
}
