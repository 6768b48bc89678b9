package storage

import (
	"slices"
	"sync"
)

// pins keep retired values for the backups that have yet to read them. They are in
// memory only: the next start sweeps up whatever they kept.
type pins struct {
	mu  sync.Mutex
	all []*pin
}

type pin struct {
	sizes map[key]int64
	// broken says that values were deleted in spite of it.
	broken bool
}

func (ps *pins) add(sizes map[key]int64) *pin {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := &pin{sizes: sizes}
	ps.all = append(ps.all, p)
	return p
}

func (ps *pins) remove(p *pin) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.all = slices.DeleteFunc(ps.all, func(other *pin) bool { return other == p })
}

func (ps *pins) release(p *pin, k key) (broken bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	delete(p.sizes, k)
	return p.broken
}

// sift parts retired values into those that may be deleted and those that must be kept.
// If space is short nothing is kept, since publishers matter more than a backup.
func (ps *pins) sift(retired []key, spaceIsShort func() bool) (free, kept []key, keptBytes int64) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if len(ps.all) == 0 {
		return retired, nil, 0
	}
	short := spaceIsShort()
	for _, k := range retired {
		size, keep := int64(0), false
		for _, p := range ps.all {
			if pinned, found := p.sizes[k]; found && short && pinned > 0 {
				p.sizes, p.broken = nil, true
			} else if found {
				size, keep = pinned, true
			}
		}
		if keep {
			kept, keptBytes = append(kept, k), keptBytes+size
		} else {
			free = append(free, k)
		}
	}
	return free, kept, keptBytes
}
