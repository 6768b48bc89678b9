package amqp

import (
	"slices"
	"sync/atomic"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/protocols/amqp"
)

// The core knows a publish by its channel's number, above this many bits of its own.
const refTagBits = 48

// confirms is a channel's state in confirm mode.
type confirms struct {
	confirming bool
	// Publishes are numbered from confirm.select on. Those up to promised have an
	// answer that is sent or waiting for the disk.
	published, promised uint64
	nacked              atomic.Uint64
}

func (ch *channel) selectConfirms(m *amqp.ConfirmSelect) error {
	if ch.tx != nil {
		return amqp.Errorf(amqp.PreconditionFailed, "cannot switch from tx to confirm mode")
	}
	ch.conn.Guarded(func() { ch.confirming = true })
	return ch.replyUnless(m.NoWait, &amqp.ConfirmSelectOk{})
}

func (ch *channel) nextRef() uint64 {
	if !ch.confirming {
		return 0
	}
	return uint64(ch.number)<<refTagBits | (ch.published + 1)
}

func (ch *channel) countPublish() {
	if !ch.confirming {
		return
	}
	if ch.published == ch.promised {
		ch.unconfirmed = append(ch.unconfirmed, ch)
	}
	ch.published++
}

// confirm flushes, and promises an answer to every publish: a basic.nack for each
// that a queue refused, and one basic.ack for each stretch of the others.
func (c *connection) confirm() {
	var a answers
	for _, refusal := range c.client.Refused() {
		ch, tag := c.channels[uint16(refusal.Ref>>refTagBits)], refusal.Ref&(1<<refTagBits-1)
		a.ack(ch, tag-1)
		a.frames, ch.promised = (&amqp.BasicNack{DeliveryTag: tag}).Append(a.frames, ch.number), tag
		ch.nacked.Add(1)
	}
	for _, ch := range c.unconfirmed {
		a.ack(ch, ch.published)
	}
	c.unconfirmed = c.unconfirmed[:0]
	transport.SendWhenSafe(c.client, c.conn, a.frames, a.confirms...)
}

type answers struct {
	frames   []byte
	confirms []transport.Confirms
}

func (a *answers) ack(ch *channel, through uint64) {
	if count := through - ch.promised; count > 0 {
		ack := amqp.BasicAck{DeliveryTag: through, Multiple: count > 1}
		a.frames, ch.promised = ack.Append(slices.Grow(a.frames, amqp.FrameOverhead+16), ch.number), through
		a.confirms = append(a.confirms, transport.Confirms{Meter: ch.meter, Count: int(count)})
	}
}
