package core

import "sync"

// stirred has the queues whose load has changed since TakeStirred, so that whoever keeps
// their history need not look at the idle ones. Its lock comes last.
type stirred struct {
	mu     sync.Mutex
	queues map[*Queue]struct{}
}

// stir needs the queue's lock.
func (q *Queue) stir() {
	if !q.stirred {
		q.noteStirred()
	}
}

func (q *Queue) noteStirred() {
	all := &q.vhost.broker.stirred
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.queues == nil {
		all.queues = map[*Queue]struct{}{}
	}
	all.queues[q], q.stirred = struct{}{}, true
}

// stirAtEnd keeps no queue alive that has come and gone unseen.
func (q *Queue) stirAtEnd() {
	if q.taken {
		q.stir()
		return
	}
	all := &q.vhost.broker.stirred
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.queues, q)
	q.stirred = true
}

// TakeStirred visits the queues whose load may have changed since the last call. One that it
// has visited before is visited once more after its deletion. There must be only one caller.
func (b *Broker) TakeStirred(visit func(q *Queue, load QueueLoad, deleted bool)) {
	b.stirred.mu.Lock()
	queues := b.stirred.queues
	b.stirred.queues = nil
	b.stirred.mu.Unlock()
	for q := range queues {
		q.mu.Lock()
		load, deleted := q.currentLoad(), q.deleted
		q.stirred, q.taken = deleted, true
		q.mu.Unlock()
		visit(q, load, deleted)
	}
}
