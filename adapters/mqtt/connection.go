// Package mqtt serves MQTT 3.1.1 connections. A session is a queue, and a
// subscription is its binding to the topic exchange.
package mqtt

import (
	"errors"
	"fmt"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/protocols/mqtt"
)

// NewServer returns a server for MQTT.
func NewServer(env *transport.Env) *transport.Server {
	online := &registry{holders: map[identity]*connection{}}
	return transport.NewServer(env, func(conn *transport.Conn) transport.Handler {
		return &connection{env: env, conn: conn, registry: online}
	})
}

type connection struct {
	env      *transport.Env
	conn     *transport.Conn
	registry *registry

	client   *core.Client // nil until CONNECT is accepted
	identity identity
	// released is closed once the connection has let go of its session.
	released chan struct{}
	will     *message.Message
	session  session
	// answers are the acknowledgements that this run has earned.
	answers transport.Answers
}

var errQoS2 = errors.New("QoS 2 is not supported")

// Receive implements transport.Handler.
func (c *connection) Receive(data []byte) (used int, err error) {
	for {
		limit := c.env.MaxMessageSize + mqtt.MaxPublishOverhead
		if c.client == nil {
			limit = mqtt.MaxControlLength
		}
		frame, size, err := mqtt.ParseFrame(data[used:], limit)
		if err == nil {
			err = c.handle(frame)
		}
		if err != nil {
			if errors.Is(err, mqtt.ErrIncomplete) {
				err = nil
			}
			return used, err
		}
		used += size
	}
}

func (c *connection) handle(frame mqtt.Frame) error {
	if c.client == nil {
		if frame.Type != mqtt.TypeConnect {
			return fmt.Errorf("the first packet is %v, not CONNECT", frame.Type) // [MQTT-3.1.0-1]
		}
		return c.connect(frame)
	}
	switch frame.Type {
	case mqtt.TypePublish:
		return c.publish(frame)
	case mqtt.TypePuback:
		return c.acknowledge(frame)
	case mqtt.TypeSubscribe:
		return c.subscribe(frame)
	case mqtt.TypeUnsubscribe:
		return c.unsubscribe(frame)
	case mqtt.TypePingreq:
		c.conn.Write(mqtt.Pingresp{}.Append)
		return nil
	case mqtt.TypeDisconnect:
		c.will = nil // [MQTT-3.14.4-3]
		return transport.ErrGoodbye
	default:
		return fmt.Errorf("unexpected %v", frame.Type)
	}
}

func (c *connection) publish(frame mqtt.Frame) error {
	p, err := mqtt.DecodePublish(frame)
	if err != nil {
		return err
	}
	if p.QoS == 2 {
		return errQoS2
	}
	m, err := c.newMessage(p.Topic, p.Payload, p.QoS)
	if err != nil {
		return err
	}
	if err := c.conn.Admit(c); err != nil {
		return err
	}
	var ref uint64
	if p.QoS == 1 {
		ref = c.answers.Ref()
	}
	if _, err := c.client.Publish(m, ref); err != nil {
		return err
	}
	if p.QoS == 1 {
		c.answers = mqtt.Puback{ID: p.ID}.Append(c.answers)
	}
	return nil
}

var transient = message.Properties{}.Append(message.DeliveryMode, []byte{1})

func (c *connection) newMessage(topic, payload []byte, qos byte) (*message.Message, error) {
	// The codec has refused what MQTT forbids; this is what it advises against (1.5.3).
	if !message.IsTopic(topic) {
		return nil, fmt.Errorf("the topic %.80q holds a control character or a non-character", topic)
	}
	if err := c.env.CheckSize(uint64(len(payload))); err != nil {
		return nil, err
	}
	envelope := message.Envelope{Exchange: alias.Bytes(core.TopicExchange), Key: topic, KeyIsTopic: true, Persistent: qos > 0}
	if qos == 0 {
		envelope.Properties = transient
	}
	return message.New(&envelope, payload), nil
}

// EndRun implements transport.Handler.
func (c *connection) EndRun() error {
	if c.client == nil {
		return nil
	}
	if err := c.answers.SendWhenSafe(c.client, c.conn); err != nil {
		return err
	}
	c.resumeIfBlocked()
	return c.client.AwaitCredit()
}

// Closed implements transport.Handler.
func (c *connection) Closed(error) {
	if c.client == nil {
		return
	}
	// MQTT 3.1.1 has no way to report a failure but closing.
	_ = c.answers.SendWhenSafe(c.client, c.conn)
	c.stopDelivery()
	c.client.Close()
	if c.will != nil {
		if _, err := c.client.Publish(c.will, 0); err != nil {
			c.conn.Log().Error("cannot publish a will", "error", err)
		}
	}
	_ = c.client.Sync()
	c.registry.release(c)
}
