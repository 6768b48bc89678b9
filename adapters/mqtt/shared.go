package mqtt

import (
	"encoding/binary"

	"github.com/warrenmq/warren/core"
)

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

// reserveSharedIDs keeps the next connection of a stored session from starting with the packet
// ids that this one has in flight. A late PUBACK there would consume another message.
func (c *connection) reserveSharedIDs() {
	const ahead = 4 * maxInFlight
	if c.groups == nil {
		return
	}
	var last uint64
	if c.conn.Guarded(func() { last = c.lastNumber[sharedFlight] }); last+ahead/2 > c.sharedReserved {
		c.sharedReserved = last + ahead
		c.client.Note(c.inbox, string(noteSharedIDs), binary.BigEndian.AppendUint64(nil, c.sharedReserved))
	}
}
