package core

import (
	"errors"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

const (
	// entryCost is about what a message costs each queue that has it in memory.
	entryCost = 64
	// A queue reads minReadAhead bytes at first. That doubles, up to
	// maxReadAheadShift times, with every read, and shrinks when the pager throws
	// a read away, so that many queues share the budget without thrashing.
	minReadAhead      = 8 << 10
	maxReadAheadShift = 4
)

// pagedRange stands for the messages of a queue that are on disk only: all that
// the store has with from <= seq < to.
type pagedRange struct {
	from, to uint64
	count    int
	// ticket is the batch that must be safe before the store has them all.
	ticket journal.Ticket
	// loading is closed when the read in progress ends.
	loading        chan struct{}
	readAheadShift uint8
}

// keep counts a message as held in memory. A shared body is charged once.
func (q *Queue) keep(m *message.Message) {
	q.resident += int64(m.Size()) + entryCost
	q.uncharged += entryCost
	if m.Hold() {
		q.uncharged += int64(m.Size())
	}
}

// forget undoes keep. A message that was paged out is nil.
func (q *Queue) forget(m *message.Message) {
	if m == nil {
		return
	}
	q.resident -= int64(m.Size()) + entryCost
	q.uncharged -= entryCost
	if m.Release() {
		q.uncharged -= int64(m.Size())
	}
}

func (q *Queue) charge() {
	if q.uncharged != 0 {
		q.vhost.broker.pager.used.Add(q.uncharged)
		q.uncharged = 0
	}
}

// pageOut frees about excess bytes, or all that the queue has. It adds the
// messages that the store does not have yet to spilled.
func (q *Queue) pageOut(excess int64, ticket journal.Ticket, spilled []journal.Placement) []journal.Placement {
	q.mu.Lock()
	defer q.unlock()
	evict := func(e *entry) {
		if e.disk == notOnDisk {
			e.disk = spilledOnDisk
			spilled = append(spilled, journal.Placement{Message: e.message, Lane: q.lane, Seq: e.seq})
		}
		q.forget(e.message)
		e.message = nil
	}
	q.paged.ticket = ticket
	for _, e := range q.taken.All() {
		evict(e)
	}
	if head := q.head.Items(); len(head) > 0 {
		for i := range head {
			evict(&head[i])
		}
		q.paged.from = head[0].seq
		q.paged.count += len(head)
		q.paged.readAheadShift /= 2
		q.head.Truncate(0)
	}
	for q.tail.Len() > 0 && -q.uncharged < excess {
		e := q.tail.Front()
		if q.paged.count == 0 {
			q.paged.from = e.seq
		}
		q.paged.to = e.seq + 1
		q.paged.count++
		evict(e)
		q.tail.Drop(1)
	}
	return spilled
}

var errMissing = errors.New("the store does not have it")

// load reads the next messages to deliver. It lets go of the lock meanwhile.
func (q *Queue) load() {
	from, to, requeued := q.paged.from, q.paged.to, len(q.requeued) > 0
	if requeued {
		from, to = q.requeued.first(), q.sentBelow
	}
	b, ticket, limit := q.vhost.broker, q.paged.ticket, minReadAhead<<q.paged.readAheadShift
	q.paged.readAheadShift = min(q.paged.readAheadShift+1, maxReadAheadShift)
	q.paged.loading = make(chan struct{})
	q.unlock()

	var items []journal.Item
	err := b.journal.AwaitSafe(ticket)
	if err == nil {
		items, err = b.store.Read(q.lane, from, to, limit)
	}

	q.mu.Lock()
	close(q.paged.loading)
	q.paged.loading = nil
	var restored bool
	if requeued {
		restored = q.restoreBodies(from, items)
	} else {
		restored = q.restoreHead(from, items)
	}
	if !restored {
		if err == nil {
			err = errMissing
		}
		b.log.Error("a queue cannot be read", "vhost", q.vhost.name, "queue", q.spec.Name, "position", from, "error", err)
		q.fail(refuse(Unavailable, "the next message of %v cannot be read: %v", q, err))
	}
}

// restoreHead reports false if it needed a message and got none.
func (q *Queue) restoreHead(from uint64, items []journal.Item) bool {
	if q.paged.from != from {
		return true // purged or deleted during the read
	}
	q.head.Reserve(len(items))
	for _, item := range items {
		e := entry{message: item.Message, seq: item.Seq, disk: durableOnDisk}
		if item.Spilled {
			e.disk = spilledOnDisk
		}
		q.keep(e.message)
		q.head.Push(e)
		q.paged.from = e.seq + 1
	}
	q.paged.count -= len(items)
	return len(items) > 0
}

// restoreBodies reports false if the message at from still lacks its body.
func (q *Queue) restoreBodies(from uint64, items []journal.Item) bool {
	for _, item := range items {
		if e := q.taken.Get(item.Seq); e != nil && e.message == nil {
			e.message = item.Message
			q.keep(e.message)
		}
	}
	first := q.taken.Get(from)
	return first == nil || first.message != nil
}
