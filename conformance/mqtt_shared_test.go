package conformance

import (
	"slices"
	"testing"
)

// mqttShare returns a topic, and a shared subscription to it.
func mqttShare() (topic, filter string) {
	topic = unique()
	return topic, "$share/" + unique() + "/" + topic
}

// mqttCollect finishes and returns each member's messages, once they have so many between them.
// A marker cannot show that, since it would not come through the group.
func mqttCollect(count int, members ...*mqttPeer) [][]mqttPacket {
	t, got := members[0].t, make([][]mqttPacket, len(members))
	t.Helper()
	eventually(t, "the members have every message", func() bool {
		for i, c := range members {
			got[i] = append(got[i], c.remaining()...)
		}
		return len(slices.Concat(got...)) >= count
	})
	return got
}

// [MQTT-4.8.2-3]. Other groups and plain subscriptions get copies of their own.
func TestMQTTShareGivesEachMessageToOneMember(t *testing.T) {
	b := mqttShared(t, mqtt5)
	topic, filter := mqttShare()
	members := []*mqttPeer{b.subscriber(0, filter), b.speaking(mqtt311).subscriber(1, filter), b.subscriber(2, filter), b.speaking(mqtt31).subscriber(2, filter)}
	rival, plain, bodies := b.subscriber(1, "$share/"+unique()+"/"+topic+"/#"), b.subscriber(1, topic), numbered(40)
	for published := range byte(3) {
		b.client().publish(published, topic, bodies...)
		got := mqttCollect(len(bodies), members...)
		equal(t, "bodies", slices.Sorted(slices.Values(mqttBodies(slices.Concat(got...)))), slices.Sorted(slices.Values(bodies)))
		for i, granted := range []byte{0, 1, 2, 2} {
			equal(t, "every member had a turn", len(got[i]) > 0, true)
			for _, m := range got[i] {
				equal(t, "message", m.String(), mqttMessage(min(published, granted), topic, m.body).String())
			}
		}
		equal(t, "the other group's bodies", mqttBodies(mqttCollect(len(bodies), rival)[0]), bodies)
		plain.expectBodies(bodies...)
	}
}

// Section 4.8.2: it gets no retained messages, and is apart from the client's other subscriptions.
func TestMQTTShareIsASubscriptionOfItsOwn(t *testing.T) {
	b := mqttShared(t, mqtt5)
	topic, c := b.retainedRoot(), b.client()
	filter, shared, plain := "$share/"+unique()+"/"+topic, mqttSubscriptionID+"\x01", mqttSubscriptionID+"\x02"
	c.post(mqttMessage(1, topic, "retained").retained())
	c.subscribe(0, filter).subscribe(1, filter, shared).subscribe(1|mqttRetainedNever, topic, plain).publish(1, topic, "m")
	got := slices.Sorted(slices.Values(mqttDescribe(mqttCollect(2, c)[0])))
	equal(t, "messages", got, mqttDescribe([]mqttPacket{mqttMessage(1, topic, "m", shared), mqttMessage(1, topic, "m", plain)}))

	equal(t, "UNSUBACK", c.unsubscribe(topic), "\x00")
	c.publish(1, topic, "still shared")
	c.finish(c.expect(mqttMessage(1, topic, "still shared", shared))...)
	other := b.subscriber(1, filter)
	equal(t, "UNSUBACK", c.unsubscribe(filter), "\x00")
	c.publish(1, topic, "0", "1")
	other.expect(mqttMessage(1, topic, "0"), mqttMessage(1, topic, "1"))
	c.expectOnly()
}

func TestMQTTShareDoesNotHandOnWhatAMemberHasTaken(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		qos   byte
		leave func(b mqttBench, c *mqttPeer, m mqttPacket)
	}{
		"QoS 2 is finished after a reconnect [MQTT-4.8.2-4]": {2, func(b mqttBench, c *mqttPeer, m mqttPacket) {
			c.vanish()
			c = b.resume(c.login)
			equal(b.t, "packet id", c.expect(m.resent())[0].id, m.id)
			c.finish(m)
			c.ping()
		}},
		"QoS 2 ends with its session [MQTT-4.8.2-5]": {2, func(_ mqttBench, c *mqttPeer, _ mqttPacket) { c.vanish() }},
		"refused in PUBACK [MQTT-4.8.2-6]":           {1, func(_ mqttBench, c *mqttPeer, m mqttPacket) { c.acknowledge(mqttPuback, m.id, "\x80"); c.ping() }},
		"refused in PUBREC [MQTT-4.8.2-6]":           {2, func(_ mqttBench, c *mqttPeer, m mqttPacket) { c.acknowledge(mqttPubrec, m.id, "\x80"); c.ping() }},
	} {
		t.Run(name, func(t *testing.T) {
			b := mqttShared(t, mqtt5)
			topic, filter := mqttShare()
			c := b.connect(mqttStored(b.sessionID())).subscribe(2, filter)
			b.client().publish(tc.qos, topic, "taken")
			m, other := c.next(), b.subscriber(2, filter)
			tc.leave(b, c, m)
			b.connect(mqttLogin{id: c.login.id}).publish(tc.qos, topic, "later")
			other.expect(mqttMessage(tc.qos, topic, "later"))
		})
	}
}

func TestMQTTShareHandsAnUnacknowledgedQoS1MessageToTheNextMember(t *testing.T) {
	b := mqttOwn(t, mqtt5)
	for _, login := range []mqttLogin{{id: unique()}, mqttStored(unique())} {
		topic, filter := mqttShare()
		c := b.connect(login).subscribe(1, filter)
		c.publish(1, topic, "m")
		c.next()
		other := b.subscriber(1, filter)
		c.vanish()
		other.finish(other.expect(mqttMessage(1, topic, "m"))...) // without DUP, since it is new to this client
		b.attempt(login).expectOnly()
	}
}

func TestMQTTSharePassesOverMembersThatAreAwayOrFull(t *testing.T) {
	b := mqttOwn(t, mqtt5)
	topic, filter := mqttShare()
	away, full := b.sleeper(2, filter), b.client(mqttReceiveMaximum+short(1)).subscribe(2, filter)
	full.publish(2, topic, "held")
	full.next()
	c := b.subscriber(2, filter)
	for _, qos := range []byte{1, 2} {
		c.publish(qos, topic, numbered(10)...)
		equal(t, "bodies", mqttBodies(mqttCollect(10, c)[0]), numbered(10))
	}
	full.expectWindow(0)
	b.resume(away).expectOnly()
}

func TestMQTTShareLastsAsLongAsAnySessionIsAMember(t *testing.T) {
	b := mqttOwn(t, mqtt5)
	topic, filter := mqttShare()
	service, queue := b.amqp(), "mqtt-share-"+filter[len("$share/"):]
	for name, end := range map[string]func(login mqttLogin){
		"unsubscribe": func(login mqttLogin) { b.resume(login).unsubscribe(filter) },
		"clean start": func(login mqttLogin) { b.connect(mqttLogin{id: login.id}) },
		"expiry":      func(login mqttLogin) { b.resume(mqttStored(login.id, mqttSessionExpiry+long(1))).disconnect() },
	} {
		first, last := b.sleeper(1, filter), b.sleeper(1, filter)
		b.connect(mqttLogin{id: first.id}).publish(1, topic, "0", "1")
		service.awaitReady(queue, 2)
		c := b.resume(last)
		c.expect(mqttMessage(1, topic, "0"), mqttMessage(1, topic, "1"))
		c.disconnect()
		end(last)
		eventually(t, "the queue is gone after "+name, func() bool { return !service.hasQueue(queue) })
	}
}
