package conformance

import (
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

func TestMQTTConnectReturnCodes(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		change func(*packets.ConnectPacket)
		code   byte
	}{
		"no credentials on loopback": {func(p *packets.ConnectPacket) { p.UsernameFlag, p.PasswordFlag = false, false }, 0},
		"empty id, clean session":    {func(p *packets.ConnectPacket) { p.ClientIdentifier = "" }, 0},
		"empty id, stored session":   {func(p *packets.ConnectPacket) { p.ClientIdentifier, p.CleanSession = "", false }, 2},
		"wrong password":             {func(p *packets.ConnectPacket) { p.Password = []byte("wrong") }, 4},
		"unknown user":               {func(p *packets.ConnectPacket) { p.Username = unique() }, 4},
	} {
		t.Run(name, func(t *testing.T) {
			connect := connectPacket(unique(), true)
			tc.change(connect)
			c := sharedBroker(t).rawMQTT(connect)
			equal(t, "return code", c.connack.ReturnCode, tc.code)
			equal(t, "session present", c.connack.SessionPresent, false)
			if tc.code == packets.Accepted {
				c.ping()
			} else {
				equal(t, "data after a refusal (MQTT-3.2.2-5)", c.awaitClose(), "")
			}
		})
	}
}

// MQTT-3.1.2-2. RabbitMQ closes the connection without a CONNACK.
func TestMQTTRefusesAnUnknownProtocolLevel(t *testing.T) {
	warrenOnly(t)
	connect := connectPacket(unique(), true)
	connect.ProtocolVersion = 9
	c := sharedBroker(t).rawMQTT(connect)
	equal(t, "return code", c.connack.ReturnCode, packets.ErrRefusedBadProtocolVersion)
	c.awaitClose()
}

// MQTT-3.1.3-6.
func TestMQTTClientsWithEmptyIDsDoNotDisplaceEachOther(t *testing.T) {
	b := sharedBroker(t)
	first, second := b.mqttSession("", true, false), b.mqttSession("", true, false)
	first.ping()
	second.ping()
}

// MQTT-3.1.2-24.
func TestMQTTKeepAliveClosesOnlyASilentConnection(t *testing.T) {
	connect := connectPacket(unique(), true)
	connect.Keepalive = 2
	c := sharedBroker(t).rawMQTT(connect)
	pings := time.NewTicker(250 * time.Millisecond)
	defer pings.Stop()
	var lastPing time.Time
	for range 14 { // past one and a half periods
		<-pings.C
		lastPing = time.Now()
		c.ping()
	}
	c.awaitClose()
	if silence := time.Since(lastPing); silence < 2*time.Second {
		t.Fatalf("closed after only %v of silence", silence)
	}
}

// MQTT-3.1.2-4, MQTT-3.1.2-5 and MQTT-3.2.2-2.
func TestMQTTStoredSessionKeepsSubscriptionsAndOfflineMessages(t *testing.T) {
	b := sharedBroker(t)
	id, topic, publisher := b.clientID(), unique(), b.mqtt()
	c := b.mqttSession(id, false, false)
	c.subscribe(topic)
	c.disconnect()

	publisher.publish(1, topic, "0", "1")
	b.amqp().publish("amq.topic", topic, "2")
	c = b.mqttSession(id, false, true)
	messages := c.expect("0", "1", "2")
	equal(t, "DUP on a first delivery", messages[0].Dup, false)
	c.ack(messages...)
	c.ping()
	c.disconnect()

	c = b.mqttSession(id, false, true)
	publisher.publish(1, topic, marker)
	c.expect(marker)
}

// MQTT-3.2.2-2. RabbitMQ has no session until the first SUBSCRIBE.
func TestMQTTStoredSessionIsPresentWithoutSubscriptions(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	id := b.clientID()
	b.mqttSession(id, false, false).disconnect()
	b.mqttSession(id, false, true)
}

// MQTT-3.1.2-6.
func TestMQTTCleanSessionNeitherInheritsNorLeavesState(t *testing.T) {
	t.Parallel()
	for name, clean := range map[string][2]bool{"clean after stored": {false, true}, "stored after clean": {true, false}} {
		t.Run(name, func(t *testing.T) {
			b := sharedBroker(t)
			id, old, end, publisher := b.clientID(), unique(), unique(), b.mqtt()
			c := b.mqttSession(id, clean[0], false)
			c.subscribe(old)
			publisher.publish(1, old, "unacknowledged")
			c.expect("unacknowledged")
			c.disconnect()

			c = b.mqttSession(id, clean[1], false)
			c.subscribe(end)
			publisher.publish(1, old, "unsubscribed")
			publisher.publish(1, end, marker)
			c.expect(marker)
		})
	}
}

// resendAfterDrop acknowledges the first of three messages, drops the connection and comes back.
// It returns the other two as they were first sent, and as they were sent again.
func resendAfterDrop(b *broker) (first, again []*packets.PublishPacket) {
	id, topic, publisher := b.clientID(), unique(), b.mqtt()
	c := b.mqttSession(id, false, false)
	c.subscribe(topic)
	publisher.publish(1, topic, "0", "1", "2")
	first = c.expect("0", "1", "2")
	c.ack(first[0])
	c.ping()
	c.drop()

	c = b.mqttSession(id, false, true)
	again = c.expect("1", "2")
	publisher.publish(1, topic, marker)
	if id := c.expect(marker)[0].MessageID; id == again[0].MessageID || id == again[1].MessageID {
		b.t.Errorf("packet id %d was given to two unacknowledged messages", id)
	}
	return first[1:], again
}

// MQTT-3.3.1-1 and MQTT-4.6.0-1.
func TestMQTTResendsUnacknowledgedMessagesWithDUP(t *testing.T) {
	first, again := resendAfterDrop(sharedBroker(t))
	for i := range first {
		equal(t, "DUP, first and then again", []bool{first[i].Dup, again[i].Dup}, []bool{false, true})
	}
}

// MQTT-4.4.0-1. RabbitMQ numbers them afresh.
func TestMQTTResendsWithTheOriginalPacketIDs(t *testing.T) {
	warrenOnly(t)
	first, again := resendAfterDrop(sharedBroker(t))
	for i := range first {
		equal(t, "packet id", again[i].MessageID, first[i].MessageID)
	}
}

// MQTT-3.1.4-2. The old connection's clean-up must leave the new one's session alone.
func TestMQTTTakeoverClosesTheOldConnection(t *testing.T) {
	t.Parallel()
	for name, clean := range map[string]bool{"clean": true, "stored": false} {
		t.Run(name, func(t *testing.T) {
			b := sharedBroker(t)
			id, topic, publisher := b.clientID(), unique(), b.mqtt()
			current := b.mqttSession(id, clean, false)
			current.subscribe(topic)
			for _, body := range numbered(5) {
				old := current
				current = b.mqttSession(id, clean, !clean)
				if clean {
					current.subscribe(topic)
				}
				old.awaitClose()
				publisher.publish(1, topic, body)
				current.ack(current.expect(body)...)
				current.ping()
			}
		})
	}
}

func TestMQTTRefusedLoginDoesNotTakeOverASession(t *testing.T) {
	b := sharedBroker(t)
	id := unique()
	c := b.mqttSession(id, true, false)
	impostor := connectPacket(id, true)
	impostor.Password = []byte("wrong")
	b.rawMQTT(impostor).awaitClose()
	c.ping()
}

func TestMQTTOfflineSubscriberDoesNotHoldUpAnOnlineOne(t *testing.T) {
	b := sharedBroker(t)
	id, topic, online, bodies := b.clientID(), unique(), b.mqtt(), numbered(900)
	offline := b.mqttSession(id, false, false)
	offline.subscribe(topic)
	offline.disconnect()
	online.subscribe(1, topic)

	check(t, errorOf(b.mqtt().trySend(topic, bodies...)))
	for _, body := range bodies {
		online.expect(topic, body)
	}
	offline = b.mqttSession(id, false, true)
	for _, body := range bodies {
		offline.ack(offline.expect(body)...)
	}
}
