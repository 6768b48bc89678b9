package journal

import "time"

// Large commits are the fastest, but whoever waits for one small message waits for
// two of them. So a writer's share of a batch shrinks while such a one is about.
const (
	FullShare     = 2 << 20
	yieldingShare = 256 << 10
	// LightShare is the most that a writer may put into a batch and be yielded to.
	LightShare = 32 << 10
	yieldTime  = time.Second
	// batchLimit is for all writers together.
	batchLimit = 8 << 20
)

// Account is what one writer has put into the last batch that it wrote to.
type Account struct {
	Ticket Ticket
	// Patient marks a writer whose commits nobody waits for, and whom none need yield to.
	Patient bool
	spent   int
}

// Spend charges bytes that were just written. If it reports an overdraft, the writer must
// pause until that batch has started. So at most two batches' worth is ever not yet safe.
func (w *Writer) Spend(a *Account, bytes int) (overdrawn bool) {
	j := w.journal
	if a.Ticket != w.ticket {
		// With nothing of its own under way, all that it finds there is others'.
		crowded := w.bytes-bytes+j.committing >= yieldingShare/2
		if crowded && !a.Patient && j.IsSafe(a.Ticket) && max(a.spent, bytes) <= LightShare {
			j.share, j.crowdedAt = yieldingShare, time.Now()
		}
		a.Ticket, a.spent = w.ticket, 0
	}
	a.spent += bytes
	return a.spent >= j.share || w.bytes >= batchLimit
}

func (j *Journal) reviewShare() {
	if j.share != FullShare && time.Since(j.crowdedAt) > yieldTime {
		j.share = FullShare
	}
}
