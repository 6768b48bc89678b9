package conformance

import (
	"fmt"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// MQTT-3.8.4-6 and MQTT-4.6.0-5.
func TestMQTTDeliversInOrderAtTheLowerQoS(t *testing.T) {
	t.Parallel()
	for _, published := range []byte{0, 1} {
		for _, subscribed := range []byte{0, 1} {
			t.Run(fmt.Sprintf("published %d, subscribed %d", published, subscribed), func(t *testing.T) {
				b := sharedBroker(t)
				subscriber, topic := b.mqtt(), unique()+"/t"
				subscriber.subscribe(subscribed, topic)
				b.mqtt().publish(published, topic, numbered(100)...)
				for _, body := range numbered(100) {
					message := subscriber.expect(topic, body)
					equal(t, "QoS", message.Qos(), min(published, subscribed))
					equal(t, "DUP or RETAIN", message.Duplicate() || message.Retained(), false)
				}
			})
		}
	}
}

// Section 4.7.1. Topics and filters follow a level of the test's own.
func TestMQTTWildcards(t *testing.T) {
	t.Parallel()
	topics := []string{"", "/", "/a", "/A", "/b", "/a/", "/a/b", "/a/b/c", "/a//c", "/b/b"}
	for filter, want := range map[string][]string{
		"/a":     {"/a"},
		"/#":     topics,
		"/+":     {"/", "/a", "/A", "/b"},
		"/a/#":   {"/a", "/a/", "/a/b", "/a/b/c", "/a//c"},
		"/a/+":   {"/a/", "/a/b"},
		"/+/b":   {"/a/b", "/b/b"},
		"/a/+/c": {"/a/b/c", "/a//c"},
		"/+/b/#": {"/a/b", "/a/b/c", "/b/b"},
	} {
		t.Run(filter, func(t *testing.T) {
			c, root, end := sharedBroker(t).mqtt(), unique(), unique()
			c.subscribe(1, root+filter, end)
			for _, topic := range topics {
				c.publish(1, root+topic, "m")
			}
			c.publish(1, end, marker)
			var got []string
			for _, message := range c.untilMarker() {
				got = append(got, message.Topic()[len(root):])
			}
			equal(t, "topics", got, want)
		})
	}
}

func TestMQTTOverlappingFiltersGiveOneCopy(t *testing.T) {
	c, root := sharedBroker(t).mqtt(), unique()
	c.subscribe(1, root+"/#", root+"/+", root+"/a", root+"/a")
	c.publish(1, root+"/a", "m", marker)
	equal(t, "copies", len(c.untilMarker()), 1)
}

// MQTT-3.3.5-1, which allows further copies at the lower QoS.
func TestMQTTOverlappingFiltersDeliverAtTheHighestQoS(t *testing.T) {
	c, root := sharedBroker(t).mqtt(), unique()
	c.subscribe(0, root+"/#")
	c.subscribe(1, root+"/+")
	c.publish(1, root+"/a", "m")
	message := c.expect(root+"/a", "m")
	if message.Qos() == 0 {
		message = c.expect(root+"/a", "m")
	}
	equal(t, "QoS", message.Qos(), 1)
}

// MQTT-3.8.4-3.
func TestMQTTSubscribingAgainReplacesTheQoS(t *testing.T) {
	c, topic := sharedBroker(t).mqtt(), unique()
	for _, qos := range []byte{0, 1, 0} {
		c.subscribe(qos, topic)
		c.publish(1, topic, "m", marker)
		messages := c.untilMarker()
		equal(t, "copies", len(messages), 1)
		equal(t, "QoS", messages[0].Qos(), qos)
	}
}

// MQTT-3.8.4-2 and MQTT-3.9.3-1.
func TestMQTTSubackAnswersEachFilterInOrder(t *testing.T) {
	c := sharedBroker(t).mqttSession(unique(), true, false)
	subscribe := subscribePacket(0, "")
	subscribe.MessageID, subscribe.Topics, subscribe.Qoss = 513, []string{unique(), unique(), unique()}, []byte{1, 0, 0}
	c.send(subscribe)
	suback := expectPacket[*packets.SubackPacket](c)
	equal(t, "packet id", suback.MessageID, 513)
	equal(t, "return codes", suback.ReturnCodes, []byte{1, 0, 0})
}

// MQTT-3.10.4-1, -2 and -5.
func TestMQTTUnsubscribeRemovesOnlyThatFilter(t *testing.T) {
	b := sharedBroker(t)
	c, publisher, root := b.mqttSession(unique(), true, false), b.mqtt(), unique()
	c.subscribe(root + "/+")
	c.subscribe(root + "/kept")
	c.unsubscribe(root + "/+")
	c.unsubscribe(root + "/#")
	publisher.publish(1, root+"/other", "unsubscribed")
	publisher.publish(1, root+"/kept", marker)
	c.expect(marker)
}

// MQTT-4.6.0-2. RabbitMQ acknowledges an unrouted message ahead of earlier routed ones.
func TestMQTTPubacksKeepTheOrderOfTheirMessages(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	c, topics := b.mqttSession(unique(), true, false), []string{unique(), unique()}
	b.amqp().boundQueue("amq.topic", topics[0])
	for id := range uint16(50) {
		publish := publishPacket(1, topics[id%2], "m")
		publish.MessageID = 1000 - id
		c.send(publish)
	}
	for id := range uint16(50) {
		equal(t, "packet id", expectPacket[*packets.PubackPacket](c).MessageID, 1000-id)
	}
}

// Section 3.1.4 lets a client send without waiting for CONNACK.
func TestMQTTPacketsMayArriveInPiecesOrTogether(t *testing.T) {
	b := sharedBroker(t)
	for _, write := range []func(*socket, string){(*socket).trickle, (*socket).write} {
		c, topic, body := &rawMQTT{socket: b.dial("mqtt")}, unique(), noise(200, 1)
		write(c.socket, encodeMQTT(connectPacket(unique(), true))+encodeMQTT(subscribePacket(0, topic))+encodeMQTT(publishPacket(0, topic, body)))
		expectPacket[*packets.ConnackPacket](c)
		// Section 3.8.4 lets the message overtake the SUBACK.
		replies := map[string]string{}
		for range 2 {
			switch packet := expectPacket[packets.ControlPacket](c).(type) {
			case *packets.SubackPacket:
				replies["granted"] = string(packet.ReturnCodes)
			case *packets.PublishPacket:
				replies["body"] = string(packet.Payload)
			}
		}
		equal(t, "replies", replies, map[string]string{"granted": "\x00", "body": body})
	}
}
