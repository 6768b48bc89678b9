package conformance

import (
	"testing"
	"time"
)

// [MQTT-3.1.2-5] [MQTT-3.1.2-6] [MQTT-3.1.2-23] [MQTT-3.2.2-3] [MQTT-4.5.0-1] [MQTT311-3.1.2-4]
// [MQTT311-3.1.2-5] [MQTT311-3.2.2-2] [MQTT311-3.2.2-3] [MQTT311-4.1.0-1] [MQTT311-4.5.0-1].
func TestMQTTStoredSessionKeepsSubscriptionsAndOfflineMessages(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		topic, publisher := unique(), b.client()
		login := b.sleeper(2, topic)
		for _, qos := range []byte{1, 2} {
			publisher.publish(qos, topic, "0", "1")
			c := b.resume(login)
			c.expectOnly(mqttMessage(qos, topic, "0"), mqttMessage(qos, topic, "1"))
			c.disconnect()
		}
		b.resume(login).expectOnly()
	}, mqtt31)
}

// [MQTT-3.2.2-3] [MQTT311-3.2.2-2].
func TestMQTTStoredSessionIsPresentWithoutSubscriptions(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		login := mqttStored(b.sessionID())
		b.connect(login).disconnect()
		b.resume(login)
	})
}

// [MQTT-3.1.2-4] [MQTT-3.1.4-4] [MQTT-3.2.2-2] [MQTT311-3.1.2-6] [MQTT311-3.1.4-3] [MQTT311-3.2.2-1].
func TestMQTTCleanSessionNeitherInheritsNorLeavesState(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		for _, storedFirst := range []bool{true, false} {
			id, topic, other := b.sessionID(), unique(), unique()
			first, second := mqttLogin{id: id}, mqttStored(id)
			if storedFirst {
				first, second = second, first
			}
			c, observer := b.connect(first).subscribe(1, topic), b.subscriber(2, other)
			c.publish(1, topic, "unacknowledged")
			c.next()
			c.offerMessage(mqttMessage(2, other, "unreleased").withID(7))
			c.disconnect()

			c = b.connect(second)
			c.publish(1, topic, "unsubscribed")
			c.post(mqttMessage(2, other, "new").withID(7))
			c.expectOnly()
			got := mqttBodies(observer.remaining()) // a server may wait for PUBREL before it delivers
			equal(b.t, "the last message", got[max(len(got)-1, 0):], []string{"new"})
		}
	})
}

// Its messages must reach the client in the version that it speaks now.
func TestMQTTSessionPassesBetweenVersions(t *testing.T) {
	b, topic := mqttShared(t, mqtt5), unique()
	login := mqttStored(b.sessionID())
	b.connect(login).subscribe(1, topic, mqttSubscriptionID+"\x07").disconnect()
	b.client().post(mqttMessage(1, topic, "m", mqttPair("a", "b")))
	c := b.speaking(mqtt311).resume(login)
	c.expect(mqttMessage(1, topic, "m"))
	c.vanish()
	b.resume(login).expectBodies("m")
}

// [MQTT-3.1.2-23] [MQTT-4.1.0-1] [MQTT-4.1.0-2] [MQTT311-4.1.0-2].
func TestMQTTSessionExpiresOnlyAfterItsConnectionEnds(t *testing.T) {
	b, topic := mqttShared(t, mqtt5), unique()
	expiry := func(seconds int) string { return mqttSessionExpiry + long(seconds) }
	leave := func(asked int, fields ...string) mqttLogin {
		login := mqttStored(b.sessionID(), expiry(asked))
		b.connect(login).subscribe(1, topic).disconnect(fields...)
		return login
	}
	b.connect(leave(0))
	b.connect(leave(600, "\x00", b.properties(expiry(0))))

	online := []*mqttPeer{b.connect(mqttStored(b.sessionID(), expiry(1))).subscribe(1, topic), b.resume(leave(2))}
	brief, shortened := leave(1), leave(600, "\x00", b.properties(expiry(1)))
	kept := []mqttLogin{leave(1, "\x00", b.properties(expiry(600))), leave(1<<32 - 1), b.speaking(mqtt311).sleeper(1, topic)}
	b.client().publish(1, topic, "m")
	mqttOutlast(time.Now(), 2)

	b.connect(brief).expectOnly()
	b.connect(shortened).expectOnly()
	for _, login := range kept {
		b.resume(login).expectBodies("m")
	}
	b.client().publish(1, topic, "later")
	for _, c := range online {
		c.expectBodies("m", "later")
	}
}

// Clean Start says what becomes of the old session, and the expiry what becomes of the new one.
func TestMQTTCleanStartAndSessionExpiryAreIndependent(t *testing.T) {
	b, topic := mqttShared(t, mqtt5), unique()
	login := mqttStored(b.sessionID())
	login.resume = false
	b.connect(login).subscribe(1, topic).disconnect()
	b.client().publish(1, topic, "m")

	last := mqttLogin{id: login.id, resume: true}
	c := b.resume(last)
	c.expectBodies("m")
	c.disconnect()
	b.connect(last)
}

func TestMQTTSleepingSessionKeepsQoS0AndOtherProtocolsMessages(t *testing.T) {
	b, topic := mqttOwn(t, mqtt5), unique()
	login := b.sleeper(1, topic)
	b.client().publish(0, topic, "MQTT")
	for _, protocol := range []string{"amqp", "stomp", "http"} {
		check(t, errorOf(b.sender(protocol, topic)(protocol)))
	}
	b.resume(login).expectBodies("MQTT", "amqp", "stomp", "http")
}

func TestMQTTSessionIsAQueueWhoseDeletionEndsIt(t *testing.T) {
	b, topic := mqttOwn(t, mqtt5), unique()
	service, offline, online := b.amqp(), b.sleeper(1, topic), b.connect(mqttStored(unique())).subscribe(1, unique())
	online.publish(1, topic, "0", "1")
	equal(t, "messages waiting", service.inspect("mqtt-session-"+offline.id).Messages, 2)
	for _, login := range []mqttLogin{offline, online.login} {
		check(t, errorOf(service.QueueDelete("mqtt-session-"+login.id, false, false, false)))
	}
	online.expectClosed("\x98")
	equal(t, "code for no subscriber", b.client().offerMessage(mqttMessage(1, topic, "m")).codes, "\x10")
	b.connect(offline).expectOnly()
	b.connect(online.login).expectOnly()

	clean := b.subscriber(1, topic)
	equal(t, "a clean session has a queue", service.hasQueue("mqtt-session-"+clean.login.id), true)
	clean.drop()
	eventually(t, "its queue is gone", func() bool { return !service.hasQueue("mqtt-session-" + clean.login.id) })
}

func TestMQTTOfflineSubscriberDoesNotHoldUpAnOnlineOne(t *testing.T) {
	b, topic, bodies := mqttShared(t, mqtt311), unique(), numbered(2500)
	offline, online := b.sleeper(1, topic), b.subscriber(1, topic)
	b.client().publish(1, topic, bodies...)
	online.expectBodies(bodies...)
	b.resume(offline).expectBodies(bodies...)
}
