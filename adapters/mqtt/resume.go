package mqtt

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/mqtt"
)

// The notes of a stored session start with one of these letters, which are stored.
const (
	// An incoming packet id that awaits PUBREL. The value is empty.
	noteUnreleased = 'i'
	// An outgoing one that awaits PUBCOMP. The value, big-endian, orders them.
	noteReleasing = 'o'
	// A filter, whose history is the value.
	noteHistory = 'h'
	// Where the next connection's ids for shared subscriptions start. The value is big-endian.
	noteSharedIDs = 's'
)

func idNote(kind byte, id uint16) string { return string([]byte{kind, byte(id >> 8), byte(id)}) }

// resume takes up a stored session where it was left, once CONNACK has been sent.
func (c *connection) resume(present bool) error {
	if !c.session.Stored() {
		return nil
	}
	if err := c.openInbox(); err != nil {
		return err
	}
	if present {
		c.resumed = true
		c.readNotes(c.client.Notes(c.inbox))
		for _, s := range c.client.Subscriptions(c.inbox) {
			if s.Group == "" {
				c.conn.Guarded(func() { c.setFilter(s.Filter, &s) })
			} else if err := c.join(&s, s); err != nil && !core.IsForbidden(err) { // it keeps its place until it may read again
				return err
			}
		}
		c.reserveSharedIDs()
		if c.groups != nil {
			if err := c.client.Sync(); err != nil {
				return err
			}
		}
	}
	c.resumeBlocked()
	return nil
}

// readNotes comes before any delivery, so that PUBRELs are sent again first, in their order.
func (c *connection) readNotes(notes map[string][]byte) {
	var releasing []string
	for name, value := range notes {
		switch name[0] {
		case noteUnreleased:
			c.unreleased = with(c.unreleased, binary.BigEndian.Uint16([]byte(name[1:])), struct{}{})
		case noteReleasing:
			releasing = append(releasing, name)
		case noteSharedIDs:
			c.lastNumber[sharedFlight] = binary.BigEndian.Uint64(value)
		case noteHistory:
			c.conn.Guarded(func() { c.remember(name[1:], value) })
		}
	}
	slices.SortFunc(releasing, func(a, b string) int { return bytes.Compare(notes[a], notes[b]) })
	out := c.conn.Lock()
	defer c.conn.Unlock()
	for _, name := range releasing {
		id := binary.BigEndian.Uint16([]byte(name[1:]))
		c.releasing, c.releases = with(c.releasing, id, true), binary.BigEndian.Uint64(notes[name])
		c.unfinished++
		out.Bytes = mqtt.Ack{Type: mqtt.TypePubrel, ID: id}.Append(out.Bytes, c.version)
	}
}

// openInbox leaves it to resumeBlocked to start deliveries.
func (c *connection) openInbox() error {
	if c.inbox != nil {
		return nil
	}
	inbox, err := c.client.Inbox(c.session)
	if err != nil {
		return err
	}
	c.conn.Guarded(func() { c.inbox = inbox })
	return c.consume(&c.own, inbox)
}

func (c *connection) consume(s *source, q *core.Queue) (err error) {
	s.connection = c
	if s.consumer, err = c.client.Consume(q, core.ConsumeOptions{Tag: "mqtt"}, c.conn.Sink(s)); err == nil {
		c.conn.Guarded(func() { s.block() })
	}
	return err
}

// with and without keep a map that is empty from holding memory.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

func without[K comparable, V any](m map[K]V, key K) map[K]V {
	if delete(m, key); len(m) == 0 {
		return nil
	}
	return m
}
