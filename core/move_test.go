package core

import (
	"testing"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

// member connects a user with those tags and permissions.
func (r *rig) member(tag string, p access.Permissions) *Client {
	w := r.broker.journal.Begin()
	r.broker.setAccount(w, tag, &access.Account{Tags: []string{tag}, Rights: access.Grants{access.Place{VHost: DefaultVHost}: p}})
	w.End()
	c, err := r.broker.Connect(r.broker.users.Find(tag), DefaultVHost, "test")
	r.must(err)
	return c
}

func TestOnlyDeathsSinceAMoveMakeACycle(t *testing.T) {
	timed(t, func(r *rig) {
		work := r.declare("work", true, deadLettersTo("dead", "x-delivery-limit", 0)...)
		r.declare("dead", true, deadLettersTo("archive", "x-message-ttl", 1000)...)
		archive := r.declare("archive", true)
		r.fill("work", 1, 0)
		for range 3 {
			r.Settle(r.fetch(work, 1)[0].Hold, Requeue)
			r.pass(2000)
			r.expectCount(archive, 1)
			_, err := r.Move(r.t.Context(), "archive", "work", Selection{})
			r.must(err)
		}

		r.declare("ping", true, deadLettersTo("pong", "x-message-ttl", 10)...)
		r.declare("pong", true, deadLettersTo("ping", "x-message-ttl", 10)...)
		_, err := r.Move(r.t.Context(), "work", "ping", Selection{})
		r.must(err)
		r.pass(1000)
		r.expectNothingLeft()
	})
}

func TestADeadLetterOfASessionStaysWhereItIs(t *testing.T) {
	timed(t, func(r *rig) {
		dead := r.declare("dead", true)
		s, _ := r.openSession("device", SessionTerms{Linger: Forever})
		r.subscribe(s.inbox, Subscription{Filter: "#", QoS: 1})
		r.setPolicy(Policy{Name: "p", Pattern: "^mqtt-session-"}, "message-ttl", 1000, "dead-letter-exchange", "", "dead-letter-routing-key", "dead")
		r.publish(message.New(&message.Envelope{Exchange: []byte(message.TopicExchange), Key: []byte("a"), KeyIsTopic: true}, nil))
		r.pass(2000)
		p, err := r.Redrive(r.t.Context(), "dead", Selection{})
		if r.must(err); p.Done != 0 || p.handled() != 1 {
			t.Errorf("got %+v", p)
		}
		r.expectCount(dead, 1)
	})
}

func TestAnAlarmStopsAMove(t *testing.T) {
	const count = 3 * lookMessages
	r := newRig(t, ampleMemory)
	from, to := r.declare("from", true), r.declare("to", true)
	r.fill("from", count, 0)
	p, err := r.Move(t.Context(), "from", "to", Selection{Report: func(*Progress) { r.broker.RaiseAlarm("low on disk") }})
	if !refusedAs(err, Unavailable) || p.Done != lookMessages {
		t.Errorf("moved %d, error %v", p.Done, err)
	}
	r.expectCount(to, lookMessages)
	_, err = r.Remove(t.Context(), "from", Selection{})
	r.must(err)
	r.expectCount(from, 0)
}

func TestAnExclusiveQueueIsHiddenFromOthers(t *testing.T) {
	timed(t, func(r *rig) {
		q, err := r.DeclareQueue(QueueSpec{Exclusive: true})
		r.must(err)
		other := r.member(access.Management, access.Everything)
		tap, err := other.Tap("", 100)
		r.must(err)
		r.fill(q.Name(), 1, 0)
		seen, _, err := tap.Next(r.t.Context())
		r.must(err)
		r.Postpone(r.fetch(q, 1)[0].Hold, 60_000)
		r.Flush()
		listed, _, err := other.BrowseDelayed("", Page{Limit: 5})
		r.must(err)
		p, err := other.CancelDelayed(r.t.Context(), "", Selection{})
		if r.must(err); len(seen)+len(listed)+p.Done > 0 || r.vhost.Delayed() != 1 {
			t.Errorf("watched %d, listed %d and cancelled %d", len(seen), len(listed), p.Done)
		}
	})
}

func TestAReplyAddressIsExplained(t *testing.T) {
	r := newRig(t, ampleMemory)
	r.declare("q", true)
	x, err := r.Explain(numbered("/queue/q", 1, true, 0))
	if r.must(err); len(x.Queues) != 1 {
		t.Errorf("it goes to %v", x.Queues)
	}
}

func TestAWatcherAloneHearsEvents(t *testing.T) {
	timed(t, func(r *rig) {
		tap, err := r.Tap(EventExchange, 0)
		r.must(err)
		r.declare("q", true)
		r.pass(0)
		if tap.Close(); len(tap.waiting) == 0 || r.broker.events.listeners.Load() != 0 {
			t.Errorf("%d events, and %d listeners are left", len(tap.waiting), r.broker.events.listeners.Load())
		}
	})
}
