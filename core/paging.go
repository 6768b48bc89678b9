package core

import (
	"cmp"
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
	maxReadAhead      = minReadAhead << maxReadAheadShift
)

// pagedRange stands for the messages of a lane that are on disk only: all that
// the store has with from <= seq < to.
type pagedRange struct {
	from, to uint64
	count    int
	// deadline is when the first of them expires, or zero if that is not known.
	deadline int64
	// ticket is the batch that must be safe before the store has them all.
	ticket         journal.Ticket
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
	for i := range q.lanes {
		spilled = q.pageOutLane(&q.lanes[i], excess, ticket, spilled)
	}
	return spilled
}

func (q *Queue) pageOutLane(l *lane, excess int64, ticket journal.Ticket, spilled []journal.Placement) []journal.Placement {
	evict := func(e *entry) {
		// What was read back is safe already.
		if e.message != nil && (e.disk == notOnDisk || e.slot != 0) {
			l.paged.ticket = ticket
		}
		if e.disk == notOnDisk {
			e.disk = spilledOnDisk
			spilled = append(spilled, journal.Placement{Message: e.message, Lane: l.id, Seq: e.seq})
		}
		q.forget(e.message)
		e.message = nil
	}
	for _, e := range l.taken.All() {
		evict(e)
	}
	if head := l.head.Items(); len(head) > 0 {
		l.paged.deadline = q.deadlineOf(head[0].message)
		for i := range head {
			evict(&head[i])
		}
		l.paged.from = head[0].seq
		l.paged.count += len(head)
		l.paged.readAheadShift /= 2
		l.head.Truncate(0)
	}
	for l.tail.Len() > 0 && -q.uncharged < excess {
		e := l.tail.Front()
		if l.paged.count == 0 {
			l.paged.from, l.paged.deadline = e.seq, q.deadlineOf(e.message)
		}
		l.paged.to = e.seq + 1
		l.paged.count++
		evict(e)
		l.tail.Drop(1)
	}
	return spilled
}

var errMissing = errors.New("the store does not have it")

// read is Store.Read, once the batch that wrote the messages is safe.
func (b *Broker) read(written journal.Ticket, lane journal.Lane, from, to uint64, limit int) ([]journal.Item, error) {
	if err := b.journal.AwaitReadable(written); err != nil {
		return nil, err
	}
	return b.store.Read(lane, from, to, limit)
}

// load reads the next messages to deliver. It lets go of the lock meanwhile.
func (q *Queue) load(l *lane) {
	from, to, requeued := l.paged.from, l.paged.to, len(l.requeued) > 0
	if requeued {
		from, to = l.requeued.first(), l.sentBelow
	}
	b, ticket, limit := q.vhost.broker, l.paged.ticket, minReadAhead<<l.paged.readAheadShift
	if len(q.consumers) == 0 && l.paged.readAheadShift == 0 {
		limit = 1 // it may be wanted only for its deadline, as at a start
	}
	l.paged.readAheadShift = min(l.paged.readAheadShift+1, maxReadAheadShift)
	q.loading = make(chan struct{})
	q.unlock()

	items, err := b.read(ticket, l.id, from, to, limit)

	q.mu.Lock()
	close(q.loading)
	q.loading = nil
	var restored bool
	if requeued {
		restored = q.restoreBodies(l, from, items)
	} else {
		restored = q.restoreHead(l, from, items)
	}
	if !restored {
		err = cmp.Or(err, errMissing)
		q.logUnreadable(from, err)
		q.fail(refuse(Unavailable, "the next message of %v cannot be read: %v", q, err))
	}
}

func (q *Queue) logUnreadable(seq uint64, err error) {
	q.vhost.broker.log.Error("a queue cannot be read", "vhost", q.vhost.name, "queue", q.spec.Name, "position", seq, "error", err)
}

// restoreHead reports false if it needed a message and got none.
func (q *Queue) restoreHead(l *lane, from uint64, items []journal.Item) bool {
	if l.paged.from != from {
		return true // purged or deleted during the read
	}
	// One message is left behind for its deadline. Otherwise running out of these
	// would cause the next read, whether or not a consumer had room for it.
	l.paged.deadline = 0
	if last := len(items) - 1; q.mayExpire && last > 0 && len(items) < l.paged.count {
		items, l.paged.deadline = items[:last], q.deadlineOf(items[last].Message)
	}
	l.head.Reserve(len(items))
	for _, item := range items {
		e := entryOf(item)
		q.keep(e.message)
		l.head.Push(e)
		l.paged.from = e.seq + 1
	}
	l.paged.count -= len(items)
	return len(items) > 0
}

func entryOf(item journal.Item) entry {
	e := entry{message: item.Message, seq: item.Seq, bodySize: uint32(len(item.Message.Body())), disk: durableOnDisk}
	if item.Spilled {
		e.disk = spilledOnDisk
	}
	return e
}

// restoreBodies reports false if the message at from still lacks its body.
func (q *Queue) restoreBodies(l *lane, from uint64, items []journal.Item) bool {
	for _, item := range items {
		if e := l.taken.Get(item.Seq); e != nil && e.message == nil {
			e.message = item.Message
			q.keep(e.message)
		}
	}
	first := l.taken.Get(from)
	return first == nil || first.message != nil
}
