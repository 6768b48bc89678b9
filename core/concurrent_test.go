package core

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const publishers, perPublisher = 3, 600

// tally follows one queue: each message is acknowledged once, and each reader
// sees a publisher's first deliveries in order.
type tally struct {
	acked [publishers * perPublisher]atomic.Bool
	count atomic.Int32
	done  context.CancelFunc
}

func (y *tally) read(t *testing.T, c *Client, seed uint64, next func() []Delivery) {
	random := rand.New(rand.NewPCG(seed, 0))
	var expected [publishers]int
	for deliveries := next(); len(deliveries) > 0; deliveries = next() {
		for _, d := range deliveries {
			n := numberOf(d)
			if !d.Redelivered {
				if n < expected[n/perPublisher] {
					t.Errorf("message %d came after %d", n, expected[n/perPublisher]-1)
				}
				expected[n/perPublisher] = n + 1
			}
			if random.IntN(4) == 0 {
				c.Settle(d.Hold, Requeue)
				continue
			}
			if c.Settle(d.Hold, Ack); y.acked[n].Swap(true) {
				t.Errorf("message %d came again after its acknowledgement", n)
			} else if int(y.count.Add(1)) == len(y.acked) {
				y.done()
			}
		}
		c.Flush()
	}
}

func TestConcurrentClientsLoseAndRepeatNothing(t *testing.T) {
	r := newRig(t, 16<<10)
	var clients sync.WaitGroup
	var tallies [2]tally
	for i, q := range []*Queue{r.declare("durable", true), r.declare("transient", false)} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		tallies[i].done = cancel
		for prefetch := range 2 {
			_, sink := r.consume(q, 5+prefetch*40)
			c := r.connect(DefaultVHost)
			clients.Go(func() { tallies[i].read(t, c, uint64(prefetch), func() []Delivery { return sink.await(ctx) }) })
		}
		c := r.connect(DefaultVHost)
		clients.Go(func() {
			tallies[i].read(t, c, 2, func() []Delivery {
				deliveries, err := c.Await(ctx, q, 7)
				if err != nil {
					t.Error(err)
				}
				return deliveries
			})
		})
	}
	for p := range publishers {
		c := r.connect(DefaultVHost)
		clients.Go(func() { publishConfirmed(t, c, p*perPublisher) })
	}
	// This queue shares the others' messages while it is purged and deleted.
	for range 30 {
		for _, d := range r.fetch(r.declare("fleeting", true), 5) {
			r.Settle(d.Hold, Requeue)
		}
		_, err := r.Purge("fleeting")
		r.must(err)
		_, err = r.DeleteQueue("fleeting", DeleteConditions{})
		r.must(err)
	}
	clients.Wait()
	for i := range tallies {
		if count := int(tallies[i].count.Load()); count != publishers*perPublisher {
			t.Errorf("queue %d delivered %d messages of %d", i, count, publishers*perPublisher)
		}
	}
	r.expectNothingLeft()
}

func TestMessagesThatAreMovedAboutUnderLoadArriveOnce(t *testing.T) {
	r := newRig(t, 16<<10)
	queues := []*Queue{r.declare("a", true), r.declare("b", true)}
	r.must(r.Unbind("b", BindingSpec{Exchange: "amq.fanout"}))
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	var clients sync.WaitGroup
	var acked [publishers * perPublisher]atomic.Int32
	var count, moved atomic.Int32
	for i, q := range queues {
		reader, mover := r.connect(DefaultVHost), r.connect(DefaultVHost)
		clients.Go(func() {
			for turn := 0; ctx.Err() == nil; reader.Flush() {
				deliveries, _ := reader.Await(ctx, q, 3) // an error would leave messages over
				for _, d := range deliveries {
					if turn++; turn%2 == 0 || moved.Load() < perPublisher {
						reader.Settle(d.Hold, Requeue)
					} else if reader.Settle(d.Hold, Ack); acked[numberOf(d)].Add(1) == 1 && int(count.Add(1)) == len(acked) {
						cancel()
					}
				}
			}
		})
		clients.Go(func() {
			for ctx.Err() == nil {
				p, err := mover.Move(t.Context(), q.Name(), queues[1-i].Name(), Selection{Limit: 40})
				_, _, browseErr := mover.Browse(q.Name(), Page{Limit: 100})
				if moved.Add(int32(p.Done)); err != nil || browseErr != nil {
					t.Error(err, browseErr)
				}
			}
		})
	}
	for p := range publishers {
		c := r.connect(DefaultVHost)
		clients.Go(func() { publishConfirmed(t, c, p*perPublisher) })
	}
	clients.Wait()
	for n := range acked {
		if times := acked[n].Load(); times != 1 {
			t.Fatalf("message %d was acknowledged %d times", n, times)
		}
	}
	r.expectNothingLeft()
}

func (i *collector) await(ctx context.Context) []Delivery {
	select {
	case d := <-i.deliveries:
		return []Delivery{d}
	case <-ctx.Done():
		return nil
	}
}

func publishConfirmed(t *testing.T, c *Client, first int) {
	confirmed := first
	for n := first; n < first+perPublisher; n += 5 {
		for i := n; i < n+5; i++ {
			if _, err := c.Publish(numbered("", i, i%3 > 0, i%700), 0); err != nil {
				t.Error(err)
			}
		}
		c.WhenSafe(func() {
			if confirmed != n {
				t.Errorf("%d was confirmed when %d was due", n, confirmed)
			}
			confirmed = n + 5
		})
	}
	if err := c.Sync(); err != nil || confirmed != first+perPublisher {
		t.Errorf("confirms ended at %d: %v", confirmed, err)
	}
}
