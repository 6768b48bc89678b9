package client

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/warrenmq/warren/protocols/mqtt"
)

// MQTTPacketIDs is how many packet identifiers there are, and so the largest safe window.
const MQTTPacketIDs = 1<<16 - 1

type mqttConn struct {
	*conn
	version mqtt.Version
	offer   mqtt.Properties // from the CONNACK
}

// dialMQTT logs in, with what the endpoint says added to connect.
func dialMQTT(ctx context.Context, e Endpoint, connect mqtt.Connect) (*mqttConn, error) {
	socket, err := dial(ctx, e)
	if err != nil {
		return nil, err
	}
	c := &mqttConn{conn: socket, version: e.MQTTVersion}
	connect.Version, connect.Username, connect.Password = c.version, e.User, e.Password
	if e.VHost != "/" {
		connect.Username = e.VHost + ":" + e.User
	}
	connect.HasUsername, connect.HasPassword = connect.Username != "" || e.Password != "", e.Password != ""
	if err := c.login(connect); err != nil {
		return nil, fmt.Errorf("MQTT login as %q failed: %w", e.User, err)
	}
	return c, nil
}

func (c *mqttConn) login(connect mqtt.Connect) error {
	c.out = connect.Append(c.out)
	f, err := c.next()
	if err != nil {
		return err
	}
	if f.Type != mqtt.TypeConnack {
		return unexpected(f)
	}
	if len(f.Body) == 2 {
		f.Version = mqtt.V311 // A broker without MQTT 5 refuses it in the older form.
	}
	connack, offer, err := mqtt.DecodeConnack(f)
	switch {
	case err != nil:
		return err
	case connack.Reason == mqtt.UnsupportedProtocolVersion:
		return unsupported("MQTT " + c.version.String())
	case connack.Reason.Failed():
		return errors.New(connack.Reason.String())
	}
	c.offer = offer
	return nil
}

// offered returns a number from the CONNACK, or the value that its absence stands for.
func (c *mqttConn) offered(id mqtt.PropertyID, absent uint32) uint32 {
	for p := range c.offer.All() {
		if p.ID == id {
			return p.Number
		}
	}
	return absent
}

func (c *mqttConn) next() (mqtt.Frame, error) {
	for {
		f, size, err := mqtt.ParseFrame(c.in, c.version, maxFrameSize)
		if err == nil {
			c.in = c.in[size:]
			return f, nil
		}
		if errors.Is(err, mqtt.ErrIncomplete) {
			err = c.fill(size)
		}
		if err != nil {
			return f, err
		}
	}
}

// unexpected returns the error for a packet that ends a client's work.
func unexpected(f mqtt.Frame) error {
	if f.Type != mqtt.TypeDisconnect {
		return fmt.Errorf("the broker sent an unexpected %v", f.Type)
	}
	d, err := mqtt.DecodeDisconnect(f)
	if err != nil {
		return err
	}
	return fmt.Errorf("the broker sent DISCONNECT %q", strings.TrimSuffix(d.Reason.String()+": "+d.ReasonString, ": "))
}

// decodeAck decodes an acknowledgement, and makes a refusal an error.
func decodeAck(f mqtt.Frame) (id uint16, err error) {
	ack, err := mqtt.DecodeAck(f)
	if err == nil && ack.Reason.Failed() {
		err = fmt.Errorf("the broker sent %v %q", f.Type, ack.Reason)
	}
	return ack.ID, err
}

func (c *mqttConn) acknowledge(t mqtt.Type, id uint16) {
	c.out = mqtt.Ack{Type: t, ID: id}.Append(c.out, c.version)
}

// answer takes one step of a QoS 2 exchange.
func (c *mqttConn) answer(f mqtt.Frame, with mqtt.Type) error {
	id, err := decodeAck(f)
	if err == nil {
		c.acknowledge(with, id)
	}
	return err
}

func (c *mqttConn) Leave() { c.leave(mqtt.Disconnect{}.Append(nil, c.version)) }

// close says goodbye and waits for the broker to hang up.
func (c *mqttConn) close() {
	c.Leave()
	_, _ = c.next()
}

// DiscardSession removes a stored MQTT session, by connecting with a clean one.
func DiscardSession(ctx context.Context, e Endpoint, clientID string) error {
	c, err := dialMQTT(ctx, e, mqtt.Connect{ClientID: clientID, CleanStart: true})
	if err == nil {
		c.close()
	}
	return err
}

// DiscardRetained removes the retained messages of key(0) to key(count-1).
func DiscardRetained(ctx context.Context, e Endpoint, clientID string, count int, key func(i int) string) error {
	c, err := dialMQTT(ctx, e, mqtt.Connect{ClientID: clientID, CleanStart: true})
	if err != nil {
		return err
	}
	defer c.close()
	depth := min(pipelineDepth, int(c.offered(mqtt.ReceiveMaximum, MQTTPacketIDs)))
	for sent, answered := 0, 0; answered < count; answered++ {
		for ; sent < min(count, answered+depth); sent++ {
			empty := mqtt.Publish{Topic: []byte(topicOf(key(sent))), QoS: 1, ID: packetID(uint64(sent)), Retain: true}
			c.out = empty.Append(c.out, c.version)
		}
		f, err := c.next()
		if err != nil {
			return err
		}
		if f.Type != mqtt.TypePuback {
			return unexpected(f)
		}
		if _, err := decodeAck(f); err != nil {
			return err
		}
	}
	return nil
}

// topicOf turns a routing key into the path that MQTT and HTTP call a topic.
func topicOf(key string) string { return strings.ReplaceAll(key, ".", "/") }

func qosOf(safe, exactlyOnce bool) byte {
	switch {
	case exactlyOnce:
		return 2
	case safe:
		return 1
	}
	return 0
}

func unsupportedQoS(qos byte) error { return unsupported(fmt.Sprintf("QoS %d", qos)) }

type mqttPublisher struct {
	*mqttConn
	template Template
	qos      byte
}

func dialMQTTPublisher(ctx context.Context, e Endpoint, o PublishOptions) (Publisher, error) {
	c, err := dialMQTT(ctx, e, mqtt.Connect{ClientID: o.ClientID, CleanStart: true})
	if err != nil {
		return nil, err
	}
	topic := topicOf(o.Key)
	publish := mqtt.Publish{Topic: []byte(topic), Payload: o.Body, QoS: qosOf(o.Safe, o.ExactlyOnce), ID: 1, Retain: o.Retain}
	for name, value := range o.headers {
		publish.Properties = publish.Properties.AppendUser([]byte(name), []byte(value))
	}
	switch {
	case c.offered(mqtt.MaximumQoS, 2) < uint32(publish.QoS):
		return nil, unsupportedQoS(publish.QoS)
	case o.Retain && c.offered(mqtt.RetainAvailable, 1) == 0:
		return nil, unsupported("retained messages")
	}
	t := newTemplate(publish.Append(nil, c.version), topic, o, 0)
	t.MaxUnconfirmed = int(c.offered(mqtt.ReceiveMaximum, MQTTPacketIDs))
	if idAt := t.KeyAt + len(topic); o.Safe {
		t.Number = func(frame []byte, n uint64) { binary.BigEndian.PutUint16(frame[idAt:], packetID(n)) }
	}
	return &mqttPublisher{c, t, publish.QoS}, nil
}

func packetID(n uint64) uint16 { return uint16(n%MQTTPacketIDs + 1) }

// numberOf returns the first message from oldest on that has the given packet identifier.
func numberOf(id uint16, oldest uint64) uint64 {
	return oldest + (uint64(id)+MQTTPacketIDs-uint64(packetID(oldest)))%MQTTPacketIDs
}

func (p *mqttPublisher) Template() Template { return p.template }

func (p *mqttPublisher) Listen(confirms Confirms) error {
	p.stream(confirms.Flush)
	for {
		f, err := p.next()
		if err != nil {
			return err
		}
		switch {
		case f.Type == mqtt.TypePuback && p.qos == 2:
			err = unsupportedQoS(2) // RabbitMQ takes QoS 2 as QoS 1.
		case f.Type == mqtt.TypePubrec && p.qos == 2:
			err = p.answer(f, mqtt.TypePubrel)
		case f.Type == mqtt.TypePuback, f.Type == mqtt.TypePubcomp && p.qos == 2:
			var id uint16
			if id, err = decodeAck(f); err == nil {
				err = confirms.Confirm(numberOf(id, confirms.Oldest()), false)
			}
		default:
			err = unexpected(f)
		}
		if err != nil {
			return err
		}
	}
}

type mqttConsumer struct {
	*mqttConn
	subscriber
	qos        byte
	shared     bool
	topics     []string
	sources    map[string]int // by topic
	lastSource int            // spares most look-ups
}

func dialMQTTConsumer(ctx context.Context, e Endpoint, o ConsumeOptions) (Consumer, error) {
	connect := mqtt.Connect{ClientID: o.ClientID, CleanStart: !o.Safe}
	if o.Safe {
		connect.SessionExpiry, connect.ReceiveMaximum = math.MaxUint32, uint16(o.Prefetch)
	}
	conn, err := dialMQTT(ctx, e, connect)
	c := &mqttConsumer{mqttConn: conn, qos: qosOf(o.Safe, o.ExactlyOnce), shared: o.Group != "", sources: map[string]int{}}
	for source, key := range o.Sources {
		c.topics = append(c.topics, topicOf(key))
		c.sources[c.topics[source]] = source
	}
	c.subscriber = subscriber{total: len(o.Sources), ask: func(source int) {
		sub := mqtt.Subscription{Filter: c.topics[source], QoS: c.qos}
		if c.shared {
			sub.Filter = "$share/" + o.Group + "/" + sub.Filter
		}
		c.out = mqtt.Subscribe{ID: packetID(uint64(source)), Subscriptions: []mqtt.Subscription{sub}}.Append(c.out, c.version)
	}}
	return c, err
}

func (c *mqttConsumer) Consume(sink Sink) error {
	// Failing here and not when dialling gets the session, which exists by now, cleaned up.
	if c.shared && c.offered(mqtt.SharedSubscriptionAvailable, 1) == 0 {
		return unsupported("shared subscriptions")
	}
	c.stream(sink.Flush)
	c.start()
	for {
		f, err := c.next()
		if err != nil {
			return err
		}
		switch f.Type {
		case mqtt.TypePublish:
			err = c.receive(f, sink)
		case mqtt.TypePubrel:
			err = c.answer(f, mqtt.TypePubcomp)
		case mqtt.TypeSuback:
			err = c.subscribed(f, sink)
		default:
			err = unexpected(f)
		}
		if err != nil {
			return err
		}
	}
}

func (c *mqttConsumer) subscribed(f mqtt.Frame, sink Sink) error {
	suback, err := mqtt.DecodeSuback(f)
	if err != nil {
		return err
	}
	switch granted := suback.Reasons[0]; {
	case granted.Failed():
		return fmt.Errorf("the broker refused the subscription: %v", granted)
	case byte(granted) < c.qos:
		return unsupportedQoS(c.qos)
	}
	c.granted(sink)
	return nil
}

func (c *mqttConsumer) receive(f mqtt.Frame, sink Sink) error {
	publish, err := mqtt.DecodePublish(f)
	if err != nil {
		return err
	}
	if string(publish.Topic) != c.topics[c.lastSource] {
		source, ok := c.sources[string(publish.Topic)]
		if !ok {
			return fmt.Errorf("message on the unknown topic %q", publish.Topic)
		}
		c.lastSource = source
	}
	switch publish.QoS {
	case 1:
		c.acknowledge(mqtt.TypePuback, publish.ID)
	case 2:
		c.acknowledge(mqtt.TypePubrec, publish.ID)
	}
	return sink.Message(c.lastSource, publish.Payload)
}
