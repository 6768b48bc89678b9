package storage

import (
	"fmt"
	"runtime"
	"sync"
	"weak"

	"github.com/warrenmq/warren/core/message"
)

// largeMessage is the size from which queues share a message that is read back.
const largeMessage = 64 << 10

// largeMessages remembers those that are still in memory. Without it, every
// stalled subscriber to a fan-out would hold a copy of its own.
type largeMessages struct {
	mu   sync.Mutex
	held map[largeID]weak.Pointer[message.Message]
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
	id := largeID{l.id, l.spilled}
	lm.mu.Lock()
	defer lm.mu.Unlock()
	if m := lm.held[id].Value(); m != nil {
		return m, nil
	}
	m, err := view.decode(l.id)
	if err != nil {
		return nil, err
	}
	if lm.held == nil {
		lm.held = map[largeID]weak.Pointer[message.Message]{}
	}
	lm.held[id] = weak.Make(m)
	runtime.AddCleanup(m, lm.forget, id)
	return m, nil
}

func (lm *largeMessages) forget(id largeID) {
	lm.mu.Lock()
	defer lm.mu.Unlock()
	if lm.held[id].Value() == nil {
		delete(lm.held, id)
	}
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
