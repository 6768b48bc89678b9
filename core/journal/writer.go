package journal

import (
	"math"
	"slices"

	"github.com/warrenmq/warren/core/message"
)

const (
	// recordCost is what a record weighs in a batch, apart from its message.
	recordCost = 32
	// recycledRecords is the most that a reused batch keeps room for.
	recycledRecords = 1 << 16
)

// Slot identifies a durable placement, so that it can be withdrawn while its
// batch is pending. Slot 0 is in no batch.
type Slot uint64

// Writer adds to the pending batch, between Journal.Begin and End.
type Writer struct {
	journal   *Journal
	batch     *Batch
	ticket    Ticket
	firstSlot Slot
	bytes     int
}

// Ticket is the number of the pending batch.
func (w *Writer) Ticket() Ticket { return w.ticket }

// Bytes is roughly how much memory the pending batch holds.
func (w *Writer) Bytes() int { return w.bytes }

// End unlocks the journal, and returns the ticket to wait on.
func (w *Writer) End() Ticket {
	j, ticket := w.journal, w.ticket
	if w.bytes >= eagerBytes {
		j.hurry(ticket)
	} else if !j.armed && !j.due {
		j.armed = true
		j.lazy.Reset(lazyDelay)
	}
	j.mu.Unlock()
	return ticket
}

// Reserve makes room for a message's placements in that many durable lanes, and
// returns the first of their consecutive slots. Slots left unfilled are ignored.
func (w *Writer) Reserve(m *message.Message, lanes int) Slot {
	placements := w.batch.Durable.Placements
	w.batch.Durable.Placements = slices.Grow(placements, lanes)[:len(placements)+lanes]
	w.bytes += m.Size() + lanes*recordCost
	return w.firstSlot + Slot(len(placements))
}

// Place fills a reserved slot.
func (w *Writer) Place(slot Slot, p Placement) { w.batch.Durable.Placements[slot-w.firstSlot] = p }

// Remove takes a durable message out of its lane. One whose commit has not
// started is withdrawn instead, and never written.
func (w *Writer) Remove(lane Lane, seq uint64, slot Slot) {
	if slot >= w.firstSlot {
		w.Place(slot, Placement{})
		return
	}
	w.remove(&w.batch.Durable, Removal{lane, seq, seq + 1})
}

// RemoveSpilled takes a spilled message out of its lane.
func (w *Writer) RemoveSpilled(lane Lane, seq uint64) {
	w.remove(&w.journal.spill.Changes, Removal{lane, seq, seq + 1})
}

// RemoveRange takes out every message with from <= seq < to, durable or spilled.
func (w *Writer) RemoveRange(lane Lane, from, to uint64, durable bool) {
	if durable {
		w.remove(&w.batch.Durable, Removal{lane, from, to})
	}
	w.remove(&w.journal.spill.Changes, Removal{lane, from, to})
}

// RemoveLane takes out all of a lane that will not be used again.
func (w *Writer) RemoveLane(lane Lane, durable bool) { w.RemoveRange(lane, 0, math.MaxUint64, durable) }

func (w *Writer) remove(changes *Changes, r Removal) {
	if n := len(changes.Removals); n > 0 {
		if last := &changes.Removals[n-1]; last.Lane == r.Lane && last.To == r.From {
			last.To = r.To
			return
		}
	}
	changes.Removals = append(changes.Removals, r)
	w.bytes += recordCost
}

// Define sets a definition or, with a nil value, deletes it.
func (w *Writer) Define(key string, value []byte) {
	w.batch.Definitions = append(w.batch.Definitions, Definition{key, value})
	w.bytes += len(key) + len(value) + recordCost
}

func (w *Writer) advance(empty *Batch) {
	w.firstSlot += Slot(len(w.batch.Durable.Placements))
	w.batch, w.bytes = empty, 0
	w.ticket++
}

func (b *Batch) recycled() *Batch {
	*b = Batch{
		Durable:     Changes{emptied(b.Durable.Placements), emptied(b.Durable.Removals)},
		Spilled:     Changes{emptied(b.Spilled.Placements), emptied(b.Spilled.Removals)},
		Definitions: emptied(b.Definitions),
	}
	return b
}

// emptied leaves the spare capacity zeroed, which Reserve relies on.
func emptied[T any](records []T) []T {
	if cap(records) > recycledRecords {
		return nil
	}
	clear(records)
	return records[:0]
}
