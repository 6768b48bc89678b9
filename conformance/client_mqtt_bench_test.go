package conformance

import (
	"bufio"
	"context"
	"errors"
	"math"
	"os"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// mqttBench makes raw clients of one version of MQTT.
//
// Tests cite the normative statements of MQTT 5.0 as [MQTT-3.1.4-3], and those of 3.1.1, which are
// numbered differently, as [MQTT311-3.1.4-2]. Each client checks every packet that it gets against
// the statements that hold for all packets.
type mqttBench struct {
	*broker
	mqttVersion
}

// mqttShared is the shared broker, for tests that Mosquitto passes and RabbitMQ need not.
func mqttShared(t *testing.T, version mqttVersion) mqttBench {
	if externalBroker() != "" && sharedAddresses["amqp"] != "" {
		t.Skip("needs all of MQTT")
	}
	return mqttBench{sharedBroker(t), version}
}

// mqttOwn is the shared broker, for tests of what the specifications leave to Warren.
func mqttOwn(t *testing.T, version mqttVersion) mqttBench {
	warrenOnly(t)
	return mqttShared(t, version)
}

// mqttEachVersion runs a test on the shared broker for 3.1.1 and 5, and for any further versions.
func mqttEachVersion(t *testing.T, test func(t *testing.T, b mqttBench), further ...mqttVersion) {
	t.Parallel()
	for _, version := range append(further, mqtt311, mqtt5) {
		t.Run(version.String(), func(t *testing.T) { test(t, mqttShared(t, version)) })
	}
}

func (b mqttBench) speaking(version mqttVersion) mqttBench { return mqttBench{b.broker, version} }

// sessionID returns a client id whose stored session does not outlast the test.
func (b mqttBench) sessionID() string {
	id := unique()
	if externalBroker() != "" {
		b.t.Cleanup(func() { b.connect(mqttLogin{id: id}).disconnect() })
	}
	return id
}

// retainedRoot returns a topic under which no retained message outlasts the test.
func (b mqttBench) retainedRoot() string {
	root := unique()
	if externalBroker() != "" {
		b.t.Cleanup(func() {
			c := b.subscriber(0, root+"/#")
			for _, m := range c.remaining() {
				c.post(mqttMessage(1, m.topic, "").retained())
			}
		})
	}
	return root
}

// over sends nothing yet, but holds the broker to what the login will ask for.
func (b mqttBench) over(s *socket, login mqttLogin) *mqttPeer {
	c := &mqttPeer{socket: s, mqttVersion: b.mqttVersion, login: login, unfinished: map[int]bool{}, maxSize: math.MaxInt}
	if b.mqttVersion == mqtt5 {
		c.asked.properties = login.properties
		c.maxSize = c.asked.number(mqttMaximumPacketSize, math.MaxInt)
	}
	return c
}

// attempt sends a CONNECT and reads the CONNACK, whatever it says.
func (b mqttBench) attempt(login mqttLogin) *mqttPeer {
	b.t.Helper()
	return b.over(b.dial("mqtt"), login).greet()
}

// connect requires a new session.
func (b mqttBench) connect(login mqttLogin) *mqttPeer {
	b.t.Helper()
	return b.attempt(login).accepted(false)
}

// resume requires a session that was there.
func (b mqttBench) resume(login mqttLogin) *mqttPeer {
	b.t.Helper()
	return b.attempt(login).accepted(true)
}

// client has a clean session, with these properties in MQTT 5.
func (b mqttBench) client(properties ...string) *mqttPeer {
	b.t.Helper()
	return b.connect(mqttLogin{id: unique(), properties: properties})
}

func (b mqttBench) subscriber(options byte, filter string) *mqttPeer {
	b.t.Helper()
	return b.client().subscribe(options, filter)
}

// sleeper leaves a stored session with one subscription, and returns the login that resumes it.
func (b mqttBench) sleeper(options byte, filter string, properties ...string) mqttLogin {
	b.t.Helper()
	login := mqttStored(b.sessionID(), properties...)
	b.connect(login).subscribe(options, filter).disconnect()
	return login
}

func (b mqttBench) webSocket(listener, path string, subprotocols ...string) (*websocket.Conn, *socket) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	ws, _, err := websocket.Dial(ctx, "ws://"+b.addresses[listener]+path, &websocket.DialOptions{Subprotocols: subprotocols})
	check(b.t, err)
	b.t.Cleanup(func() { _ = ws.CloseNow() })
	// Reading fails on any frame that is not binary.
	conn := websocket.NetConn(context.Background(), ws, websocket.MessageBinary)
	return ws, &socket{b.t, conn, bufio.NewReader(conn)}
}

// mqttHungUp is true of an error that came from the broker's closing of the connection.
func mqttHungUp(err error) bool {
	timedOut := errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded)
	return err != nil && !timedOut && !errors.Is(err, errMQTTViolation)
}

// mqttOutlast lets an interval of MQTT pass. Nothing shows that a session or a message has expired
// but asking for it, which would stop its clock.
func mqttOutlast(start time.Time, seconds int) {
	slack := 200 * time.Millisecond
	if externalBroker() != "" {
		slack = 2 * time.Second // Mosquitto's clocks count whole seconds
	}
	time.Sleep(time.Until(start.Add(time.Duration(seconds)*time.Second + slack)))
}

func mqttBodies(messages []mqttPacket) []string {
	bodies := make([]string, len(messages))
	for i, m := range messages {
		bodies[i] = m.body
	}
	return bodies
}

func mqttDescribe(packets []mqttPacket) []string {
	descriptions := make([]string, len(packets))
	for i, p := range packets {
		descriptions[i] = p.String()
	}
	return descriptions
}

// mqttSpread returns retained messages with numbered bodies, each on a topic of its own.
func mqttSpread(qos byte, root string, count int) []mqttPacket {
	messages := make([]mqttPacket, count)
	for i, body := range numbered(count) {
		messages[i] = mqttMessage(qos, root+"/"+body, body).retained()
	}
	return messages
}
