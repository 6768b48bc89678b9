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
		if load := q.Load(); load.Consumers == 0 && load.Ready > 0 {
			info := q.Info()
			all = append(all, Backlog{info.VHost, info.Name, info.Ready, info.ReadyBytes})
		}
	}
	slices.SortFunc(all, func(a, b Backlog) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), b.Messages-a.Messages) })
	return all[:min(n, len(all))]
}
