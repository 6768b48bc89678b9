package core

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/warrenmq/warren/core/journal"
)

// pager keeps the messages that queues have in memory within a budget.
type pager struct {
	budget int64
	used   atomic.Int64
	// mu makes whoever goes over the budget wait for the pass in progress.
	mu sync.Mutex
}

// relieve pages queues out if the broker is over its budget. Those who fill memory call
// it with the bytes that they have just published, so they cannot outrun it, and it needs
// no goroutine. Those who publish much start early, which leaves the others room meanwhile.
func (b *Broker) relieve(published int) {
	budget, light := b.pager.budget, published <= journal.LightShare
	limit := budget
	if !light {
		limit -= budget / 8
	}
	if b.pager.used.Load() <= limit {
		return
	}
	if light {
		defer b.journal.RushSpill()()
	}
	// Half the budget is freed, so that passes are few.
	b.pageOut(limit, budget/2)
}

// Shed pages out all that queues have in memory.
func (b *Broker) Shed() { b.pageOut(0, 0) }

func (b *Broker) pageOut(limit, goal int64) {
	p := &b.pager
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.used.Load() <= limit {
		return
	}
	candidates := b.pagingOrder()
	w := b.journal.Begin()
	var spilled []journal.Placement
	for _, candidate := range candidates {
		excess := p.used.Load() - goal
		if excess <= 0 {
			break
		}
		spilled = candidate.queue.pageOut(excess, w.Ticket(), spilled)
	}
	w.Spill(spilled)
	ticket := w.End()
	if len(spilled) > 0 {
		// Until then the messages are still in memory. A failure is the
		// journal's to report.
		_ = b.journal.AwaitReadable(ticket)
	}
}

type pagingCandidate struct {
	queue *Queue
	// priority is the queue's size, and greater still if nobody reads it.
	priority int64
}

func (b *Broker) pagingOrder() []pagingCandidate {
	var candidates []pagingCandidate
	for _, q := range b.queues() {
		q.mu.Lock()
		if priority := q.resident; priority > 0 {
			if len(q.consumers) == 0 {
				priority += b.pager.budget
			}
			candidates = append(candidates, pagingCandidate{q, priority})
		}
		q.mu.Unlock()
	}
	slices.SortFunc(candidates, func(a, b pagingCandidate) int { return cmp.Compare(b.priority, a.priority) })
	return candidates
}
