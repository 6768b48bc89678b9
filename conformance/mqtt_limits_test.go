package conformance

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

// [MQTT-2.2.1-4] [MQTT311-2.3.1-4]. The client refuses id 0, and any id that is in use.
func TestMQTTPacketIDsWrapAroundOneThatIsInUse(t *testing.T) {
	b, topic := mqttOwn(t, mqtt311), unique()
	c, publisher := b.connect(mqttStored(unique())).subscribe(1, topic), b.client()
	publisher.publish(1, topic, "finished", "held")
	c.finish(c.next())
	held := c.next()
	for bodies := range slices.Chunk(numbered(66_000), 1000) {
		publisher.publish(1, topic, bodies...)
		var acks strings.Builder
		for _, body := range bodies {
			m, err := c.tryRead()
			if err != nil || m.body != body {
				t.Fatalf("got %v and error %v, want the body %s", m, err, body)
			}
			delete(c.unfinished, m.id)
			acks.WriteString(mqttFrame(mqttPuback, short(m.id)))
		}
		c.write(acks.String())
	}
	c.disconnect()
	c = b.resume(c.login)
	equal(t, "packet id", c.expect(held.resent())[0].id, held.id)
	c.expectOnly()
}

// [MQTT-3.3.4-7].
func TestMQTTPublisherPastTheReceiveMaximumIsDisconnected(t *testing.T) {
	c := mqttOwn(t, mqtt5).client()
	allowed := slices.Repeat([]mqttPacket{mqttMessage(2, unique(), "")}, c.connack.number(mqttReceiveMaximum, 65535))
	for batch := range slices.Chunk(allowed, 1000) {
		for _, m := range c.start(batch...) {
			if answer, err := c.tryRead(); err != nil || answer.id != m.id || answer.failed() {
				t.Fatalf("got %v and error %v, want a PUBREC for %d", answer, err, m.id)
			}
		}
	}
	c.start(mqttMessage(1, unique(), "one too many"))
	c.expectClosed("\x93")
}

// The replay is far longer than the window, and than what the sockets hold.
func TestMQTTSlowSubscriberGetsAllOf100000RetainedMessages(t *testing.T) {
	const count = 100_000
	b := mqttBench{&ownBroker(t).broker, mqtt311}
	publisher := b.client()
	publisher.post(mqttSpread(0, strings.Repeat("r", 100), count)...)
	c := b.subscriber(0, "#")
	publisher.publish(1, "live", "live") // while the subscriber is not reading
	seen := map[string]bool{}
	for range count {
		m, err := c.tryRead()
		if len(c.early) > 0 { // those that overtook the SUBACK
			m, c.early = c.early[0], append(c.early[1:], m)
		}
		if err != nil || !m.retain || seen[m.body] {
			t.Fatalf("after %d retained messages got %v and error %v", len(seen), m, err)
		}
		seen[m.body] = true
	}
	c.expect(mqttMessage(0, "live", "live"))
}

func TestMQTTStalledSubscriberLosesOnlyQoS0PastItsBuffer(t *testing.T) {
	const count, buffer = 100, 64 // in messages of just under 1 MiB
	b := mqttBench{&ownBroker(t).broker, mqtt311}
	publisher, stalled, quick := b.client(), b.subscriber(1, "t"), b.subscriber(0, "t")
	padding := strings.Repeat(" ", 1<<20-1000)
	for _, number := range numbered(count) {
		publisher.start(mqttMessage(0, "t", number+padding))
		equal(t, "the quick subscriber's message", quick.next().body[:3], (number + padding[:2])[:3])
	}
	publisher.publish(1, "t", "QoS 1")
	dropped := mqttCounter(b, "publish/messages/dropped")

	got := mqttBodies(stalled.remaining())
	if kept := len(got) - 1; kept < buffer || kept == count || kept+dropped != count {
		t.Fatalf("of %d messages, %d arrived and %d were counted as dropped", count, kept, dropped)
	}
	for i, body := range got[:buffer] {
		equal(t, "the oldest are kept", body[:3], (strconv.Itoa(i) + padding[:2])[:3])
	}
	equal(t, "the last message", got[len(got)-1], "QoS 1")
	publisher.publish(0, "t", "after the stall")
	stalled.expectBodies("after the stall")
}

func TestMQTTMaxMessageSizeLimitsThePacketIn5AndThePayloadIn3(t *testing.T) {
	const limit = 4096
	b := mqttBench{&ownBroker(t, "--max-message-size", "4KiB").broker, mqtt5}
	observer := b.speaking(mqtt311).subscriber(1, "t")
	overhead := len(b.publishPacket(mqttMessage(1, "t", strings.Repeat("x", limit)))) - limit
	for version, largest := range map[mqttVersion]int{mqtt311: limit, mqtt5: limit - overhead} {
		c, body := b.speaking(version).client(), strings.Repeat("x", largest)
		c.publish(1, "t", body)
		c.start(mqttMessage(1, "t", body+"x"))
		c.expectClosed("\x95")
		observer.expectBodies(body)
	}
}
