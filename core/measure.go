package core

// lockPaged takes the queue's lock, and the place of a read from disk. Until unlockPaged
// nothing is read back, so what is paged out stays so unless it is purged. The caller may
// let go of the lock meanwhile.
func (q *Queue) lockPaged() {
	for q.mu.Lock(); q.loading != nil; q.mu.Lock() {
		loading := q.loading
		q.mu.Unlock()
		<-loading
	}
	q.loading = make(chan struct{})
}

// unlockPaged serves the consumers that have waited.
func (q *Queue) unlockPaged() {
	close(q.loading)
	q.loading = nil
	q.serveAndUnlock()
}

// measure makes readyBytes right in a queue that was recovered.
func (q *Queue) measure() {
	if !q.unmeasured.Load() {
		return
	}
	q.lockPaged()
	defer q.unlockPaged()
	missing, paged := -q.readyBytes, make([]pagedRange, len(q.lanes))
	for i := range q.lanes {
		missing, paged[i] = missing+q.lanes[i].residentBytes(), q.lanes[i].paged
	}
	q.mu.Unlock()
	b := q.vhost.broker
	for i, p := range paged {
		if p.count > 0 && q.unmeasured.Load() && b.journal.AwaitReadable(p.ticket) == nil {
			bytes, _ := b.store.BodyBytes(q.id.lane(i), p.from, p.to) // damage is reported where it matters
			missing += bytes
		}
	}
	if q.mu.Lock(); q.unmeasured.Swap(false) {
		q.readyBytes += missing
	}
}

// residentBytes sums the ready bodies outside the paged range.
func (l *lane) residentBytes() (bytes int64) {
	for _, seq := range l.requeued {
		bytes += int64(l.taken.Get(seq).bodySize)
	}
	for _, entries := range [][]entry{l.head.Items(), l.tail.Items()} {
		for i := range entries {
			bytes += int64(entries[i].bodySize)
		}
	}
	return bytes
}
