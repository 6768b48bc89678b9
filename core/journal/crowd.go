package journal

import "time"

// A commit costs as much processor time as twenty messages that come one by one. Clients that
// were answered together come back together, so after a crowd the committer lets most of it
// return. A few clients never wait, nor does a batch that is worth its commit already.
const (
	minCrowd    = 16
	gatherTime  = 2 * time.Millisecond
	gatherBytes = 128 << 10
)

// crowd counts those who wait for the batch under way, and for the pending one.
type crowd struct {
	served, waiting, expected int
	timer                     *time.Timer
}

// expectCrowd follows a commit.
func (j *Journal) expectCrowd() {
	c := &j.crowd
	if c.expected = 0; c.served+c.waiting >= minCrowd {
		c.expected = (c.served + c.waiting) * 3 / 4
		c.timer.Reset(gatherTime)
	}
}

func (j *Journal) giveUpOnCrowd() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.crowd.expected = 0
	j.work.Signal()
}

// ready reports whether the pending batch is to be committed now.
func (j *Journal) ready() bool {
	return j.due && (j.crowd.waiting >= j.crowd.expected || j.pending.bytes >= gatherBytes || len(j.spill.Placements) > 0)
}
