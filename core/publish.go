package core

import (
	"bytes"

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
	queues, lost, err := r.publishOrReply(c.vhost, published{message: m, ref: ref})
	if lost {
		c.broker.CountDrop(Unroutable, 1)
	}
	return queues, err
}

// publishOrReply lets the default exchange take a key that names no queue for a reply
// address. It reports a message that is neither queued nor retained as lost.
func (r *run) publishOrReply(v *VHost, p published) (queues int, lost bool, err error) {
	m := p.message
	if queues, err = r.publish(v, m.Exchange(), p, true); queues > 0 || err != nil {
		return queues, false, err
	}
	if len(m.Exchange()) == 0 && bytes.HasPrefix(m.Key(), []byte("/")) {
		if to, ok := address.Parse(m.Key()); ok && to.Kind != address.TempQueue {
			e := m.Envelope()
			to.Direct(&e)
			p.message = message.New(&e, m.Body())
			// An address that leads nowhere is the requester's fault, not the responder's.
			queues, _ = r.publish(v, e.Exchange, p, true)
		}
	}
	return queues, queues == 0 && !r.messages[len(r.messages)-1].retains, nil
}

// Send is Publish for a message to the default exchange. It first creates the queue
// that the key names, by that spec, if there is none.
func (c *Client) Send(m *message.Message, ref uint64, spec QueueSpec) error {
	for {
		r, err := c.admit(m)
		if err != nil {
			return err
		}
		if queues, err := r.publish(c.vhost, nil, published{message: m, ref: ref}, true); queues > 0 || err != nil {
			return err
		}
		if err := c.Provide(m.Key(), spec); err != nil {
			return err
		}
	}
}

// Provide is the first half of Send, for a message that goes into a transaction.
func (c *Client) Provide(name []byte, spec QueueSpec) (err error) {
	c.vhost.mu.RLock()
	exists := c.vhost.queues[string(name)] != nil
	c.vhost.mu.RUnlock()
	switch {
	case len(name) == 0:
		err = refuse(Conflict, "the queue name is empty")
	case !exists:
		spec.Name = string(name)
		_, err = c.EnsureQueue(spec)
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

func (c *Client) checkProperties(m *message.Message) (err error) {
	for name, value := range m.Properties().All() {
		switch {
		case name == message.UserID && string(value) != c.user.name:
			return refuse(Conflict, "user_id property set to '%s' but authenticated user was '%s'", value, c.user.name)
		case name == message.Expiration:
			_, err = expirationOf(m)
		}
	}
	return err
}
