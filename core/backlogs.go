package core

import (
	"cmp"
	"slices"
)

// Backlog is the size of a queue.
type Backlog struct {
	VHost    string `json:"vhost"`
	Name     string `json:"name"`
	Messages int    `json:"messages"`
	Bytes    int64  `json:"bytes"`
}

// Unconsumed returns the n largest queues that have no consumer. It reads their indexes.
func (b *Broker) Unconsumed(n int) []Backlog {
	var all []Backlog
	for _, q := range b.queues() {
		q.mu.Lock()
		backlog, idle, recovered := Backlog{q.vhost.name, q.spec.Name, q.ready, q.readyBytes}, len(q.consumers) == 0, q.recovered
		q.mu.Unlock()
		if !idle || backlog.Messages == 0 {
			continue
		}
		// A queue does not know the size of what it had at the start.
		var stored int64
		for i := 0; recovered && i < len(q.lanes); i++ {
			bytes, _ := b.store.BodyBytes(q.id.lane(i)) // damage is reported where it matters
			stored += bytes
		}
		backlog.Bytes = max(backlog.Bytes, stored)
		all = append(all, backlog)
	}
	slices.SortFunc(all, func(a, b Backlog) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), b.Messages-a.Messages) })
	return all[:min(n, len(all))]
}
