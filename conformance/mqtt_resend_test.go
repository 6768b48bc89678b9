package conformance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// [MQTT-4.6.0-1]
func TestMQTTRetainedAndLiveMessagesAreSentAgainInTheirFirstOrder(t *testing.T) {
	forEachRestart(t, func(_ *testing.T, n *node, restart func()) {
		b := mqttBench{&n.broker, mqtt5}
		c, publisher := b.connect(mqttStored("device")).subscribe(1, "a"), b.client()
		sent := []mqttPacket{
			mqttMessage(1, "a", "first"), mqttMessage(1, "b", "old").retained(), mqttMessage(1, "b", "new"),
			mqttMessage(1, "c", "last").retained(),
		}
		publisher.post(sent[1], sent[3], sent[0])
		c.subscribe(1, "b")
		publisher.post(sent[2])
		c.subscribe(1, "c")
		for i, want := range sent {
			equal(b.t, "body", mqttBodies([]mqttPacket{c.next()}), mqttBodies([]mqttPacket{want}))
			sent[i] = want.resent()
		}
		// At QoS 1 a message is sent before the session's copy is synced. This waits for a later commit.
		publisher.post(mqttMessage(1, "elsewhere", marker).retained())
		restart()
		b.resume(c.login).expectOnly(sent...)
	})
}

func TestMQTTLatePUBACKFromTheLastConnectionConsumesNoOtherSharedMessage(t *testing.T) {
	b, topic := mqttOwn(t, mqtt5), unique()
	c := b.connect(mqttStored(b.sessionID())).subscribe(1, "$share/g/"+topic)
	b.client().publish(1, topic, "0", "1", "2")
	first, second := c.next(), c.next()
	c.acknowledge(mqttPuback, first.id, "")
	c.ping()
	c.vanish()
	c = b.resume(c.login)
	c.next()
	c.next()
	c.acknowledge(mqttPuback, second.id, "")
	c.ping()
	c.vanish()
	b.resume(c.login).expectBodies("1", "2")
}

func TestMQTTReplayBringsWhatWasRetainedAtQoS0WhileItWasUnfinished(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		b := mqttBench{&n.broker, mqtt5}
		large := strings.Repeat("x", 200<<10)
		b.client().post(mqttMessage(1, "r/1", large).retained(), mqttMessage(1, "r/2", large).retained(), mqttMessage(1, "r/3", "old").retained())
		c := b.connect(mqttStored("device", mqttReceiveMaximum+short(1))).subscribe(1, "r/#")
		c.next()
		c.disconnect()
		publisher := b.client()
		publisher.post(mqttMessage(0, "r/3", "new").retained())
		publisher.ping()
		restart()
		c = b.resume(c.login)
		var last mqttPacket
		for range 3 {
			last = c.next()
			c.finish(last)
		}
		equal(t, "the third", last.String(), mqttMessage(0, "r/3", "new").retained().String())
	})
}

func TestNoSpellingOfASystemTopicCanBePublished(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	for _, key := range []string{"$SYS/broker/version", "$SYS.broker.version", "$SYS/broker.version"} {
		c := b.amqp()
		closed := c.NotifyClose(make(chan *amqp.Error, 1))
		c.post("amq.topic", key, "forged")
		equal(t, key, await(t, "channel.close", closed).Code, amqp.AccessRefused)
	}
}
