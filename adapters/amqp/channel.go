package amqp

import (
	"sync/atomic"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/amqp"
)

// channel changes its modes and prefetch limits under conn's lock, for describe. Its own
// goroutine reads them without.
type channel struct {
	*connection
	meter         *core.Meter
	number        uint16
	transactional bool
	// closing says that channel.close was sent, and all but its answer is ignored.
	closing bool
	// lastQueue is what an empty queue name stands for.
	lastQueue string

	publishing
	confirms
	// tx is nil until tx.select.
	tx                           *transaction
	uncommitted, uncommittedAcks atomic.Int32
	// replies is the consumer of direct reply-to, if there is one.
	replies *consumer
	// consumerPrefetch is the limit for consumers that start from now on.
	consumerPrefetch int

	// These are shared with deliveries, and guarded by conn.
	consumers map[string]*consumer
	lastTag   uint64
	unacked   transport.Unacked
	// channelPrefetch limits all consumers together. Those that met it are starved.
	channelPrefetch int
	starved         []*consumer
}

func (ch *channel) handleFrame(frame amqp.Frame) error {
	switch {
	case ch.closing:
		ch.handleWhileClosing()
		return nil
	case frame.Type != ch.expectedFrame():
		return amqp.Errorf(amqp.UnexpectedFrame, "expected %s on channel %d, got %s",
			frameNames[ch.expectedFrame()], ch.number, frameNames[frame.Type])
	case frame.Type == amqp.FrameHeader:
		return ch.contentHeader(frame.Payload)
	case frame.Type == amqp.FrameBody:
		return ch.contentBody(frame.Payload)
	case ch.method == amqp.IDBasicPublish:
		return ch.publish(frame.Payload)
	case ch.method == amqp.IDBasicAck:
		var ack amqp.BasicAck
		if err := ack.Decode(frame.Payload); err != nil {
			return err
		}
		return ch.settle(ack.DeliveryTag, ack.Multiple, core.Ack)
	}
	method, err := amqp.ParseMethod(frame.Payload)
	if err != nil {
		return err
	}
	return ch.handleMethod(method)
}

var frameNames = map[amqp.FrameType]string{
	amqp.FrameMethod: "a method", amqp.FrameHeader: "a content header",
	amqp.FrameBody: "a content body", amqp.FrameHeartbeat: "a heartbeat",
}

func (ch *channel) handleMethod(method amqp.Method) error {
	switch m := method.(type) {
	case *amqp.ChannelOpen:
		return amqp.Errorf(amqp.ChannelError, "second 'channel.open' seen")
	case *amqp.ChannelClose:
		return ch.close()
	case *amqp.ChannelFlow:
		if !m.Active {
			return amqp.Errorf(amqp.NotImplemented, "active=false")
		}
		return ch.reply(&amqp.ChannelFlowOk{Active: true})
	case *amqp.AccessRequest:
		return ch.reply(&amqp.AccessRequestOk{Ticket: 1})
	case *amqp.ConfirmSelect:
		return ch.selectConfirms(m)
	case *amqp.TxSelect:
		return ch.selectTransactions()
	case *amqp.TxCommit:
		return ch.commit()
	case *amqp.TxRollback:
		return ch.rollback()
	default:
		return ch.handleBasic(method)
	}
}

func (ch *channel) handleTopology(method amqp.Method) error {
	switch m := method.(type) {
	case *amqp.ExchangeBind:
		return ch.bindExchange(m)
	case *amqp.ExchangeUnbind:
		return ch.unbindExchange(m)
	case *amqp.ExchangeDeclare:
		return ch.declareExchange(m)
	case *amqp.ExchangeDelete:
		return ch.deleteExchange(m)
	case *amqp.QueueDeclare:
		return ch.declareQueue(m)
	case *amqp.QueueBind:
		return ch.bind(m)
	case *amqp.QueueUnbind:
		return ch.unbind(m)
	case *amqp.QueuePurge:
		return ch.purge(m)
	case *amqp.QueueDelete:
		return ch.deleteQueue(m)
	default:
		return amqp.Errorf(amqp.CommandInvalid, "unexpected '%v' on channel %d", m.ID(), ch.number)
	}
}

func (ch *channel) handleBasic(method amqp.Method) error {
	switch m := method.(type) {
	case *amqp.BasicQos:
		return ch.qos(m)
	case *amqp.BasicConsume:
		return ch.consume(m)
	case *amqp.BasicCancel:
		return ch.cancel(m)
	case *amqp.BasicCancelOk:
		return nil // some clients answer a cancel notification
	case *amqp.BasicGet:
		return ch.get(m)
	case *amqp.BasicNack:
		return ch.settle(m.DeliveryTag, m.Multiple, refusal(m.Requeue, core.Return))
	case *amqp.BasicReject:
		return ch.settle(m.DeliveryTag, false, refusal(m.Requeue, core.Requeue))
	case *amqp.BasicRecover:
		return ch.recover(m.Requeue, false)
	case *amqp.BasicRecoverAsync:
		return ch.recover(m.Requeue, true)
	default:
		return ch.handleTopology(method)
	}
}

// reply sends an answer now, after any that were deferred.
func (ch *channel) reply(method amqp.Method) error { return ch.replyUnless(false, method) }

func (ch *channel) replyUnless(noWait bool, method amqp.Method) error {
	err := ch.awaitTurn()
	if err == nil && !noWait {
		ch.send(ch.number, method)
	}
	return err
}

func (c *connection) awaitTurn() error {
	if c.deferred {
		return c.finishAnswers()
	}
	return nil
}

// replyWhenSafe answers a change without holding up the connection, so that
// many changes share a sync. It passes on the change's own error.
func (ch *channel) replyWhenSafe(err error, noWait bool, method amqp.Method) error {
	if err == nil && !noWait {
		ch.deferred = true
		ch.client.WhenSafe(func() { ch.send(ch.number, method) })
	}
	return err
}

func (ch *channel) close() error {
	if err := ch.release(); err != nil {
		return err
	}
	ch.forget()
	return ch.reply(&amqp.ChannelCloseOk{})
}

// abort closes the channel for the client's fault.
func (ch *channel) abort(exception *amqp.Error) error {
	ch.conn.Log().Info("closing a channel", "channel", ch.number, "cause", exception)
	if err := ch.release(); err != nil {
		return err
	}
	ch.conn.Guarded(func() { ch.closing, ch.publishing = true, publishing{} })
	return ch.reply(&amqp.ChannelClose{ReplyCode: exception.Code, ReplyText: exception.Error(), Cause: ch.method})
}

// release gives back what the channel holds. Nothing more is sent on it after that.
func (ch *channel) release() error {
	ch.abandon(ch)
	return ch.finishAnswers()
}

func (ch *channel) handleWhileClosing() {
	switch ch.method {
	case amqp.IDChannelClose:
		ch.send(ch.number, &amqp.ChannelCloseOk{})
	case amqp.IDChannelCloseOk:
		ch.forget()
	}
}

func (ch *channel) forget() {
	ch.conn.Guarded(func() { delete(ch.channels, ch.number) })
	ch.client.CloseChannel()
	ch.conn.EmitChannel(core.ChannelClosed, ch.number)
	ch.recent = nil
}
