package core

import (
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

func TestAMessageThatTrimmingBringsToTheFrontExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, ampleMemory)
		q := r.declare("q", true, "x-max-length", 1)
		r.publish(numbered("q", 0, true, 0))
		r.publish(with(numbered("q", 1, true, 0), message.Expiration, []byte("100")))
		r.pass(101)
		r.expectCount(q, 0)
	})
}

func TestADelayedMessageOfATransactionWaitsForItsCommit(t *testing.T) {
	held(t, func(r *rig, q *Queue) {
		r.declareDelayed("q")
		r.expectOneCommit(r.Sync)
		_, sink := r.consume(q, 0)
		r.must(transact(r.Client, nil, delayed(numbered("", 0, true, 0), 1)))
		if r.pass(100); len(sink.deliveries) > 0 {
			r.t.Fatal("it was delivered before the commit")
		}
	})
}

func TestARedeclaredExchangeDoesNotInheritDelayedMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, ampleMemory)
		q := r.declare("q", true)
		r.declareDelayed("q")
		r.publish(delayed(numbered("", 0, true, 0), 100))
		r.must(r.DeleteExchange("later", false))
		r.declareDelayed("q")
		r.pass(200)
		r.expectCount(q, 0)
	})
}

func TestADeadLetterThatComesBackIsNoDuplicate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, ampleMemory)
		q := r.declare("q", true, deadLettersTo("wait", "x-message-deduplication", true, "x-dead-letter-strategy", "at-least-once")...)
		r.declare("wait", true, deadLettersTo("q", "x-message-ttl", 100, "x-dead-letter-strategy", "at-least-once")...)
		r.publish(numbered("q", 0, true, 0).WithHeaders(tableOf(dedupeHeader, "key")))
		r.must(r.Sync())
		r.Settle(r.fetch(q, 1)[0].Hold, Reject)
		r.pass(200)
		r.expectCount(q, 1)
	})
}

func TestARejectionIsInTheBatchOfItsTransaction(t *testing.T) {
	r := newRig(t, ampleMemory)
	q, dead, out := r.declare("q", true, deadLettersTo("dead")...), r.declare("dead", true), r.declare("out", true)
	r.publish(numbered("q", 0, true, 0))
	hold := r.fetch(q, 1)[0].Hold
	r.must(r.Sync())
	r.disk.watch(func() {
		_, published := r.disk.items[position{out.lanes[0].id, 0}]
		if _, rejected := r.disk.items[position{dead.lanes[0].id, 0}]; published != rejected {
			t.Errorf("a commit left published %v and rejected %v", published, rejected)
		}
	})
	// Serving this consumer stands for any pause in which another client asks for a commit.
	consumer, err := r.Consume(q, ConsumeOptions{}, &pausing{pause: func() { r.must(r.broker.commitAll()) }})
	r.must(err)
	consumer.Resume()
	r.must(transact(r.Client, []Settlement{{hold, Reject}}, numbered("out", 1, true, 0), numbered("q", 2, false, 0)))
	r.must(r.Sync())
}

type pausing struct {
	collector
	pause func()
}

func (p *pausing) Begin(*Consumer) bool { p.pause(); return false }

type readHook struct {
	journal.Store
	before func()
}

func (s readHook) Read(lane journal.Lane, from, to uint64, limit int) ([]journal.Item, error) {
	s.before()
	return s.Store.Read(lane, from, to, limit)
}

func TestFetchBuriesAnExpiredBacklogAsItGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 64<<10)
		q := r.declare("q", true, deadLettersTo("dead")...)
		dead := r.declare("dead", true)
		r.publish(numbered("q", 0, true, 0))
		for n := range 2000 {
			r.publish(with(numbered("q", n, true, 8<<10), message.Expiration, []byte("1")))
		}
		r.pass(100)
		most := 0
		r.broker.store = readHook{r.disk, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			most = max(most, len(q.dead))
		}}
		r.fetch(q, 2)
		r.pass(0)
		if r.expectCount(dead, 2000); most > 200 {
			t.Errorf("%d expired messages of 8 KiB were in memory at once, with a budget of 64 KiB", most)
		}
	})
}

func TestAQueueDoesNotReadAheadOnlyToLearnADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, ampleMemory)
		r.declare("q", true, "x-message-ttl", 1000)
		for n := range 300 {
			r.publish(numbered("q", n, true, 1<<10))
		}
		r.restart(true)
		r.pass(0)
		q, err := r.Queue("q")
		r.must(err)
		r.fetch(q, 20)
		var reads atomic.Int32
		r.broker.store = readHook{r.disk, func() { reads.Add(1) }}
		inMemory := q.lanes[0].head.Len()
		if r.fetch(q, inMemory); inMemory == 0 || reads.Load() > 0 {
			t.Errorf("taking the %d messages in memory caused %d reads", inMemory, reads.Load())
		}
		r.pass(1001)
		r.expectCount(q, 0)
	})
}
