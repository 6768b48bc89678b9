package conformance

import (
	"strings"
	"unicode"
	"unicode/utf8"

	paho5packets "github.com/eclipse/paho.golang/packets"
	paho5 "github.com/eclipse/paho.golang/paho"
)

// paho5Client is Paho's MQTT 5 client. It acknowledges nothing by itself.
type paho5Client struct {
	*paho5.Client
	socket   *socket
	messages chan *paho5.Publish
}

func (b *broker) paho5() *paho5Client {
	b.t.Helper()
	return b.paho5Session(unique(), 0)
}

// paho5Session starts or resumes a session that outlasts its connection by that many seconds.
func (b *broker) paho5Session(clientID string, expiry uint32) *paho5Client {
	b.t.Helper()
	c := &paho5Client{socket: b.dial("mqtt"), messages: make(chan *paho5.Publish, 1000)}
	c.Client = paho5.NewClient(paho5.ClientConfig{
		Conn: paho5packets.NewThreadSafeConn(c.socket.conn), PacketTimeout: patience, EnableManualAcknowledgment: true,
		OnPublishReceived: []func(paho5.PublishReceived) (bool, error){func(received paho5.PublishReceived) (bool, error) {
			c.messages <- received.Packet
			return true, nil
		}},
	})
	check(b.t, errorOf(c.Connect(b.t.Context(), &paho5.Connect{
		ClientID: clientID, UsernameFlag: true, Username: "guest", PasswordFlag: true, Password: []byte("guest"),
		Properties: &paho5.ConnectProperties{SessionExpiryInterval: &expiry, ReceiveMaximum: new(uint16(cap(c.messages)))},
	})))
	return c
}

func (c *paho5Client) subscribe(filter string) *paho5Client {
	t := c.socket.t
	t.Helper()
	granted, err := c.Subscribe(t.Context(), &paho5.Subscribe{Subscriptions: []paho5.SubscribeOptions{{Topic: filter, QoS: 1}}})
	check(t, err)
	equal(t, "granted QoS", granted.Reasons, []byte{1})
	return c
}

func (c *paho5Client) send(message *paho5.Publish) {
	t := c.socket.t
	t.Helper()
	check(t, errorOf(c.Publish(t.Context(), message)))
}

// publish sends at QoS 1, and waits for the PUBACK.
func (c *paho5Client) publish(topic, body string, properties paho5.PublishProperties) {
	c.socket.t.Helper()
	c.send(&paho5.Publish{QoS: 1, Topic: topic, Payload: []byte(body), Properties: &properties})
}

// trySend publishes one message after another, and returns how many got a PUBACK.
func (c *paho5Client) trySend(topic string, bodies ...string) (int, error) {
	for i, body := range bodies {
		if _, err := c.Publish(c.socket.t.Context(), &paho5.Publish{QoS: 1, Topic: topic, Payload: []byte(body)}); err != nil {
			return i, err
		}
	}
	return len(bodies), nil
}

// next refuses a message that a stricter client would hang up on.
func (c *paho5Client) next() *paho5.Publish {
	t := c.socket.t
	t.Helper()
	message := await(t, "an MQTT 5 message", c.messages)
	properties := message.Properties
	texts := []string{message.Topic, properties.ResponseTopic, properties.ContentType}
	for _, property := range properties.User {
		texts = append(texts, property.Key, property.Value)
	}
	for _, text := range texts {
		// MQTT-1.5.4-1, MQTT-1.5.4-2, and the characters that 1.5.4 advises against.
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool {
			return unicode.In(r, unicode.Cc, unicode.Noncharacter_Code_Point)
		}) {
			t.Fatalf("illegal characters in %s", abridge(text))
		}
	}
	// MQTT-3.3.2-2 and MQTT-3.3.2-14.
	if message.Topic == "" || strings.ContainsAny(message.Topic+properties.ResponseTopic, "+#") {
		t.Fatalf("illegal topic %q or Response Topic %q", message.Topic, properties.ResponseTopic)
	}
	return message
}

// disconnect returns once the broker has closed its side, which Paho's own call does not wait for.
func (c *paho5Client) disconnect() {
	t := c.socket.t
	t.Helper()
	c.socket.write("\xe0\x00")
	eventually(t, "the broker hangs up", func() bool {
		select {
		case <-c.Done():
			return true
		default:
			return false
		}
	})
}
