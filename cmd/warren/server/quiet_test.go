package server

import (
	"bytes"
	"runtime"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/warrenmq/warren/core/journal"
)

// awaitDozing waits until that many connections have moved to the goroutines of quiet ones.
func (r soakRig) awaitDozing(count int) {
	r.t.Helper()
	stacks := make([]byte, 1<<20)
	for deadline := time.Now().Add(soakPatience); bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte("(*Conn).doze(")) != count; {
		if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
			r.t.Fatalf("there are not %d quiet connections", count)
		}
	}
}

func TestAQuietClientIsStillHeardServedAndMissed(t *testing.T) {
	for _, listener := range []string{"mqtt", "web-mqtt"} {
		t.Run(listener, func(t *testing.T) {
			r := newSoakRig(t, func(s journal.Store) journal.Store { return s })
			watcher, device := r.dial(listener).connect("watcher", true, ""), r.dial(listener).connect("device", true, "a/will")
			watcher.subscribe(0, "a/+")
			expect := func(topic string) {
				t.Helper()
				if got := soakExpect[*packets.PublishPacket](watcher).TopicName; got != topic {
					t.Fatalf("got a message on %s, want one on %s", got, topic)
				}
			}
			r.awaitDozing(2)
			device.publish(1, false, "a/reading", "21")
			expect("a/reading")

			r.awaitDozing(2)
			successor := r.dial("mqtt").connect("device", true, "a/last")
			expect("a/will")
			_ = device.Close() // the broker has closed it first

			r.awaitDozing(2)
			r.must(successor.Close())
			expect("a/last")
			_ = watcher.Close() // a WebSocket's goodbye may go unanswered
		})
	}
}
