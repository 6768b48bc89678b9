package conformance

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// [MQTT-3.3.1-3] [MQTT-4.3.2-5] [MQTT311-3.3.1-3] [MQTT311-4.3.2-2].
func TestMQTTAcknowledgedPacketIDStartsANewMessage(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		m, publisher := mqttMessage(1, unique(), "m").withID(7), b.client()
		c := b.subscriber(1, m.topic)
		publisher.post(m)
		publisher.post(m.resent())
		c.expectOnly(m, m)
	})
}

// [MQTT-4.3.3-10] [MQTT-4.3.3-12] [MQTT311-4.3.3-2].
func TestMQTTRepeatedQoS2MessageIsDeliveredOnce(t *testing.T) {
	mqttEachVersion(t, func(t *testing.T, b mqttBench) {
		for _, login := range []mqttLogin{{id: unique()}, mqttStored(b.sessionID())} {
			m, publisher := mqttMessage(2, unique(), "m").withID(7), b.connect(login)
			c := b.subscriber(2, m.topic)
			for range 2 {
				for _, started := range publisher.start(m, m.resent()) {
					equal(t, "PUBREC's code", publisher.answer(started).codes, "\x00")
				}
				publisher.release(m.id)
				c.expectOnly(m)
			}
		}
	}, mqtt31)
}

// [MQTT-4.3.3-11] [MQTT311-4.3.3-2].
func TestMQTTPubrelForAnUnknownIDIsAnswered(t *testing.T) {
	mqttEachVersion(t, func(t *testing.T, b mqttBench) {
		if code := b.client().release(7).codes; b.mqttVersion == mqtt5 && externalBroker() == "" {
			equal(t, "PUBCOMP's code", code, "\x92")
		}
	})
}

// The rules that [MQTT311-4.6.0-6] extends to a server: [MQTT311-4.6.0-2] [MQTT311-4.6.0-3]
// [MQTT311-4.6.0-4]. Every other message here needs no disk, so its answer is ready sooner.
func TestMQTTAnswersKeepTheOrderOfTheirMessages(t *testing.T) {
	mqttEachVersion(t, func(t *testing.T, b mqttBench) {
		topics, publisher := []string{unique(), unique()}, b.client()
		login := b.sleeper(2, topics[0])
		for _, qos := range []byte{2, 1} {
			var messages []mqttPacket
			for i := range 20 {
				messages = append(messages, mqttMessage(qos, topics[i%2], "m").withID(1000-i))
			}
			publisher.post(messages...)
		}
		c, recorded, released := b.resume(login), []int{}, []int{}
		for range 10 {
			recorded = append(recorded, c.next().id)
		}
		for range 10 {
			c.next()
		}
		slices.Reverse(recorded)
		for _, id := range recorded {
			c.acknowledge(mqttPubrec, id, "")
		}
		for range recorded {
			released = append(released, c.read().id)
		}
		equal(t, "order of PUBREL", released, recorded)
	})
}

// mqttUnfinishedDeliveries leaves a subscriber's exchanges in every phase, and returns the check
// that a new connection takes each up where it was. That check leaves them as it found them.
func mqttUnfinishedDeliveries(b mqttBench) (resume func() *mqttPeer, finish func(c *mqttPeer)) {
	topic, publisher := unique(), b.client()
	c := b.connect(mqttStored(b.sessionID())).subscribe(2, topic)
	publisher.publish(2, topic, "completed", "released 0", "sent 0", "released 1", "sent 1")
	got := []mqttPacket{c.next(), c.next(), c.next(), c.next(), c.next()}
	c.finish(got[0])
	c.record(got[1])
	c.record(got[3])
	publisher.publish(1, topic, "QoS 1, 0", "QoS 1, 1")
	sent, released := []mqttPacket{got[2], got[4], c.next(), c.next()}, []int{got[1].id, got[3].id}

	resume = func() *mqttPeer {
		b.t.Helper()
		c := b.resume(c.login)
		var resent []mqttPacket
		var again []int
		for len(resent) < len(sent) || len(again) < len(released) {
			switch p := c.read(); {
			case p.kind == mqttPubrel && p.id == got[0].id: // nothing confirms a PUBCOMP, so a crash may lose it
				c.acknowledge(mqttPubcomp, p.id, "")
			case p.kind == mqttPubrel:
				again, c.unfinished[p.id] = append(again, p.id), true
			default:
				resent = append(resent, p)
			}
		}
		equal(b.t, "PUBREL ids", again, released)
		equal(b.t, "messages sent again", len(resent), len(sent))
		for i, m := range sent {
			equal(b.t, "message", resent[i].String(), m.resent().String())
			equal(b.t, "packet id of "+m.body, resent[i].id, m.id)
		}
		return c
	}
	return resume, func(c *mqttPeer) {
		b.t.Helper()
		b.client().publish(2, topic, "new")
		c.expectOnly(mqttMessage(2, topic, "new"))
		c.finish(sent...)
		for _, id := range released {
			c.acknowledge(mqttPubcomp, id, "")
		}
		c.disconnect()
		b.resume(c.login).expectOnly()
	}
}

// [MQTT-3.3.1-1] [MQTT-4.3.2-3] [MQTT-4.3.3-3] [MQTT-4.3.3-5] [MQTT-4.3.3-6] [MQTT-4.4.0-1]
// [MQTT311-3.3.1-1] [MQTT311-4.3.2-1] [MQTT311-4.3.3-1] [MQTT311-4.4.0-1] [MQTT311-4.6.0-1].
func TestMQTTResumedSessionTakesUpDeliveriesInEveryPhase(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		resume, finish := mqttUnfinishedDeliveries(b)
		resume().vanish() // first by a takeover, and then after a drop
		finish(resume())
	})
}

// mqttUnfinishedPublishes leaves a publisher's QoS 2 exchanges in every phase, and returns the
// check that a new connection can finish them, with one delivery for each.
func mqttUnfinishedPublishes(b mqttBench) (finish func()) {
	topic := unique()
	subscriber, c := b.sleeper(2, topic), b.connect(mqttStored(b.sessionID()))
	message := func(id int, body string) mqttPacket { return mqttMessage(2, topic, body).withID(id) }
	c.offerMessage(message(1, "PUBREC missed"))
	c.offerMessage(message(2, "PUBREL not sent"))
	c.post(message(3, "PUBCOMP missed"), message(4, "completed"))
	return func() {
		b.t.Helper()
		c := b.resume(c.login)
		c.post(message(1, "PUBREC missed").resent())
		equal(b.t, "PUBCOMP's code", c.release(2).codes, "\x00")
		equal(b.t, "the second PUBCOMP's code", c.release(3).codes, "\x00") // MQTT.js takes any other for a failed publish
		c.post(message(1, "new 1"), message(2, "new 2"), message(3, "new 3"), message(4, "new 4"))
		got := mqttBodies(b.resume(subscriber).remaining())
		slices.Sort(got) // a server may wait for PUBREL before it delivers
		equal(b.t, "bodies", got, []string{"PUBCOMP missed", "PUBREC missed", "PUBREL not sent", "completed", "new 1", "new 2", "new 3", "new 4"})
	}
}

// [MQTT-4.3.3-10] [MQTT-4.3.3-12] [MQTT311-4.3.3-2].
func TestMQTTResumedSessionTakesUpPublishesInEveryPhase(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) { mqttUnfinishedPublishes(b)() })
}

// mqttChangedSubscriptions changes subscriptions under exchanges that are in flight, and returns
// the check that each exchange ends on a new connection at the QoS that it began with.
func mqttChangedSubscriptions(b mqttBench) (finish func()) {
	c, publisher := b.connect(mqttStored(b.sessionID())), b.client()
	var sent []mqttPacket
	for _, tc := range []struct {
		qos    byte
		change func(filter string)
	}{
		{2, func(filter string) { c.unsubscribe(filter) }},
		{2, func(filter string) { c.subscribe(0, filter) }},
		{2, func(filter string) { c.subscribe(1, filter).subscribe(0, filter).unsubscribe(filter) }},
		{2, func(filter string) { c.unsubscribe(filter); c.subscribe(1, filter) }},
		{1, func(filter string) { c.subscribe(2, filter) }},
		{1, func(filter string) { c.subscribe(2, filter+"/#") }},
	} {
		topic := unique()
		c.subscribe(tc.qos, topic)
		publisher.publish(2, topic, "finished here", "finished later")
		here, later := c.next(), c.next()
		tc.change(topic)
		c.finish(here)
		sent = append(sent, later)
	}
	c.subscribe(1, unique()) // its sync covers the last PUBACK, which nothing confirms
	return func() {
		b.t.Helper()
		c := b.resume(c.login)
		got := c.remaining()
		equal(b.t, "messages sent again", len(got), len(sent))
		for i, m := range sent {
			equal(b.t, "message and packet id", []any{got[i].String(), got[i].id}, []any{m.resent().String(), m.id})
		}
	}
}

// [MQTT-3.10.4-3] [MQTT311-3.10.4-3].
func TestMQTTExchangesInFlightOutlastTheirSubscription(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) { mqttChangedSubscriptions(b)() })
}

// A server may also go on delivering them.
func TestMQTTMessagesThatWereNotSentByUnsubscribeAreDropped(t *testing.T) {
	b, topic := mqttOwn(t, mqtt5), unique()
	c := b.client(mqttReceiveMaximum+short(1)).subscribe(2, topic)
	b.client().publish(2, topic, "0", "1")
	c.unsubscribe(topic)
	b.client().publish(2, topic, "too late")
	c.expectOnly(mqttMessage(2, topic, "0"))
}

// [MQTT-4.4.0-2]. A refusing PUBREC gets no PUBREL. By section 4.9 it gives the quota back, after
// which Mosquitto sends nothing.
func TestMQTTMessageThatItsSubscriberRefusesIsNotResent(t *testing.T) {
	b, topic := mqttOwn(t, mqtt5), unique()
	c := b.connect(mqttStored(b.sessionID(), mqttReceiveMaximum+short(1))).subscribe(2, topic)
	for qos, kind := range map[byte]mqttKind{1: mqttPuback, 2: mqttPubrec} {
		b.client().publish(qos, topic, "0", "1")
		for range 2 {
			c.acknowledge(kind, c.next().id, "\x80")
		}
	}
	c.ping()
	equal(t, "packets", mqttDescribe(c.early), nil)
	c.disconnect()
	b.resume(c.login).expectOnly()
}

// expectWindow reads a full window of messages, and shows that no more come though replies do.
func (c *mqttPeer) expectWindow(size int) (messages []mqttPacket) {
	c.t.Helper()
	for range size {
		messages = append(messages, c.next())
	}
	c.ping()
	c.subscribe(1, unique()).publish(2, unique(), "m")
	equal(c.t, "messages past the window", mqttDescribe(c.early), nil)
	return messages
}

// [MQTT-3.3.4-9] [MQTT-3.3.4-10] [MQTT-4.9.0-1] [MQTT-4.9.0-2] [MQTT-4.9.0-3].
func TestMQTTReceiveMaximum(t *testing.T) {
	b, topic := mqttShared(t, mqtt5), unique()
	c := b.connect(mqttStored(b.sessionID(), mqttReceiveMaximum+short(3))).subscribe(2, topic)
	b.client().publish(2, topic, "0")
	b.client().publish(1, topic, numbered(7)[1:]...)
	window := c.expectWindow(3)
	c.record(window[0])
	c.expectWindow(0)
	c.acknowledge(mqttPubcomp, window[0].id, "")
	c.expectWindow(1)
	c.finish(window[2])
	c.expectWindow(1)
}

// [MQTT-3.3.4-9] [MQTT-4.9.0-1]. Mosquitto sends them all again at once.
func TestMQTTSmallerReceiveMaximumHoldsForWhatIsSentAgain(t *testing.T) {
	b, topic := mqttOwn(t, mqtt5), unique()
	c := b.connect(mqttStored(unique(), mqttReceiveMaximum+short(3))).subscribe(2, topic)
	b.client().publish(1, topic, "0", "1")
	b.client().publish(2, topic, "2", "3")
	c.expectWindow(3)
	c = b.resume(mqttStored(c.login.id, mqttReceiveMaximum+short(1)))
	for _, body := range numbered(4) {
		window := c.expectWindow(1)
		equal(t, "body", window[0].body, body)
		c.finish(window...)
	}
}

func TestMQTTSubscriberHas1024MessagesUnacknowledgedAtMost(t *testing.T) {
	warrenOnly(t)
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		topic := unique()
		c := b.subscriber(1, topic)
		b.client().publish(1, topic, numbered(1030)...)
		c.finish(c.expectWindow(1024)[500])
		c.expectWindow(1)
	})
}

func TestMQTTStrayAcknowledgementsSettleNothing(t *testing.T) {
	b, topic := mqttOwn(t, mqtt5), unique()
	c := b.connect(mqttStored(unique())).subscribe(2, topic)
	b.client().publish(2, topic, "m")
	m := c.next()
	// A server may take each for a protocol error or ignore it, but sends the message again only
	// on a new connection: [MQTT-4.4.0-1].
	for _, stray := range []string{
		mqttFrame(mqttPuback, short(m.id)), mqttFrame(mqttPubcomp, short(m.id)), mqttFrame(mqttPuback, short(m.id+1)), mqttFrame(mqttPubrec, short(m.id+1)),
	} {
		c.write(stray)
		c.vanish()
		c = b.resume(c.login)
		c.expect(m.resent())
	}
}

// [MQTT-4.3.3-9]. MQTT 3 has no refusal, so it is disconnected: [MQTT311-3.3.5-2] [MQTT311-4.8.0-2].
func TestMQTTRefusedPublishes(t *testing.T) {
	b, root := mqttOwn(t, mqtt5), unique()
	service, c, observer := b.amqp(), b.connect(mqttStored(unique())), b.subscriber(2, root+"/+")
	full := service.declareQueue(amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}, "first")
	check(t, service.QueueBind(full, root+".full", "amq.topic", false, nil))
	for _, qos := range []byte{1, 2} {
		for code, m := range map[string]mqttPacket{
			"\x87": mqttMessage(qos, "$SYS/broker/"+root, "m").retained(),
			"\x97": mqttMessage(qos, root+"/full", "m"),
			"\x99": mqttMessage(qos, root+"/text", "\xff", mqttPayloadFormat+"\x01"),
		} {
			equal(t, "code", c.offerMessage(m.withID(7)).codes, code)
			c.post(mqttMessage(qos, root+"/new", "new").withID(7))
			if code == "\x97" {
				observer.finish(observer.expect(m)...) // its other queues have it
			}
			observer.expectBodies("new")
		}
		for _, topic := range []string{"$SYS/broker/" + root, root + "/full"} {
			old := b.speaking(mqtt311).client()
			old.start(mqttMessage(qos, topic, "m"))
			old.expectClosed("")
		}
		observer.expectBodies("m")
	}
	b.subscriber(1, "$SYS/broker/"+root).expectOnly()
}

func TestMQTTPublishThatMatchesNothingIsToldSo(t *testing.T) {
	b, topic := mqttOwn(t, mqtt5), unique()
	c := b.client()
	equal(t, "PUBACK's code", c.offerMessage(mqttMessage(1, topic, "m")).codes, "\x10")
	equal(t, "PUBREC's code", c.offerMessage(mqttMessage(2, topic, "m").withID(7)).codes, "\x10")
	equal(t, "PUBCOMP's code", c.release(7).codes, "\x00")
	b.amqp().boundQueue("amq.topic", topic)
	equal(t, "PUBACK's code with a queue", c.offerMessage(mqttMessage(1, topic, "m")).codes, "\x00")
}
