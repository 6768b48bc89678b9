package conformance

import (
	"strings"
	"testing"
)

var protocolNames = []string{"amqp", "mqtt", "stomp", "http"}

// sender publishes persistent messages, and returns how many leading ones the broker confirmed.
// It never fails the test, so it may run on any goroutine.
type sender func(bodies ...string) (int, error)

// receiver waits for a message, acknowledges it, and returns its body and the topic that it was
// published to, in the receiving protocol's own syntax.
type receiver func() (body, address string)

// routingKey turns an MQTT topic into its key on amq.topic.
func routingKey(topic string) string { return strings.ReplaceAll(topic, "/", ".") }

// addressIn is how a protocol's consumer sees an MQTT topic.
func addressIn(protocol, topic string) string {
	switch protocol {
	case "mqtt", "mqtt5", "http":
		return topic
	case "stomp":
		return "/topic/" + routingKey(topic)
	default:
		return routingKey(topic)
	}
}

// sender connects a client that publishes to an MQTT topic, or its protocol's equivalent.
func (b *broker) sender(protocol, topic string) sender {
	b.t.Helper()
	address := addressIn(protocol, topic)
	switch protocol {
	case "amqp":
		c := b.amqp()
		return func(bodies ...string) (int, error) { return c.trySend("amq.topic", address, persistent(bodies...)...) }
	case "mqtt":
		c := b.mqtt()
		return func(bodies ...string) (int, error) { return c.trySend(address, bodies...) }
	case "mqtt5":
		c := b.paho5()
		return func(bodies ...string) (int, error) { return c.trySend(address, bodies...) }
	case "stomp":
		c := b.stomp()
		return func(bodies ...string) (int, error) { return c.trySend(address, bodies...) }
	default:
		c := b.http()
		return func(bodies ...string) (int, error) { return c.trySend("/topics/"+topicPath(topic), bodies...) }
	}
}

// receiver connects a client that subscribes to an MQTT topic, or its protocol's equivalent.
func (b *broker) receiver(protocol, topic string) receiver {
	b.t.Helper()
	address := addressIn(protocol, topic)
	switch protocol {
	case "amqp":
		c := b.amqp()
		consumer := c.consume(c.boundQueue("amq.topic", address))
		return func() (string, string) {
			delivery := consumer.next()
			check(b.t, delivery.Ack(false))
			return string(delivery.Body), delivery.RoutingKey
		}
	case "mqtt":
		c := b.mqtt()
		c.subscribe(1, address)
		return func() (string, string) {
			message := c.next()
			return string(message.Payload()), message.Topic()
		}
	case "mqtt5":
		c := b.paho5()
		c.subscribe(address)
		return func() (string, string) {
			message := c.next()
			check(b.t, c.Ack(message))
			return string(message.Payload), message.Topic
		}
	case "stomp":
		c := b.stomp()
		c.subscribe(address, "ack", "client-individual")
		return func() (string, string) {
			message := c.next()
			c.settle("ACK", message)
			return message.body, message.headers["destination"]
		}
	default:
		c := b.http()
		queue := c.boundQueue(address)
		return func() (string, string) {
			message := c.take(queue)
			c.ack(queue, message)
			return message.Body, message.Topic
		}
	}
}

// expectMention checks that an error's message has each of these texts, in any case.
func expectMention(t *testing.T, message string, causes ...string) {
	t.Helper()
	for _, cause := range causes {
		if !strings.Contains(strings.ToLower(message), strings.ToLower(cause)) {
			t.Fatalf("%s does not name %q", abridge(message), cause)
		}
	}
}

// warrenOnlyIf is warrenOnly for the rows of a table.
func warrenOnlyIf(t *testing.T, own bool) {
	t.Helper()
	if own {
		warrenOnly(t)
	}
}
