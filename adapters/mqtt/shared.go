package mqtt

import (
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

// adoption is a group's QoS 2 message on its way into a member's own inbox. From there
// it is sent to that member or to nobody [MQTT-4.8.2-4] [MQTT-4.8.2-5].
type adoption struct {
	hold     core.Hold
	tailored *message.Message
}

func (c *connection) join(s core.Subscription) error {
	share, err := c.client.Resubscribe(c.inbox, nil, &s, false)
	if err != nil {
		return err
	}
	name := sharePrefix + s.Group + "/" + s.Filter
	if member := c.groups[name]; member != nil {
		c.conn.Guarded(func() { member.group = &s })
		return nil
	}
	member := &source{group: &s}
	if err = c.consume(member, share); err == nil {
		c.groups = with(c.groups, name, member)
	}
	return err
}

// leave lets the client finish the messages that it has been sent.
func (c *connection) leave(name string, member *source) error {
	c.client.Cancel(member.consumer)
	c.groups = without(c.groups, name)
	_, err := c.client.Resubscribe(c.inbox, member.group, nil, false)
	return err
}

// adopt moves messages into the inbox, each in one commit with its leaving the group's queue.
func (c *connection) adopt() {
	var adopting []adoption
	var busy bool
	if c.conn.Guarded(func() { adopting, c.adopting, busy = c.adopting, nil, c.adopted > 0 }); !busy {
		return
	}
	for _, a := range adopting {
		c.client.Place(c.inbox, a.tailored)
		c.client.Settle(a.hold, core.Ack)
	}
	c.client.Flush()
	waiting, _ := c.inbox.Counts()
	c.conn.Guarded(func() { c.adopted = min(c.adopted, waiting+len(c.adopting)) })
}
