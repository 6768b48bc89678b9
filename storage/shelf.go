package storage

import (
	"cmp"
	"sort"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// segment is what stays in memory about a value that holds messages.
type segment struct {
	// It holds the ids from firstID up to the next segment's.
	firstID uint64
	key     key
	size    int64
	// weight sums the weights of the placements that still need it. A shared
	// message counts for each of its queues, so this bounds the live bytes from
	// above, and is zero only when none are left.
	weight int64
	// draining says that the last checkpoint took weight off.
	draining bool
	// damaged keeps compaction from trying it again.
	damaged bool
}

// shelf is a set of segments with the lanes that refer to them. The store has
// one that is durable and one for what is spilled.
type shelf struct {
	values   *values
	kind     kind // of its segments
	lanes    map[journal.Lane]*lane
	segments []segment // in order of firstID
	nextID   uint64
	// retired values go with the next checkpoint, which is the first that does
	// not need them.
	retired      []key
	retiredBytes int64
}

func newShelf(v *values, k kind) *shelf {
	return &shelf{values: v, kind: k, lanes: map[journal.Lane]*lane{}}
}

func (s *shelf) retire(k key, size int64) {
	s.retired = append(s.retired, k)
	s.retiredBytes += size
}

// encode writes changes, giving each message the next id.
func (s *shelf) encode(w *segmentWriter, changes *journal.Changes) {
	w.kind, w.expected = s.kind, weigh(changes.Placements)
	id := s.nextID
	for rest := changes.Placements; len(rest) > 0; {
		var placements []journal.Placement
		if placements, rest = cutMessage(rest); len(placements) > 0 {
			m := placements[0].Message
			w.addMessage(id, uint64(m.Size()-len(m.Body())), m.Encoded(), placements)
			id++
		}
	}
	for _, r := range changes.Removals {
		w.addRemoval(r)
	}
}

// weigh returns about how many bytes placements take in segments.
func weigh(placements []journal.Placement) (size int) {
	var last *message.Message
	for _, p := range placements {
		if size += int(ref{}.weight()); p.Message != nil && p.Message != last {
			size, last = size+p.Message.Size(), p.Message
		}
	}
	return size
}

// cutMessage moves the first message's placements to the front, closing the
// gaps that withdrawn ones left.
func cutMessage(all []journal.Placement) (first, rest []journal.Placement) {
	first = all[:0]
	for i, p := range all {
		switch {
		case p.Message == nil:
		case len(first) == 0 || p.Message == first[0].Message:
			first = append(first, p)
		default:
			return first, all[i:]
		}
	}
	return first, nil
}

// apply takes in a committed segment. Commits and recovery both come this way,
// so the two cannot disagree.
func (s *shelf) apply(k key, value []byte, define func(journal.Definition)) error {
	view, err := verifySegment(k, value)
	if err != nil {
		return err
	}
	added := segment{key: k, size: int64(len(value))}
	effects := view.readEffects()
	var last journal.Lane
	var l *lane
	effects.placements(func(r ref, id journal.Lane, seq uint64) {
		if id != last {
			last, l = id, s.laneFor(id)
		}
		err = cmp.Or(err, s.place(l, seq, r))
		added.weight += r.weight()
	})
	effects.others(s.remove, define)
	if view.count() == 0 {
		s.retire(k, added.size)
		return err
	}
	added.firstID, s.nextID = view.id(0), view.id(view.count()-1)+1
	s.segments = append(s.segments, added)
	return err
}

func (s *shelf) remove(r journal.Removal) {
	if l := s.lanes[r.Lane]; l != nil {
		l.remove(r.From, r.To)
		l.ended = l.ended || r.EndsLane()
	}
}

func (s *shelf) laneFor(id journal.Lane) *lane {
	l := s.lanes[id]
	if l == nil {
		l = new(lane)
		s.lanes[id] = l
	}
	return l
}

func (s *shelf) place(l *lane, seq uint64, r ref) error {
	p := l.pageFor(seq)
	if stored := p.stored; stored != 0 {
		if err := s.values.viewSealed(stored, p.adopt); err != nil {
			return err
		}
		s.retire(stored, 0)
	}
	p.add(uint8(seq), r)
	l.next = max(l.next, seq+1)
	return nil
}

// segmentOf returns the segment that holds a message that is still weighed.
func (s *shelf) segmentOf(id uint64) *segment {
	return &s.segments[sort.Search(len(s.segments), func(i int) bool { return s.segments[i].firstID > id })-1]
}
