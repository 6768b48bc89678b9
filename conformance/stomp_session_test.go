package conformance

import (
	"slices"
	"strings"
	"testing"
)

func TestSTOMPRefusesFramesBeforeConnect(t *testing.T) {
	b := sharedBroker(t)
	observer, c := b.amqp(), b.dialSTOMP()
	queue := observer.queue()
	c.write(encodeSTOMP("SEND", "m", "destination", "/queue/"+queue))
	c.expectError(c.read())
	observer.expectQueue(queue)
}

func TestSTOMPInvalidRequestsGetAnErrorThatNamesTheCause(t *testing.T) {
	t.Parallel()
	missing := unique()
	topic := "/topic/" + missing
	for name, tc := range map[string]struct {
		cause, command string
		headers        []string
		own            bool // RabbitMQ sends no ERROR
	}{
		"unknown command":                 {"BOGUS", "BOGUS", nil, false},
		"second CONNECT":                  {"CONNECT", "CONNECT", []string{"accept-version", "1.2"}, true},
		"SEND without a destination":      {"destination", "SEND", nil, false},
		"SEND to an unknown kind":         {"/foo/x", "SEND", []string{"destination", "/foo/x"}, false},
		"SEND to an empty topic":          {"/topic/", "SEND", []string{"destination", "/topic/"}, false},
		"SEND to a queue with a slash":    {"/queue/a/b", "SEND", []string{"destination", "/queue/a/b"}, false},
		"SEND to a missing exchange":      {missing, "SEND", []string{"destination", "/exchange/" + missing + "/key"}, false},
		"SEND to a temporary queue":       {"temp-queue", "SEND", []string{"destination", "/temp-queue/t"}, false},
		"SEND with a message-id":          {"message-id", "SEND", []string{"destination", topic, "message-id", "1"}, false},
		"SEND with a bad expiration":      {"expiration", "SEND", []string{"destination", topic, "expiration", "soon"}, false},
		"SEND with a bad priority":        {"priority", "SEND", []string{"destination", topic, "priority", "high"}, false},
		"SEND as another user":            {"user", "SEND", []string{"destination", topic, "user-id", "another"}, false},
		"SEND in an unknown transaction":  {missing, "SEND", []string{"destination", topic, "transaction", missing}, false},
		"SUBSCRIBE without a destination": {"destination", "SUBSCRIBE", []string{"id", "1"}, false},
		"SUBSCRIBE with a slash":          {topic + "/b", "SUBSCRIBE", []string{"id", "1", "destination", topic + "/b"}, false},
		"SUBSCRIBE with a used id":        {"used-id", "SUBSCRIBE", []string{"id", "used-id", "destination", topic}, false},
		"SUBSCRIBE to a missing queue":    {missing, "SUBSCRIBE", []string{"id", "1", "destination", "/amq/queue/" + missing}, false},
		"SUBSCRIBE to a missing exchange": {missing, "SUBSCRIBE", []string{"id", "1", "destination", "/exchange/" + missing}, false},
		"SUBSCRIBE to a temporary queue":  {"temp-queue", "SUBSCRIBE", []string{"id", "1", "destination", "/temp-queue/t"}, false},
		"SUBSCRIBE to a reserved name":    {"amq.", "SUBSCRIBE", []string{"id", "1", "destination", "/queue/amq." + missing}, false},
		"SUBSCRIBE with a bad ack mode":   {"ack", "SUBSCRIBE", []string{"id", "1", "destination", topic, "ack", "never"}, false},
		"SUBSCRIBE with a bad prefetch":   {"prefetch-count", "SUBSCRIBE", []string{"id", "1", "destination", topic, "prefetch-count", "x"}, false},
		"UNSUBSCRIBE of an unknown id":    {missing, "UNSUBSCRIBE", []string{"id", missing}, false},
		"ACK without an id":               {"id", "ACK", nil, false},
		"ACK of an unknown id":            {missing, "ACK", []string{"id", missing}, false},
		"NACK of an unknown id":           {missing, "NACK", []string{"id", missing}, false},
		"BEGIN without a transaction":     {"transaction", "BEGIN", nil, false},
		"BEGIN of an open transaction":    {"used-id", "BEGIN", []string{"transaction", "used-id"}, true},
		"COMMIT of an unknown one":        {missing, "COMMIT", []string{"transaction", missing}, false},
		"ABORT of an unknown one":         {missing, "ABORT", []string{"transaction", missing}, false},
	} {
		t.Run(name, func(t *testing.T) {
			warrenOnlyIf(t, tc.own)
			c := sharedBroker(t).stomp()
			c.request("SUBSCRIBE", "", "id", "used-id", "destination", "/topic/"+unique())
			c.request("BEGIN", "", "transaction", "used-id")
			c.refuse(tc.cause, tc.command, tc.headers...)
		})
	}
}

func TestSTOMPErrorNamesTheReceiptAndEndsProcessing(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	observer, c := b.amqp(), b.stomp()
	queue := observer.queue()
	c.write(encodeSTOMP("SEND", "before", "destination", "/queue/"+queue, "persistent", "true", "receipt", "before") +
		encodeSTOMP("SEND", "m", "destination", "/foo/x", "receipt", "r") + encodeSTOMP("SEND", "after", "destination", "/queue/"+queue))
	c.expectReceipt("before")
	reply := c.read()
	c.expectError(reply)
	c.expectHeaders(reply, "receipt-id", "r")
	observer.expectQueue(queue, "before")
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
			encodeSTOMP("BEGIN", "", "receipt", id, "transaction", "t"),
			encodeSTOMP("SEND", "m", "receipt", id, "destination", queue, "persistent", "true", "transaction", "t"),
			encodeSTOMP("COMMIT", "", "receipt", id, "transaction", "t"),
			encodeSTOMP("SEND", "m", "receipt", id, "destination", queue),
		}[i%8])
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
	c.disconnect()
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

// stompOldClient returns a client of an earlier version with a subscription to a new topic.
func stompOldClient(b *broker, version string) (c *stompClient, topic string) {
	c, topic = b.stomp("accept-version", version), "/topic/"+unique()
	c.subscribe(topic)
	return c, topic
}

func TestSTOMP11HasNoEscapeForCR(t *testing.T) {
	b := sharedBroker(t)
	old, topic := stompOldClient(b, "1.1")
	current := b.stomp()
	current.subscribe(topic)
	old.write("SEND\ndestination:" + topic + "\n" + `a\cb:1\n2\c3\\r` + "\n\nm\x00")
	for _, c := range []*stompClient{old, current} {
		c.expectHeaders(c.expect("m")[0], "a:b", "1\n2:3\\r")
	}
	if externalBroker() == "" { // RabbitMQ escapes alike in every version
		old.write("SEND\ndestination:" + topic + "\n" + `h:\r` + "\n\nm\x00")
		old.expectError(old.read(), "escape")
	}
}

// RabbitMQ escapes alike in every version.
func TestSTOMP10HasNoEscapes(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	old, topic := stompOldClient(b, "1.0")
	current := b.stomp()
	current.subscribe(topic)
	const path = `C:\new\table`
	old.write("SEND\ndestination:" + topic + "\npath:" + path + "\n\nold\x00")
	current.expectHeaders(current.expect("old")[0], "path", path)
	current.request("SEND", "current", "destination", topic, "path", path, "h", "a\ninjected:1", "forged:name", "v")
	for _, frame := range old.expect("old", "current") {
		equal(t, "the path is unescaped in "+abridge(frame.lines), slices.Contains(frame.lines, "path:"+path), true)
		equal(t, "injected headers", frame.headers["injected"]+frame.headers["forged"], "")
	}
}

func TestSTOMP10SubscriptionNeedsNoID(t *testing.T) {
	b := sharedBroker(t)
	c, observer := b.stomp("accept-version", ""), b.amqp()
	queue := observer.queue("m")
	c.request("SUBSCRIBE", "", "destination", "/queue/"+queue)
	c.expect("m")
	c.request("UNSUBSCRIBE", "", "destination", "/queue/"+queue)
	equal(t, "consumers", observer.inspect(queue).Consumers, 0)
}

func TestSTOMPFrameLimits(t *testing.T) {
	n := ownBroker(t, "--max-message-size", "64KiB")
	observer := n.amqp()
	queue := observer.queue()
	send := "SEND\ndestination:/queue/" + queue + "\nreceipt:r\n"
	largest := strings.Repeat("x", 64<<10)
	for _, tc := range []struct{ cause, within, beyond string }{
		{"headers", strings.Repeat("h:v\n", 254) + "\n", strings.Repeat("h:v\n", 255) + "\n"},
		{"headers", "h:" + largest[100:] + "\n\n", "h:" + largest + "\n\n"},
		{"body", "\n" + largest, "\nx" + largest},
		{"body", "content-length:65536\n\n" + largest, "content-length:65537\n\nx" + largest},
	} {
		c := n.stomp()
		c.write(send + tc.within + "\x00")
		c.expectReceipt("r")
		c.offer(send + tc.beyond + "\x00")
		c.expectError(c.read(), tc.cause)
	}
	observer.expectQueue(queue, "", "", largest, largest)
}
