package core

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

func TestADeletedVHostLeavesNothingAndItsClientsCanAddNothing(t *testing.T) {
	timed(t, func(r *rig) {
		before := slices.Sorted(maps.Keys(r.disk.survivor().definitions))
		_, err := r.broker.AddVHost("doomed", access.Guest)
		r.must(err)
		r.Client = r.connect("doomed")
		var evicted error
		r.must(r.Register(func(cause error) { evicted = cause }))
		q := r.declare("q", true, "x-message-deduplication", true)
		r.declareDelayed("q")
		r.setPolicy(Policy{Name: "p"}, "max-length", 100)
		s, _ := r.openSession("device", SessionTerms{Linger: Forever, Will: numbered("q", 0, true, 0)})
		r.subscribe(s.inbox, Subscription{Filter: "#", QoS: 1})
		r.subscribe(s.inbox, Subscription{Group: "g", Filter: "#", QoS: 1})
		r.Note(s.inbox, "note", []byte{1})
		work := func() {
			retained := message.Envelope{Exchange: []byte(message.TopicExchange), Key: []byte("a"), Persistent: true, Retain: true}
			r.publish(message.New(&retained, []byte("x")))
			r.publish(delayed(numbered("", 1, true, 0), 60_000))
			r.publish(numbered("q", 2, true, 0).WithHeaders(tableOf(dedupeHeader, 1)))
		}
		work()
		r.must(r.Sync())
		r.Settle(r.fetch(q, 1)[0].Hold, Requeue)
		held := r.fetch(q, 1)[0]
		_, err = r.CommitOnce(new(Transaction), &Request{Key: "key"})
		r.must(err)

		work() // routed before the deletion, and flushed after it
		if r.must(r.broker.DeleteVHost("doomed")); !IsForbidden(evicted) {
			r.t.Errorf("the client has heard %v", evicted)
		}
		r.Settle(held.Hold, Requeue)
		if _, err := r.DeclareQueue(QueueSpec{Name: "late", Durable: true}); !IsForbidden(err) {
			r.t.Errorf("declaring gave %v", err)
		}
		r.LeaveSession(s)
		r.Close()
		r.pass(120_000)
		if after := slices.Sorted(maps.Keys(r.disk.survivor().definitions)); !slices.Equal(after, before) {
			r.t.Errorf("the store has %q, and had %q", after, before)
		}
		if grants := GrantsOf(r.User().Account()); len(grants) != 1 || r.broker.Traffic()["test"][Published] != 3 {
			r.t.Errorf("guest has %v, and the traffic is %v", grants, r.broker.Traffic())
		}
		r.expectNothingLeft()
	})
}

func TestSettingsOutlastARestartAndSoDoesTheLackOfAnyVHost(t *testing.T) {
	r := newRig(t, ampleMemory)
	want := VHostSettings{"the shop", []string{"a", "b"}, quorumType, true, access.Limits{access.MaxQueues: 1}}
	r.must(r.vhost.Configure(func(s *VHostSettings) { *s = want }))
	r.must(r.broker.LimitUser(access.Guest, func(l access.Limits) { l[access.MaxConnections] = 0 }))
	_, err := r.broker.SetParameter("name", `"value"`)
	r.must(err)
	r.restart(false)
	if got := r.vhost.Settings(); !reflect.DeepEqual(got, want) || r.broker.Parameters()["name"] != `"value"` || r.declare("q", true).kind() != quorumType {
		t.Errorf("the settings are %+v, and the parameters %v", got, r.broker.Parameters())
	}
	_, err = r.DeclareQueue(QueueSpec{Name: "second"})
	if connecting, deleting := r.Register(func(error) {}), r.broker.DeleteVHost(DefaultVHost); !refusedAs(err, Full) || !refusedAs(connecting, Full) || !refusedAs(deleting, Locked) {
		t.Fatalf("declaring gave %v, connecting %v, and deleting %v", err, connecting, deleting)
	}
	r.must(r.vhost.Configure(func(s *VHostSettings) { s.Protected = false }))
	r.must(r.broker.DeleteVHost(DefaultVHost))
	r.must(r.broker.DeleteUser(access.Guest))
	b, err := Open(r.disk.survivor(), Options{Log: r.broker.log})
	r.must(err)
	if r.must(b.Close()); len(b.VHosts())+len(b.Users()) > 0 {
		t.Errorf("it has come back with %v and %v", b.VHosts(), b.Users())
	}
}
