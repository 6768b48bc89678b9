package core

import (
	"testing"
	"testing/synctest"

	"github.com/warrenmq/warren/core/journal"
)

func TestASpillIsWrittenInShares(t *testing.T) {
	const count, size = 64, journal.FullShare / 8
	r := newRig(t, ampleMemory)
	queues := []*Queue{r.declare("a", false), r.declare("b", false)}
	for n := range count {
		r.publish(numbered("", n, false, size))
	}
	r.Flush()
	r.must(r.broker.commitAll())
	largest, before := 0, 0
	r.disk.committed = func() { largest, before = max(largest, r.disk.records-before), r.disk.records }
	r.broker.Shed()
	if largest != 8 || before != count {
		t.Errorf("%d messages were written, up to %d in a commit", before, largest)
	}
	for _, q := range queues {
		for n := range count {
			if got := numberOf(r.fetch(q, 1)[0]); got != n {
				t.Fatalf("message %d came in place of %d", got, n)
			}
		}
	}
}

// commitsUntil lets commits through until work has ended, and counts them.
func (r *rig) commitsUntil(work func()) (commits int) {
	done := make(chan struct{})
	go func() { defer close(done); work() }()
	for synctest.Wait(); ; commits++ {
		select {
		case <-done:
			return commits
		default:
			r.commit(nil)
		}
	}
}

// spillOf has a flood fill the budget of 16 MiB to that many KiB with transient messages.
func (r *rig) spillOf(kib int) {
	flood := r.connect(DefaultVHost)
	r.broker.pager.budget = ampleMemory
	for n := range kib / 64 {
		_, err := flood.Publish(numbered("q", n, false, 64<<10), 0)
		r.must(err)
	}
	flood.Flush()
	r.broker.pager.budget = 16 << 20
}

func TestASmallPublisherDoesNotWaitOutASpill(t *testing.T) {
	held(t, func(r *rig, _ *Queue) {
		confirm := func() { r.publish(numbered("q", 0, true, 0)); r.must(r.Sync()) }
		r.spillOf(15 << 10)
		spilt := make(chan struct{})
		go func() { defer close(spilt); r.broker.relieve(journal.FullShare) }()
		if synctest.Wait(); r.broker.pager.used.Load() > 9<<20 {
			t.Error("a flood has left the spill to others")
		}
		if commits := r.commitsUntil(confirm); commits > 2 {
			t.Errorf("beside a flood's spill it took %d commits", commits)
		}
		r.commitsUntil(func() { <-spilt })

		r.spillOf(12 << 10)
		if commits := r.commitsUntil(confirm); commits > 3 {
			t.Errorf("with a spill of its own it took %d commits", commits)
		}
	})
}

func TestWhatIsBeingSpilledIsReadOnceAndLeavesNothing(t *testing.T) {
	held(t, func(r *rig, q *Queue) {
		r.spillOf(15 << 10)
		taken := r.fetch(q, 100)
		go r.broker.Shed()
		synctest.Wait()
		// Their removals are ahead of their placements, and the rest is wanted before it is written.
		for _, d := range taken {
			r.Settle(d.Hold, Ack)
		}
		r.Flush()
		r.commitsUntil(func() {
			for n := len(taken); n < 15*16; n++ {
				next, _, err := r.Fetch(q, 1)
				if err != nil || numberOf(next[0]) != n {
					t.Errorf("message %d: error %v", n, err)
					return
				}
				r.Settle(next[0].Hold, Ack)
			}
			r.expectNothingLeft()
		})
	})
}

func TestAFloodYieldsToNoWriteOfTheBrokersOwn(t *testing.T) {
	held(t, func(r *rig, _ *Queue) {
		own := r.vhost.OwnClient()
		for range 2 {
			r.publish(numbered("q", 0, true, journal.FullShare/4))
			r.Flush()
			own.Announce(numbered("q", 1, true, 0))
			own.Flush()
		}
		if r.overdrawn {
			t.Error("it is paused")
		}
	})
}
