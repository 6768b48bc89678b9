package storage

import (
	"fmt"

	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/shared"
)

// largeMessage is the size from which queues share a message that is read back.
const largeMessage = 64 << 10

// largeMessages remembers those that are still in memory. Without it, every
// stalled subscriber to a fan-out would hold a copy of its own.
type largeMessages struct {
	shared.Values[largeID, message.Message]
}

type largeID struct {
	id      uint64
	spilled bool
}

// share returns the message at a location in a segment.
func (lm *largeMessages) share(l location, view segmentView) (*message.Message, error) {
	if l.size < largeMessage {
		return view.decode(l.id)
	}
	return lm.Get(largeID{l.id, l.spilled}, func() (*message.Message, error) { return view.decode(l.id) })
}

func (s segmentView) decode(id uint64) (*message.Message, error) {
	encoded, err := s.message(id)
	if err != nil {
		return nil, err
	}
	m, err := message.Decode(encoded)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return m, nil
}
