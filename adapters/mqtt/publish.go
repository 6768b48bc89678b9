package mqtt

import (
	"bytes"
	"sync/atomic"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/mqtt"
)

const (
	// maxAliases limits the topic aliases in each direction.
	maxAliases = 256
	// receiveMaximum is high because popular clients ignore it.
	receiveMaximum = 1<<15 - 1
)

// publishing is a connection's state as a publisher.
type publishing struct {
	// unreleased holds the ids of QoS 2 messages that were taken, until their PUBREL.
	unreleased map[uint16]struct{}
	topics     map[uint32][]byte // by alias
	published  atomic.Uint64
}

var ackTypes = [...]mqtt.Type{1: mqtt.TypePuback, 2: mqtt.TypePubrec}

func (c *connection) publish(frame mqtt.Frame) error {
	p, err := mqtt.DecodePublish(frame)
	if err == nil && len(p.Properties) > 0 {
		err = c.resolveAlias(&p)
	}
	if err == nil {
		err = c.conn.Admit()
	}
	if err != nil {
		return err
	}
	c.published.Add(1)
	reason := mqtt.Success
	if repeated, err := c.isRepeated(&p); err != nil {
		return err
	} else if repeated {
		c.repeats++
	} else if reason, err = c.route(&p); err != nil {
		return err
	}
	if p.QoS > 0 {
		c.acks.Push(mqtt.Ack{Type: ackTypes[p.QoS], ID: p.ID, Reason: reason})
	}
	return nil
}

// isRepeated reports whether a QoS 2 message has been taken already [MQTT-4.3.3-10].
func (c *connection) isRepeated(p *mqtt.Publish) (bool, error) {
	if p.QoS == 0 || c.unreleased == nil {
		return false, nil
	}
	if _, found := c.unreleased[p.ID]; !found || p.QoS < 2 {
		if len(c.unreleased) >= receiveMaximum && c.version == mqtt.V5 {
			return false, mqtt.Errorf(mqtt.ReceiveMaximumExceeded, "%d messages await PUBREL already", len(c.unreleased))
		}
		return false, nil
	}
	// The first may be in this very run, and about to be refused.
	err := c.sendAcks()
	_, found := c.unreleased[p.ID]
	return found, err
}

// route returns the reason to acknowledge with, or an error where that cannot say what is wrong.
func (c *connection) route(p *mqtt.Publish) (mqtt.Reason, error) {
	var ref uint64
	if p.QoS > 0 {
		ref = uint64(c.acks.Len()) + 1
	}
	queues := 0
	m, err := c.newMessage(p, p.Retain || c.noLocal > 0)
	if err == nil {
		queues, err = c.client.Publish(m, ref)
	}
	if err != nil {
		return c.refusal(p, err)
	}
	if p.QoS == 2 {
		c.unreleased = with(c.unreleased, p.ID, struct{}{})
		c.client.NotePublished(c.inbox, idNote(noteUnreleased, p.ID))
	}
	if queues == 0 {
		return mqtt.NoMatchingSubscribers, nil
	}
	return mqtt.Success, nil
}

func (c *connection) refusal(p *mqtt.Publish, err error) (mqtt.Reason, error) {
	reason, _ := reasonFor(err)
	answerable := core.IsForbidden(err) || reason == mqtt.PayloadFormatInvalid ||
		reason == mqtt.TopicNameInvalid && len(p.Topic) > 0 && !bytes.ContainsAny(p.Topic, "+#")
	if !answerable || p.QoS == 0 || c.version < mqtt.V5 {
		return reason, err
	}
	c.conn.Log().Debug("refusing a message", "cause", err)
	return reason, nil
}

// resolveAlias also refuses the one property that only a server may send.
func (c *connection) resolveAlias(p *mqtt.Publish) error {
	for property := range p.Properties.All() {
		switch alias := property.Number; {
		case property.ID == mqtt.SubscriptionID:
			return mqtt.Errorf(mqtt.ProtocolError, "a client's PUBLISH has a subscription identifier") // [MQTT-3.3.4-6]
		case property.ID != mqtt.TopicAlias:
		case alias > maxAliases:
			return mqtt.Errorf(mqtt.TopicAliasInvalid, "the topic alias is %d, and the maximum is %d", alias, maxAliases)
		case len(p.Topic) > 0:
			c.topics = with(c.topics, alias, append(c.topics[alias][:0], p.Topic...))
		case c.topics[alias] == nil:
			return mqtt.Errorf(mqtt.ProtocolError, "the topic alias %d has no topic", alias)
		default:
			p.Topic = c.topics[alias]
		}
	}
	if len(p.Topic) == 0 {
		return mqtt.Errorf(mqtt.ProtocolError, "PUBLISH has neither a topic nor an alias")
	}
	return nil
}

// release answers PUBREL. PUBCOMP waits until the id is free on disk too, or after a
// crash its next message would pass for a repeat.
func (c *connection) release(id uint16) {
	ack := mqtt.Ack{Type: mqtt.TypePubcomp, ID: id}
	if _, found := c.unreleased[id]; found {
		c.unreleased = without(c.unreleased, id)
		c.client.Note(c.inbox, idNote(noteUnreleased, id), nil)
	} else if !c.resumed {
		// In a resumed session it is the PUBCOMP that was lost, and a client that is told
		// of a failure publishes the message a second time.
		ack.Reason = mqtt.PacketIdentifierNotFound
	}
	c.acks.Push(ack)
}
