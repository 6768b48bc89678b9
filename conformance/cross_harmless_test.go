package conformance

import (
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	paho5 "github.com/eclipse/paho.golang/paho"
	amqp "github.com/rabbitmq/amqp091-go"
)

// These tests publish what the receiving protocol cannot express. The receiver must stay
// connected, and get the rest.

// hostileMessages each publish the body "body" to a topic.
func hostileMessages() map[string]func(b *broker, topic string) {
	messages := map[string]func(*broker, string){}
	const forbidden = "a\x00\r\n\n:\\\x7f\u0085\uffff\xff+#"
	large := strings.Repeat("x", 60000)
	for name, message := range map[string]amqp.Publishing{
		"forbidden characters": {
			ContentType: forbidden, ContentEncoding: forbidden, CorrelationId: forbidden, ReplyTo: forbidden, MessageId: forbidden,
			Type: forbidden, AppId: forbidden, Headers: amqp.Table{forbidden: forbidden, "": "no name"},
		},
		"every type":          {Headers: everyFieldType()},
		"numbers JSON lacks":  {Headers: amqp.Table{"nan": math.NaN(), "inf": float32(math.Inf(-1)), "deep": []any{math.Inf(1)}}},
		"extreme times":       {Expiration: "315360000000", Timestamp: time.Unix(math.MaxInt64/2, 0), Headers: amqp.Table{"t": time.Unix(math.MinInt64/2, 0)}},
		"wildcard reply":      {ReplyTo: "/topic/a.#.+"},
		"broken reply":        {ReplyTo: "/reply-topic;!/#"},
		"empty reply topic":   {ReplyTo: "/reply-topic/"},
		"wildcard header":     {Headers: amqp.Table{"x-reply-to-topic": "a.#"}},
		"mistyped headers":    {Headers: amqp.Table{"x-reply-to-topic": 1, "x-correlation-id": amqp.Table{}, "x-mqtt-retain": []any{}}},
		"long values":         {Headers: amqp.Table{"x-correlation-id": []byte(large + large)}},
		"text that will grow": {Headers: amqp.Table{"h": strings.Repeat("\x00", 60000)}},
	} {
		message.Body = []byte("body")
		messages["AMQP "+name] = func(b *broker, topic string) { b.amqp().send("amq.topic", topic, message) }
	}
	for name, properties := range map[string]paho5.PublishProperties{
		"long values": {ContentType: large, ResponseTopic: large, CorrelationData: []byte(noise(60000, 1))},
		"properties past an AMQP frame": {User: paho5.UserProperties{
			{Key: "a", Value: large}, {Key: "b", Value: large}, {Key: "c", Value: large}, {Key: large, Value: "d"},
		}},
		"names that others reserve": {User: paho5.UserProperties{
			{Key: "content-length", Value: "1"}, {Key: "ack", Value: "1"}, {Key: "CC", Value: "1"}, {Key: "x-death", Value: "1"},
		}},
		"longest expiry": {MessageExpiry: new(uint32(math.MaxUint32))},
	} {
		messages["MQTT "+name] = func(b *broker, topic string) { b.paho5().publish(topic, "body", properties) }
	}
	messages["STOMP line ends"] = func(b *broker, topic string) {
		b.stomp().request("SEND", "body", "destination", "/topic/"+topic, "content-type", "a\r\nb", "reply-to", "a\n+", "h\n", "\n\n")
	}
	messages["HTTP JSON"] = func(b *broker, topic string) {
		c := b.http()
		c.expectStatus(c.call(http.MethodPost, "/topics/"+topic, "body", "Content-Type", "\xff",
			"Warren-Headers", `{"\u0000":"\ud800\n","deep":[{"a":null}],"large":1e300,"long":18446744073709551616}`), http.StatusOK)
	}
	return messages
}

// everyReceiver subscribes in each way to a topic. Each function returns the next body.
func everyReceiver(b *broker, topic string) map[string]func() string {
	receivers := map[string]func() string{}
	for _, protocol := range append([]string{"mqtt5"}, protocolNames...) {
		receive := b.receiver(protocol, topic)
		receivers[protocol] = func() string { body, _ := receive(); return body }
	}
	c, old, stream := b.amqp(), b.stomp("accept-version", "1.0"), b.http().events(topic)
	queue := c.boundQueue("amq.topic", topic)
	old.subscribe("/topic/" + topic)
	receivers["basic.get"] = func() string { return string(c.get(queue).Body) }
	receivers["STOMP 1.0"] = func() string { return old.next().body }
	receivers["events"] = func() string { return stream.next().Body }
	return receivers
}

func TestNoMessageBreaksAReceiver(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	for name, publish := range hostileMessages() {
		t.Run(name, func(t *testing.T) {
			b, topic := sharedBroker(t), unique()
			receivers := everyReceiver(b, topic)
			publish(b, topic)
			b.amqp().publish("amq.topic", topic, marker)
			for name, next := range receivers {
				t.Log(name)
				equal(t, "bodies", []string{next(), next()}, []string{"body", marker})
			}
		})
	}
}

func TestAMQPGetsAMessageWithoutItsOverlongNames(t *testing.T) {
	warrenOnly(t)
	b, topic := sharedBroker(t), unique()
	longest, overlong := strings.Repeat("x", 255), strings.Repeat("é", 128)
	receiver := b.listener("amqp", topic)
	for _, from := range []string{"stomp", "mqtt5", "http"} {
		sender := b.party(from)
		for value, kept := range map[string]bool{longest: true, overlong: false} {
			sender.send(topic, envelope{body: from, properties: texts{"content_type": value}, headers: texts{value: "v", "h": overlong}})
			want := envelope{body: from, properties: texts{}, headers: texts{"h": overlong}}
			if kept {
				want.properties["content_type"], want.headers[value] = value, "v"
			}
			equal(t, "message", receiver.take(), want)
		}
	}
}

func TestOverlongTopicIsRoutedWholeAndCutForAMQP(t *testing.T) {
	warrenOnly(t)
	b, root := sharedBroker(t), unique()
	topic := root + "/" + strings.Repeat("x", 300) + "/end"
	receivers := map[string]receiver{
		"amqp": b.receiver("amqp", root+"/*/end"), "stomp": b.receiver("stomp", root+"/*/end"),
		"mqtt5": b.receiver("mqtt5", root+"/+/end"), "http": b.receiver("http", root+"/+/end"),
	}
	for _, from := range []string{"mqtt5", "stomp", "http"} {
		check(t, errorOf(b.sender(from, topic)(from)))
		for to, receive := range receivers {
			want := addressIn(to, topic)
			if to == "amqp" {
				want = want[:255]
			}
			body, address := receive()
			equal(t, "body and address in "+to, []string{body, address}, []string{from, want})
		}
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
	for name, message := range map[string]amqp.Publishing{
		"newline in a value":    {Headers: amqp.Table{"h": "a\ninjected:1\r\n\n"}},
		"newline in a name":     {Headers: amqp.Table{"h\ninjected": "1"}},
		"newline in a property": {CorrelationId: "a\ninjected:1"},
		"nested types":          {Headers: everyFieldType()},
		"STOMP's own names":     {Headers: amqp.Table{"content-length": "1", "destination": "/queue/forged", "subscription": "forged", "ack": "forged"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := sharedBroker(t)
			publisher, subscriber := b.amqp(), b.stomp()
			queue := publisher.queue()
			id := subscriber.subscribe("/queue/"+queue, "ack", "client-individual")
			message.Body = []byte("body")
			publisher.send("", queue, message)
			publisher.publish("", queue, marker)

			frame := subscriber.expect("body", marker)[0]
			subscriber.expectHeaders(frame, "destination", "/queue/"+queue, "subscription", id)
			equal(t, "injected header", frame.headers["injected"], "")
			subscriber.settle("ACK", frame)
			if externalBroker() == "" {
				equal(t, "header lines", len(frame.lines), len(frame.headers))
			}
		})
	}
}

func TestForbiddenCharactersBecomeReplacementCharacters(t *testing.T) {
	warrenOnly(t)
	b, topic := sharedBroker(t), unique()
	browser, device := b.listener("stomp", topic), b.listener("mqtt5", topic)
	longest := strings.Repeat("x", 65535)
	b.party("amqp").send(topic, envelope{properties: texts{"content_type": "a\x00b"}, headers: texts{"a\x00b": "1\xff2\n3", "longest": longest}})
	want := envelope{properties: texts{"content_type": "a\ufffdb"}, headers: texts{"a\ufffdb": "1\ufffd2\n3", "longest": longest}}
	equal(t, "in STOMP", browser.take(), want)
	want.headers["a\ufffdb"] = "1\ufffd2\ufffd3"
	equal(t, "in MQTT", device.take(), want)

	b.party("amqp").send(topic, envelope{headers: texts{"short": "v", "overlong": longest + "x"}})
	equal(t, "names in MQTT", slices.Collect(maps.Keys(device.take().headers)), []string{"short"})
}

// Only the filter # matches an empty key, and it would see other tests' messages on the shared broker.
func TestKeysThatAreIllegalTopicsMatchOnlyBindings(t *testing.T) {
	n := ownBroker(t)
	filters := []receiver{n.receiver("mqtt", "#"), n.receiver("mqtt5", "#"), n.receiver("http", "#")}
	bindings := []receiver{n.receiver("amqp", "#"), n.receiver("stomp", "#")}
	publisher, keys := n.amqp(), []string{"", "#", "a.#", "a#b", "a.+", "a\x00b", "a.\xff", "a\nb"}
	for _, key := range append(keys, marker) {
		publisher.send("amq.topic", key, withHeader("x-mqtt-retain", true, "key "+key)...)
		for _, receive := range bindings {
			body, _ := receive()
			equal(t, "body", body, "key "+key)
		}
	}
	for _, receive := range filters {
		_, topic := receive()
		equal(t, "topic", topic, marker)
	}
	retained := n.http().events("#")
	publisher.publish("amq.topic", "end", "live")
	retained.expect("key "+marker, "live")
}
