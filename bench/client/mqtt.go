package client

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/warrenmq/warren/protocols/mqtt"
)

// MQTTPacketIDs is how many packet identifiers there are, and so the largest safe window.
const MQTTPacketIDs = 1<<16 - 1

type mqttConn struct{ *conn }

func dialMQTT(ctx context.Context, e Endpoint, clientID string, clean bool) (mqttConn, error) {
	socket, err := dial(ctx, e)
	if err != nil {
		return mqttConn{}, err
	}
	c := mqttConn{socket}
	connect := mqtt.Connect{ClientID: clientID, CleanSession: clean, Username: e.User, Password: e.Password}
	if e.VHost != "/" {
		connect.Username = e.VHost + ":" + e.User
	}
	if err := c.login(connect); err != nil {
		return c, fmt.Errorf("MQTT login as %q failed: %w", e.User, err)
	}
	return c, nil
}

func (c mqttConn) login(connect mqtt.Connect) (err error) {
	if c.out, err = connect.Append(c.out); err != nil {
		return err
	}
	f, err := c.next()
	if err != nil {
		return err
	}
	connack, err := mqtt.DecodeConnack(f)
	if err == nil && connack.Code != mqtt.Accepted {
		return errors.New(connack.Code.String())
	}
	return err
}

func (c mqttConn) next() (mqtt.Frame, error) {
	for {
		f, size, err := mqtt.ParseFrame(c.in, maxFrameSize)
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

func (c mqttConn) Leave() { c.leave(mqtt.Disconnect{}.Append(nil)) }

// DiscardSession removes a stored MQTT session, by connecting with a clean one.
func DiscardSession(ctx context.Context, e Endpoint, clientID string) error {
	c, err := dialMQTT(ctx, e, clientID, true)
	if err == nil {
		c.Leave()
		_, _ = c.next() // Wait for the broker to hang up.
	}
	return err
}

// topicOf turns a routing key into the path that MQTT and HTTP call a topic.
func topicOf(key string) string { return strings.ReplaceAll(key, ".", "/") }

func qosOf(safe bool) byte {
	if safe {
		return 1
	}
	return 0
}

type mqttPublisher struct {
	mqttConn
	template Template
}

func dialMQTTPublisher(ctx context.Context, e Endpoint, o PublishOptions) (Publisher, error) {
	topic := topicOf(o.Key)
	frame, err := mqtt.Publish{Topic: []byte(topic), Payload: o.Body, QoS: qosOf(o.Safe), ID: 1}.Append(nil)
	if err != nil {
		return nil, err
	}
	t := newTemplate(frame, topic, o, 0)
	if idAt := t.KeyAt + len(topic); o.Safe {
		t.Number = func(frame []byte, n uint64) { binary.BigEndian.PutUint16(frame[idAt:], packetID(n)) }
	}
	c, err := dialMQTT(ctx, e, o.ClientID, true)
	return &mqttPublisher{c, t}, err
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
		if f.Type != mqtt.TypePuback {
			return fmt.Errorf("the broker sent an unexpected %v", f.Type)
		}
		ack, err := mqtt.DecodePuback(f)
		if err == nil {
			err = confirms.Confirm(numberOf(ack.ID, confirms.Oldest()), false)
		}
		if err != nil {
			return err
		}
	}
}

type mqttConsumer struct {
	mqttConn
	subscriber
	topics     []string
	sources    map[string]int // by topic
	lastSource int            // spares most look-ups
}

func dialMQTTConsumer(ctx context.Context, e Endpoint, o ConsumeOptions) (Consumer, error) {
	conn, err := dialMQTT(ctx, e, o.ClientID, !o.Safe)
	c := &mqttConsumer{mqttConn: conn, sources: map[string]int{}}
	for source, key := range o.Sources {
		c.topics = append(c.topics, topicOf(key))
		c.sources[c.topics[source]] = source
	}
	c.subscriber = subscriber{total: len(o.Sources), ask: func(source int) {
		filter := []mqtt.Subscription{{Filter: c.topics[source], QoS: qosOf(o.Safe)}}
		c.out, _ = mqtt.Subscribe{ID: packetID(uint64(source)), Subscriptions: filter}.Append(c.out) // A key is a valid filter.
	}}
	return c, err
}

func (c *mqttConsumer) Consume(sink Sink) error {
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
		case mqtt.TypeSuback:
			err = c.subscribed(f, sink)
		default:
			err = fmt.Errorf("the broker sent an unexpected %v", f.Type)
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
	if slices.Contains(suback.Codes, mqtt.SubackFailure) {
		return errors.New("the broker refused the subscription")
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
	if publish.QoS > 0 {
		c.out = mqtt.Puback{ID: publish.ID}.Append(c.out)
	}
	return sink.Message(c.lastSource, publish.Payload)
}
