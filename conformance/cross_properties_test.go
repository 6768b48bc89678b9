package conformance

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	paho5 "github.com/eclipse/paho.golang/paho"
	amqp "github.com/rabbitmq/amqp091-go"
)

func TestEveryProtocolCanRetain(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	for from, retain := range map[string]func(topic, body string){
		"amqp": func(topic, body string) {
			b.amqp().send("amq.topic", topic, withHeader("x-mqtt-retain", true, body)...)
		},
		"stomp": func(topic, body string) {
			b.stomp().request("SEND", body, "destination", "/topic/"+topic, "x-mqtt-retain", "true")
		},
		"mqtt": func(topic, body string) {
			b.paho5().send(&paho5.Publish{QoS: 1, Retain: true, Topic: topic, Payload: []byte(body)})
		},
		"http": func(topic, body string) { b.http().publish("/topics/"+topic+"?retain=true", body) },
	} {
		topic := unique()
		retain(topic, "replaced")
		retain(topic, from)
		b.amqp().send("amq.topic", topic, withHeader("x-mqtt-retain", false, "not retained")...)
		message := b.paho5().subscribe(topic).next()
		equal(t, "body and RETAIN", []any{string(message.Payload), message.Retain}, []any{from, true})
		equal(t, "retained", b.http().events(topic).expect(from)[0].Retained, true)

		retain(topic, "") // MQTT-3.3.1-6
		stream := b.http().events(topic)
		b.amqp().publish("amq.topic", topic, marker)
		stream.expect(marker)
	}
}

func TestMQTTExpirySetsTheTimestampAndPayloadFormatStaysInMQTT(t *testing.T) {
	b, topic, start := sharedBroker(t), unique(), time.Now().Unix()
	service, device := b.listener("amqp", topic), b.paho5().subscribe(topic)
	device.publish(topic, "text", paho5.PublishProperties{MessageExpiry: new(uint32(60)), PayloadFormat: new(byte(1))})
	equal(t, "Payload Format Indicator", device.next().Properties.PayloadFormat, new(byte(1)))

	got := service.take()
	if stamp := numberIn(t, got.properties, "timestamp"); stamp < start || stamp > time.Now().Unix() {
		t.Fatalf("the timestamp %d is not the time of the publish, about %d", stamp, start)
	}
	delete(got.properties, "timestamp")
	equal(t, "message", got, envelope{body: "text", properties: texts{"expiration": "60000"}, headers: texts{}})
}

func TestCorrelationDataThatIsNoShortTextIsAHeader(t *testing.T) {
	b, root := sharedBroker(t), unique()
	device, service := b.paho5().subscribe(root+"/down"), b.amqp()
	consumer := service.consume(service.boundQueue("amq.topic", root+".up"))
	for data, short := range map[string]bool{strings.Repeat("x", 255): true, strings.Repeat("x", 256): false, "\xde\xad\x00\xff": false} {
		device.publish(root+"/up", "up", paho5.PublishProperties{CorrelationData: []byte(data)})
		got := consumer.expect("up")[0]
		header, _ := got.Headers["x-correlation-id"].(string)
		if bytes, ok := got.Headers["x-correlation-id"].([]byte); ok {
			header = string(bytes)
		}
		want := []string{"", data}
		if short {
			slices.Reverse(want)
		}
		equal(t, "property and header", []string{got.CorrelationId, header}, want)

		service.send("amq.topic", root+".down", asPublished(got))
		equal(t, "Correlation Data", string(device.next().Properties.CorrelationData), data)
	}
}

func TestOnlyMQTTGetsRepeatedHeadersBack(t *testing.T) {
	warrenOnly(t)
	b, topic := sharedBroker(t), unique()
	device, browser := b.paho5().subscribe(topic), b.stomp()
	browser.subscribe("/topic/" + topic)
	service, web := b.listener("amqp", topic), b.listener("http", topic)
	repeated := paho5.UserProperties{{Key: "z", Value: "1"}, {Key: "a", Value: "2"}, {Key: "z", Value: "3"}}
	expectLines := func(want ...string) {
		t.Helper()
		equal(t, "in STOMP", slices.DeleteFunc(browser.next().lines, func(line string) bool { return line[1] != ':' }), want)
		equal(t, "in AMQP and HTTP", []texts{service.take().headers, web.take().headers}, []texts{{"z": "1", "a": "2"}, {"z": "1", "a": "2"}})
	}

	device.publish(topic, "", paho5.PublishProperties{User: repeated})
	equal(t, "in MQTT", device.next().Properties.User, repeated)
	expectLines("z:1", "a:2")

	browser.request("SEND", "", "destination", "/topic/"+topic, "z", "1", "a", "2", "z", "3")
	equal(t, "in MQTT", device.next().Properties.User, repeated[:2])
	expectLines("z:1", "a:2") // as in RabbitMQ: many clients would take the last, though the first counts
}

func TestTypedHeadersAreTextInSTOMPAndMQTTAndJSONInHTTP(t *testing.T) {
	warrenOnly(t)
	b, topic := sharedBroker(t), unique()
	browser, device, web := b.listener("stomp", topic), b.listener("mqtt5", topic), b.http().events(topic)
	headers := everyFieldType()
	delete(headers, "void")
	b.amqp().send("amq.topic", topic, amqp.Publishing{Headers: headers})
	want := texts{
		"bool": "true", "int8": "-8", "uint8": "200", "int16": "-16", "uint16": "60000", "int32": "-2147483648", "uint32": "4294967295",
		"int64": "-9223372036854775808", "float32": "1.5", "float64": "3.141592653589793", "decimal": "123.45", "time": "1700000000",
		"string": "é", "empty": "", "long string": strings.Repeat("s", 1000),
	}
	equal(t, "in STOMP", browser.take().headers, want)
	equal(t, "in MQTT", device.take().headers, want)

	got := web.next().Headers
	for name, value := range map[string]any{
		"bool": true, "int64": json.Number(want["int64"]), "float32": json.Number("1.5"), "string": "é",
		"array": []any{json.Number("1"), "two", []any{true}, map[string]any{"k": "v"}},
	} {
		equal(t, name+" in HTTP", got[name], value)
	}
}
