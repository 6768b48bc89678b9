package conformance

import (
	"strings"
	"testing"
)

func TestSTOMPConnectNegotiatesVersion12(t *testing.T) {
	c, reply := sharedBroker(t).stompConnect("accept-version", "1.0,1.1,1.2")
	c.expectCommand(reply, "CONNECTED")
	c.expectHeaders(reply, "version", "1.2")
}

func TestSTOMPClientOnLoopbackNeedsNoLogin(t *testing.T) {
	b := sharedBroker(t)
	for _, command := range []string{"CONNECT", "STOMP"} {
		c := &stompClient{socket: b.dial("stomp")}
		c.write(encodeSTOMP(command, "", "accept-version", "1.2"))
		c.expectCommand(c.read(), "CONNECTED")
	}
}

func TestSTOMPConnectRefusals(t *testing.T) {
	t.Parallel()
	for name, headers := range map[string][]string{
		"wrong password":    {"passcode", "wrong"},
		"unknown user":      {"login", unique()},
		"unknown vhost":     {"host", unique()},
		"no common version": {"accept-version", "9.9"},
	} {
		t.Run(name, func(t *testing.T) {
			c, reply := sharedBroker(t).stompConnect(headers...)
			c.expectError(reply)
		})
	}
}

func TestSTOMPRefusesFramesBeforeConnect(t *testing.T) {
	b := sharedBroker(t)
	observer, c := b.amqp(), &stompClient{socket: b.dial("stomp")}
	queue := observer.queue()
	c.write(encodeSTOMP("SEND", "m", "destination", "/queue/"+queue))
	c.expectError(c.read())
	observer.expectQueue(queue)
}

func TestSTOMPInvalidRequestsGetAnError(t *testing.T) {
	t.Parallel()
	topic := "/topic/" + unique()
	for name, frames := range map[string]string{
		"unknown command":                 encodeSTOMP("BOGUS", ""),
		"SEND without a destination":      encodeSTOMP("SEND", "m"),
		"SEND to an unknown kind":         encodeSTOMP("SEND", "m", "destination", "/foo/x"),
		"SEND to an empty topic":          encodeSTOMP("SEND", "m", "destination", "/topic/"),
		"SEND with a message-id":          encodeSTOMP("SEND", "m", "destination", topic, "message-id", "1"),
		"SUBSCRIBE without a destination": encodeSTOMP("SUBSCRIBE", "", "id", "1"),
		"SUBSCRIBE with a slash":          encodeSTOMP("SUBSCRIBE", "", "id", "1", "destination", topic+"/b"),
		"SUBSCRIBE with a used id":        strings.Repeat(encodeSTOMP("SUBSCRIBE", "", "id", "1", "destination", topic), 2),
		"UNSUBSCRIBE of an unknown id":    encodeSTOMP("UNSUBSCRIBE", "", "id", "1"),
		"ACK without an id":               encodeSTOMP("ACK", ""),
		"ACK of an unknown id":            encodeSTOMP("ACK", "", "id", "unknown"),
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).stomp()
			c.write(frames)
			c.expectError(c.read())
		})
	}
}

func TestSTOMPErrorNamesTheReceiptAndEndsProcessing(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	observer, c := b.amqp(), b.stomp()
	queue := observer.queue()
	c.write(encodeSTOMP("SEND", "m", "destination", "/foo/x", "receipt", "r") + encodeSTOMP("SEND", "m", "destination", "/queue/"+queue))
	reply := c.read()
	c.expectError(reply)
	c.expectHeaders(reply, "receipt-id", "r")
	observer.expectQueue(queue)
}

func TestSTOMPEverySendIsReceipted(t *testing.T) {
	b := sharedBroker(t)
	queue := b.queueName()
	b.stomp().publish("/queue/"+queue, numbered(200)...)
	equal(t, "messages", b.amqp().inspect(queue).Messages, 200)
}

// A receipt vouches for all earlier frames. RabbitMQ lets them overtake one another.
func TestSTOMPReceiptsComeInOrder(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	c, queue, topic, ids := b.stomp(), "/queue/"+b.queueName(), "/topic/"+unique(), numbered(40)
	var frames strings.Builder
	for i, id := range ids {
		frames.WriteString([]string{
			encodeSTOMP("SEND", "m", "receipt", id, "destination", queue, "persistent", "true"),
			encodeSTOMP("SEND", "m", "receipt", id, "destination", topic),
			encodeSTOMP("SUBSCRIBE", "", "receipt", id, "destination", topic, "id", "s"),
			encodeSTOMP("UNSUBSCRIBE", "", "receipt", id, "id", "s"),
		}[i%4])
	}
	c.write(frames.String() + encodeSTOMP("DISCONNECT", "", "receipt", "bye"))
	for _, id := range append(ids, "bye") {
		c.expectReceipt(id)
	}
}

func TestSTOMPDisconnectIsReceiptedAndLosesNothing(t *testing.T) {
	b := sharedBroker(t)
	observer, c := b.amqp(), b.stomp()
	queue := observer.queue()
	for _, body := range numbered(20) {
		c.write(encodeSTOMP("SEND", body, "destination", "/queue/"+queue))
	}
	c.request("DISCONNECT", "")
	c.awaitClose()
	observer.consume(queue).expect(numbered(20)...)
}

func TestSTOMPHeadersAreEscapedAndOtherwiseUntouched(t *testing.T) {
	c, topic := sharedBroker(t).stomp(), "/topic/"+unique()
	c.subscribe(topic)
	c.write("SEND\ndestination:" + topic + "\n" + `a\cb\\:1\n2\r3\c4\\n` + "\npadded: é \nempty:\ntwice:first\ntwice:second\n\nm\x00")
	c.expectHeaders(c.expect("m")[0], `a:b\`, "1\n2\r3:4\\n", "padded", " é ", "empty", "", "twice", "first")

	c.write(encodeSTOMP("DISCONNECT", "", "receipt", "a:b\nc"))
	c.expectReceipt("a:b\nc")
}

func TestSTOMPFramesMayUseCRLFAndArriveInPieces(t *testing.T) {
	c, topic := sharedBroker(t).stomp(), "/topic/"+unique()
	c.subscribe(topic)
	c.write("SEND\r\ndestination:" + topic + "\r\n\r\nCRLF\x00\r\n\n\n")
	c.trickle("SEND\ndestination:" + topic + "\n\nno length\x00\n" + encodeSTOMP("SEND", "a\x00b", "destination", topic))
	c.expect("CRLF", "no length", "a\x00b")
}
