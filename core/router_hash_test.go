package core

import (
	"maps"
	"testing"

	"github.com/warrenmq/warren/core/message"
)

// placesOfKeys binds more queues to the exchange "hash", and returns where each of many keys goes.
func (r *rig) placesOfKeys(more ...string) map[int]string {
	weights := map[string]string{"a": "1", "b": "1", "c": "3", "new": "2"}
	r.must(r.DeclareExchange(ExchangeSpec{Name: "hash", Type: "x-consistent-hash", Durable: true}))
	for _, name := range more {
		r.declare(name, true)
		r.must(r.Bind(name, BindingSpec{Exchange: "hash", Key: weights[name]}))
	}
	for n := range 1400 {
		key := numbered("", n, false, 0).Body()
		r.publish(message.New(&message.Envelope{Exchange: []byte("hash"), Key: key}, key))
	}
	places := map[int]string{}
	for name := range weights {
		for _, d := range r.fetch(r.declare(name, true), 1400) {
			places[numberOf(d)] = name
			r.Settle(d.Hold, Ack)
		}
	}
	return places
}

func TestHashingDependsOnlyOnTheBindings(t *testing.T) {
	r := newRig(t, ampleMemory)
	before := r.placesOfKeys("a", "b", "c")
	if !maps.Equal(newRig(t, ampleMemory).placesOfKeys("c", "b", "a"), before) {
		t.Error("the order of binding moved keys")
	}
	if r.restart(false); !maps.Equal(r.placesOfKeys(), before) {
		t.Error("a restart moved keys")
	}
	taken := 0
	for key, place := range r.placesOfKeys("new") {
		if place == "new" {
			taken++
		} else if place != before[key] {
			t.Fatalf("key %d moved from %s to %s", key, before[key], place)
		}
	}
	if taken < 340 || taken > 460 {
		t.Errorf("the new queue took %d keys, want about 400", taken)
	}
}
