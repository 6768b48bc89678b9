package storage

import (
	"errors"

	"github.com/warrenmq/warren/core/journal"
)

const (
	// Segments under smallSegment are merged with their neighbours, so that a
	// backlog published a message at a time does not cost a key for each.
	smallSegment = 8 << 10
	// One checkpoint rewrites about compactionBudget bytes, since commits wait
	// for it. Looking through a segment counts as a 16th of its size.
	compactionBudget = 8 << 20
)

// sparse says that rewriting the segment would at least halve it.
func (g *segment) sparse() bool { return g.weight < g.size/2 }

// rewritable leaves out a segment that is draining: it will go by itself.
func (g *segment) rewritable() bool {
	return (g.sparse() || g.size < smallSegment) && !g.draining && !g.damaged
}

// compact rewrites runs of sparse or small segments, so that a few old messages
// do not pin the space of many.
func (s *Store) compact(shelf *shelf) error {
	budget := int64(compactionBudget)
	if s.values.room.check(headroom+2*compactionBudget) != nil {
		budget = 0 // the last of the room is for deleting
	}
	kept := make([]segment, 0, len(shelf.segments))
	var writes []write
	defer func() { recycle(writes) }()
	for rest := shelf.segments; len(rest) > 0; {
		n, cost := nextRun(rest)
		run := rest[:n]
		rest = rest[n:]
		worthwhile := run[0].rewritable() && (n > 1 || run[0].sparse())
		if !worthwhile || budget <= 0 {
			s.upkeep.untidy = s.upkeep.untidy || worthwhile || run[0].draining
			kept = append(kept, run...)
			continue
		}
		budget -= cost
		rewritten, err := s.rewrite(shelf, run)
		if errors.Is(err, ErrDamaged) {
			s.log.Error("some disk space cannot be freed", "error", err)
			kept = append(kept, run...)
			continue
		} else if err != nil {
			return err
		}
		for _, g := range run {
			shelf.retire(g.key, g.size)
		}
		for _, w := range rewritten {
			kept, writes = append(kept, describe(w)), append(writes, w)
		}
	}
	if err := s.values.commitInOrder(writes); err != nil {
		return err
	}
	s.index.Lock()
	defer s.index.Unlock()
	shelf.segments = kept
	return nil
}

// nextRun returns how many leading segments to rewrite as one, and at what cost.
func nextRun(segments []segment) (n int, cost int64) {
	for ; n < len(segments) && segments[n].rewritable() && cost < segmentTarget; n++ {
		cost += min(segments[n].weight, segments[n].size) + segments[n].size/16
	}
	return max(n, 1), cost
}

// rewrite copies the messages of a run that are still in a lane.
func (s *Store) rewrite(shelf *shelf, run []segment) ([]write, error) {
	w := segmentWriter{nextKey: &s.nextBlob, kind: shelf.kind}
	for i := range run {
		err := s.values.view(run[i].key, func(value []byte) error {
			view, err := verifySegment(run[i].key, value)
			if err != nil {
				return err
			}
			return view.eachLive(shelf.lanes, func(r ref, encoded []byte, live []journal.Placement) {
				w.addMessage(r.id, r.envelope, encoded, live)
			})
		})
		if err != nil {
			run[i].damaged = true
			return nil, err
		}
	}
	return w.finish(), nil
}

// eachLive visits the messages of a verified segment that are in any of the lanes.
func (s segmentView) eachLive(lanes map[journal.Lane]*lane, visit func(r ref, encoded []byte, live []journal.Placement)) (err error) {
	var current ref
	var live []journal.Placement
	endMessage := func() {
		if len(live) > 0 && err == nil {
			var encoded []byte
			if encoded, err = s.message(current.id); err == nil {
				visit(current, encoded, live)
			}
		}
		live = live[:0]
	}
	effects := s.readEffects()
	effects.placements(func(r ref, id journal.Lane, seq uint64) {
		if r != current {
			endMessage()
			current = r
		}
		if l := lanes[id]; l != nil && l.has(seq) {
			live = append(live, journal.Placement{Lane: id, Seq: seq})
		}
	})
	endMessage()
	return err
}

// describe weighs a segment that rewrite has just made, all of which is live.
func describe(w write) segment {
	view, _ := viewSegment(w.value)
	g := segment{firstID: view.id(0), key: w.key, size: int64(len(w.value))}
	effects := view.readEffects()
	effects.placements(func(r ref, _ journal.Lane, _ uint64) { g.weight += r.weight() })
	return g
}
