package core

import (
	"bytes"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/address"
	"github.com/warrenmq/warren/core/message"
)

// Publish routes a message by its exchange and key, and returns how many queues
// will get it at the next Flush. Should a full one refuse it then, Refused
// reports ref, unless that is zero.
func (c *Client) Publish(m *message.Message, ref uint64) (queues int, err error) {
	r, err := c.admit(m)
	if err != nil {
		return 0, err
	}
	queues, lost, err := r.publishOrReply(c.vhost, published{message: m, ref: ref}, c.principal.Load())
	if lost {
		c.broker.CountDrop(Unroutable, 1)
	}
	return queues, err
}

// directReply lets the default exchange take a key that names no queue for a reply address.
func (v *VHost) directReply(m *message.Message) (_ *message.Message, isReply bool) {
	if len(m.Exchange()) == 0 && bytes.HasPrefix(m.Key(), []byte("/")) && !v.hasQueue(m.Key()) {
		if to, ok := address.Parse(m.Key()); ok && to.Kind != address.TempQueue {
			e := m.Envelope()
			to.Direct(&e)
			return message.New(&e, m.Body()), true
		}
	}
	return m, false
}

// publishOrReply reports a message that is neither queued nor retained as lost.
func (r *run) publishOrReply(v *VHost, p published, by *access.Principal) (queues int, lost bool, err error) {
	var isReply bool
	p.message, isReply = v.directReply(p.message)
	queues, err = r.publish(v, p.message.Exchange(), p, by)
	if isReply && err != nil && !IsForbidden(err) {
		return 0, true, nil // an address that leads nowhere is the requester's fault, not the responder's
	}
	return queues, queues == 0 && err == nil && !r.messages[len(r.messages)-1].retains, err
}

// HasQueue reports whether Send would find the queue there.
func (c *Client) HasQueue(name []byte) bool { return c.vhost.hasQueue(name) }

func (v *VHost) hasQueue(name []byte) bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.queues[string(name)] != nil
}

// Send is Publish for a message to the default exchange. It first creates the queue
// that the key names, by that spec, if there is none.
func (c *Client) Send(m *message.Message, ref uint64, spec QueueSpec) error {
	for {
		r, err := c.admit(m)
		if err != nil {
			return err
		}
		tapped := len(r.tappings)
		if queues, err := r.publish(c.vhost, nil, published{message: m, ref: ref}, c.principal.Load()); queues > 0 || err != nil {
			return err
		}
		// It is counted and shown to watchers when it has a queue, and stamped again for that.
		r.messages[len(r.messages)-1].via, r.tappings = nil, r.tappings[:tapped]
		if err := c.Provide(m.Key(), spec); err != nil {
			return err
		}
	}
}

// Provide is the first half of Send, for a message that goes into a transaction.
func (c *Client) Provide(name []byte, spec QueueSpec) (err error) {
	switch {
	case len(name) == 0:
		err = refuse(Conflict, "the queue name is empty")
	case !c.vhost.hasQueue(name):
		if spec.Name, err = string(name), c.check(access.Write, "exchange", ""); err == nil {
			_, err = c.EnsureQueue(spec)
		}
	}
	return err
}

// Refusal is a message that a full queue has turned away. Its other queues have it.
type Refusal struct {
	Ref   uint64
	queue *Queue
}

// Err is for telling the client.
func (r Refusal) Err() error { return refuse(Full, "%v is full, and refuses new messages", r.queue) }

// Refused flushes, and returns in order the refusals since the last call.
func (c *Client) Refused() []Refusal {
	c.Flush()
	refused := c.refused
	c.refused = nil
	return refused
}

// admit checks and stamps a message, and returns the run to add it to.
func (c *Client) admit(m *message.Message) (*run, error) {
	if err := c.checkProperties(m); err != nil {
		return nil, err
	}
	if err := c.flushIfLarge(); err != nil {
		return nil, err
	}
	r := c.gather()
	m.Stamp(r.now)
	return r, nil
}

// maxPropertiesSize is above what any protocol's own limit comes to, and within what the store takes.
const maxPropertiesSize = 4 << 20

func (c *Client) checkProperties(m *message.Message) (err error) {
	if size := len(m.Properties()); size > maxPropertiesSize {
		return refuse(Conflict, "the message's headers and properties take %d bytes, and the limit is %d", size, maxPropertiesSize)
	}
	for name, value := range m.Properties().All() {
		switch {
		case name == message.UserID && string(value) != c.user.Name():
			err = refuse(Conflict, "user_id property set to '%s' but authenticated user was '%s'", value, c.user.Name())
		case name == message.Expiration:
			_, err = expirationOf(m)
		case name == message.ReplyTo:
			err = c.checkReplyTo(value)
		case name == message.Headers:
			// MQTT's own header is only a rendering of its response topic, which is checked as that.
			_, fromMQTT := m.Properties().Get(message.Verbatim)
			if _, replies := m.Properties().Get(message.ReplyTo); !fromMQTT || !replies {
				err = c.checkReplyHeader(value)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
