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
	c.published = true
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

// Check refuses a message that Publish would refuse now.
func (c *Client) Check(m *message.Message) error {
	if err := c.checkProperties(m); err != nil {
		return err
	}
	c.vhost.mu.RLock()
	defer c.vhost.mu.RUnlock()
	_, err := c.vhost.entrance(m.Exchange(), true)
	return err
}

// Commit publishes messages that have passed Check, and ends holds, as one change
// that no crash can split. No stored message of it is delivered before it is safe.
// It returns the indexes of the messages that reached no queue. If it refuses, it
// has done nothing.
func (c *Client) Commit(messages []*message.Message, settlements []Settlement) (unroutable []int, err error) {
	c.Flush()
	r := c.gather()
	r.atomic, c.published = true, c.published || len(messages) > 0
	for i, m := range messages {
		m.Stamp(r.now)
		// The only error is that the exchange has gone since.
		if queues, _ := r.publish(c.vhost, m.Exchange(), published{message: m, forced: true}, true); queues == 0 {
			unroutable = append(unroutable, i)
		}
	}
	if err := r.checkRoom(); err != nil {
		c.run = nil
		r.recycle()
		return nil, err
	}
	for _, s := range settlements {
		c.Settle(s.Hold, s.Outcome)
	}
	c.Flush()
	c.broker.CountDrop(Unroutable, len(unroutable))
	return unroutable, nil
}
