package core

import (
	"slices"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/ordered"
)

// lane is a part of a queue that is first in, first out. Each message has a
// position in it, seq, for life. In order of position they are:
//
//	taken   delivered and not settled, or requeued
//	head    read back from disk
//	paged   on disk only, at no cost in memory
//	tail    as published
type lane struct {
	id         journal.Lane
	taken      ordered.Window[entry]
	requeued   positions
	head, tail ordered.Deque[entry]
	paged      pagedRange
	nextSeq    uint64
	// sentBelow is past every message that may have been delivered.
	sentBelow uint64
	// returns counts, by position, how often a message has come back.
	returns map[uint64]uint32
	gates   []gate
	// deadline is when the front message expires, or zero if that is not known.
	// It outlasts the message's being paged out.
	deadline int64
}

// gate holds back the messages from a position on until a batch is safe.
type gate struct {
	from   uint64
	ticket journal.Ticket
}

// disk says whether, and how, the store has a message.
type disk uint8

const (
	notOnDisk disk = iota
	durableOnDisk
	spilledOnDisk
)

// entry is a message in a lane.
type entry struct {
	// message is nil in a taken entry whose body was paged out.
	message  *message.Message
	seq      uint64
	slot     journal.Slot
	bodySize uint32
	disk     disk
}

func (l *lane) ready() int { return len(l.requeued) + l.head.Len() + l.paged.count + l.tail.Len() }

// peek returns the next message to deliver, given that one is ready. It returns
// nil if that message must be read from disk first.
func (l *lane) peek() *entry {
	switch {
	case len(l.requeued) > 0:
		if e := l.taken.Get(l.requeued.first()); e.message != nil {
			return e
		}
		return nil
	case l.head.Len() > 0:
		return l.head.Front()
	case l.paged.count > 0:
		return nil
	default:
		return l.tail.Front()
	}
}

// pop moves past what peek returned. A message that is held stays, as taken.
func (l *lane) pop(e *entry, held bool) {
	l.deadline = 0
	if len(l.requeued) > 0 {
		if seq := l.requeued.pop(); !held {
			l.taken.Remove(seq)
		}
		return
	}
	if held {
		l.taken.Push(e.seq, *e)
	}
	l.sentBelow = max(l.sentBelow, e.seq+1)
	if l.head.Len() > 0 {
		l.head.Drop(1)
	} else {
		l.tail.Drop(1)
	}
}

// undeliveredFrom is at or before the first message that is not taken, and past
// all that are.
func (l *lane) undeliveredFrom() uint64 {
	switch {
	case l.head.Len() > 0:
		return l.head.Front().seq
	case l.paged.count > 0:
		return l.paged.from
	case l.tail.Len() > 0:
		return l.tail.Front().seq
	default:
		return l.nextSeq
	}
}

// next is at or before the message that peek would return.
func (l *lane) next() uint64 {
	if len(l.requeued) > 0 {
		return l.requeued.first()
	}
	return l.undeliveredFrom()
}

// oldest is at or before every message that the lane has.
func (l *lane) oldest() uint64 {
	if first, held := l.taken.First(); held {
		return first
	}
	return l.undeliveredFrom()
}

// closeGate holds back what is pushed from now on.
func (l *lane) closeGate(j *journal.Journal, ticket journal.Ticket) {
	if l.openGates(j); len(l.gates) == 0 || l.gates[len(l.gates)-1].ticket != ticket {
		l.gates = append(l.gates, gate{l.nextSeq, ticket})
	}
}

func (l *lane) openGates(j *journal.Journal) {
	l.gates = slices.DeleteFunc(l.gates, func(g gate) bool { return j.IsSafe(g.ticket) })
}

// gated reports whether the front message is held back.
func (l *lane) gated(j *journal.Journal) bool {
	l.openGates(j)
	return len(l.gates) > 0 && len(l.requeued) == 0 && l.undeliveredFrom() >= l.gates[0].from
}

// depart describes a message that has left the lane, and forgets its count.
func (l *lane) depart(e entry) record {
	r := record{lane: l.id, entry: e, gone: true}
	if len(l.returns) > 0 {
		r.returns = l.returns[e.seq]
		if delete(l.returns, e.seq); len(l.returns) == 0 {
			l.returns = nil
		}
	}
	return r
}

func (l *lane) setReturns(seq uint64, count uint32) {
	if l.returns == nil {
		l.returns = map[uint64]uint32{}
	}
	l.returns[seq] = count
}

// record is what the store has yet to hear of a message: that it is gone, or
// else how often it has come back.
type record struct {
	lane journal.Lane
	entry
	returns uint32
	gone    bool
}

func (r *record) write(w *journal.Writer) {
	switch {
	case r.disk == spilledOnDisk && r.gone:
		w.RemoveSpilled(r.lane, r.seq)
	case r.disk != durableOnDisk:
	case r.gone:
		if w.Remove(r.lane, r.seq, r.slot); r.returns > 0 {
			w.Define(returnsKey(r.lane, r.seq), nil)
		}
	case r.returns > 0:
		w.Define(returnsDefinition(r.lane, r.seq, r.returns))
	}
}
