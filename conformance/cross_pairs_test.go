package conformance

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
)

// noise returns bytes that depend only on the arguments.
func noise(size int, seed uint64) string {
	random := rand.NewPCG(seed, uint64(size))
	data := make([]byte, size)
	var bits uint64
	for i := range data {
		if i%8 == 0 {
			bits = random.Uint64()
		}
		data[i] = byte(bits >> (i % 8 * 8))
	}
	return string(data)
}

// awkwardBodies would each trip a broker that treats a body as text or as one frame.
func awkwardBodies() []string {
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	return []string{
		"", "\x00", "a\x00b\x00\x00", string(everyByte), "\xff\xfe\xc3\x28", "héllo ✓ <&> \u2028",
		"\r\n\nSEND\n\n\x00", "\xce", noise(300<<10, 1), "",
	}
}

// forEachPair runs a test for each ordered pair of protocols, with a topic of its own.
func forEachPair(t *testing.T, protocols []string, test func(t *testing.T, b *broker, from, to, topic string)) {
	t.Parallel()
	for _, from := range protocols {
		for _, to := range protocols {
			t.Run(from+" to "+to, func(t *testing.T) { test(t, sharedBroker(t), from, to, unique()+"/b/c") })
		}
	}
}

func TestEveryPairDeliversBodiesIntactAndInOrder(t *testing.T) {
	bodies := append(append(awkwardBodies(), numbered(20)...), marker)
	forEachPair(t, append([]string{"mqtt5"}, protocolNames...), func(t *testing.T, b *broker, from, to, topic string) {
		send, receive := b.sender(from, topic), b.receiver(to, topic)
		sent := make(chan error, 1)
		go func() { sent <- errorOf(send(bodies...)) }()
		for i, want := range bodies {
			body, address := receive()
			equal(t, fmt.Sprint("body ", i), body, want)
			equal(t, "address", address, addressIn(to, topic))
		}
		check(t, await(t, "the confirms", sent))
	})
}

// expectEnvelope overlooks the headers of a SEND that RabbitMQ leaks into its message.
func expectEnvelope(t *testing.T, got, want envelope) {
	t.Helper()
	if externalBroker() != "" {
		delete(got.headers, "receipt")
		delete(got.headers, "content-length")
	}
	equal(t, "message", got, want)
}

func TestEveryPairKeepsPropertiesAndHeaders(t *testing.T) {
	forEachPair(t, partyProtocols, func(t *testing.T, b *broker, from, to, topic string) {
		sender, receiver := b.party(from), b.listener(to, topic)
		// Expiry and the reply address have tests of their own.
		full := envelope{body: "full", headers: texts{"text": "é ✓", "Mixed-Case": ` a:b\n"c" `, "x-number": "007", "empty": ""}, properties: texts{
			"content_type": "text/plain; charset=utf-8", "correlation_id": "é:1", "content_encoding": "identity", "message_id": "id-1",
			"priority": "3", "timestamp": "1700000000", "type": "greeting", "user_id": "guest", "app_id": "app",
		}}
		sender.send(topic, full)
		if from == "mqtt5" || to == "mqtt5" {
			maps.DeleteFunc(full.properties, func(name, _ string) bool { return name != "content_type" && name != "correlation_id" })
		}
		expectEnvelope(t, receiver.take(), full)

		bare := envelope{body: "bare", transient: true, properties: texts{}, headers: texts{}}
		sender.send(topic, bare)
		expectEnvelope(t, receiver.take(), bare)
	})
}

func TestEveryPairExpiresMessages(t *testing.T) {
	const lasting = 600_000
	forEachPair(t, partyProtocols, func(t *testing.T, b *broker, from, to, topic string) {
		warrenOnlyIf(t, from != "mqtt5" && to == "mqtt5") // RabbitMQ does not show the expiration
		sender, receiver, brief := b.party(from), b.party(to), briefTTL
		if from == "mqtt5" {
			brief = 1000 // it counts in seconds
		}
		receiver.subscribe(topic)
		for _, expiration := range []int{brief, lasting} {
			sender.send(topic, envelope{body: fmt.Sprint(expiration), properties: texts{"expiration": fmt.Sprint(expiration)}})
		}
		b.amqp().outlast(brief)
		receiver.attach()

		got := receiver.take()
		equal(t, "body", got.body, fmt.Sprint(lasting))
		least, most := int64(lasting), int64(lasting)
		if to == "mqtt5" { // MQTT-3.3.2-6
			least, most = lasting-patience.Milliseconds(), lasting-int64(brief/1000*1000)
		}
		if left := numberIn(t, got.properties, "expiration"); left < least || left > most {
			t.Fatalf("the expiration is %d ms, want %d to %d", left, least, most)
		}
	})
}

func TestEveryPairRedeliversAfterADroppedConnection(t *testing.T) {
	forEachPair(t, partyProtocols, func(t *testing.T, b *broker, from, to, topic string) {
		sender, receiver := b.party(from), b.listener(to, topic)
		var held []envelope
		for _, body := range numbered(2) {
			sender.send(topic, envelope{body: body, properties: texts{"content_type": "text/plain"}, headers: texts{"h": body}})
			held = append(held, receiver.take())
		}
		receiver.abandon()
		receiver.attach()
		for _, first := range held {
			again := receiver.take()
			equal(t, "redelivered", []bool{first.redelivered, again.redelivered}, []bool{false, true})
			delete(again.headers, "x-delivery-count")
			again.redelivered = false
			equal(t, "message", again, first)
		}
		sender.send(topic, envelope{body: marker})
		equal(t, "body", receiver.take().body, marker)
	})
}

func TestOneMessageReachesEveryProtocolAtOnce(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	topic := unique() + "/all"
	receivers := map[string]receiver{}
	for _, protocol := range protocolNames {
		receivers[protocol] = b.receiver(protocol, topic)
	}
	for _, from := range protocolNames {
		check(t, errorOf(b.sender(from, topic)(from)))
		for to, receive := range receivers {
			body, _ := receive()
			equal(t, "body for "+to, body, from)
		}
	}
}
