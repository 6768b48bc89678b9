package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

func forEachWebSTOMPListener(t *testing.T, test func(t *testing.T, b *broker, listener string)) {
	t.Parallel()
	for _, listener := range []string{"web-stomp", "http"} {
		t.Run(listener, func(t *testing.T) { test(t, sharedBroker(t), listener) })
	}
}

func TestSTOMPWebSocketSubprotocols(t *testing.T) {
	forEachWebSTOMPListener(t, func(t *testing.T, b *broker, listener string) {
		for offered, want := range (texts{
			"": "", "v10.stomp": "v10.stomp", "v11.stomp": "v11.stomp", "v12.stomp": "v12.stomp",
			"v12.stomp v11.stomp v10.stomp": "v12.stomp", "unknown v11.stomp": "v11.stomp",
		}) {
			c, ws := b.dialWebSTOMP(listener, websocket.DialOptions{Subprotocols: strings.Fields(offered)})
			equal(t, "subprotocol", ws.Subprotocol(), want)
			c.logIn("login", "", "passcode", "").disconnect()
		}
	})
}

func TestSTOMPWebSocketFramesMayBeSplitAndPacked(t *testing.T) {
	forEachWebSTOMPListener(t, func(t *testing.T, b *broker, listener string) {
		c, ws := b.dialWebSTOMP(listener, websocket.DialOptions{})
		topic := "/topic/" + unique()
		send := func(body string) string { return encodeSTOMP("SEND", body, "destination", topic) }
		c.trickle(encodeSTOMP("CONNECT", "", "accept-version", "1.2"))
		c.expectCommand(c.read(), "CONNECTED")
		c.write(encodeSTOMP("SUBSCRIBE", "", "id", "0", "destination", topic) + send("0") + "\n" + send("1") + send("2")[:9])
		c.write("")
		// This splits a character, so neither part can be a text message.
		head, tail, _ := strings.Cut(send("é"), "\xa9")
		for _, part := range []string{send("2")[9:] + head, "\xa9" + tail} {
			check(t, ws.Write(t.Context(), websocket.MessageBinary, []byte(part)))
		}
		c.expect("0", "1", "2", "é")
	})
}

// The client checks the type of each message, and that it is one frame.
func TestSTOMPWebSocketMessagesAreTextOnlyIfUTF8(t *testing.T) {
	forEachWebSTOMPListener(t, func(t *testing.T, b *broker, listener string) {
		warrenOnly(t) // RabbitMQ sends text even if it is not UTF-8
		c, ws := b.dialWebSTOMP(listener, websocket.DialOptions{})
		topic, bodies := "/topic/"+unique(), append(awkwardBodies(), strings.Repeat("é", 100<<10))
		c.logIn().subscribe(topic)
		var frames strings.Builder
		for _, body := range bodies {
			frames.WriteString(encodeSTOMP("SEND", body, "destination", topic))
		}
		check(t, ws.Write(t.Context(), websocket.MessageBinary, []byte(frames.String())))
		c.expect(bodies...)
	})
}

func TestSTOMPWebSocketBeatsAndEndsAsTCPDoes(t *testing.T) {
	forEachWebSTOMPListener(t, func(t *testing.T, b *broker, listener string) {
		observer := b.amqp()
		queue := observer.queue("held")
		for _, end := range []func(*stompClient, *websocket.Conn){
			func(c *stompClient, _ *websocket.Conn) { c.drop() },
			func(_ *stompClient, ws *websocket.Conn) { check(t, ws.Close(websocket.StatusGoingAway, "")) },
			func(c *stompClient, _ *websocket.Conn) {
				c.reader.Reset(c.conn) // forgets a line end that followed the frame
				beat, err := c.reader.ReadString('\n')
				check(t, err)
				equal(t, "heart-beat", beat, "\n")
				c.refuse("/foo/x", "SEND", "destination", "/foo/x")
				c.drop()
			},
		} {
			c, ws := b.dialWebSTOMP(listener, websocket.DialOptions{})
			c.logIn("heart-beat", "0,1000").subscribe("/queue/"+queue, "ack", "client")
			c.expect("held")
			end(c, ws)
			observer.awaitReady(queue, 1)
		}
	})
}

func TestSTOMPHostMayBeThatOfTheWebSocket(t *testing.T) {
	forEachWebSTOMPListener(t, func(t *testing.T, b *broker, listener string) {
		warrenOnly(t)
		c, _ := b.dialWebSTOMP(listener, websocket.DialOptions{})
		c.logIn("host", b.addresses[listener]).subscribe("/amq/queue/" + b.amqp().queue("m"))
		c.expect("m")
	})
}

func TestSTOMPWebSocketGivesGuestOnlyToLocalAndListedPages(t *testing.T) {
	n := ownBroker(t, "--http-cors-origins", "https://listed.example,*")
	for _, tc := range guestCases {
		options := websocket.DialOptions{HTTPHeader: http.Header{tc.header: {tc.value}}}
		if tc.header == "Host" {
			options = websocket.DialOptions{Host: tc.value}
		}
		for _, listener := range []string{"web-stomp", "http"} {
			for _, login := range []string{"", "guest"} {
				t.Logf("%s, login %q, %s: %s", listener, login, tc.header, tc.value)
				c, _ := n.dialWebSTOMP(listener, options)
				if reply := c.connect("login", login, "passcode", login); tc.admitted {
					c.expectCommand(reply, "CONNECTED")
				} else {
					c.expectError(reply)
				}
			}
		}
	}
}
