package core

import "github.com/warrenmq/warren/core/message"

// Publish routes a message by its exchange and key, and returns how many queues
// will get it at the next Flush. Should a full one refuse it then, Refused
// reports ref, unless that is zero.
func (c *Client) Publish(m *message.Message, ref uint64) (queues int, err error) {
	if queues, err = c.publish(m, ref); queues == 0 && err == nil {
		c.broker.CountDrop(Unroutable, 1)
	}
	return queues, err
}

// Send is Publish for a message to the default exchange. It first creates the
// queue that the key names, as a durable one, if there is none.
func (c *Client) Send(m *message.Message, ref uint64) error {
	if len(m.Key()) == 0 {
		return refuse(Conflict, "the queue name is empty")
	}
	for {
		if queues, err := c.publish(m, ref); queues > 0 || err != nil {
			return err
		}
		if _, err := c.EnsureQueue(QueueSpec{Name: string(m.Key()), Durable: true}); err != nil {
			return err
		}
	}
}

// Refused flushes, and returns in order the refs of the messages that a full queue
// has turned away since the last call. Their other queues have them.
func (c *Client) Refused() []uint64 {
	c.Flush()
	refused := c.refused
	c.refused = nil
	return refused
}

// ErrFull is for telling a client of a message that Refused reported.
var ErrFull = refuse(Full, "a queue is full, and refuses new messages")

func (c *Client) publish(m *message.Message, ref uint64) (queues int, err error) {
	if err := c.checkProperties(m); err != nil {
		return 0, err
	}
	if err := c.flushIfLarge(); err != nil {
		return 0, err
	}
	r := c.gather()
	m.Stamp(r.now)
	return r.publish(c.vhost, m.Exchange(), published{message: m, ref: ref}, true)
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
