package mqtt

import "github.com/warrenmq/warren/core"

func (c *connection) join(old *core.Subscription, s core.Subscription) error {
	share, err := c.client.Resubscribe(c.inbox, old, &s, false)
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
