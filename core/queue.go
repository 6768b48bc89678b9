package core

import (
	"sync"
	"sync/atomic"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// serial tells a queue or exchange from all that came before it. A queue's lanes
// have it in their upper bits.
type serial uint64

// The lanes of a queue in the store: one for each priority, one after them for
// retries, and last the keys of deduplication.
const (
	laneBits   = 9
	laneMask   = 1<<laneBits - 1
	dedupeLane = laneMask
)

func (id serial) lane(index int) journal.Lane {
	return journal.Lane(id)<<laneBits | journal.Lane(index)
}

// Queue holds messages until they are consumed. It has no goroutine: whoever
// changes it also serves its consumers.
type Queue struct {
	vhost *VHost
	id    serial
	spec  QueueSpec
	// stored says that the queue and its persistent messages survive a restart.
	stored           bool
	inbox            *inbox // nil unless it has a role
	owner            *Client
	warnedUnroutable atomic.Bool

	// These are guarded by vhost.mu.
	bindings roster[binding]
	inOwner  int

	mu    sync.Mutex
	rules *rules
	// The highest lane is served first. Those above top are empty.
	lanes []lane
	top   int
	ready int
	// stirred says that TakeStirred knows of a change, and taken that it has ever visited the queue.
	stirred, taken bool
	// readyBytes sums the ready bodies, and heldBytes those that consumers hold. The first
	// lacks what the queue had at the start, for as long as that is unmeasured.
	readyBytes, heldBytes int64
	unmeasured            atomic.Bool
	// pinned says that the queue is too long, and may not drop its front message.
	pinned  bool
	traffic [queueFlows]uint64
	// resident is the cost of the messages that the queue has in memory.
	// uncharged is the part of the broker's total that the pager has yet to hear of.
	resident, uncharged int64
	// loading is closed when the read from disk that is in progress ends.
	loading chan struct{}
	// pumping says that the next read is waiting for its turn.
	pumping bool

	// mayExpire is false while no message in the queue can have a deadline.
	mayExpire bool
	usedAt    int64
	timer     alarmClock
	// dead have left their lanes, but not yet the store.
	dead []casualty
	seen *dedupeWindow

	audience
	// fault is why the queue can serve nobody: it was deleted, or is unreadable.
	fault   error
	deleted bool
}

func placeInOwner(q *Queue) *int { return &q.inOwner }

func newQueue(v *VHost, id serial, spec QueueSpec, r *rules) *Queue {
	q := &Queue{vhost: v, id: id, spec: spec, rules: r, stored: spec.Durable && !spec.Exclusive}
	lanes := r.maxPriority + 1
	if r.retries() || spec.role == roleInbox {
		lanes++
	}
	if spec.role != roleNone {
		q.inbox = new(inbox)
	}
	q.lanes = make([]lane, lanes)
	for i := range q.lanes {
		q.lanes[i].id = id.lane(i)
	}
	if r.deduplicates {
		q.seen = newDedupeWindow(id.lane(dedupeLane), r)
	}
	return q
}

// Name returns the queue's name.
func (q *Queue) Name() string { return q.spec.Name }

func (q *Queue) String() string { return q.vhost.describe("queue", q.spec.Name) }

// Counts returns how many messages are ready, and how many consumers there are.
func (q *Queue) Counts() (messages, consumers int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.ready, q.subscribers()
}

func (q *Queue) journal() *journal.Journal { return q.vhost.broker.journal }

func (q *Queue) unlock() {
	q.charge()
	q.mu.Unlock()
}

// laneFor returns the index of the lane that a new message goes to.
func (q *Queue) laneFor(m *message.Message) int {
	if len(q.lanes) == 1 || q.inbox != nil {
		return 0
	}
	if m.Retried() && q.rules.retries() {
		return len(q.lanes) - 1
	}
	if priority, found := m.Properties().Get(message.Priority); found {
		return min(int(priority[0]), q.rules.maxPriority)
	}
	return 0
}

// push appends a message to a lane. One that has a slot in the journal is stored there.
func (q *Queue) push(index int, m *message.Message, w *journal.Writer, slot journal.Slot) {
	l := &q.lanes[index]
	e := entry{message: m, seq: l.nextSeq, slot: slot, bodySize: uint32(len(m.Body()))}
	if slot != 0 {
		e.disk = durableOnDisk
		w.Place(slot, journal.Placement{Message: m, Lane: l.id, Seq: e.seq})
	}
	l.nextSeq++
	q.traffic[Published]++
	l.tail.Push(e)
	q.keep(m)
	q.becameReady(index, &e)
}

func (q *Queue) becameReady(index int, e *entry) {
	q.top = max(q.top, index)
	q.ready++
	q.stir()
	q.readyBytes += int64(e.bodySize)
}

// front returns the index of the lane to deliver from, or -1 if there is none.
func (q *Queue) front() int {
	if q.ready == 0 {
		return -1
	}
	for q.top > 0 && q.lanes[q.top].ready() == 0 {
		q.top--
	}
	for i := q.top; i >= 0; i-- {
		if q.deliverable(&q.lanes[i]) {
			return i
		}
	}
	return -1
}

func (q *Queue) deliverable(l *lane) bool {
	return l.ready() > 0 && (len(l.gates) == 0 || !l.gated(q.journal())) && (q.spec.role != roleInbox || !q.holdsBack(l))
}

// pop moves past what l.peek returned, which is no longer valid after it.
func (q *Queue) pop(l *lane, e *entry, held bool) {
	q.ready--
	q.stir()
	q.readyBytes -= int64(e.bodySize)
	if q.pinned = false; held {
		q.heldBytes += int64(e.bodySize)
	} else {
		q.forget(e.message)
	}
	l.pop(e, held)
	q.forgive()
}

// purge drops the ready messages. Delivered ones can still be settled.
func (q *Queue) purge(w *journal.Writer) int {
	q.mu.Lock()
	defer q.unlock()
	for i := range q.lanes {
		l := &q.lanes[i]
		for len(l.requeued) > 0 {
			e, _ := l.taken.Remove(l.requeued.pop())
			q.forget(e.message)
			r := l.depart(e)
			r.write(w)
		}
		if from := l.undeliveredFrom(); from < l.nextSeq {
			w.RemoveRange(l.id, from, l.nextSeq, q.stored)
			q.dropFrom(l, from, w)
		}
		l.deadline = 0
	}
	count := q.ready
	q.ready, q.readyBytes, q.fault, q.pinned = 0, 0, nil, false
	q.stir()
	q.unmeasured.Store(false)
	return count
}

// dropFrom forgets a lane's undelivered messages, and the counts from a position on.
func (q *Queue) dropFrom(l *lane, from uint64, w *journal.Writer) {
	for _, e := range l.head.Items() {
		q.forget(e.message)
	}
	for _, e := range l.tail.Items() {
		q.forget(e.message)
	}
	l.head.Truncate(0)
	l.tail.Truncate(0)
	l.paged.count, l.paged.from = 0, l.nextSeq
	for seq := range l.returns {
		if seq >= from {
			if delete(l.returns, seq); q.stored {
				w.Define(returnsKey(l.id, seq), nil)
			}
		}
	}
}

// end empties the queue for good, and returns how many messages were ready.
func (q *Queue) end(w *journal.Writer, conditions DeleteConditions) (int, error) {
	q.mu.Lock()
	defer q.unlock()
	count := q.ready
	switch {
	case conditions.IfUnused && q.subscribers() > 0, conditions.ifAbandoned && q.abandonedAt() > clock():
		return 0, refuse(Conflict, "%v in use", q)
	case conditions.IfEmpty && count > 0, conditions.ifSettled && q.currentLoad().Unacked > 0:
		return 0, refuse(Conflict, "%v not empty", q)
	}
	q.deleted, q.ready, q.readyBytes, q.heldBytes = true, 0, 0, 0
	q.stirAtEnd()
	q.unmeasured.Store(false)
	q.fail(q.vhost.noQueue(q.spec.Name))
	q.timer.stop()
	for i := range q.lanes {
		l := &q.lanes[i]
		q.dropFrom(l, 0, w)
		for _, e := range l.taken.All() {
			q.forget(e.message)
		}
		l.taken.Clear()
		l.requeued = nil
		w.RemoveLane(l.id, q.stored)
	}
	if q.seen != nil {
		w.RemoveLane(q.id.lane(dedupeLane), q.stored)
	}
	return count, nil
}
