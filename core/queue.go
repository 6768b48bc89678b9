package core

import (
	"sync"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/ordered"
)

// Queue holds messages until they are consumed. It has no goroutine: whoever
// changes it also serves its consumers.
//
// Every message has a position, seq, for life. In order of position they are:
//
//	taken   delivered and not settled, or requeued
//	head    read back from disk
//	paged   on disk only, at no cost in memory
//	tail    as published
type Queue struct {
	vhost *VHost
	lane  journal.Lane
	spec  QueueSpec
	// stored says that the queue and its persistent messages survive a restart.
	stored bool
	owner  *Client

	// These are guarded by vhost.mu.
	bindings roster[binding]
	inOwner  int

	mu         sync.Mutex
	taken      ordered.Window[entry]
	requeued   positions
	head, tail ordered.Deque[entry]
	paged      pagedRange
	nextSeq    uint64
	// sentBelow is past every message that may have been delivered.
	sentBelow uint64
	// resident is the cost of the messages that the queue has in memory.
	// uncharged is the part of the broker's total that the pager has yet to hear of.
	resident, uncharged int64

	consumers roster[Consumer]
	fetchers  int // how many of them are fetching
	// willing is a ring of the consumers that may take a message, at the one
	// whose turn it is.
	willing *Consumer
	// fault is why the queue can serve nobody: it was deleted, or is unreadable.
	fault   error
	deleted bool
}

func placeInOwner(q *Queue) *int { return &q.inOwner }

// disk says whether, and how, the store has a message.
type disk uint8

const (
	notOnDisk disk = iota
	durableOnDisk
	spilledOnDisk
)

// entry is a message in a queue.
type entry struct {
	// message is nil in a taken entry whose body was paged out.
	message *message.Message
	seq     uint64
	slot    journal.Slot
	disk    disk
}

func newQueue(v *VHost, lane journal.Lane, spec QueueSpec) *Queue {
	return &Queue{vhost: v, lane: lane, spec: spec, stored: spec.Durable && !spec.Exclusive}
}

// Name returns the queue's name.
func (q *Queue) Name() string { return q.spec.Name }

func (q *Queue) String() string { return q.vhost.describe("queue", q.spec.Name) }

// Counts returns how many messages are ready, and how many consumers there are.
func (q *Queue) Counts() (messages, consumers int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.ready(), q.subscribers()
}

func (q *Queue) ready() int { return len(q.requeued) + q.head.Len() + q.paged.count + q.tail.Len() }

func (q *Queue) unlock() {
	q.charge()
	q.mu.Unlock()
}

// push appends a message. One that has a slot in the journal is stored there.
func (q *Queue) push(m *message.Message, w *journal.Writer, slot journal.Slot) {
	e := entry{message: m, seq: q.nextSeq, slot: slot}
	if slot != 0 {
		e.disk = durableOnDisk
		w.Place(slot, journal.Placement{Message: m, Lane: q.lane, Seq: e.seq})
	}
	q.nextSeq++
	q.keep(m)
	q.tail.Push(e)
}

// peek returns the next message to deliver, given that one is ready. It returns
// nil if that message must be read from disk first.
func (q *Queue) peek() *entry {
	switch {
	case len(q.requeued) > 0:
		if e := q.taken.Get(q.requeued.first()); e.message != nil {
			return e
		}
		return nil
	case q.head.Len() > 0:
		return q.head.Front()
	case q.paged.count > 0:
		return nil
	default:
		return q.tail.Front()
	}
}

// pop moves past what peek returned. A message that is held stays, as taken.
func (q *Queue) pop(e entry, held bool) {
	if !held {
		q.forget(e.message)
	}
	if len(q.requeued) > 0 {
		if q.requeued.pop(); !held {
			q.taken.Remove(e.seq)
		}
		return
	}
	if held {
		q.taken.Push(e.seq, e)
	}
	q.sentBelow = max(q.sentBelow, e.seq+1)
	if q.head.Len() > 0 {
		q.head.Drop(1)
	} else {
		q.tail.Drop(1)
	}
}

// purge drops the ready messages. Delivered ones can still be settled.
func (q *Queue) purge(w *journal.Writer) int {
	q.mu.Lock()
	defer q.unlock()
	count := q.ready()
	from := q.nextSeq
	switch {
	case q.head.Len() > 0:
		from = q.head.Front().seq
	case q.paged.count > 0:
		from = q.paged.from
	case q.tail.Len() > 0:
		from = q.tail.Front().seq
	}
	for len(q.requeued) > 0 {
		e, _ := q.taken.Remove(q.requeued.pop())
		q.forget(e.message)
		e.erase(w, q.lane)
	}
	w.RemoveRange(q.lane, from, q.nextSeq, q.stored)
	q.dropUndelivered()
	q.fault = nil
	return count
}

func (q *Queue) dropUndelivered() {
	for _, part := range []*ordered.Deque[entry]{&q.head, &q.tail} {
		for _, e := range part.Items() {
			q.forget(e.message)
		}
		part.Truncate(0)
	}
	q.paged.count, q.paged.from = 0, q.nextSeq
}

// erase takes the entry's message out of the store, if it is there.
func (e *entry) erase(w *journal.Writer, lane journal.Lane) {
	switch e.disk {
	case durableOnDisk:
		w.Remove(lane, e.seq, e.slot)
	case spilledOnDisk:
		w.RemoveSpilled(lane, e.seq)
	case notOnDisk:
	}
}

// end empties the queue for good, and returns how many messages were ready.
func (q *Queue) end(w *journal.Writer, conditions DeleteConditions) (int, error) {
	q.mu.Lock()
	defer q.unlock()
	count := q.ready()
	switch {
	case conditions.IfUnused && q.subscribers() > 0:
		return 0, refuse(Conflict, "%v in use", q)
	case conditions.IfEmpty && count > 0:
		return 0, refuse(Conflict, "%v not empty", q)
	}
	q.deleted = true
	q.fail(q.vhost.noQueue(q.spec.Name))
	q.dropUndelivered()
	for _, e := range q.taken.All() {
		q.forget(e.message)
	}
	q.taken.Clear()
	q.requeued = nil
	w.RemoveLane(q.lane, q.stored)
	return count, nil
}
