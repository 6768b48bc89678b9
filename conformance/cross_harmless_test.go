package conformance

import (
	"strings"
	"testing"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"
)

// These tests publish what the receiving protocol cannot express. The broker may refuse, drop or
// adapt such a message; the receiver must stay connected and get the marker that follows it.

func TestOverlongNamesDoNotBreakAnAMQPConsumer(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	overlong := strings.Repeat("é", 150)
	viaSTOMP := func(b *broker, headers ...string) {
		c := b.stomp()
		c.write(encodeSTOMP("SEND", "body", append(headers, "receipt", "r")...))
		c.read() // RECEIPT or ERROR
	}
	for name, publish := range map[string]func(b *broker, root string){
		"MQTT topic":        func(b *broker, root string) { b.mqtt().publish(1, root+"/"+overlong, "body") },
		"HTTP topic":        func(b *broker, root string) { b.http().post("/topics/"+root+"/"+overlong, "", "body") },
		"HTTP content type": func(b *broker, root string) { b.http().post("/topics/"+root, "text/"+overlong, "body") },
		"STOMP topic":       func(b *broker, root string) { viaSTOMP(b, "destination", "/topic/"+root+"."+overlong) },
		"STOMP header name": func(b *broker, root string) { viaSTOMP(b, "destination", "/topic/"+root, overlong, "v") },
		"STOMP properties": func(b *broker, root string) {
			viaSTOMP(b, "destination", "/topic/"+root, "content-type", overlong, "correlation-id", overlong, "reply-to", overlong)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := sharedBroker(t)
			c, root := b.amqp(), unique()
			consumed, polled := c.boundQueue("amq.topic", root+".#"), c.boundQueue("amq.topic", root+".#")
			consumer := c.consume(consumed)
			publish(b, root)
			c.publish("amq.topic", root, marker)
			for _, next := range []func() amqp.Delivery{consumer.next, func() amqp.Delivery { return c.get(polled) }} {
				for delivery := next(); string(delivery.Body) != marker; delivery = next() {
					equal(t, "body", string(delivery.Body), "body")
				}
			}
		})
	}
}

func TestOverlongTopicStillReachesMQTT(t *testing.T) {
	c, root := sharedBroker(t).mqtt(), unique()
	topic := root + "/" + strings.Repeat("x", 300)
	c.subscribe(1, root+"/#")
	c.publish(1, topic, "body")
	c.expect(topic, "body")
}

func TestAMQPHeadersDoNotBreakASTOMPSubscriber(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		message amqp.Publishing
		own     bool
	}{
		"newline in a value":    {message: amqp.Publishing{Headers: amqp.Table{"h": "a\ninjected:1\r\n\n"}}},
		"newline in a name":     {message: amqp.Publishing{Headers: amqp.Table{"h\ninjected": "1"}}},
		"newline in a property": {message: amqp.Publishing{CorrelationId: "a\ninjected:1"}},
		"nested types":          {message: amqp.Publishing{Headers: everyFieldType()}},
		"NUL in a value":        {message: amqp.Publishing{Headers: amqp.Table{"h": "a\x00b"}}, own: true},
		"NUL in a name":         {message: amqp.Publishing{Headers: amqp.Table{"a\x00b": "v"}}, own: true},
		"NUL in a property":     {message: amqp.Publishing{ContentType: "a\x00b"}, own: true},
		"invalid UTF-8":         {message: amqp.Publishing{Headers: amqp.Table{"h": "\xff\xfe"}}, own: true},
		"STOMP's own names": {message: amqp.Publishing{Headers: amqp.Table{
			"content-length": "1", "destination": "/queue/forged", "subscription": "forged", "ack": "forged",
		}}},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.own {
				warrenOnly(t)
			}
			b := sharedBroker(t)
			publisher, subscriber := b.amqp(), b.stomp()
			queue := publisher.queue()
			id := subscriber.subscribe("/queue/"+queue, "ack", "client-individual")
			tc.message.Body = []byte("body")
			publisher.send("", queue, tc.message)
			publisher.publish("", queue, marker)

			frame := subscriber.expect("body", marker)[0]
			subscriber.expectHeaders(frame, "destination", "/queue/"+queue, "subscription", id)
			equal(t, "injected header", frame.headers["injected"], "")
			subscriber.settle("ACK", frame)
		})
	}
}

// Only the filter # matches an empty key, and it would see other tests' messages on the shared broker.
func TestRoutingKeysThatAreIllegalTopicsDoNotBreakOtherSubscribers(t *testing.T) {
	n := ownBroker(t)
	device, browser, publisher := n.mqtt(), n.stomp(), n.amqp()
	device.subscribe(1, "#")
	browser.subscribe("/topic/#")
	for _, key := range []string{"", "#", "a.#", "a#b", "a.+", "a.*", "a\x00b", "a.\xff", "a\nb"} {
		publisher.publish("amq.topic", key, "body")
	}
	publisher.publish("amq.topic", "end", marker)

	for _, message := range device.untilMarker() {
		// MQTT-4.7.3-1, MQTT-3.3.2-2, MQTT-1.5.3-1 and MQTT-1.5.3-2.
		if topic := message.Topic(); topic == "" || strings.ContainsAny(topic, "#+\x00") || !utf8.ValidString(topic) {
			t.Errorf("delivered with the illegal topic %q", topic)
		}
	}
	for frame := browser.next(); frame.body != marker; frame = browser.next() {
		equal(t, "body", frame.body, "body")
	}
}
