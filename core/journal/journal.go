// Package journal puts every change to stored state in one order, and commits
// all that is waiting as one batch, with one sync.
package journal

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// lazyDelay is how long changes that nobody waits for, such as
	// acknowledgements, may stay uncommitted. Committing them at once would
	// keep the disk busy just when a publisher needs it.
	lazyDelay = 10 * time.Millisecond
	// eagerBytes of messages are worth a commit even if nobody waits.
	eagerBytes = 1 << 20
)

// ErrClosed is the answer to waiting on a journal that was closed.
var ErrClosed = errors.New("the journal is closed")

// Ticket numbers a batch. Batches become safe in order; ticket 0 always is.
type Ticket uint64

// A Watcher hears of progress on the committer's goroutine, so it must not block.
type Watcher interface {
	Safe(through Ticket)
}

type watch struct {
	ticket  Ticket
	watcher Watcher
}

// Journal gathers changes and runs the one committer.
type Journal struct {
	store Store
	safe  atomic.Uint64
	ended chan struct{}
	// rushing counts the callers of RushSpill.
	rushing atomic.Int32

	mu      sync.Mutex
	pending Writer
	spill   spill
	// share is each writer's of a batch, and committing the size of the one under way.
	share, committing int
	crowdedAt         time.Time
	watches           []watch
	crowd             crowd
	due               bool // somebody wants the pending batch committed
	armed             bool // lazy is running
	closing           bool
	err               error
	lazy              *time.Timer
	work              sync.Cond // wakes the committer
	moved             sync.Cond // a batch was started or finished, or the journal ended
}

// Start runs a committer for store until Close.
func Start(store Store) *Journal {
	j := &Journal{store: store, ended: make(chan struct{}), share: FullShare}
	j.pending = Writer{journal: j, batch: new(Batch), ticket: 1, firstSlot: 1}
	j.work.L, j.moved.L = &j.mu, &j.mu
	j.lazy = time.AfterFunc(lazyDelay, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.armed = false
		j.hurry(j.pending.ticket)
	})
	j.crowd.timer = time.AfterFunc(gatherTime, j.giveUpOnCrowd)
	go j.commitLoop()
	return j
}

// Begin locks the journal. All that is written until End is in one batch.
func (j *Journal) Begin() *Writer {
	j.mu.Lock()
	return &j.pending
}

// IsSafe reports whether the ticket's batch has been committed.
func (j *Journal) IsSafe(t Ticket) bool { return uint64(t) <= j.safe.Load() }

// Watch calls w once the ticket's batch is safe, and never if it fails. It
// reports false, and does not call, if the batch is safe already.
func (j *Journal) Watch(t Ticket, w Watcher) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.IsSafe(t) {
		return false
	}
	j.watches = append(j.watches, watch{t, w})
	j.hurry(t)
	return true
}

// AwaitSafe blocks until the ticket's batch is safe.
func (j *Journal) AwaitSafe(t Ticket) error {
	if j.IsSafe(t) {
		return nil
	}
	return j.await(t, func() bool { return j.IsSafe(t) })
}

// AwaitStarted blocks until the committer has taken the ticket's batch, which
// is when there is room for more.
func (j *Journal) AwaitStarted(t Ticket) error {
	return j.await(t, func() bool { return j.pending.ticket > t })
}

func (j *Journal) await(t Ticket, reached func() bool) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.hurry(t)
	for !reached() {
		if j.err != nil {
			return j.err
		}
		j.moved.Wait()
	}
	return nil
}

func (j *Journal) hurry(t Ticket) {
	if t == j.pending.ticket {
		j.crowd.waiting++
		if j.due = true; j.ready() {
			j.work.Signal()
		}
	}
}

// Ended is closed when the committer stops: after Close, or a failed commit.
func (j *Journal) Ended() <-chan struct{} { return j.ended }

// Close commits what is waiting and stops. It returns the error of a failed commit.
func (j *Journal) Close() error {
	j.mu.Lock()
	j.closing = true
	j.hurry(j.pending.ticket)
	j.mu.Unlock()
	<-j.ended
	j.lazy.Stop()
	j.crowd.timer.Stop()
	if errors.Is(j.err, ErrClosed) {
		return nil
	}
	return j.err
}

func (j *Journal) commitLoop() {
	defer close(j.ended)
	spare := new(Batch)
	var reached []watch
	for {
		batch, ticket, last := j.take(spare)
		err := j.store.Commit(batch)
		spare = batch.recycled()

		j.mu.Lock()
		if err == nil {
			j.safe.Store(uint64(ticket))
			if j.committing = 0; len(j.spill.Placements) == 0 {
				j.spill.began = 0
			}
			j.expectCrowd()
			reached = j.takeWatches(ticket, reached[:0])
			if last {
				j.err = ErrClosed
			}
		} else {
			reached, j.err = nil, err
		}
		j.moved.Broadcast()
		j.mu.Unlock()

		for _, w := range reached {
			w.watcher.Safe(ticket)
		}
		clear(reached)
		if err != nil || last {
			return
		}
	}
}

// take waits until the pending batch is due, and puts an empty one in its place.
func (j *Journal) take(empty *Batch) (batch *Batch, ticket Ticket, last bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for !j.ready() {
		j.work.Wait()
	}
	batch, ticket = j.pending.batch, j.pending.ticket
	j.reviewShare()
	j.crowd.served, j.crowd.waiting = j.crowd.waiting, 0
	j.committing = j.pending.bytes + j.spill.feed(&batch.Spilled, j.spillShare())
	j.pending.advance(empty)
	j.due = len(j.spill.Placements) > 0
	j.moved.Broadcast()
	return batch, ticket, j.closing
}

func (j *Journal) takeWatches(through Ticket, reached []watch) []watch {
	waiting := j.watches[:0]
	for _, w := range j.watches {
		if w.ticket <= through {
			reached = append(reached, w)
		} else {
			waiting = append(waiting, w)
		}
	}
	clear(j.watches[len(waiting):])
	j.watches = waiting
	return reached
}
