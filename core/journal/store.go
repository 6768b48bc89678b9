package journal

import (
	"math"

	"github.com/warrenmq/warren/core/message"
)

// Lane identifies one ordered sequence of messages, such as one priority of a
// queue. Lanes are never zero, and never reused.
type Lane uint64

// Placement puts a message at a position in a lane.
type Placement struct {
	// Message is nil if the placement was withdrawn before its commit.
	Message *message.Message
	Lane    Lane
	Seq     uint64
}

// Removal takes whatever is at the positions From <= seq < To out of a lane.
type Removal struct {
	Lane     Lane
	From, To uint64
}

// EndsLane reports whether the lane will never be used again.
func (r Removal) EndsLane() bool { return r.To == math.MaxUint64 }

// Definition sets a small record, such as a queue's declaration. A nil Value
// deletes it.
type Definition struct {
	Key   string
	Value []byte
}

// Changes are effects on lanes. Placements apply before removals, and those of
// one message are adjacent, so that it is stored once.
type Changes struct {
	Placements []Placement
	Removals   []Removal
}

// Batch is one commit: all of it happens, or none.
type Batch struct {
	// Durable changes survive a restart.
	Durable Changes
	// Spilled changes only free memory, and are forgotten at the next start.
	Spilled     Changes
	Definitions []Definition
}

// Item is a message read back from a lane.
type Item struct {
	Message *message.Message
	Seq     uint64
	Spilled bool
}

// Backlog is what a lane holds.
type Backlog struct {
	Count int
	// Next is past every position that was ever stored.
	Next uint64
}

// Store keeps what the journal commits.
type Store interface {
	// Commit returns once the batch is safe, and keeps no reference to it.
	// It is called by one goroutine at a time, and never again after an error.
	Commit(*Batch) error
	// Read returns a lane's first messages with from <= seq < to, durable and
	// spilled together, in order. It stops once it has about limit bytes.
	Read(lane Lane, from, to uint64, limit int) ([]Item, error)
	// Definitions visits every definition, in no particular order.
	Definitions(visit func(Definition)) error
	// Backlog describes the durable part of a lane.
	Backlog(Lane) Backlog
	// BodyBytes sums the sizes of the bodies that Read would return. It reads only the lane's index.
	BodyBytes(lane Lane, from, to uint64) (int64, error)
}
