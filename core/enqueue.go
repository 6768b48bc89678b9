package core

import (
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// enqueue gives a queue its share of a run. The journal is nil if the run has
// nothing to store.
func (r *run) enqueue(t *target, w *journal.Writer) {
	q := t.queue
	if q.deleted {
		return
	}
	if len(q.lanes) == 1 || q.inbox != nil {
		q.lanes[0].tail.Reserve(len(t.messages))
	}
	expiring := r.expiring || q.rules.messageTTL != none
	selective := q.seen != nil || q.rules.refusing || q.pinned
	for _, share := range t.messages {
		p := &r.messages[share.index]
		var slot journal.Slot
		if q.stored && p.stores > 0 {
			slot = p.nextSlot
			p.nextSlot++
		}
		if q.inbox != nil && q.mayDrop(p.message, share) && !q.admitLossy(p.message) {
			continue
		}
		// What must happen exactly once is not delivered before it is safe.
		exactlyOnce := r.atomic
		if selective && !p.message.Retried() && !p.moved {
			admitted, keyed := r.screen(q, p, w, slot != 0)
			if !admitted {
				continue
			}
			exactlyOnce = exactlyOnce || keyed
		}
		index := q.laneFor(p.message)
		if share.tailored {
			index = tailoredLane
			q.spliceAt(q.lanes[liveLane].undeliveredFrom(), w, slot)
		}
		if exactlyOnce && slot != 0 || w != nil && p.message.ExactlyOnce() {
			q.lanes[index].closeGate(q.journal(), w.Ticket())
			t.gated = true
		}
		q.push(index, p.message, w, slot)
		q.mayExpire = q.mayExpire || expiring
	}
	if q.seen != nil && q.stored && w != nil {
		q.seen.eraseForgotten(w)
	}
}

// screen turns away a duplicate, and a message that a full queue refuses.
func (r *run) screen(q *Queue, p *published, w *journal.Writer, stored bool) (admitted, keyed bool) {
	var key dedupeKey
	// A dead letter on its way back is the first message again, not a second.
	if q.seen != nil && !diedIn(p.message, q) {
		if key, keyed = dedupeKeyOf(p.message); keyed && q.seen.has(key, stored, r.now) {
			q.vhost.broker.CountDrop(Duplicate, 1)
			return false, keyed
		}
	}
	if (q.rules.refusing && !p.forced || q.pinned) && !q.makeRoom(p.message, r.now) {
		if q.rules.refusing {
			p.refusedBy = q
		}
		if q.rules.deadLettersRefused || !q.rules.refusing {
			q.condemn(record{message: p.message}, Overflowed)
		} else {
			q.vhost.broker.CountDrop(Overflowed, 1)
		}
		return false, keyed
	}
	if keyed {
		q.seen.add(key, nil, stored, r.now, w)
	}
	return true, keyed
}

// makeRoom serves consumers first if need be: they would have taken the run's
// earlier messages by now, had it come one message at a time.
func (q *Queue) makeRoom(m *message.Message, now int64) bool {
	fits := func() bool { return !q.rules.exceeded(q.ready+1, q.readyBytes+int64(len(m.Body()))) }
	if !fits() {
		q.advance(now)
	}
	return fits()
}
