package mqtt

import (
	"math"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/mqtt"
)

// packetID follows from a message's position in its queue. So a message that is
// sent again has the same id [MQTT-4.4.0-1], with nothing more to store.
func packetID(seq uint64) uint16 { return uint16(seq%math.MaxUint16) + 1 }

// Encode implements transport.Subscriber.
func (c *connection) Encode(out *transport.Output, d core.Delivery) core.Answer {
	s := &c.session
	packet := mqtt.Publish{Topic: d.Message.Topic(&s.topic), Payload: d.Message.Body()}
	if d.Message.Persistent() && s.wantsQoS1(packet.Topic) {
		if s.idInUse(d.Seq) {
			s.blocked = true
			return core.Declined
		}
		packet.QoS, packet.ID, packet.Dup = 1, packetID(d.Seq), d.Redelivered
	}
	head, err := packet.AppendHead(out.Bytes)
	if err != nil {
		// Too large for MQTT, or put into the queue under a key that is no topic.
		c.env.Broker.CountDrop(core.Inexpressible, 1)
		return core.Consumed
	}
	out.Bytes = head
	out.AppendBody(packet.Payload)
	if packet.QoS == 0 {
		return core.Consumed
	}
	s.lastTag++
	s.inFlight.Push(s.lastTag, d.Hold)
	return core.Held
}

// wantsQoS1 takes the highest QoS of the filters that match [MQTT-3.3.5-1]. A
// message that none matches any more keeps its own.
func (s *session) wantsQoS1(name []byte) bool {
	if s.atQoS0 == 0 {
		return true
	}
	matches := s.filters.Match(name, &s.matcher)
	for _, match := range matches {
		if match.qos > 0 {
			return true
		}
	}
	return len(matches) == 0
}

// idInUse reports whether the ids have come round to the oldest message in flight.
func (s *session) idInUse(seq uint64) bool {
	tag, ok := s.inFlight.First()
	return ok && seq >= s.inFlight.Get(tag).Seq+math.MaxUint16
}

// Cancelled implements transport.Subscriber: a session cannot go on without its queue.
func (c *connection) Cancelled(cause error) { c.conn.Interrupt(cause) }

// acknowledge ignores an id that is not in flight, as other brokers do.
func (c *connection) acknowledge(frame mqtt.Frame) error {
	packet, err := mqtt.DecodePuback(frame)
	if err != nil {
		return err
	}
	c.conn.Guarded(func() {
		// Acknowledgements come in order [MQTT-4.6.0-2], so the first is the one.
		for tag, hold := range c.session.inFlight.All() {
			if packetID(hold.Seq) == packet.ID {
				c.session.inFlight.Settle(c.client, tag, false, core.Ack)
				break
			}
		}
	})
	return nil
}

func (c *connection) resume() {
	if c.session.consumer != nil {
		c.session.consumer.Resume()
	}
}

func (c *connection) resumeIfBlocked() {
	var blocked bool
	c.conn.Guarded(func() { blocked, c.session.blocked = c.session.blocked, false })
	if blocked {
		c.resume()
	}
}

func (c *connection) stopDelivery() {
	if c.session.consumer != nil {
		c.client.Cancel(c.session.consumer)
		c.conn.Guarded(func() { c.session.inFlight.SettleAll(c.client, core.Requeue) })
	}
}
