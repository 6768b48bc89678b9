package conformance

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// everyProperty returns a message with all of AMQP's properties but the headers.
func everyProperty() amqp.Publishing {
	return amqp.Publishing{
		ContentType: "text/plain", ContentEncoding: "identity", DeliveryMode: amqp.Persistent, Priority: 3,
		CorrelationId: "correlation", ReplyTo: "replies", Expiration: "600000", MessageId: "id-1",
		Timestamp: time.Unix(1700000000, 0), Type: "greeting", UserId: "guest", AppId: "app", Body: []byte("body"),
	}
}

// everyPropertyInSTOMP is everyProperty as headers, but for reply-to, which differs by direction.
func everyPropertyInSTOMP() []string {
	return []string{
		"content-type", "text/plain", "content-encoding", "identity", "persistent", "true", "priority", "3",
		"correlation-id", "correlation", "expiration", "600000", "amqp-message-id", "id-1",
		"timestamp", "1700000000", "type", "greeting", "user-id", "guest", "app-id", "app",
	}
}

func asPublished(d amqp.Delivery) amqp.Publishing {
	return amqp.Publishing{
		Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
		DeliveryMode: d.DeliveryMode, Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo,
		Expiration: d.Expiration, MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type,
		UserId: d.UserId, AppId: d.AppId, Body: d.Body,
	}
}

func TestAMQPPropertiesBecomeSTOMPHeaders(t *testing.T) {
	b := sharedBroker(t)
	publisher, subscriber := b.amqp(), b.stomp()
	queue := publisher.queue()
	subscriber.subscribe("/queue/" + queue)
	message := everyProperty()
	message.Headers = amqp.Table{"text": "é", "int": int32(-7), "long": int64(1) << 40, "a:b": "one\ntwo:\\"}
	publisher.send("", queue, message, amqp.Publishing{})

	frame := subscriber.expect("body")[0]
	subscriber.expectHeaders(frame, everyPropertyInSTOMP()...)
	subscriber.expectHeaders(frame, "reply-to", "/reply-queue/replies", "destination", "/queue/"+queue,
		"text", "é", "int", "-7", "long", "1099511627776", "a:b", "one\ntwo:\\")

	bare := subscriber.expect("")[0]
	for _, name := range []string{"persistent", "priority", "timestamp", "content-type", "reply-to", "amqp-message-id"} {
		if value, present := bare.headers[name]; present {
			t.Errorf("a message without properties has the header %s:%s", name, value)
		}
	}
}

func TestSTOMPHeadersBecomeAMQPProperties(t *testing.T) {
	b := sharedBroker(t)
	publisher, consumer := b.stomp(), b.amqp()
	queue := consumer.queue()
	publisher.request("SEND", "body", append(everyPropertyInSTOMP(), "destination", "/queue/"+queue,
		"reply-to", "/queue/replies", "number", "7", "twice", "first", "twice", "second", "a:b", "one\ntwo")...)

	consumer.awaitReady(queue, 1)
	got, want := asPublished(consumer.get(queue)), everyProperty()
	for name, value := range (amqp.Table{"number": "7", "twice": "first", "a:b": "one\ntwo"}) {
		equal(t, "header "+name, got.Headers[name], value)
	}
	for _, name := range []string{"destination", "persistent", "content-type"} {
		equal(t, "header "+name, got.Headers[name], nil)
	}
	got.Headers, want.ReplyTo = nil, "/queue/replies"
	equal(t, "properties", got, want)
}

func TestSTOMPMessagesAreTransientByDefault(t *testing.T) {
	b := sharedBroker(t)
	publisher, c := b.stomp(), b.amqp()
	queue := c.queue()
	publisher.request("SEND", "absent", "destination", "/queue/"+queue)
	publisher.request("SEND", "false", "destination", "/queue/"+queue, "persistent", "false")
	for _, delivery := range c.consume(queue).expect("absent", "false") {
		equal(t, "persistent", delivery.DeliveryMode == amqp.Persistent, false)
	}
}

func TestSTOMPDestinationComesFromThePublish(t *testing.T) {
	b := sharedBroker(t)
	publisher, subscriber := b.amqp(), b.stomp()
	exchange, word := publisher.exchange("fanout"), unique()
	queue := publisher.boundQueue(exchange, "")
	check(t, publisher.QueueBind(queue, word+".#", "amq.topic", false, nil))
	subscriber.subscribe("/queue/" + queue)
	for _, tc := range []struct{ exchange, key, want string }{
		{"", queue, "/queue/" + queue},
		{"amq.topic", word + ".a/b", "/topic/" + word + ".a%2Fb"},
		{exchange, "key", "/exchange/" + exchange + "/key"},
		{exchange, "", "/exchange/" + exchange},
	} {
		publisher.publish(tc.exchange, tc.key, "body")
		subscriber.expectHeaders(subscriber.next(), "destination", tc.want)
	}
}

func TestMQTTQoSIsTheDeliveryMode(t *testing.T) {
	b := sharedBroker(t)
	device, service, topic := b.mqtt(), b.amqp(), unique()
	consumer := service.consume(service.boundQueue("amq.topic", topic+".up"))
	device.subscribe(1, topic+"/down")
	for qos, mode := range map[byte]uint8{0: amqp.Transient, 1: amqp.Persistent} {
		device.publish(qos, topic+"/up", "up")
		delivery := consumer.expect("up")[0]
		equal(t, "delivery mode", delivery.DeliveryMode, mode)
		equal(t, "exchange", delivery.Exchange, "amq.topic")
		equal(t, "headers", len(delivery.Headers), 0)

		service.send("amq.topic", topic+".down", amqp.Publishing{DeliveryMode: mode, Body: []byte("down")})
		equal(t, "QoS", device.expect(topic+"/down", "down").Qos(), qos)
	}
}

func TestTopicsAndRoutingKeysKeepEmptyLevelsAndSpaces(t *testing.T) {
	b := sharedBroker(t)
	device, service, root := b.mqtt(), b.amqp(), unique()
	consumer := service.consume(service.boundQueue("amq.topic", "#."+root+".#"))
	device.subscribe(1, root+"/#", "/"+root)
	for topic, key := range map[string]string{
		root + "/a b/é": root + ".a b.é",
		root + "/":      root + ".",
		root + "//b":    root + "..b",
		"/" + root:      "." + root,
	} {
		device.publish(1, topic, "from MQTT")
		service.publish("amq.topic", key, "from AMQP")
		for _, body := range []string{"from MQTT", "from AMQP"} {
			device.expect(topic, body)
			equal(t, "routing key", consumer.expect(body)[0].RoutingKey, key)
		}
	}
}

func TestMQTTTopicsKeepTheirDotsAndStars(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	root := unique()
	publisher, all, slash, dot, star := b.mqtt(), b.mqtt(), b.mqtt(), b.mqtt(), b.mqtt()
	all.subscribe(1, root+"/+")
	slash.subscribe(1, root+"/a/b", root+"/end")
	dot.subscribe(1, root+"/a.b", root+"/end")
	star.subscribe(1, root+"/*", root+"/end")
	service := b.amqp()
	queue := service.boundQueue("amq.topic", root+".a.b")

	for _, topic := range []string{"a.b", "a/b", "*", "end"} {
		publisher.publish(1, root+"/"+topic, topic)
	}
	for subscriber, topics := range map[*mqttClient][]string{
		all: {"a.b", "*", "end"}, slash: {"a/b", "end"}, dot: {"a.b", "end"}, star: {"*", "end"},
	} {
		for _, topic := range topics {
			subscriber.expect(root+"/"+topic, topic)
		}
	}
	service.expectQueue(queue, "a.b", "a/b")
}

func TestOnlyMQTTAndHTTPTellDotsFromSlashes(t *testing.T) {
	warrenOnly(t)
	b, root := sharedBroker(t), unique()
	dotted, slashed := root+"/a.b/c", root+"/a/b/c"
	for _, to := range partyProtocols {
		receiveDotted, receiveSlashed := b.receiver(to, dotted), b.receiver(to, slashed)
		for _, from := range []string{"mqtt5", "http"} {
			want := []string{dotted, slashed}
			for _, topic := range want {
				check(t, errorOf(b.sender(from, topic)(topic)))
			}
			for i, receive := range []receiver{receiveDotted, receiveSlashed} {
				topics := want
				if to == "mqtt5" || to == "http" {
					topics = want[i : i+1]
				}
				for _, topic := range topics {
					body, address := receive()
					equal(t, from+" to "+to, []string{body, address}, []string{topic, addressIn(to, topic)})
				}
			}
		}
	}
}

// MQTT-4.7.2-1. The filter # would see other tests' messages on the shared broker.
func TestDollarTopicsAreHiddenFromLeadingWildcards(t *testing.T) {
	n := ownBroker(t)
	senders := []string{"mqtt", "http", "amqp", "stomp"}
	var checks []func()
	subscribe := func(protocol, filter string, bodies ...string) {
		receive := n.receiver(protocol, filter)
		checks = append(checks, func() {
			for _, want := range bodies {
				body, _ := receive()
				equal(t, "body for "+filter+" in "+protocol, body, want)
			}
		})
	}
	for _, protocol := range senders {
		one, visible := "+", []string{marker}
		if protocol == "amqp" || protocol == "stomp" {
			// Between these two a key is no topic, and is matched as in RabbitMQ.
			one, visible = "*", []string{"amqp", "stomp", marker}
		}
		subscribe(protocol, "$app/"+one, senders...)
		for _, filter := range []string{"#", one + "/$x", one + "/#"} {
			subscribe(protocol, filter, visible...)
		}
	}
	for _, from := range senders {
		check(t, errorOf(n.sender(from, "$app/$x")(from)))
	}
	n.mqtt().publish(1, "app/$x", marker)
	for _, verify := range checks {
		verify()
	}
}
