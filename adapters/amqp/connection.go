// Package amqp serves AMQP 0-9-1 connections, as RabbitMQ does.
package amqp

import (
	"errors"
	"maps"
	"slices"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/amqp"
)

// Protocol returns AMQP, for a transport.Server to serve.
func Protocol(env *transport.Env) *transport.Protocol {
	return &transport.Protocol{Env: env, Accept: func(conn *transport.Conn) transport.Handler {
		return &connection{env: env, conn: conn, frameMax: frameMax, channels: map[uint16]*channel{}}
	}}
}

type connection struct {
	env  *transport.Env
	conn *transport.Conn
	handshake
	frameMax int

	client   *core.Client        // nil until the connection is open
	channels map[uint16]*channel // changed under conn's lock, for describe
	recent   *channel            // saves a look-up for each frame
	// method is the one being handled, to name in an error.
	method amqp.MethodID

	// unconfirmed lists the channels that have published in this run, and
	// relieved those that may have come under their prefetch limit.
	unconfirmed, relieved []*channel
	// overdue lists the consumers that have timed out. It is guarded by conn.
	overdue []*consumer
	// transacted is the size of all the channels' open transactions.
	transacted int
	// deferred says that an answer may be waiting for the disk.
	deferred bool

	decoder decoder
	encoder encoder // guarded by conn
}

// Receive implements transport.Handler.
func (c *connection) Receive(data []byte) (used int, err error) {
	if c.expected == 0 && c.client == nil {
		if used, err = c.greet(data); used == 0 {
			return 0, err
		}
	}
	for {
		c.method = 0
		// Like RabbitMQ, allow for clients that leave the overhead out of frame-max.
		frame, size, err := amqp.ParseFrame(data[used:], c.frameMax+amqp.FrameOverhead)
		if err == nil {
			err = c.handleFrame(frame)
		}
		if err != nil {
			if errors.Is(err, amqp.ErrIncomplete) {
				err = nil
			}
			return used, err
		}
		used += size
	}
}

func (c *connection) handleFrame(frame amqp.Frame) error {
	if frame.Type == amqp.FrameMethod {
		method := amqp.PeekMethodID(frame.Payload)
		if c.client != nil && (method == amqp.IDBasicPublish || method == amqp.IDTxCommit && c.transacted > 0) {
			if err := c.conn.Admit(); err != nil {
				return err
			}
		}
		c.method = method
	}
	ch := c.recent
	if ch == nil || ch.number != frame.Channel {
		if ch = c.channels[frame.Channel]; ch == nil {
			return c.handleWithoutChannel(frame)
		}
		c.recent = ch
		c.client.UseMeter(ch.meter)
	}
	err := ch.handleFrame(frame)
	if err == nil {
		return nil
	}
	if exception := asException(err); exception != nil && exception.Code.IsChannelError() {
		return ch.abort(exception)
	}
	return err
}

func (c *connection) handleWithoutChannel(frame amqp.Frame) error {
	switch {
	case frame.Type == amqp.FrameHeartbeat && frame.Channel == 0:
		return nil
	case frame.Type != amqp.FrameMethod && frame.Channel == 0:
		return amqp.Errorf(amqp.UnexpectedFrame, "content frame on channel 0")
	case frame.Type != amqp.FrameMethod:
		return amqp.Errorf(amqp.ChannelError, "expected 'channel.open'")
	}
	method, err := amqp.ParseMethod(frame.Payload)
	switch {
	case err != nil:
		return err
	case frame.Channel == 0 && c.method == amqp.IDConnectionClose:
		return transport.ErrGoodbye
	case frame.Channel == 0 && c.method == c.expected:
		return c.negotiate(method)
	case frame.Channel == 0 && c.method == amqp.IDConnectionUpdateSecret && c.client != nil:
		return c.updateSecret(method.(*amqp.ConnectionUpdateSecret))
	case frame.Channel == 0 || c.client == nil:
		return amqp.Errorf(amqp.CommandInvalid, "unexpected '%v' on channel %d", c.method, frame.Channel)
	case c.method == amqp.IDChannelOpen:
		return c.openChannel(frame.Channel)
	case c.method == amqp.IDChannelCloseOk:
		return nil // both sides closed the channel at once
	default:
		return amqp.Errorf(amqp.ChannelError, "expected 'channel.open'")
	}
}

func (c *connection) openChannel(number uint16) error {
	if number > c.channelMax {
		return amqp.Errorf(amqp.NotAllowed, "channel %d is past the negotiated channel_max (%d)", number, c.channelMax)
	}
	if err := c.client.OpenChannel(); err != nil {
		return amqp.Errorf(amqp.NotAllowed, "%v", err)
	}
	ch := &channel{connection: c, number: number, meter: c.client.NewMeter()}
	c.conn.Guarded(func() { c.channels[number] = ch })
	c.conn.EmitChannel(core.ChannelCreated, number)
	return ch.reply(&amqp.ChannelOpenOk{})
}

// EndRun implements transport.Handler.
func (c *connection) EndRun() error {
	if c.client == nil {
		return nil
	}
	c.confirm()
	if err := c.closeOverdue(); err != nil {
		return err
	}
	for _, ch := range c.relieved {
		ch.resumeStarved()
	}
	c.relieved = c.relieved[:0]
	return c.client.AwaitCredit()
}

// Announce implements transport.Announcer.
func (c *connection) Announce(alarm *core.Alarm) {
	switch {
	case !c.blockedNotify:
	case alarm != nil:
		c.send(0, &amqp.ConnectionBlocked{Reason: alarm.Reason})
	default:
		c.send(0, &amqp.ConnectionUnblocked{})
	}
}

// Closed implements transport.Handler.
func (c *connection) Closed(cause error) {
	if c.client != nil {
		c.abandon(slices.Collect(maps.Values(c.channels))...)
		c.client.Close()
		if err := c.finishAnswers(); err != nil {
			cause = err
		}
	}
	switch exception := asException(cause); {
	case errors.Is(cause, transport.ErrGoodbye):
		c.send(0, &amqp.ConnectionCloseOk{})
		c.conn.LetClientClose() // or some take the end of the stream for a failure
	case exception != nil:
		c.send(0, &amqp.ConnectionClose{ReplyCode: exception.Code, ReplyText: exception.Error(), Cause: c.method})
	}
}

// finishAnswers returns once every confirm and deferred answer has been sent.
func (c *connection) finishAnswers() error {
	c.confirm()
	c.deferred = false
	return c.client.Sync()
}

func (c *connection) send(channel uint16, method amqp.Method) {
	c.conn.Write(func(dst []byte) []byte { return amqp.AppendMethod(dst, channel, method) })
}

var replyCodes = map[core.Reason]amqp.ReplyCode{
	core.NotFound:    amqp.NotFound,
	core.Forbidden:   amqp.AccessRefused,
	core.Locked:      amqp.ResourceLocked,
	core.Conflict:    amqp.PreconditionFailed,
	core.Full:        amqp.PreconditionFailed,
	core.Unavailable: amqp.InternalError,
}

// asException returns what to tell the client of err, or nil if nothing.
func asException(err error) *amqp.Error {
	if refusal, ok := errors.AsType[*core.Error](err); ok {
		return &amqp.Error{Code: replyCodes[refusal.Reason], Text: refusal.Text}
	}
	if dismissal, ok := errors.AsType[*transport.Dismissal](err); ok {
		return &amqp.Error{Code: amqp.ConnectionForced, Text: dismissal.Reason}
	}
	if errors.Is(err, transport.ErrShutdown) {
		return amqp.Errorf(amqp.ConnectionForced, "broker forced connection closure with reason 'shutdown'")
	}
	exception, _ := errors.AsType[*amqp.Error](err)
	return exception
}
