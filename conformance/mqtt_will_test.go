package conformance

import (
	"testing"
	"time"
)

// [MQTT-3.1.2-7] [MQTT-3.1.2-8] [MQTT311-3.1.2-8]. Each is published once, and a later connection
// without a will has none: [MQTT-3.1.2-10] [MQTT311-3.1.2-10] [MQTT311-3.1.2-12].
func TestMQTTWillIsPublishedWhenAConnectionFails(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		ends := map[string]func(c *mqttPeer){
			"drop":                 func(c *mqttPeer) { c.drop() },
			"malformed packet":     func(c *mqttPeer) { c.write("\x00\x00") },
			"malformed DISCONNECT": func(c *mqttPeer) { c.write("\xe1\x00") },
			"clean takeover":       func(c *mqttPeer) { b.connect(mqttLogin{id: c.login.id}).disconnect() },
		}
		if b.mqttVersion == mqtt5 {
			ends["DISCONNECT with will"] = func(c *mqttPeer) { c.disconnect("\x04") }
		}
		if b.mqttVersion == mqtt5 && externalBroker() == "" { // Mosquitto takes any code but 0x04 for normal
			ends["DISCONNECT with an error"] = func(c *mqttPeer) { c.disconnect("\x80", b.properties()) }
		}
		topic := unique()
		observer := b.subscriber(2, topic)
		for name, end := range ends {
			for qos := range byte(3) {
				login, will := mqttStored(b.sessionID()), mqttMessage(qos, topic, name)
				end(b.connect(login.withWill(will)))
				observer.finish(observer.expect(will)...)
				b.attempt(login).vanish()
			}
		}
		observer.expectOnly()
	})
}

// [MQTT-3.1.2-10] [MQTT-3.14.4-3] [MQTT311-3.1.2-10] [MQTT311-3.14.4-3].
func TestMQTTDisconnectDiscardsTheWill(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		topic, login := unique(), mqttStored(b.sessionID())
		observer, last := b.subscriber(1, topic), mqttMessage(1, topic, "") // a will may be empty
		b.connect(login.withWill(mqttMessage(1, topic, "discarded"))).disconnect()
		b.resume(login).vanish()
		b.connect(mqttLogin{id: login.id, will: last}).drop()
		observer.expect(last)
		observer.expectOnly()
	}, mqtt31)
}

// [MQTT-3.1.2-14] [MQTT-3.1.2-15] [MQTT311-3.1.2-16] [MQTT311-3.1.2-17].
func TestMQTTWillIsRetainedIfItAsks(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		root := b.retainedRoot()
		observer, plain, kept := b.subscriber(1, root+"/#"), mqttMessage(1, root+"/plain", "m"), mqttMessage(1, root+"/kept", "m")
		b.connect(mqttLogin{id: unique(), will: plain}).drop()
		observer.expect(plain)
		b.connect(mqttLogin{id: unique(), will: kept.retained()}).drop()
		observer.expect(kept)
		b.subscriber(1, root+"/#").expectOnly(kept.retained())
	})
}

// [MQTT-3.1.3-10]. The delay is not forwarded, and the expiry starts when the will is published.
func TestMQTTWillKeepsItsPropertiesAndWaitsForItsDelay(t *testing.T) {
	b, want := mqttShared(t, mqtt5), mqttMessage(1, unique(), "m", mqttEveryProperty()...)
	observer, expiring := b.subscriber(1, want.topic), b.subscriber(1, want.topic+"/expiring")
	will := mqttMessage(1, want.topic, "m", append(mqttEveryProperty(), mqttWillDelay+long(2))...)
	mortal := mqttMessage(1, want.topic+"/expiring", "m", mqttWillDelay+long(2), mqttMessageExpiry+long(2))
	first, second := b.connect(mqttStored(b.sessionID()).withWill(will)), b.connect(mqttStored(b.sessionID()).withWill(mortal))
	start := time.Now()
	first.drop()
	second.drop()
	observer.expect(want)
	if externalBroker() == "" {
		notBefore(t, start, 2000)
	}
	equal(t, "some expiry is left", expiring.next().number(mqttMessageExpiry, 0) > 0, true)
	b.resume(mqttStored(first.login.id))
}

// [MQTT-3.1.2-8] [MQTT-3.1.3-9].
func TestMQTTResumingWithinTheDelayCancelsTheWill(t *testing.T) {
	b, topic := mqttShared(t, mqtt5), unique()
	observer := b.subscriber(1, topic)
	leaving := func(body string, delay int) *mqttPeer {
		return b.connect(mqttStored(b.sessionID()).withWill(mqttMessage(1, topic, body, mqttWillDelay+long(delay))))
	}
	dropped, displaced := leaving("dropped", 2), leaving("displaced", 2)
	dropped.vanish()
	b.resume(mqttStored(dropped.login.id)).disconnect()
	b.resume(mqttStored(displaced.login.id))
	leaving("later", 2).drop()
	observer.expect(mqttMessage(1, topic, "later"))
	observer.expectOnly()
}

// [MQTT-3.1.2-8]. Mosquitto does this only for session expiry.
func TestMQTTEndOfTheSessionCutsTheWillDelayShort(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		expiry int
		end    func(b mqttBench, c *mqttPeer)
	}{
		"no stored session":        {0, func(_ mqttBench, c *mqttPeer) { c.drop() }},
		"session expiry":           {1, func(_ mqttBench, c *mqttPeer) { c.drop() }},
		"clean start":              {600, func(b mqttBench, c *mqttPeer) { c.vanish(); b.connect(mqttLogin{id: c.login.id}) }},
		"takeover and clean start": {600, func(b mqttBench, c *mqttPeer) { b.connect(mqttLogin{id: c.login.id}) }},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.expiry != 1 {
				warrenOnly(t)
			}
			b, topic := mqttShared(t, mqtt5), unique()
			observer, will := b.subscriber(1, topic), mqttMessage(1, topic, "m", mqttWillDelay+long(600))
			tc.end(b, b.connect(mqttStored(b.sessionID(), mqttSessionExpiry+long(tc.expiry)).withWill(will)))
			observer.expect(mqttMessage(1, topic, "m"))
			observer.expectOnly()
		})
	}
}

// [MQTT-3.1.4-3]. A session with no expiry ends with its connection, even at a takeover that asks for it.
func TestMQTTTakeoverPublishesTheWill(t *testing.T) {
	t.Parallel()
	for name, expiry := range map[string]int{"no expiry": 0, "stored": 600} {
		t.Run(name, func(t *testing.T) {
			if expiry > 0 {
				warrenOnly(t) // Mosquitto drops this will, though it has no delay
			}
			b, will, topic := mqttShared(t, mqtt5), mqttMessage(1, unique(), "displaced"), unique()
			observer, login := b.subscriber(1, will.topic), mqttStored(b.sessionID(), mqttSessionExpiry+long(expiry))
			old := b.connect(login.withWill(will)).subscribe(1, topic)
			c := b.attempt(login).accepted(expiry > 0)
			old.expectClosed("\x8e")
			observer.expect(will)
			c.publish(1, topic, "m")
			equal(t, "the subscription is kept", len(c.remaining()) == 1, expiry > 0)
			observer.expectOnly()
		})
	}
}
