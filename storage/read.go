package storage

import (
	"errors"
	"slices"

	"github.com/warrenmq/warren/core/journal"
)

// itemCost is about what a message that was read back takes beyond its bytes.
const itemCost = 64

var errClosed = errors.New("the store is closed")

// location is where a lane's message lies.
type location struct {
	ref
	seq     uint64
	segment key
	spilled bool
}

func (l location) cost() int { return int(l.size) + itemCost }

// Read implements journal.Store. It returns the sound messages before a damaged
// one, and an error when the first is damaged or the index is.
func (s *Store) Read(lane journal.Lane, from, to uint64, limit int) ([]journal.Item, error) {
	s.reading.RLock()
	defer s.reading.RUnlock()
	if s.closed {
		return nil, errClosed
	}
	locations, err := s.locate(lane, from, to, limit)
	items := make([]journal.Item, 0, len(locations))
	for err == nil && len(items) < len(locations) {
		items, err = s.readRun(items, locations[len(items):])
	}
	if len(items) > 0 {
		return items, nil
	}
	return nil, err
}

func (s *Store) locate(lane journal.Lane, from, to uint64, limit int) ([]location, error) {
	s.index.RLock()
	defer s.index.RUnlock()
	durable, err := s.durable.locate(lane, from, to, limit)
	if err != nil {
		return nil, err
	}
	spilled, err := s.spilled.locate(lane, from, to, limit)
	if err != nil || len(spilled) == 0 {
		return durable, err
	}
	// A list that was cut short fills the limit by itself, so the merge stops
	// before it could skip what that list left out.
	merged := make([]location, 0, len(durable)+len(spilled))
	for limit > 0 && len(durable)+len(spilled) > 0 {
		var next location
		if len(spilled) == 0 || len(durable) > 0 && durable[0].seq < spilled[0].seq {
			next, durable = durable[0], durable[1:]
		} else {
			next, spilled = spilled[0], spilled[1:]
			next.spilled = true
		}
		merged = append(merged, next)
		limit -= next.cost()
	}
	return merged, nil
}

func (s *shelf) locate(id journal.Lane, from, to uint64, limit int) (found []location, err error) {
	l := s.lanes[id]
	if l == nil {
		return nil, nil
	}
	l.within(from, to, func(p *page, part bitmap) bool {
		wanted := p.live.without(fullBitmap.without(part))
		if wanted == (bitmap{}) {
			return true
		}
		var refs [pageSpan]ref
		if err = p.visit(s.values, func(position uint8, r ref) { refs[position] = r }); err != nil {
			return false
		}
		for i := 0; i < pageSpan && limit > 0; i++ {
			if wanted.has(uint8(i)) {
				next := location{ref: refs[i], seq: p.number*pageSpan + uint64(i), segment: s.segmentOf(refs[i].id).key}
				if len(found) == cap(found) {
					found = slices.Grow(found, min(wanted.count(), limit/next.cost()+1))
				}
				found = append(found, next)
				limit -= next.cost()
			}
		}
		return limit > 0
	})
	return found, err
}

// readRun reads the leading locations that share a segment.
func (s *Store) readRun(items []journal.Item, locations []location) ([]journal.Item, error) {
	err := s.values.view(locations[0].segment, func(value []byte) error {
		view, err := viewSegment(value)
		if err != nil {
			return err
		}
		for _, l := range locations {
			if l.segment != locations[0].segment {
				break
			}
			m, err := s.large.share(l, view)
			if err != nil {
				return err
			}
			items = append(items, journal.Item{Message: m, Seq: l.seq, Spilled: l.spilled})
		}
		return nil
	})
	return items, err
}

// Backlog implements journal.Store.
func (s *Store) Backlog(id journal.Lane) journal.Backlog {
	s.index.RLock()
	defer s.index.RUnlock()
	l := s.durable.lanes[id]
	if l == nil {
		return journal.Backlog{}
	}
	return journal.Backlog{Count: l.count(), Next: l.next}
}

// BodyBytes implements journal.Store. It lets commits in between its steps.
func (s *Store) BodyBytes(lane journal.Lane, from, to uint64) (total int64, err error) {
	const step = 4 << 20
	for {
		found, err := s.locate(lane, from, to, step)
		if len(found) == 0 || err != nil {
			return total, err
		}
		for _, l := range found {
			total, from = total+int64(l.size-l.envelope), l.seq+1
		}
	}
}
