package conformance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// withBystander checks that clients who were connected before an offence are served after it.
func withBystander(t *testing.T, protocol string, offend func(b *broker)) {
	b := sharedBroker(t)
	topic := unique()
	send, receive := b.sender(protocol, topic), b.receiver(protocol, topic)
	offend(b)
	check(t, errorOf(send("unharmed")))
	body, _ := receive()
	equal(t, "the bystander's message", body, "unharmed")
}

func TestAMQPMalformedFramesCloseOnlyThatConnection(t *testing.T) {
	t.Parallel()
	publish := publishFrame(unique(), false)
	declare := queueDeclare + short(0) + shortstr("") + "\x04"
	for name, tc := range map[string]struct {
		data string
		code int
	}{
		"wrong frame end":          {"\x08" + short(0) + long(0) + "\x00", amqp.FrameError},
		"unknown frame type":       {amqpFrame(9, 1, "x"), amqp.FrameError},
		"frame past frame_max":     {publish + headerFrame(2*rawFrameMax) + amqpFrame(frameBody, 1, noise(2*rawFrameMax, 1)), amqp.FrameError},
		"announced size of 2 GiB":  {"\x01" + short(1) + long(1<<31-1), amqp.FrameError},
		"truncated arguments":      {amqpFrame(frameMethod, 1, queueDeclare+short(0)+"\x09abc"), amqp.FrameError},
		"table past its frame":     {amqpFrame(frameMethod, 1, declare+long(1<<30)), amqp.FrameError},
		"unopened channel":         {amqpFrame(frameMethod, 2, declare+longstr("")), amqp.ChannelError},
		"channel opened twice":     {amqpFrame(frameMethod, 1, channelOpen+shortstr("")), amqp.ChannelError},
		"header without a publish": {headerFrame(1), amqp.UnexpectedFrame},
		"body without a header":    {publish + amqpFrame(frameBody, 1, "m"), amqp.UnexpectedFrame},
		"method inside content":    {publish + headerFrame(1) + publish, amqp.UnexpectedFrame},
	} {
		t.Run(name, func(t *testing.T) {
			withBystander(t, "amqp", func(b *broker) {
				c := b.rawAMQP(0)
				c.offer(tc.data)
				c.expectConnectionClose(tc.code)
			})
		})
	}
}

// Section 4.2.2. RabbitMQ answers with the header of AMQP 1.0.
func TestAMQPAnswersAnotherProtocolHeaderWithItsOwn(t *testing.T) {
	warrenOnly(t)
	withBystander(t, "amqp", func(b *broker) {
		c := b.dial("amqp")
		c.write("AMQP\x00\x00\x07\x07")
		equal(t, "reply", c.awaitClose(), amqpProtocolHeader)
	})
}

// mqtt_malformed_test.go has the rest, with their reason codes.
func TestMQTTMalformedPacketsCloseOnlyThatConnection(t *testing.T) {
	t.Parallel()
	root := unique()
	for name, tc := range map[string]struct {
		data  string
		first bool // sent in place of CONNECT
	}{
		"PUBLISH before CONNECT":    {data: encodeMQTT(publishPacket(0, root, "m")), first: true},
		"not MQTT":                  {data: "GET / HTTP/1.1\r\n\r\n" + strings.Repeat(" ", 100), first: true},
		"truncated CONNECT":         {data: "\x10\x07\x00\x04MQTT\x04", first: true},
		"CONNECT of 256 MiB":        {data: "\x10\xff\xff\xff\x7f", first: true},
		"five length bytes":         {data: "\x30\x80\x80\x80\x80\x01"},
		"PUBLISH of 256 MiB":        {data: "\x30\xff\xff\xff\x7f"},
		"topic past its packet":     {data: "\x30\x03\x00\x09a"},
		"SUBSCRIBE without its QoS": {data: "\x82\x05\x00\x01\x00\x01a"},
	} {
		t.Run(name, func(t *testing.T) {
			withBystander(t, "mqtt", func(b *broker) {
				var c *socket
				if tc.first {
					c = b.dial("mqtt")
				} else {
					c = b.mqttSession(unique(), true, false).socket
				}
				c.offer(tc.data)
				c.awaitClose()
			})
		})
	}
}

// RabbitMQ closes the connection without an ERROR.
func TestSTOMPMalformedFramesCloseOnlyThatConnection(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	send := "SEND\ndestination:/topic/" + unique() + "\n"
	endless := strings.Repeat("x", maxMessageSize+1<<20)
	for name, data := range map[string]string{
		"header without a colon":      send + "oops\n\n\x00",
		"undefined escape":            send + `h:\t` + "\n\n\x00",
		"content-length too short":    send + "content-length:1\n\nabc\x00",
		"content-length not a number": send + "content-length:many\n\nabc\x00",
		"content-length negative":     send + "content-length:-1\n\nabc\x00",
		"content-length of 2 GiB":     send + "content-length:2147483647\n\n",
		"endless header":              send + "h:" + endless,
		"endless body":                send + "\n" + endless,
	} {
		t.Run(name, func(t *testing.T) {
			withBystander(t, "stomp", func(b *broker) {
				c := b.stomp()
				c.offer(data)
				c.expectError(c.read())
			})
		})
	}
}

func TestMessageCutShortIsNotDelivered(t *testing.T) {
	b := sharedBroker(t)
	observer, topic := b.amqp(), unique()
	queue := observer.boundQueue("amq.topic", topic)
	for c, whole := range map[*socket]string{
		b.rawAMQP(0).socket:                         publishFrame(queue, false) + headerFrame(4) + amqpFrame(frameBody, 1, "body"),
		b.mqttSession(unique(), true, false).socket: encodeMQTT(publishPacket(0, topic, "body")),
		b.stomp().socket:                            "SEND\ndestination:/queue/" + queue + "\n\nbody\x00",
	} {
		c.write(whole[:len(whole)-2])
		c.closeWrite()
		c.awaitClose()
	}
	observer.expectQueue(queue)
}
