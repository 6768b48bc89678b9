package core

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/warrenmq/warren/core/message"
)

// onTopic returns a persistent message, which has no body if its number is zero.
func onTopic(topic string, n int, retain bool, padding int) *message.Message {
	e := message.Envelope{Exchange: []byte(message.TopicExchange), Key: []byte(topic), KeyIsTopic: true, Persistent: true, Retain: retain}
	if n == 0 {
		return message.New(&e, nil)
	}
	return message.New(&e, numbered("", n, true, padding).Body())
}

func (r *rig) openSession(id string, terms SessionTerms) (s *Session, resumed bool) {
	s, resumed, err := r.OpenSession(SessionName(id), false, terms, nil)
	r.must(err)
	return s, resumed
}

func (r *rig) subscribe(inbox *Queue, s Subscription) {
	r.t.Helper()
	_, err := r.Resubscribe(inbox, nil, &s, true)
	r.must(err)
	r.Replay(inbox)
}

// take consumes up to that many messages, replaying whenever the inbox runs dry.
func (r *rig) take(inbox *Queue, limit int) (taken []Delivery) {
	for len(taken) < limit {
		r.Replay(inbox)
		deliveries := r.fetch(inbox, limit-len(taken))
		if len(deliveries) == 0 && len(inbox.inbox.replays.order) == 0 {
			break
		}
		for _, d := range deliveries {
			r.Settle(d.Hold, Ack)
		}
		r.Flush()
		taken = append(taken, deliveries...)
	}
	return taken
}

// A subscriber gets each retained message that is still there at its turn, then all that
// was published since, whatever the pace, the paging and the crashes.
func TestRetainedMessagesComeFirstAndInOrder(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, r := rand.New(rand.NewPCG(seed, 0)), newRig(t, 64<<10)
			kept, last := map[string]int{}, 0
			var live []int
			publish := func() {
				last++
				topic, n, retain := fmt.Sprintf("%c/%d", 'a'+random.IntN(2), random.IntN(150)), last, random.IntN(4) > 0
				if retain && random.IntN(6) == 0 {
					n = 0
				}
				r.publish(onTopic(topic, n, retain, random.IntN(8<<10)))
				if retain {
					kept[topic] = n
				}
				if topic[0] == 'a' {
					live = append(live, n)
				}
			}
			retained := func() (numbers []int) {
				for topic, n := range kept {
					if n != 0 && topic[0] == 'a' {
						numbers = append(numbers, n)
					}
				}
				return slices.Sorted(slices.Values(numbers))
			}
			for range 500 {
				publish()
			}
			session, _ := r.openSession("device", SessionTerms{Linger: Forever})
			r.subscribe(session.inbox, Subscription{Filter: "a/+", QoS: 1})
			before := retained()
			live = nil
			var got []Delivery
			for range 20 {
				switch random.IntN(4) {
				case 0:
					r.restart(false)
					session, _ = r.openSession("device", SessionTerms{Linger: Forever})
				case 1:
					publish()
				default:
					got = append(got, r.take(session.inbox, random.IntN(12))...)
				}
			}
			got = append(got, r.take(session.inbox, 1<<20)...)

			var numbers []int
			for _, d := range got {
				numbers = append(numbers, numberOf(d))
			}
			replayed := len(got) - len(live)
			if replayed < 0 || !slices.Equal(numbers[replayed:], live) || slices.ContainsFunc(got[replayed:], Delivery.Tailored) {
				t.Fatalf("got %v, which should end with %v", numbers, live)
			}
			// One that has been replaced since may have come or not.
			want := slices.DeleteFunc(before, func(n int) bool { return !slices.Contains(retained(), n) && !slices.Contains(numbers, n) })
			if !slices.Equal(numbers[:replayed], want) {
				t.Fatalf("the retained messages were %v, want %v", numbers[:replayed], want)
			}
			for _, topic := range slices.Sorted(maps.Keys(kept)) {
				r.publish(onTopic(topic, 0, true, 0))
			}
			session.Linger = 0
			r.LeaveSession(session)
			r.expectNothingLeft()
		})
	}
}

func TestASubscriptionBetweenRoutingAndStoringMissesNothing(t *testing.T) {
	r := newRig(t, 1<<20)
	publisher := r.connect(DefaultVHost)
	for n, topic := range []string{"a", "other", "a"} {
		_, err := publisher.Publish(onTopic(topic, n+1, true, 0), 0)
		r.must(err)
	}
	session, _ := r.openSession("device", SessionTerms{Linger: Forever})
	r.subscribe(session.inbox, Subscription{Filter: "a", QoS: 1})
	publisher.Flush()
	r.restart(false)
	session, _ = r.openSession("device", SessionTerms{Linger: Forever})
	if got := r.take(session.inbox, 3); len(got) != 2 || numberOf(got[0]) != 1 || numberOf(got[1]) != 3 {
		t.Errorf("got %d messages, want the first and the third", len(got))
	}
}

func TestRetainedMessagesExpireWithNobodyAsking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1<<20)
		for i, ttl := range []string{"1000", "60000"} {
			r.publish(with(onTopic(strings.Repeat("t", i+1), 1, true, 0), message.Expiration, []byte(ttl)))
		}
		r.pass(sweepPause + 1)
		r.restart(false)
		if got := r.Census().Retained; got != 1 {
			t.Errorf("%d are left, want 1", got)
		}
		r.pass(60_000)
		r.expectNothingLeft()
	})
}

func TestAWillIsPublishedOnceAtItsTimeWhateverTheCrashes(t *testing.T) {
	for name, c := range map[string]struct{ linger, delay, due int64 }{
		"after its delay": {Forever, 5000, 5000}, "at the end of the session": {3000, 5000, 3000},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, 1<<20)
				r.declare("watcher", true)
				r.must(r.Bind("watcher", BindingSpec{Exchange: message.TopicExchange, Key: "gone"}))
				count := func(want int) {
					q, err := r.Queue("watcher")
					r.must(err)
					r.expectCount(q, want)
				}
				r.openSession("device", SessionTerms{Linger: c.linger, Will: onTopic("gone", 1, false, 0), WillDelay: c.delay})
				r.pass(60_000)
				r.restart(false) // the clock starts here
				r.pass(c.due - 1000)
				r.restart(false)
				r.pass(999)
				count(0)
				r.pass(2)
				count(1)
				r.restart(false)
				r.pass(60_000)
				count(1)
			})
		})
	}
}

func TestASessionThatEndsLeavesNothing(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"expiry": func(r *rig) { r.pass(1002) },
		"fresh start": func(r *rig) {
			s, _, err := r.OpenSession(SessionName("d"), true, SessionTerms{}, nil)
			r.must(err)
			r.LeaveSession(s)
		},
		"deletion": func(r *rig) {
			_, err := r.DeleteQueue(SessionName("d"), DeleteConditions{})
			r.must(err)
			r.pass(1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, 1<<20)
				r.must(r.Sync())
				before := len(r.disk.survivor().definitions)
				r.publish(onTopic("a", 1, true, replayBytes))
				s, _ := r.openSession("d", SessionTerms{Linger: 1000, Will: onTopic("gone", 1, false, 0), WillDelay: Forever})
				for _, sub := range []Subscription{{Filter: "a", QoS: 1}, {Filter: "#", QoS: 1}, {Group: "g", Filter: "a", QoS: 1}} {
					r.subscribe(s.inbox, sub)
				}
				r.Note(s.inbox, "id", []byte{1})
				r.publish(onTopic("a", 0, true, 0))
				r.LeaveSession(s)
				r.restart(false)
				end(r)
				r.must(r.broker.commitAll())
				if left := r.disk.survivor().definitions; len(left) != before || r.Census() != (Census{}) {
					t.Errorf("%+v and these definitions are left: %q", r.Census(), slices.SortedFunc(maps.Keys(left), cmp.Compare))
				}
				r.expectNothingLeft()
			})
		})
	}
}
