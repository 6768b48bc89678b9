package core

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/warrenmq/warren/core/message"
)

func TestExactlyOnceMessagesWaitForTheirCommit(t *testing.T) {
	for name, publish := range map[string]func(*rig, *message.Message){
		"deduplicated":  func(r *rig, m *message.Message) { r.publish(m.WithHeaders(tableOf(dedupeHeader, "key"))) },
		"transactional": func(r *rig, m *message.Message) { r.must(transact(r.Client, nil, m)) },
	} {
		t.Run(name, func(t *testing.T) {
			held(t, func(r *rig, _ *Queue) {
				q, err := r.DeclareQueue(QueueSpec{Name: "once", Durable: true, Arguments: tableOf("x-message-deduplication", true)})
				r.must(err)
				r.expectOneCommit(r.Sync)
				_, sink := r.consume(q, 0)
				r.publish(numbered("once", 0, true, 0))
				publish(r, numbered("once", 1, true, 0))
				r.publish(numbered("once", 2, false, 0))
				if r.pass(1000); len(r.fetch(q, 5)) > 0 || len(sink.deliveries) != 1 {
					r.t.Fatal("only the first message may be delivered before the commit")
				}
				if r.commit(nil); len(sink.deliveries) != 3 {
					r.t.Fatalf("%d messages were delivered after the commit, want 3", len(sink.deliveries))
				}
			})
		})
	}
}

// Tokens go round by every kind of move while the store commits as often as it
// can. A move that took two batches would leave it a token short or over.
func TestEveryMoveIsOneBatch(t *testing.T) {
	const tokens, moves = 40, 4000
	r := newRig(t, 4<<10)
	queues := []*Queue{
		r.declare("a", true, deadLettersTo("b", "x-max-priority", 2, "x-delivery-limit", 1, "x-message-deduplication", true, "x-cache-size", 5)...),
		r.declare("b", true, deadLettersTo("c", "x-delayed-retry-type", "failed", "x-delayed-retry-min", 1, "x-max-length", 3, "x-message-ttl", 2)...),
		r.declare("c", true),
	}
	r.declareDelayed("a")
	for n := range tokens {
		r.publish(numbered("a", n, true, 200))
	}
	r.must(r.Sync())
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	r.disk.watch(func() {
		if stored := r.disk.messages(); stored != tokens && ctx.Err() == nil {
			t.Errorf("a commit left %d tokens of %d", stored, tokens)
			stop()
		}
	})
	var clients sync.WaitGroup
	var made atomic.Int64
	clients.Go(func() {
		for ctx.Err() == nil && r.broker.commitAll() == nil && made.Load() < moves {
			runtime.Gosched()
		}
		stop()
	})
	for i := range 6 {
		c, q, random := r.connect(DefaultVHost), queues[i%3], rand.New(rand.NewPCG(uint64(i), 3))
		clients.Go(func() {
			for ctx.Err() == nil {
				deliveries, err := c.Await(ctx, q, 3)
				for i := 0; i < len(deliveries) && err == nil; i++ {
					err = moveToken(c, deliveries[i], random, made.Add(1))
				}
				if c.Flush(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	if clients.Wait(); made.Load() < moves {
		t.Fatalf("the tokens stopped after %d moves", made.Load())
	}
	r.disk.watch(nil)
	r.collectTokens(queues, tokens)
}

func moveToken(c *Client, d Delivery, random *rand.Rand, key int64) error {
	if outcome := oneOf(random, Ack, Reject, Requeue, Return); outcome != Ack && d.Consumer.queue.rules.deadLetters {
		c.Settle(d.Hold, outcome)
		return nil
	}
	m := with(numbered(oneOf(random, "a", "b"), numberOf(d), true, 200), message.Priority, []byte{byte(key % 3)})
	m = oneOf(random, m, m.WithHeaders(tableOf(dedupeHeader, key)), delayed(m, 1))
	return transact(c, []Settlement{{d.Hold, Ack}}, m)
}

func (r *rig) collectTokens(queues []*Queue, tokens int) {
	seen := map[int]bool{}
	for deadline := time.Now().Add(30 * time.Second); len(seen) < tokens || len(r.vhost.wheel.appendBuckets(nil)) > 0; {
		for _, q := range queues {
			for _, d := range r.fetch(q, tokens) {
				if r.Settle(d.Hold, Ack); seen[numberOf(d)] {
					r.t.Fatalf("token %d was doubled", numberOf(d))
				}
				seen[numberOf(d)] = true
			}
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("found %d tokens of %d", len(seen), tokens)
		}
	}
	_, err := r.DeleteQueue("a", DeleteConditions{IfEmpty: true})
	r.must(err)
	r.expectNothingLeft()
}

func (s *memoryStore) watch(committed func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.committed = committed
}

// messages counts what the store has, apart from the keys of deduplication.
func (s *memoryStore) messages() (count int) {
	for at := range s.items {
		if at.lane&laneMask != dedupeLane {
			count++
		}
	}
	return count
}

func TestFetchedMessagesAreFreedWhenPagedOut(t *testing.T) {
	r := newRig(t, 1)
	q := r.declare("q", true)
	for n := range 5 {
		r.publish(numbered("q", n, n%2 == 0, 1000))
	}
	var holds []Hold
	var bodies []weak.Pointer[message.Message]
	for _, d := range r.fetch(q, 5) {
		holds, bodies = append(holds, d.Hold), append(bodies, weak.Make(d.Message))
	}
	runtime.GC()
	for i := range 5 {
		if bodies[i].Value() != nil {
			t.Errorf("message %d is still in memory", i)
		}
		r.Settle(holds[i], Ack)
	}
	r.expectNothingLeft()
}
