package journal

import (
	"slices"

	"github.com/warrenmq/warren/core/message"
)

// spill is what the pager has yet to get written. It is many megabytes that nobody
// needs to be atomic, so it goes a share at a time and commits stay short.
type spill struct {
	// began is the ticket at which it was handed in, or zero if all of it is written.
	began Ticket
	// The removals wait for the last of the placements, which they may concern.
	Changes
}

// Spill stores messages until the next start. It keeps placements, and reorders them.
// There is one spill at a time: the caller must AwaitReadable before the next.
func (w *Writer) Spill(placements []Placement) {
	first := make(map[*message.Message]int, len(placements))
	for i, p := range placements {
		if _, seen := first[p.Message]; !seen {
			first[p.Message] = i
		}
	}
	if len(first) < len(placements) {
		slices.SortStableFunc(placements, func(a, b Placement) int { return first[a.Message] - first[b.Message] })
	}
	if s := &w.journal.spill; len(placements) > 0 {
		s.began, s.Placements = w.ticket, placements
	}
}

// AwaitReadable blocks until the store has all that was written or spilled under a ticket.
func (j *Journal) AwaitReadable(t Ticket) error {
	return j.await(t, func() bool { return j.IsSafe(t) && (j.spill.began == 0 || j.spill.began > t) })
}

// RushSpill makes commits take all of a spill that they can, until done is called. It is for
// one who waits for the spill's end, and to whom short commits would only make that later.
func (j *Journal) RushSpill() (done func()) {
	j.rushing.Add(1)
	return func() { j.rushing.Add(-1) }
}

func (j *Journal) spillShare() int {
	if j.rushing.Load() > 0 {
		return batchLimit
	}
	return j.share
}

// feed moves about that many bytes into a batch, and returns how many it was.
func (s *spill) feed(into *Changes, share int) (bytes int) {
	n := 0
	for ; n < len(s.Placements); n++ {
		if m := s.Placements[n].Message; n == 0 || m != s.Placements[n-1].Message {
			if bytes >= share {
				break
			}
			bytes += m.Size()
		}
		bytes += recordCost
	}
	into.Placements = append(into.Placements, s.Placements[:n]...)
	clear(s.Placements[:n])
	if s.Placements = s.Placements[n:]; len(s.Placements) == 0 {
		into.Removals, s.Changes = s.Removals, Changes{Removals: into.Removals}
	}
	return bytes
}
