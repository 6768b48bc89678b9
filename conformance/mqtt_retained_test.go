package conformance

import (
	"slices"
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// [MQTT-3.3.1-5] [MQTT-3.3.1-8] [MQTT-3.3.1-9] [MQTT-3.3.1-12] [MQTT311-3.3.1-5] [MQTT311-3.3.1-6]
// [MQTT311-3.3.1-7] [MQTT311-3.3.1-8] [MQTT311-3.3.1-9] [MQTT311-3.3.1-12]. It outlasts its
// publisher's session: [MQTT311-3.1.2-7].
func TestMQTTLastRetainedMessageGoesToNewSubscriptions(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		topic := b.retainedRoot()
		established := b.subscriber(2, topic)
		for _, qos := range []byte{2, 0, 1} {
			body, publisher := strconv.Itoa(int(qos)), b.client()
			publisher.post(mqttMessage(qos, topic, body).retained(), mqttMessage(qos, topic, "not retained"), mqttMessage(qos, topic, ""))
			publisher.disconnect()
			established.expectOnly(mqttMessage(qos, topic, body), mqttMessage(qos, topic, "not retained"), mqttMessage(qos, topic, ""))
			for granted := range byte(3) {
				b.subscriber(granted, topic).expectOnly(mqttMessage(min(qos, granted), topic, body).retained())
			}
		}
	}, mqtt31)
}

// [MQTT-3.3.1-6] [MQTT-3.3.1-7] [MQTT311-3.3.1-10] [MQTT311-3.3.1-11].
func TestMQTTEmptyRetainedMessageIsDeliveredAndClearsOnlyItsTopic(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		root, publisher := b.retainedRoot(), b.client()
		above, below := mqttMessage(1, root, "m").retained(), mqttMessage(1, root+"/a/b", "m").retained()
		established := b.subscriber(0, root+"/+")
		publisher.post(above, mqttMessage(1, root+"/a", "m").retained(), below)
		publisher.post(mqttMessage(1, root+"/a", "").retained(), mqttMessage(1, root+"/never", "").retained())
		established.expectBodies("m", "", "")
		b.subscriber(1, root+"/#").expectUnordered(above, below)
	})
}

// [MQTT-3.8.4-4] [MQTT311-3.8.4-3]. Resuming a session makes no subscription.
func TestMQTTSubscribingAgainResendsRetainedMessages(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		m, c := mqttMessage(1, b.retainedRoot(), "m").retained(), b.connect(mqttStored(b.sessionID()))
		c.post(m)
		for range 2 {
			c.subscribe(1, m.topic).expectOnly(m)
		}
		c.disconnect()
		b.resume(c.login).expectOnly()
	})
}

// [MQTT-3.3.1-9] [MQTT-3.3.1-10] [MQTT-3.3.1-11].
func TestMQTTRetainHandling(t *testing.T) {
	b := mqttShared(t, mqtt5)
	m := mqttMessage(1, b.retainedRoot(), "m").retained()
	b.client().post(m)
	for handling, want := range map[byte][]int{0: {1, 1, 1}, mqttRetainedIfNew: {1, 0, 1}, mqttRetainedNever: {0, 0, 0}} {
		c := b.client()
		first, replaced := c.subscribe(1|handling, m.topic).remaining(), c.subscribe(handling, m.topic).remaining()
		c.unsubscribe(m.topic)
		equal(t, "copies when new, replaced and new again", []int{len(first), len(replaced), len(c.subscribe(1|handling, m.topic).remaining())}, want)
	}
}

// [MQTT-3.3.1-12] [MQTT-3.3.1-13].
func TestMQTTRetainAsPublished(t *testing.T) {
	b := mqttShared(t, mqtt5)
	m := mqttMessage(1, b.retainedRoot(), "m")
	as, plain := b.subscriber(1|mqttRetainAsPublished, m.topic), b.subscriber(1, m.topic)
	b.client().post(m.retained(), m)
	as.expectOnly(m.retained(), m)
	plain.expectOnly(m, m)
}

// [MQTT-3.3.4-3].
func TestMQTTRetainedMessageKeepsItsPropertiesAndGetsTheSubscriptionID(t *testing.T) {
	b := mqttShared(t, mqtt5)
	topic, c := b.retainedRoot(), b.client()
	c.post(mqttMessage(1, topic, "m", mqttEveryProperty()...).retained())
	c.subscribe(1, topic, mqttSubscriptionID+"\x07")
	c.expectOnly(mqttMessage(1, topic, "m", append(mqttEveryProperty(), mqttSubscriptionID+"\x07")...).retained())
}

// [MQTT-3.8.3-3]. Mosquitto sends a client its own retained messages.
func TestMQTTNoLocalAppliesToRetainedMessages(t *testing.T) {
	b, root := mqttOwn(t, mqtt5), unique()
	c, other := b.client(), mqttMessage(1, root+"/other", "m").retained()
	c.post(mqttMessage(1, root+"/own", "m").retained())
	b.client().post(other)
	c.subscribe(1|mqttNoLocal, root+"/#").expectOnly(other)
}

func TestMQTTRetainedReplayPrecedesLaterMessagesAndSkipsWhatIsReplaced(t *testing.T) {
	const count = 3000 // past what the broker would read ahead
	b, root := mqttOwn(t, mqtt5), unique()
	publisher, c, messages := b.client(), b.client(mqttReceiveMaximum+short(1)), mqttSpread(1, root, count)
	publisher.post(messages...)
	first := c.subscribe(1, root+"/#").next()
	for i := range messages {
		messages[i].body = "newer"
	}
	publisher.post(messages[:count-100]...)
	c.finish(first)

	got := append([]mqttPacket{first}, c.remaining()...)
	replayed := slices.IndexFunc(got, func(m mqttPacket) bool { return !m.retain })
	if replayed < 100 || replayed > count/2 {
		t.Fatalf("%d messages were replayed, want the 100 that were not replaced and few others", replayed)
	}
	for i := range count - 100 {
		messages[i].retain = false
	}
	equal(t, "later messages", mqttDescribe(got[replayed:]), mqttDescribe(messages[:count-100]))
	for _, body := range numbered(count)[count-100:] {
		equal(t, "replayed "+body, slices.Contains(mqttBodies(got[:replayed]), body), true)
	}
}

// Whichever comes first, values never go back and the subscriber ends with the last one.
func TestMQTTSubscribingWhileRetainedMessagesArrive(t *testing.T) {
	b := mqttShared(t, mqtt5)
	root, publisher, c := b.retainedRoot(), b.client(), b.client()
	for round := range 150 {
		topic, qos := root+"/"+strconv.Itoa(round), byte(round%3)
		var values []mqttPacket
		for _, body := range numbered(8) {
			values = append(values, mqttMessage(qos, topic, body).retained())
		}
		publisher.post(values[0])
		split := 1 + round/3%len(values) // how many are written before the SUBSCRIBE
		started := publisher.start(values[1:split]...)
		c.write(b.subscribePacket(1, mqttFilter(2, topic)))
		publisher.complete(append(started, publisher.start(values[split:]...)...))
		c.reply(mqttSuback, 1)
		if got := mqttBodies(c.remaining()); !slices.IsSorted(got) || !slices.Contains(got, "7") {
			t.Fatalf("round %d at QoS %d got %q, want rising values that end with 7", round, qos, got)
		}
	}
}

func TestMQTTRetainedByAMQPAndSTOMP(t *testing.T) {
	b, root := mqttOwn(t, mqtt311), unique()
	service, browser := b.amqp(), b.stomp()
	fromAMQP := func(level, body string, retain bool) {
		service.send("amq.topic", root+"."+level, amqp.Publishing{
			DeliveryMode: amqp.Persistent, Headers: amqp.Table{"x-mqtt-retain": retain}, Body: []byte(body),
		})
	}
	fromSTOMP := func(level, body string, retain bool) {
		browser.request("SEND", body, "destination", "/topic/"+root+"."+level, "persistent", "true", "x-mqtt-retain", strconv.FormatBool(retain))
	}
	for level, send := range map[string]func(level, body string, retain bool){"amqp": fromAMQP, "stomp": fromSTOMP} {
		send(level, "replaced", true)
		send(level, "kept", true)
		send(level, "not retained", false)
		send(level+".#", "no legal topic", true)
		b.subscriber(1, root+"/#").expectOnly(mqttMessage(1, root+"/"+level, "kept").retained())
		send(level, "", true)
		b.subscriber(1, root+"/#").expectOnly()
	}
}
