package core

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/warrenmq/warren/core/message"
)

func (r *rig) setPolicy(p Policy, definition ...any) {
	r.t.Helper()
	p.Definition = tableOf(definition...)
	_, err := r.SetPolicy(p)
	r.must(err)
	r.pass(0)
}

func (r *rig) queue(name string) *Queue {
	r.t.Helper()
	q, err := r.vhost.Queue(name)
	r.must(err)
	return q
}

// timed runs a test in which time passes only when it says so, with little memory and with much.
func timed(t *testing.T, test func(*rig)) {
	for _, memory := range []int64{1, ampleMemory} {
		synctest.Test(t, func(t *testing.T) { test(newRig(t, memory)) })
	}
}

func (r *rig) fill(queue string, count, padding int) {
	for n := range count {
		r.publish(numbered(queue, n, true, padding))
	}
	r.must(r.Sync())
}

func TestAPolicyReachesTheMessagesThatAQueueHasAndOutlastsARestart(t *testing.T) {
	timed(t, func(r *rig) {
		r.declare("work", true)
		r.declare("dead", true)
		r.fill("work", 10, 98)
		r.restart(false)
		forwarding := []any{"dead-letter-exchange", "", "dead-letter-routing-key", "dead"}
		r.setPolicy(Policy{Name: "p", Pattern: "^(?!dead)"}, append(forwarding, "max-length-bytes", 600)...)
		r.expectCount(r.queue("work"), 6)
		r.expectCount(r.queue("dead"), 4)

		r.pass(500)
		r.setPolicy(Policy{Name: "p", Pattern: "work"}, append(forwarding, "message-ttl", 1000)...)
		r.fill("work", 1, 0)
		r.restart(true)
		r.pass(490)
		r.expectCount(r.queue("work"), 7)
		r.pass(20)
		r.expectCount(r.queue("dead"), 10)

		r.must(r.DeletePolicy("p", false))
		r.pass(5000)
		r.expectCount(r.queue("work"), 1)
	})
}

func TestTheLowestLimitWinsAndOnlyTheHighestPolicyApplies(t *testing.T) {
	timed(t, func(r *rig) {
		r.setPolicy(Policy{Name: "low", Priority: -1}, "max-length", 1)
		r.setPolicy(Policy{Name: "high", ApplyTo: "queues"}, "max-length", 5, "overflow", "reject-publish")
		r.setPolicy(Policy{Name: "higher", ApplyTo: "exchanges", Priority: 9}, "max-length", 1)
		r.setPolicy(Policy{Name: "low", ApplyTo: "quorum_queues", Operator: true}, "max-length", 4)
		for name, tc := range map[string]struct {
			arguments    []any
			count, first int
		}{
			"plain":    {nil, 5, 0},
			"shorter":  {[]any{"x-max-length", 2}, 2, 0},
			"longer":   {[]any{"x-max-length", 7, "x-overflow", "drop-head"}, 5, 5},
			"operated": {[]any{"x-queue-type", "quorum"}, 4, 0},
		} {
			q := r.declare(name, true, tc.arguments...)
			r.fill(name, 10, 0)
			if r.pass(0); q.Load().Ready != tc.count || numberOf(r.fetch(q, 1)[0]) != tc.first {
				r.t.Errorf("%v is %+v, want %+v", q, q.Load(), tc)
			}
		}
	})
}

func TestPoliciesReachClocksAndExchanges(t *testing.T) {
	timed(t, func(r *rig) {
		r.declare("idle", true)
		busy := r.declare("busy", true)
		_, sink := r.consume(busy, 0)
		r.pass(5000)
		r.setPolicy(Policy{Name: "p"}, "expires", 1000, "consumer-timeout", 2000, "alternate-exchange", "amq.fanout")
		r.pass(990)
		r.expectCount(r.queue("idle"), 0)
		if r.pass(20); r.HasQueue([]byte("idle")) {
			r.t.Error("the idle queue has not expired")
		}
		r.publish(message.New(&message.Envelope{Exchange: []byte("amq.direct")}, nil))
		heard := func() error { busy.mu.Lock(); defer busy.mu.Unlock(); return sink.cause }
		if r.pass(1990); len(sink.deliveries) != 1 || heard() != nil {
			r.t.Fatalf("the consumer has %d messages, and has heard %v", len(sink.deliveries), heard())
		}
		r.pass(20)
		if _, timedOut := errors.AsType[*AckTimeout](heard()); !timedOut {
			r.t.Errorf("the consumer has heard %v", heard())
		}
	})
}

func TestAFullSessionKeepsTheExactlyOnceMessageThatItHasSent(t *testing.T) {
	timed(t, func(r *rig) {
		s, _ := r.openSession("device", SessionTerms{Linger: Forever})
		r.setPolicy(Policy{Name: "p"}, "max-length", 2)
		send := func(from, to int) {
			for n := from; n < to; n++ {
				e := message.Envelope{Key: []byte(s.inbox.Name()), Persistent: true, ExactlyOnce: true}
				r.publish(message.New(&e, numbered("", n, true, 0).Body()))
				r.must(r.Sync())
				r.pass(0)
			}
		}
		send(0, 3)
		r.Settle(r.fetch(s.inbox, 1)[0].Hold, Requeue)
		send(3, 50)
		if p, err := r.Remove(r.t.Context(), s.inbox.Name(), Selection{}); p.Done != 2 || err != nil || numberOf(r.fetch(s.inbox, 1)[0]) != 1 {
			r.t.Errorf("removing what it has gave %+v and %v", p, err)
		}
	})
}

func TestABadPolicyIsRefused(t *testing.T) {
	r := newRig(t, ampleMemory)
	for _, p := range []Policy{
		{Name: "p"},
		{Definition: tableOf("expires", 1)},
		{Name: "p", Pattern: "(", Definition: tableOf("expires", 1)},
		{Name: "p", ApplyTo: "some", Definition: tableOf("expires", 1)},
		{Name: "p", Definition: tableOf("expires", 0)},
		{Name: "p", Definition: tableOf("max-length", "5")},
		{Name: "p", Definition: tableOf("max-priority", 5)},
		{Name: "p", Definition: tableOf("alternate-exchange", 5)},
		{Name: "p", Definition: tableOf("dead-letter-exchange", 5)},
		{Name: "p", Definition: tableOf("dead-letter-exchange", "x"), Operator: true},
	} {
		if _, err := r.SetPolicy(p); !refusedAs(err, Conflict) {
			t.Errorf("%+v gave %v", p, err)
		}
	}
}

func TestACorrectedPolicyReachesTheDeadLettersThatWait(t *testing.T) {
	timed(t, func(r *rig) {
		work, dead := r.declare("work", true), r.declare("dead", true)
		r.must(r.Bind("dead", BindingSpec{Exchange: "amq.direct", Key: "work"}))
		p := Policy{Name: "p", Pattern: "^work$"}
		r.setPolicy(p, "dead-letter-exchange", "amq.dirct", "dead-letter-routing-key", "mistyped", "dead-letter-strategy", "at-least-once")
		r.fill("work", 1, 0)
		r.Settle(r.fetch(work, 1)[0].Hold, Reject)
		r.pass(100)
		r.must(r.DeletePolicy("p", false))
		r.pass(2 * maxRedriveDelay)
		r.setPolicy(p, "dead-letter-exchange", "amq.direct")
		r.pass(2 * maxRedriveDelay)
		r.expectCount(dead, 1)
	})
}

func TestNoPolicyOpensTheEventExchange(t *testing.T) {
	timed(t, func(r *rig) {
		mine := r.declare("mine", true)
		r.declare("audit", true)
		r.must(r.Bind("audit", BindingSpec{Exchange: EventExchange, Key: "user.deleted"}))
		r.must(r.Bind("mine", BindingSpec{Exchange: "amq.fanout"}))
		r.setPolicy(Policy{Name: "p", ApplyTo: "exchanges"}, alternateArgument, "amq.fanout")
		r.declare("another", true)
		r.pass(0)
		r.expectCount(mine, 0)
		for _, key := range []string{alternateArgument, "dead-letter-exchange"} {
			if _, err := r.SetPolicy(Policy{Name: "p", Definition: tableOf(key, EventExchange)}); !refusedAs(err, Conflict) {
				t.Errorf("%s: got %v", key, err)
			}
		}
	})
}

func TestAPolicyGivesATimeoutToAQueueThatAskedForNone(t *testing.T) {
	timed(t, func(r *rig) {
		q := r.declare("q", true, timeoutArgument, 0)
		r.consume(q, 0)
		r.setPolicy(Policy{Name: "p"}, "consumer-timeout", 1000)
		if got := q.Consumers()[0].Timeout; got != 1000 {
			t.Errorf("it is %d", got)
		}
	})
}
