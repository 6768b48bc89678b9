package mqtt

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
	"github.com/warrenmq/warren/internal/ordered"
	"github.com/warrenmq/warren/protocols/mqtt"
)

// delivering is a connection's state as a subscriber. It is guarded by the connection.
type delivering struct {
	own source
	flights
	// blocked lists the sources that have declined a message, longest waiting first.
	blocked ordered.Deque[*source]
	// paused counts the SUBACKs that have yet to go out.
	paused int

	adopting []adoption
	// adopted counts those and the ones that wait in the inbox.
	adopted int

	aliases        map[string]uint16
	aliasesAllowed uint16
	delivered      uint64
}

// source is a queue that the connection consumes, and implements transport.Subscriber.
type source struct {
	*connection
	consumer *core.Consumer
	// group is nil for the session's own inbox.
	group   *core.Subscription
	waiting bool
}

// workspace is the memory for a delivery that needs some, which an idle connection does not hold.
type workspace struct {
	encoder
	topic   []byte
	ids     []uint32
	matcher topic.Matcher[filter]
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Cancelled implements transport.Subscriber: a session cannot go on without its queues.
func (s *source) Cancelled(cause error) { s.conn.Interrupt(cause) }

// Encode implements transport.Subscriber.
func (s *source) Encode(out *transport.Output, d core.Delivery) core.Answer {
	if s.waiting || s.paused > 0 {
		return s.block()
	}
	m, w := d.Message, workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	p := mqtt.Publish{Topic: m.Topic(&w.topic), Payload: m.Body()}
	g, flight := s.plan(&d, p.Topic, w)
	if g.unwanted {
		s.env.Broker.CountDrop(core.Unsubscribed, 1)
		return core.Consumed
	}
	if p.QoS, p.Retain = g.qos, g.retain; s.version == mqtt.V5 {
		w.encode(m)
		for _, id := range g.ids {
			w.properties = w.properties.AppendNumber(mqtt.SubscriptionID, id)
		}
		p.Properties = w.properties
	}
	size := p.Size(s.version)
	if p.Topic == nil || size > s.maxOutgoing { // [MQTT-3.1.2-25]
		s.env.Broker.CountDrop(core.Inexpressible, 1)
		return core.Consumed
	}
	if p.QoS > 0 {
		var answer core.Answer
		if p.ID, answer = s.dispatch(&d, g, flight); p.ID == 0 {
			return answer
		}
		p.Dup = d.Redelivered && s.group == nil
	}
	if s.aliasesAllowed > 0 && size+aliasRoom <= s.maxOutgoing {
		s.applyAlias(&p)
	}
	out.Bytes = p.AppendHead(out.Bytes, s.version)
	out.AppendBody(p.Payload)
	if s.delivered++; p.QoS == 0 {
		return core.Consumed
	}
	return core.Held
}

// dispatch returns the packet id to send a message with, or else what has become of it.
func (s *source) dispatch(d *core.Delivery, g grant, flight int) (uint16, core.Answer) {
	switch {
	case !s.hasQuota(), s.group != nil && s.unfinished+s.adopted >= s.window:
		return 0, s.block()
	case s.group != nil && g.qos == 2:
		return 0, s.beginAdoption(d, g)
	}
	id, stuck := s.launch(flight, d.Hold, g.qos)
	switch {
	case id != 0:
		return id, core.Held
	case stuck && (g.qos < 2 || !d.Redelivered): // the client may know such a one by this id
		s.block() // so that none overtakes it
		return 0, s.beginAdoption(d, g)
	default:
		return 0, s.block()
	}
}

// plan returns how to send a message, and which flight would have it.
func (s *source) plan(d *core.Delivery, name []byte, w *workspace) (g grant, flight int) {
	m := d.Message
	switch w.ids = w.ids[:0]; {
	case s.group != nil:
		if s.group.ID != 0 {
			w.ids = append(w.ids, s.group.ID)
		}
		return grant{qos: min(m.QoS(), s.group.QoS), retain: m.Retain() && s.group.KeepRetain, ids: w.ids}, sharedFlight
	case d.Tailored():
		encoded, _ := m.Properties().Get(message.SubscriptionIDs)
		for id := range slices.Chunk(encoded, 4) {
			w.ids = append(w.ids, binary.BigEndian.Uint32(id))
		}
		return grant{qos: m.QoS(), retain: m.Retain(), ids: w.ids}, tailoredFlight
	default:
		return s.grantFor(d, name, w), liveFlight
	}
}

// aliasRoom is the most that an alias adds to a packet, with the lengths that it makes longer.
const aliasRoom = 5

// applyAlias gives aliases to the first topics that are sent, for as long as they last.
func (d *delivering) applyAlias(p *mqtt.Publish) {
	alias, known := d.aliases[string(p.Topic)]
	switch {
	case known:
		p.Topic = nil
	case len(d.aliases) < int(d.aliasesAllowed):
		alias = uint16(len(d.aliases) + 1)
		d.aliases = with(d.aliases, string(p.Topic), alias)
	default:
		return
	}
	p.Properties = p.Properties.AppendNumber(mqtt.TopicAlias, uint32(alias))
}

// block has resumeBlocked give the source its turn.
func (s *source) block() core.Answer {
	if !s.waiting {
		s.waiting = true
		s.blocked.Push(s)
	}
	return core.Declined
}

// wakeIfBlocked is for a change that lets a source go on, and is made outside a run.
func (c *connection) wakeIfBlocked() {
	if c.blocked.Len() > 0 {
		c.conn.Wake()
	}
}

// resumeBlocked gives the sources that wait a turn each. One that uses up the client's
// quota ends the round and goes last, so that it cannot starve the others.
func (c *connection) resumeBlocked() {
	var turns int
	c.conn.Guarded(func() { turns = c.blocked.Len() })
	for ; turns > 0; turns-- {
		var next *source
		c.conn.Guarded(func() {
			if c.paused == 0 && c.hasQuota() && len(c.adopting) == 0 {
				next = *c.blocked.Front()
				next.waiting = false
				c.blocked.Drop(1)
			}
		})
		if next == nil {
			return
		}
		next.consumer.Resume()
	}
}

func (c *connection) stopDelivery() {
	var consumers []*core.Consumer
	if c.own.consumer != nil {
		consumers = append(consumers, c.own.consumer)
	}
	for _, member := range c.groups {
		consumers = append(consumers, member.consumer)
	}
	c.client.Cancel(consumers...)
	for _, a := range c.adopting {
		c.client.Settle(a.hold, core.Requeue)
	}
	for i := range c.inFlight {
		for _, sent := range c.inFlight[i].All() {
			c.client.Settle(sent.hold, core.Requeue)
		}
		c.inFlight[i].Clear()
	}
}
