package core

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/warrenmq/warren/core/journal"
)

const ampleMemory = 1 << 30

// held runs a test on a broker with the durable queue "q", whose further commits
// each wait for a call of commit.
func held(t *testing.T, test func(*rig, *Queue)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, ampleMemory)
		r.openSession("device", SessionTerms{Linger: Forever})
		q := r.declare("q", true)
		synctest.Wait()
		r.disk.verdicts = make(chan error)
		test(r, q)
	})
}

func (r *rig) commit(result error) {
	r.disk.verdicts <- result
	synctest.Wait()
}

// expectOneCommit checks that wait returns after the next commit, and not before.
func (r *rig) expectOneCommit(wait func() error) {
	r.t.Helper()
	var returned atomic.Bool
	go func() { returned.Store(wait() == nil) }()
	if synctest.Wait(); returned.Load() {
		r.t.Fatal("it did not wait for the commit")
	}
	if r.commit(nil); !returned.Load() {
		r.t.Fatal("it did not succeed after the commit")
	}
}

func TestWhenSafeFollowsCommitsInOrder(t *testing.T) {
	held(t, func(r *rig, _ *Queue) {
		confirms := make(chan int, 10)
		publish := func(n int, persistent bool) {
			r.publish(numbered("q", n, persistent, 0))
			r.WhenSafe(func() { confirms <- n })
			synctest.Wait()
		}
		expect := func(want ...int) {
			r.t.Helper()
			var got []int
			for len(confirms) > 0 {
				got = append(got, <-confirms)
			}
			if !slices.Equal(got, want) {
				r.t.Fatalf("confirmed %v, want %v", got, want)
			}
		}
		publish(0, false)
		expect(0)
		publish(1, true)
		publish(2, false)
		publish(3, true)
		expect()
		r.commit(nil)
		expect(1, 2)
		publish(4, true)
		r.commit(nil)
		expect(3)

		failure := errors.New("disk on fire")
		r.commit(failure)
		<-r.broker.Failed()
		publish(5, true)
		if err := r.Sync(); !refusedAs(err, Unavailable) {
			r.t.Errorf("Sync gave %v", err)
		}
		if err := r.broker.Close(); !errors.Is(err, failure) {
			r.t.Errorf("Close gave %v", err)
		}
		expect()
	})
}

func TestRepeatingAnUnsyncedChangeWaitsForIt(t *testing.T) {
	old, replacement := BindingSpec{Exchange: "amq.fanout"}, BindingSpec{Exchange: "amq.direct", Key: "k"}
	for name, change := range map[string]func(*Client) error{
		"declare queue": func(c *Client) error { _, err := c.DeclareQueue(QueueSpec{Name: "new", Durable: true}); return err },
		"delete queue":  func(c *Client) error { _, err := c.DeleteQueue("q", DeleteConditions{}); return err },
		"purge":         func(c *Client) error { _, err := c.Purge("q"); return err },
		"exchange":      func(c *Client) error { return c.DeclareExchange(ExchangeSpec{Name: "x", Type: "topic", Durable: true}) },
		"bind":          func(c *Client) error { return c.Bind("q", replacement) },
		"unbind":        func(c *Client) error { return c.Unbind("q", old) },
		"subscribe": func(c *Client) error {
			q, _ := c.Queue(SessionName("device"))
			_, err := c.Resubscribe(q, nil, &Subscription{Filter: "a/#"}, false)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			held(t, func(r *rig, _ *Queue) {
				var replies atomic.Int32
				for _, c := range []*Client{r.Client, r.connect(DefaultVHost)} {
					r.must(change(c))
					c.WhenSafe(func() { replies.Add(1) })
				}
				if synctest.Wait(); replies.Load() != 0 {
					r.t.Fatal("a reply came before the commit")
				}
				// The committer may have taken the first change before the second came.
				for range 2 {
					if replies.Load() < 2 {
						r.commit(nil)
					}
				}
				if replies.Load() != 2 {
					r.t.Fatal("a reply is missing")
				}
			})
		})
	}
}

func TestAMessageSettledBeforeItsCommitIsNeverWritten(t *testing.T) {
	held(t, func(r *rig, q *Queue) {
		r.publish(numbered("q", 0, true, 0))
		r.publish(numbered("q", 1, true, 0))
		r.Settle(r.fetch(q, 1)[0].Hold, Ack)
		r.expectOneCommit(r.Sync)
		if _, kept := r.disk.items[position{q.lanes[0].id, 1}]; !kept || r.disk.records != 1 {
			r.t.Errorf("%d messages were written, leaving %v", r.disk.records, r.disk.items)
		}
	})
}

func TestAFannedOutMessageIsOneRecord(t *testing.T) {
	for _, persistent := range []bool{true, false} {
		r := newRig(t, 1)
		for _, name := range []string{"a", "b", "c"} {
			r.declare(name, true)
		}
		for n := range 4 {
			r.publish(numbered("", n, persistent, 100))
		}
		r.must(r.Sync())
		r.must(r.broker.Close())
		if r.disk.records != 4 || len(r.disk.items) != 12 {
			t.Errorf("persistent %v: %d records in %d places, want 4 in 12", persistent, r.disk.records, len(r.disk.items))
		}
	}
}

func TestAPublisherCannotOutrunTheDisk(t *testing.T) {
	held(t, func(r *rig, _ *Queue) {
		r.publish(numbered("q", 0, true, journal.FullShare))
		r.must(r.AwaitCredit())
		r.publish(numbered("q", 1, true, journal.FullShare))
		r.Flush()

		modest := r.connect(DefaultVHost)
		r.must(modest.Send(numbered("q", 2, true, 0), 0, QueueSpec{Durable: true}))
		r.must(modest.AwaitCredit())
		r.expectOneCommit(r.AwaitCredit)

		r.publish(numbered("q", 3, true, journal.FullShare))
		go func() { r.disk.verdicts <- errors.New("disk on fire") }()
		if err := r.AwaitCredit(); !refusedAs(err, Unavailable) {
			r.t.Errorf("after a failed commit, waiting for credit gave %v", err)
		}
	})
}

func TestALargePublisherYieldsWhileASmallOneIsAbout(t *testing.T) {
	const quarter = journal.FullShare / 4
	held(t, func(r *rig, _ *Queue) {
		isPaused := func() bool {
			r.publish(numbered("q", 0, true, quarter))
			r.Flush()
			return r.overdrawn
		}
		if isPaused() {
			r.t.Error("alone, it was paused within its share")
		}
		modest := r.connect(DefaultVHost)
		r.must(modest.Send(numbered("q", 1, true, 0), 0, QueueSpec{Durable: true}))
		if modest.Flush(); !isPaused() || modest.overdrawn {
			r.t.Error("the large publisher should have been paused, and only that")
		}
		r.expectOneCommit(r.Sync)

		time.Sleep(2 * time.Second)
		r.commit(nil) // the lazy one
		isPaused()
		if r.expectOneCommit(r.Sync); isPaused() {
			r.t.Error("it has not got its share back")
		}
	})
}

func TestAnUnreadableMessageFailsOnlyItsQueue(t *testing.T) {
	r := newRig(t, 1)
	bad, good := r.declare("bad", true), r.declare("good", true)
	r.disk.unreadable = bad.lanes[0].id
	r.publish(numbered("", 7, true, 0))
	if _, sink := r.consume(bad, 0); !refusedAs(sink.cause, Unavailable) {
		t.Errorf("the consumer heard %v", sink.cause)
	}
	if _, left, err := r.Fetch(bad, 1); left != 1 || !refusedAs(err, Unavailable) {
		t.Errorf("Fetch left %d messages and gave %v", left, err)
	}
	if got := r.fetch(good, 5); len(got) != 1 || numberOf(got[0]) != 7 {
		t.Errorf("the sound queue delivered %v", got)
	}
	_, err := r.Purge("bad")
	r.must(err)
	r.fetch(bad, 1)
}
