package amqp

import (
	"bytes"
	"cmp"

	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/protocols/amqp"
)

// publishing is a channel's state as a publisher.
type publishing struct {
	// awaiting is the type of frame that the message in progress needs next, or
	// zero between messages.
	awaiting      amqp.FrameType
	exchange, key []byte
	mandatory     bool
	builder       message.Builder
}

func (p *publishing) expectedFrame() amqp.FrameType {
	if p.awaiting == 0 {
		return amqp.FrameMethod
	}
	return p.awaiting
}

func (ch *channel) publish(payload []byte) error {
	var m amqp.BasicPublish
	if err := m.Decode(payload); err != nil {
		return err
	}
	if m.Immediate {
		return amqp.Errorf(amqp.NotImplemented, "immediate=true")
	}
	ch.exchange, ch.key = append(ch.exchange[:0], m.Exchange...), append(ch.key[:0], m.RoutingKey...)
	ch.mandatory, ch.awaiting = m.Mandatory, amqp.FrameHeader
	return nil
}

func (ch *channel) contentHeader(payload []byte) error {
	ch.method = amqp.IDBasicPublish
	size, err := amqp.ParseContentHeader(payload, &ch.decoder.wire)
	if err != nil {
		return err
	}
	if err := ch.env.CheckSize(size); err != nil {
		return err
	}
	if wire := &ch.decoder.wire; wire.Has(amqp.FlagHeaders | amqp.FlagReplyTo) {
		if err := cmp.Or(checkCopyHeaders(wire.Headers), ch.directReplies(wire)); err != nil {
			return err
		}
	}
	envelope := message.Envelope{Exchange: ch.exchange, Key: ch.key}
	ch.decoder.decode(&envelope)
	ch.builder.Begin(&envelope, int(size))
	if ch.awaiting = amqp.FrameBody; size == 0 {
		return ch.contentBody(nil)
	}
	return nil
}

func (ch *channel) contentBody(piece []byte) error {
	ch.method = amqp.IDBasicPublish
	if excess := len(piece) - ch.builder.Missing(); excess > 0 {
		return amqp.Errorf(amqp.FrameError, "content body is %d bytes longer than its header says", excess)
	}
	before := ch.builder.Held()
	m := ch.builder.Append(piece)
	if m == nil {
		return ch.checkUnfinished(before)
	}
	ch.awaiting = 0
	if ch.tx != nil {
		return ch.publishAtCommit(m)
	}
	queues, err := ch.client.Publish(m, ch.nextRef())
	if err != nil {
		return err
	}
	if queues == 0 && ch.wantsBack(m) {
		ch.client.CountReturn(nil)
		ch.giveBack(m)
	}
	ch.countPublish()
	return nil
}

// checkUnfinished bounds the bodies that a connection has begun on its channels. One
// grows only a few times, and those of a single frame's size add up to no more.
func (ch *channel) checkUnfinished(before int) error {
	own, others := ch.builder.Held(), 0
	if own == before || own <= frameMax {
		return nil
	}
	for _, other := range ch.channels {
		others += other.builder.Held()
	}
	if others -= own; others > 0 && others+own > maxUnfinished {
		return amqp.Errorf(amqp.PreconditionFailed, "the connection's unfinished messages are larger than the limit of %d MiB", maxUnfinished>>20)
	}
	return nil
}

const maxUnfinished = 256 << 20

// checkCopyHeaders refuses a CC or BCC that would silently route nowhere.
func checkCopyHeaders(headers amqp.Table) error {
	if !bytes.Contains(headers, []byte("CC")) {
		return nil
	}
	for f := range headers.All() {
		if (f.Name == "CC" || f.Name == "BCC") && f.Type != amqp.TypeArray {
			return amqp.Errorf(amqp.PreconditionFailed, "invalid message: the header %s must be an array of routing keys", f.Name)
		}
	}
	return nil
}

// wantsBack leaves out a reply whose requester has gone, as RabbitMQ does.
func (ch *channel) wantsBack(m *message.Message) bool {
	return ch.mandatory && (len(m.Exchange()) > 0 || !isReplyQueue(alias.String(m.Key())))
}

func (ch *channel) giveBack(m *message.Message) {
	if headers := m.Properties().Headers(); headers.Get("BCC").Present() {
		m = m.WithHeaders(headers.Without("BCC"))
	}
	out := ch.conn.Lock()
	defer ch.conn.Unlock()
	out.Bytes = amqp.AppendMethod(out.Bytes, ch.number, &amqp.BasicReturn{
		ReplyCode: amqp.NoRoute, ReplyText: amqp.NoRoute.String(),
		Exchange: alias.String(m.Exchange()), RoutingKey: alias.String(m.Key()),
	})
	ch.appendContent(out, m)
}
