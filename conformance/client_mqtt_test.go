package conformance

import (
	"errors"
	"strings"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"
)

// mqttClient is Paho with a clean session. It acknowledges by itself and never reconnects.
type mqttClient struct {
	paho.Client
	t        *testing.T
	messages chan paho.Message
	lost     chan error
}

func (b *broker) mqtt() *mqttClient {
	b.t.Helper()
	return b.mqttPaho(paho.NewClientOptions().AddBroker("tcp://" + b.addresses["mqtt"]).SetProtocolVersion(4))
}

// mqttPaho takes the address and the version from options.
func (b *broker) mqttPaho(options *paho.ClientOptions) *mqttClient {
	b.t.Helper()
	c := &mqttClient{t: b.t, messages: make(chan paho.Message, 1000), lost: make(chan error, 1)}
	c.Client = paho.NewClient(options.SetAutoReconnect(false).
		SetClientID(unique()).SetUsername("guest").SetPassword("guest").
		SetDefaultPublishHandler(func(_ paho.Client, m paho.Message) { c.messages <- m }).
		SetConnectionLostHandler(func(_ paho.Client, err error) { c.lost <- err }))
	check(b.t, c.wait(c.Connect()))
	b.t.Cleanup(func() { c.Disconnect(100) })
	return c
}

func (c *mqttClient) wait(token paho.Token) error {
	select {
	case <-token.Done():
		return token.Error()
	case err := <-c.lost:
		return errors.Join(errors.New("MQTT connection lost"), err)
	case <-time.After(patience):
		return errors.New("timed out waiting for an MQTT reply")
	}
}

func (c *mqttClient) subscribe(qos byte, filters ...string) {
	c.t.Helper()
	for _, filter := range filters {
		token := c.Subscribe(filter, qos, nil)
		check(c.t, c.wait(token))
		equal(c.t, "granted QoS", token.(*paho.SubscribeToken).Result()[filter], qos)
	}
}

// publish waits for each message's PUBACK, if its QoS has one.
func (c *mqttClient) publish(qos byte, topic string, bodies ...string) {
	c.t.Helper()
	for _, body := range bodies {
		check(c.t, c.wait(c.Publish(topic, qos, false, body)))
	}
}

// trySend publishes at QoS 1 without pausing, and returns how many leading messages got a PUBACK.
func (c *mqttClient) trySend(topic string, bodies ...string) (int, error) {
	// Paho's Publish can block for long after the connection is lost, so it runs on the side.
	tokens := make(chan paho.Token, len(bodies))
	go func() {
		for _, body := range bodies {
			tokens <- c.Publish(topic, 1, false, body)
		}
	}()
	for i := range bodies {
		select {
		case token := <-tokens:
			if err := c.wait(token); err != nil {
				return i, err
			}
		case err := <-c.lost:
			return i, errors.Join(errors.New("MQTT connection lost"), err)
		}
	}
	return len(bodies), nil
}

func (c *mqttClient) next() paho.Message {
	c.t.Helper()
	return await(c.t, "an MQTT message", c.messages)
}

func (c *mqttClient) expect(topic, body string) paho.Message {
	c.t.Helper()
	message := c.next()
	equal(c.t, "topic and body", []string{message.Topic(), string(message.Payload())}, []string{topic, body})
	return message
}

// rawMQTT exchanges single packets, in Paho's encoding, and acknowledges nothing by itself.
type rawMQTT struct {
	*socket
	connack *packets.ConnackPacket
}

func connectPacket(clientID string, clean bool) *packets.ConnectPacket {
	return &packets.ConnectPacket{
		MessageType:  packets.Connect,
		ProtocolName: "MQTT", ProtocolVersion: 4, ClientIdentifier: clientID, CleanSession: clean,
		UsernameFlag: true, Username: "guest", PasswordFlag: true, Password: []byte("guest"),
	}
}

func publishPacket(qos byte, topic, body string) *packets.PublishPacket {
	return &packets.PublishPacket{
		MessageType: packets.Publish, Qos: qos,
		MessageID: 1, TopicName: topic, Payload: []byte(body),
	}
}

func subscribePacket(qos byte, filter string) *packets.SubscribePacket {
	return &packets.SubscribePacket{
		MessageType: packets.Subscribe, Qos: 1,
		MessageID: 1, Topics: []string{filter}, Qoss: []byte{qos},
	}
}

func encodeMQTT(packet packets.ControlPacket) string {
	var encoded strings.Builder
	if err := packet.Write(&encoded); err != nil {
		panic(err) // Paho refuses some malformed packets: write those by hand
	}
	return encoded.String()
}

// rawMQTT sends a CONNECT and reads the CONNACK, whatever it says.
func (b *broker) rawMQTT(connect *packets.ConnectPacket) *rawMQTT {
	b.t.Helper()
	c := &rawMQTT{socket: b.dial("mqtt")}
	c.send(connect)
	c.connack = expectPacket[*packets.ConnackPacket](c)
	return c
}

// mqttSession connects, and checks whether the broker had a session for the client.
func (b *broker) mqttSession(clientID string, clean, wantPresent bool) *rawMQTT {
	b.t.Helper()
	c := b.rawMQTT(connectPacket(clientID, clean))
	equal(b.t, "CONNACK return code", c.connack.ReturnCode, packets.Accepted)
	equal(b.t, "session present", c.connack.SessionPresent, wantPresent)
	return c
}

// clientID returns an id whose stored session does not outlast the test.
func (b *broker) clientID() string {
	id := unique()
	b.tidy(func(*amqpClient) error {
		b.mqttSession(id, true, false).disconnect()
		return nil
	})
	return id
}

func (c *rawMQTT) send(packet packets.ControlPacket) {
	c.t.Helper()
	c.write(encodeMQTT(packet))
}

func expectPacket[P packets.ControlPacket](c *rawMQTT) P {
	c.t.Helper()
	c.renew()
	packet, err := packets.ReadPacket(c.reader)
	check(c.t, err)
	typed, ok := packet.(P)
	if !ok {
		c.t.Fatalf("got %v, want a %T", packet, typed)
	}
	return typed
}

func (c *rawMQTT) subscribe(filter string) {
	c.t.Helper()
	c.send(subscribePacket(1, filter))
	equal(c.t, "granted QoS", expectPacket[*packets.SubackPacket](c).ReturnCodes, []byte{1})
}

func (c *rawMQTT) unsubscribe(filter string) {
	c.t.Helper()
	c.send(&packets.UnsubscribePacket{
		MessageType: packets.Unsubscribe, Qos: 1,
		MessageID: 7, Topics: []string{filter},
	})
	equal(c.t, "UNSUBACK's packet id", expectPacket[*packets.UnsubackPacket](c).MessageID, 7)
}

func (c *rawMQTT) expect(bodies ...string) []*packets.PublishPacket {
	c.t.Helper()
	messages := make([]*packets.PublishPacket, len(bodies))
	for i, body := range bodies {
		messages[i] = expectPacket[*packets.PublishPacket](c)
		equal(c.t, "body", string(messages[i].Payload), body)
	}
	return messages
}

// disconnect returns once the broker has closed its side.
func (c *rawMQTT) disconnect() {
	c.t.Helper()
	c.send(packets.NewControlPacket(packets.Disconnect))
	c.awaitClose()
}
