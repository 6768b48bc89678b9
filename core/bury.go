package core

import (
	"cmp"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// A dead letter that must not be lost, and that no queue takes, is routed again
// after as long as it has waited so far, within these bounds.
const (
	minRedriveDelay = 5_000
	maxRedriveDelay = 300_000
)

// casualty is a message that has left its lane unconsumed.
type casualty struct {
	record
	reason Drop
	// rules are those by which it goes on elsewhere, or nil if it does not.
	rules *rules
}

// kill takes what l.peek returned out of the queue.
func (q *Queue) kill(l *lane, e *entry, reason Drop) {
	r := l.depart(*e)
	q.pop(l, e, false)
	if r = q.condemn(r, reason); r.disk != notOnDisk {
		q.dead = append(q.dead, casualty{r, reason, nil})
	}
}

// condemn lists a message that goes on elsewhere for burial. Any other it counts,
// and returns for the caller to take out of the store.
func (q *Queue) condemn(r record, reason Drop) record {
	if q.forwards(reason) {
		q.dead = append(q.dead, casualty{r, reason, q.rules})
		return record{}
	}
	q.vhost.broker.CountDrop(reason, 1)
	r.message = nil
	return r
}

// forwards reports whether a message that leaves for that reason goes on elsewhere.
func (q *Queue) forwards(reason Drop) bool { return q.rules.deadLetters || reason == retrying }

// bury takes a queue's dead out of the store and, in the same commit, puts them
// where they go next. Those who make casualties bury them, so they cannot pile up.
// It returns the batch that makes that safe.
func (v *VHost) bury(first *Queue) journal.Ticket {
	// One burial at a time keeps dead letters in order. Queues that overflow with
	// them join the list, since burying those at once would need the lock again.
	v.burying.Lock()
	defer v.burying.Unlock()
	c := v.OwnClient()
	c.burials = &[]*Queue{first}
	for len(*c.burials) > 0 {
		q := (*c.burials)[0]
		*c.burials = (*c.burials)[1:]
		q.mu.Lock()
		dead := q.dead
		q.dead = nil
		q.mu.Unlock()
		for i := range dead {
			if c.flushIfLarge() != nil {
				return c.ticket // the journal has failed, and the store still has them
			}
			c.gather().bury(q, &dead[i], 0)
		}
		if c.AwaitCredit() != nil {
			break
		}
	}
	return c.ticket
}

func (r *run) bury(q *Queue, dead *casualty, delay int64) {
	if dead.rules != nil {
		m := dead.message
		if m == nil {
			if m = q.readBack(&dead.record); m == nil {
				return
			}
		}
		if dead.reason == retrying {
			r.parkForRetry(q, dead.rules, m, dead.returns, delay)
		} else {
			r.forwardDeadLetter(q, dead.rules, deadLetter(m, q, dead.rules, dead.reason, r.now), dead.reason)
		}
	}
	if dead.disk != notOnDisk {
		r.records = append(r.records, dead.record)
	}
}

// readBack returns the body of a casualty that was paged out while it was held,
// or nil if it is unreadable or its queue is gone.
func (q *Queue) readBack(r *record) *message.Message {
	q.mu.Lock()
	ticket := q.lanes[r.lane&laneMask].paged.ticket
	q.mu.Unlock()
	items, err := q.vhost.broker.read(ticket, r.lane, r.seq, r.seq+1, 1)
	if len(items) > 0 {
		return items[0].Message
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.deleted {
		q.logUnreadable(r.seq, cmp.Or(err, errMissing))
	}
	return nil
}

// forwardDeadLetter routes what deadLetter made of a message from q.
func (r *run) forwardDeadLetter(q *Queue, rules *rules, m *message.Message, reason Drop) {
	blind, _ := m.Properties().Get(message.BlindKeys)
	keys, _ := routingKeys(m, r.keys[:0])
	keys = appendKeys(keys, blind)
	if rules.rekeys {
		keys = keys[:1]
	}
	// A missing exchange leaves the route empty.
	_ = r.findRoute(q.vhost, m.Exchange(), m, keys, nil)
	reached := r.reaches()
	if r.avoidCycles(m); r.reaches() == 0 {
		r.noteTaps(m)
	}
	switch {
	case r.reaches() > 0:
		m.Stamp(r.now)
		r.add(published{message: m, forced: rules.atLeastOnce})
	case rules.atLeastOnce && reached == 0:
		if !q.warnedUnroutable.Swap(true) {
			q.vhost.broker.log.Warn("dead letters reach no queue, and are kept until they do",
				"vhost", q.vhost.name, "queue", q.spec.Name, "exchange", string(m.Exchange()))
		}
		waited := r.now - m.Time()
		delay := min(max(waited-waited%minRedriveDelay, minRedriveDelay), maxRedriveDelay)
		r.park(parcel{kind: parcelRedrive, name: q.spec.Name, owner: q.id}, m, q.stored, r.now+delay)
	default:
		q.vhost.broker.CountDrop(reason, 1)
	}
}
