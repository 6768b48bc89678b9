package core

import (
	"cmp"
	"math"
)

// Selection says which ready messages of a queue are meant: those with the IDs or, if that
// is nil, all that it has at the start.
type Selection struct {
	IDs []string
	// Limit, unless it is zero, is how many are taken at most.
	Limit int
	// Report, unless it is nil, hears of the progress now and then.
	Report func(*Progress)
}

// Progress is how far the work on a Selection has come.
type Progress struct {
	Done int
	// Left counts the messages that stay where they are, by the reason.
	Left map[string]int

	limit  int
	report func(*Progress)
}

// maxReasons bounds Progress.Left, in which they may name any number of queues.
const maxReasons = 20

func (p *Progress) leave(reason error) {
	text := reason.Error()
	if len(p.Left) >= maxReasons && p.Left[text] == 0 {
		text = "other reasons"
	}
	p.Left[text]++
}

func (s *Selection) begin() Progress {
	return Progress{Left: map[string]int{}, limit: cmp.Or(s.Limit, math.MaxInt), report: s.Report}
}

func (p *Progress) handled() int {
	n := p.Done
	for _, left := range p.Left {
		n += left
	}
	return n
}

// leaveRest accounts for those of the named messages that were not found, unless the limit has cut the search short.
func (p *Progress) leaveRest(named int, reason error) {
	for i := p.handled(); i < named && p.Done < p.limit; i++ {
		p.leave(reason)
	}
}
