package conformance

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

// mqttEveryProperty returns the properties that a server forwards unchanged.
func mqttEveryProperty() []string {
	return []string{
		mqttPair("z", "1"), mqttPayloadFormat + "\x01", mqttPair("a", "é"), mqttContentType + mqttString("text/plain"), mqttPair("z", "0"),
		mqttResponseTopic + mqttString("replies/a.b"), mqttPair("", ""), mqttCorrelationData + mqttString("\x00\xff"), mqttPair("z", "1"),
	}
}

// [MQTT-3.3.2-4] [MQTT-3.3.2-15] [MQTT-3.3.2-16] [MQTT-3.3.2-17] [MQTT-3.3.2-18] [MQTT-3.3.2-20].
func TestMQTTPropertiesArriveUnchanged(t *testing.T) {
	b, topic, long := mqttShared(t, mqtt5), unique(), strings.Repeat("x", 65535)
	var messages []mqttPacket
	for _, properties := range [][]string{
		mqttEveryProperty(),
		{mqttPayloadFormat + "\x00"},
		{mqttContentType + mqttString(""), mqttCorrelationData + mqttString("")},
		{mqttContentType + mqttString(long), mqttResponseTopic + mqttString(long), mqttCorrelationData + mqttString(long), mqttPair(long, long)},
		{mqttResponseTopic + mqttString("$reply/q"), mqttCorrelationData + mqttString("text")},
		{mqttPair("x-mqtt-retain", "false"), mqttPair("x-correlation-id", "a"), mqttPair("x-reply-to-topic", "a.b"), mqttPair("BCC", "a")},
	} {
		messages = append(messages, mqttMessage(1, topic, "m", properties...))
	}
	// Problem information does not include the properties of a message.
	online, offline := b.client(mqttRequestProblems+"\x00").subscribe(1, topic), b.sleeper(1, topic)
	old := b.speaking(mqtt311).subscriber(1, topic)
	for _, m := range messages {
		b.client().post(m)
		online.expectOnly(m)
		old.expectOnly(mqttMessage(1, topic, "m"))
	}
	b.resume(offline).expectOnly(messages...)
}

// expectExpiry finishes the one remaining message. It was published no earlier than start, with
// 100 seconds to live, and has waited for at least so many.
func (c *mqttPeer) expectExpiry(start time.Time, waited int) {
	c.t.Helper()
	got := c.remaining()
	equal(c.t, "bodies", mqttBodies(got), []string{"lasting"})
	if left, least := got[0].number(mqttMessageExpiry, -1), 99-int(time.Since(start).Seconds()); left > 100-waited || left < least {
		c.t.Fatalf("%d seconds are left, want %d to %d", left, least, 100-waited)
	}
}

// mqttMortals returns two retained messages, which have 1 and 100 seconds to live.
func mqttMortals(root string) []mqttPacket {
	return []mqttPacket{
		mqttMessage(1, root+"/lasting", "lasting", mqttMessageExpiry+long(100)).retained(),
		mqttMessage(1, root+"/brief", "brief", mqttMessageExpiry+long(1)).retained(),
	}
}

// [MQTT-3.3.2-5] [MQTT-3.3.2-6]. An exchange that has begun is finished: [MQTT-4.3.3-7] [MQTT-4.3.3-13].
func TestMQTTMessageExpiry(t *testing.T) {
	b := mqttShared(t, mqtt5)
	root, topic, publisher := b.retainedRoot(), unique(), b.client()
	offline, old := b.sleeper(1, root+"/#"), b.speaking(mqtt311).sleeper(1, root+"/#")
	begun, start := b.connect(mqttStored(b.sessionID())).subscribe(2, topic), time.Now()
	publisher.post(mqttMessage(1, root+"/brief", "replaced by one that expires").retained())
	for _, login := range []mqttLogin{offline, old} {
		c := b.resume(login)
		c.remaining()
		c.disconnect()
	}
	publisher.post(mqttMortals(root)...)
	publisher.post(mqttMessage(2, topic, "sent", mqttMessageExpiry+long(2)))
	publisher.offerMessage(mqttMessage(2, unique(), "unreleased", mqttMessageExpiry+long(1)).withID(77))
	sent := begun.next()
	begun.vanish()
	mqttOutlast(time.Now(), 2)

	b.resume(offline).expectExpiry(start, 2)
	b.subscriber(1, root+"/#").expectExpiry(start, 2)
	b.speaking(mqtt311).resume(old).expectBodies("lasting")
	equal(t, "PUBCOMP's code", publisher.release(77).codes, "\x00")
	if externalBroker() == "" { // Mosquitto drops it, against [MQTT-4.3.3-7]
		begun = b.resume(begun.login)
		again := begun.next()
		equal(t, "sent again", []any{again.body, again.id, again.dup}, []any{"sent", sent.id, true})
		begun.finish(again)
	}
}

func TestMQTTLongestMessageExpiryDoesNotOverflow(t *testing.T) {
	b, topic := mqttShared(t, mqtt5), unique()
	c := b.subscriber(1, topic)
	c.post(mqttMessage(1, topic, "m", mqttMessageExpiry+long(1<<32-1)))
	equal(t, "nearly all is left", c.next().number(mqttMessageExpiry, 0) > 1<<32-60, true)
}

// [MQTT-3.3.2-7] [MQTT-3.3.2-12]. The subscriber allows no alias, so it must get none.
func TestMQTTTopicAliases(t *testing.T) {
	b, root := mqttShared(t, mqtt5), unique()
	c, subscriber := b.connect(mqttStored(b.sessionID())), b.subscriber(1, root+"/#")
	most := c.connack.number(mqttTopicAliasMaximum, 0)
	for _, step := range []struct{ sent, meant string }{{"/a", "/a"}, {"", "/a"}, {"/b", "/b"}, {"", "/b"}} {
		var sent, want []mqttPacket
		for alias := 1; alias <= most; alias++ {
			m := mqttMessage(1, root+step.meant+strconv.Itoa(alias), "m")
			want = append(want, m)
			if m.properties = []string{mqttTopicAlias + short(alias)}; step.sent == "" {
				m.topic = ""
			}
			sent = append(sent, m)
		}
		c.post(sent...)
		subscriber.expectOnly(want...)
	}
	c = b.resume(c.login)
	c.start(mqttMessage(1, "", "m", mqttTopicAlias+short(1)))
	c.expectClosed(mqttProtocolError)
	subscriber.expectOnly()
}

// A server need not use aliases. If it does, each must stand for the right topic.
func TestMQTTSubscriberThatAllowsAliasesGetsTheRightTopics(t *testing.T) {
	b, root := mqttShared(t, mqtt5), unique()
	c, aliases := b.client(mqttTopicAliasMaximum+short(2)).subscribe(0, root+"/#"), map[string]string{}
	for _, level := range "abacabcc" {
		topic := root + "/" + string(level)
		c.publish(1, topic, "m")
		m := c.next()
		alias := m.property(mqttTopicAlias)
		if m.topic != "" {
			aliases[alias] = m.topic
		}
		equal(t, "topic", aliases[alias], topic)
	}
}

// [MQTT-3.1.2-24] [MQTT-3.1.2-25]. What is too large takes no quota, and is not kept for a client
// that could take it. Mosquitto does not count the whole packet.
func TestMQTTMessagePastTheMaximumPacketSizeIsPassedOver(t *testing.T) {
	b := mqttOwn(t, mqtt5)
	topic, publisher := unique(), b.client()
	for qos := range byte(3) {
		fits := mqttMessage(qos, topic, strings.Repeat("x", 60))
		large, limit := mqttMessage(qos, topic, fits.body+"x"), mqttMaximumPacketSize+long(len(b.publishPacket(fits)))
		c, other := b.connect(mqttStored(b.sessionID(), limit, mqttReceiveMaximum+short(1))), b.subscriber(2|mqttRetainedNever, topic)
		publisher.post(large.retained())
		c.subscribe(2, topic)
		publisher.post(large, fits)
		c.expectOnly(fits)
		other.expectOnly(large, large, fits)
		c.disconnect()
		b.resume(mqttStored(c.login.id)).expectOnly()
	}
}

// The client checks the limits: [MQTT-3.1.2-29] [MQTT-3.2.2-19] [MQTT-3.2.2-20] [MQTT-3.4.2-2]
// [MQTT-3.4.2-3] [MQTT-3.5.2-2] [MQTT-3.5.2-3] [MQTT-3.6.2-2] [MQTT-3.6.2-3] [MQTT-3.7.2-2]
// [MQTT-3.7.2-3] [MQTT-3.9.2-1] [MQTT-3.9.2-2] [MQTT-3.11.2-1] [MQTT-3.11.2-2] [MQTT-3.14.2-3]
// [MQTT-3.14.2-4].
func TestMQTTRefusalsLeaveOutWhatTheClientCannotTake(t *testing.T) {
	b := mqttOwn(t, mqtt5)
	for _, limit := range []string{mqttMaximumPacketSize + long(20), mqttRequestProblems + "\x00"} {
		refused := b.attempt(mqttLogin{id: unique(), user: "guest", password: "wrong", properties: []string{limit}})
		equal(t, "CONNACK", refused.connack.codes, "\x86")
		c := b.client(limit)
		equal(t, "PUBACK", c.offerMessage(mqttMessage(1, "$SYS/broker/a", "m")).codes, "\x87")
		equal(t, "PUBREC", c.offerMessage(mqttMessage(2, "$SYS/broker/a", "m")).codes, "\x87")
		c.acknowledge(mqttPubrec, 7, "")
		equal(t, "PUBREL", c.reply(mqttPubrel, 7).codes, "\x92")
		equal(t, "PUBCOMP", c.release(7).codes, "\x92")
		equal(t, "SUBACK", c.request(mqttFilter(0, "a#")), "\x8f")
		equal(t, "UNSUBACK", c.unsubscribe("a#"), "\x8f")
		c.write("\xc1\x00")
		c.expectClosed(mqttMalformed)
	}
}

func TestMQTTConnackAndDisconnectNameTheirCause(t *testing.T) {
	b := mqttOwn(t, mqtt5)
	refused, c := b.attempt(mqttLogin{id: unique(), user: "guest", password: "wrong"}), b.client()
	c.write("\xc1\x00")
	for _, p := range []mqttPacket{refused.connack, c.reply(mqttDisconnect, 0)} {
		if len(p.property(mqttReasonString)) <= 2 {
			t.Errorf("no reason string in %v", p)
		}
	}
}

// Each acknowledgement and DISCONNECT has a short form, a form with a code and one with properties.
func TestMQTTAcceptsEveryFormOfAcknowledgement(t *testing.T) {
	b, topic := mqttShared(t, mqtt5), unique()
	login := b.sleeper(2, topic)
	for _, tail := range []string{"\x00", "\x00\x00", "\x00" + b.properties(mqttReasonString+mqttString("fine"), mqttPair("a", "b"))} {
		c := b.resume(login)
		c.publish(1, topic, "m")
		c.acknowledge(mqttPuback, c.expect(mqttMessage(1, topic, "m"))[0].id, tail)
		c.offerMessage(mqttMessage(2, topic, "m").withID(7))
		c.write(mqttFrame(mqttPubrel, short(7), tail))
		c.reply(mqttPubcomp, 7)
		id := c.expect(mqttMessage(2, topic, "m"))[0].id
		c.acknowledge(mqttPubrec, id, tail)
		c.reply(mqttPubrel, id)
		c.acknowledge(mqttPubcomp, id, tail)
		c.write(mqttFrame(mqttDisconnect, tail))
		c.expectClosed("")
	}
	b.resume(login).expectOnly()
}
