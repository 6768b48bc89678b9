package core

import (
	"testing"

	"github.com/warrenmq/warren/core/access"
)

func TestGuestGetsInFromLoopbackOnly(t *testing.T) {
	r := newRig(t, ampleMemory)
	r.restart(false)
	for login, admitted := range map[access.Login]bool{
		{User: "guest", Password: "guest", Loopback: true}: true,
		{Anonymous: true, Loopback: true}:                  true,
		{User: "guest", Password: "guest"}:                 false,
		{Anonymous: true}:                                  false,
		{User: "guest", Password: "wrong", Loopback: true}: false,
		{User: "other", Password: "guest", Loopback: true}: false,
		{Loopback: true}:                                   false,
	} {
		if _, err := r.broker.Authenticate(login); admitted && err != nil || !admitted && !refusedAs(err, Forbidden) {
			t.Errorf("%+v gave %v", login, err)
		}
	}
}

func TestVHostsAreApart(t *testing.T) {
	r := newRig(t, ampleMemory)
	if _, err := r.broker.Connect(r.User(), "other", "test"); !refusedAs(err, NotFound) {
		t.Errorf("connecting to a missing vhost gave %v", err)
	}
	_, err := r.broker.AddVHost("other", access.Guest)
	r.must(err)
	r.declare("q", true)
	r.publish(numbered("", 1, true, 0))
	r.Flush()
	r.Client = r.connect("other")
	if _, err := r.Queue("q"); !refusedAs(err, NotFound) {
		t.Errorf("looking up another vhost's queue gave %v", err)
	}
	r.declare("q", true)
	r.publish(numbered("", 2, true, 0))
	r.restart(false)
	for vhost, want := range map[string]int{DefaultVHost: 1, "other": 2} {
		r.Client = r.connect(vhost)
		q, err := r.Queue("q")
		r.must(err)
		if got := r.fetch(q, 5); len(got) != 1 || numberOf(got[0]) != want {
			t.Errorf("vhost %s delivered %v, want only message %d", vhost, got, want)
		}
	}
}
