package client

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/warrenmq/warren/bench/check"
	"github.com/warrenmq/warren/protocols/amqp"
)

const (
	amqpChannel  = 1
	amqpFrameMax = 128 << 10
)

type amqpConn struct {
	*conn
	frameMax int
}

// dialAMQP logs in and opens amqpChannel.
func dialAMQP(ctx context.Context, e Endpoint) (*amqpConn, error) {
	socket, err := dial(ctx, e)
	if err != nil {
		return nil, err
	}
	c := &amqpConn{conn: socket, frameMax: amqpFrameMax}
	if err := c.login(e); err != nil {
		return nil, fmt.Errorf("AMQP login as %q failed: %w", e.User, err)
	}
	return c, c.call(amqpChannel, &amqp.ChannelOpen{})
}

func (c *amqpConn) login(e Endpoint) error {
	c.out = append(c.out, amqp.ProtocolHeader...)
	if _, err := c.reply(); err != nil {
		return err
	}
	capabilities := amqp.Table{}.AppendBool("authentication_failure_close", true).AppendBool("consumer_cancel_notify", true)
	c.put(0, &amqp.ConnectionStartOk{
		ClientProperties: amqp.Table{}.AppendString("product", "warren bench").AppendTable("capabilities", capabilities),
		Mechanism:        "PLAIN", Response: "\x00" + e.User + "\x00" + e.Password, Locale: "en_US",
	})
	m, err := c.reply()
	if err != nil {
		return err
	}
	tune, ok := m.(*amqp.ConnectionTune)
	if !ok {
		return fmt.Errorf("the broker sent %v instead of connection.tune", m.ID())
	}
	if tune.FrameMax != 0 {
		c.frameMax = int(min(max(tune.FrameMax, amqp.FrameMinSize), amqpFrameMax))
	}
	c.put(0, &amqp.ConnectionTuneOk{ChannelMax: tune.ChannelMax, FrameMax: uint32(c.frameMax)})
	return c.call(0, &amqp.ConnectionOpen{VirtualHost: e.VHost})
}

func (c *amqpConn) put(channel uint16, m amqp.Method) {
	c.out = amqp.AppendMethod(c.out, channel, m)
}

func (c *amqpConn) call(channel uint16, m amqp.Method) error {
	c.put(channel, m)
	_, err := c.reply()
	return err
}

// next returns the type and payload of the next frame that is not a heartbeat.
func (c *amqpConn) next() (amqp.FrameType, []byte, error) {
	for {
		f, size, err := amqp.ParseFrame(c.in, amqpFrameMax)
		if err == nil {
			if c.in = c.in[size:]; f.Type != amqp.FrameHeartbeat {
				return f.Type, f.Payload, nil
			}
		} else if !errors.Is(err, amqp.ErrIncomplete) {
			return 0, nil, err
		} else if err := c.fill(size); err != nil {
			return 0, nil, err
		}
	}
}

// expect returns the payload of the next frame, which must be of the given type.
func (c *amqpConn) expect(want amqp.FrameType) ([]byte, error) {
	got, payload, err := c.next()
	if err == nil && got != want {
		if got == amqp.FrameMethod {
			_, err = parseReply(payload)
		}
		if err == nil {
			err = fmt.Errorf("the broker sent a frame of type %d instead of %d", got, want)
		}
	}
	return payload, err
}

func (c *amqpConn) reply() (amqp.Method, error) {
	payload, err := c.expect(amqp.FrameMethod)
	if err != nil {
		return nil, err
	}
	return parseReply(payload)
}

// parseReply parses a method, and turns those that end a client's work into errors.
func parseReply(payload []byte) (amqp.Method, error) {
	method, err := amqp.ParseMethod(payload)
	switch m := method.(type) {
	case *amqp.ConnectionClose:
		err = fmt.Errorf("%w: %d %q", errClosed, m.ReplyCode, m.ReplyText)
	case *amqp.ConnectionCloseOk:
		err = errClosed
	case *amqp.ChannelClose:
		err = fmt.Errorf("the broker closed the channel: %d %q", m.ReplyCode, m.ReplyText)
	case *amqp.BasicCancel:
		err = errors.New("the broker cancelled the consumer")
	case *amqp.BasicNack:
		err = fmt.Errorf("the broker refused message %d", m.DeliveryTag-1)
	}
	return method, err
}

func (c *amqpConn) Leave() {
	c.leave(amqp.AppendMethod(nil, 0, &amqp.ConnectionClose{ReplyCode: amqp.ReplySuccess}))
}

type amqpPublisher struct {
	*amqpConn
	options PublishOptions
}

func dialAMQPPublisher(ctx context.Context, e Endpoint, o PublishOptions) (Publisher, error) {
	c, err := dialAMQP(ctx, e)
	if err == nil && o.Safe {
		err = c.call(amqpChannel, &amqp.ConfirmSelect{})
	}
	return &amqpPublisher{c, o}, err
}

func (p *amqpPublisher) Template() Template {
	o := p.options
	var properties amqp.Properties
	if o.Safe {
		properties = amqp.Properties{Flags: amqp.FlagDeliveryMode, DeliveryMode: amqp.Persistent}
	}
	frame := (&amqp.BasicPublish{Exchange: o.Exchange, RoutingKey: o.Key}).Append(nil, amqpChannel)
	frame = amqp.AppendContentHeader(frame, amqpChannel, uint64(len(o.Body)), &properties)
	bodyAt := len(frame) + amqp.FrameHeadSize

	// A last frame too short for the body's tail takes bytes from the one before.
	split := 0
	if last := len(o.Body) % (p.frameMax - amqp.FrameOverhead); last > 0 && last < check.TailSize {
		split = max(0, len(o.Body)-check.TailSize)
	}
	frame = amqp.AppendBody(frame, amqpChannel, o.Body[:split], p.frameMax)
	frame = amqp.AppendBody(frame, amqpChannel, o.Body[split:], p.frameMax)

	t := newTemplate(frame, o.Key, o, 1)
	t.BodyAt = min(bodyAt, t.BodyEnd) // An empty body has no frame.
	return t
}

func (p *amqpPublisher) Listen(confirms Confirms) error {
	p.stream(confirms.Flush)
	var ack amqp.BasicAck
	for {
		payload, err := p.expect(amqp.FrameMethod)
		if err != nil {
			return err
		}
		if amqp.PeekMethodID(payload) != amqp.IDBasicAck {
			_, err = parseReply(payload)
		} else if err = ack.Decode(payload); err == nil {
			err = confirms.Confirm(ack.DeliveryTag-1, ack.Multiple)
		}
		if err != nil {
			return err
		}
	}
}

type amqpConsumer struct {
	*amqpConn
	subscriber
	options    ConsumeOptions
	properties amqp.Properties
	joined     []byte // a body that came in several frames
}

func dialAMQPConsumer(ctx context.Context, e Endpoint, o ConsumeOptions) (Consumer, error) {
	c, err := dialAMQP(ctx, e)
	if err == nil && o.Safe {
		err = c.call(amqpChannel, &amqp.BasicQos{PrefetchCount: uint16(o.Prefetch)})
	}
	ask := func(source int) {
		c.put(amqpChannel, &amqp.BasicConsume{Queue: o.Sources[source], ConsumerTag: strconv.Itoa(source), NoAck: !o.Safe})
	}
	return &amqpConsumer{amqpConn: c, total: len(o.Sources), ask: ask, options: o}, err
}

func (c *amqpConsumer) Consume(sink Sink) error {
	c.stream(sink.Flush)
	c.start()
	for {
		payload, err := c.expect(amqp.FrameMethod)
		if err != nil {
			return err
		}
		switch amqp.PeekMethodID(payload) {
		case amqp.IDBasicDeliver:
			err = c.receive(payload, sink)
		case amqp.IDBasicConsumeOk:
			c.granted(sink)
		default:
			_, err = parseReply(payload)
		}
		if err != nil {
			return err
		}
	}
}

func (c *amqpConsumer) receive(method []byte, sink Sink) error {
	var deliver amqp.BasicDeliver
	if err := deliver.Decode(method); err != nil {
		return err
	}
	source, err := c.source(deliver.ConsumerTag)
	if err != nil {
		return err
	}
	body, err := c.content()
	if err != nil {
		return err
	}
	if c.options.Safe {
		c.out = (&amqp.BasicAck{DeliveryTag: deliver.DeliveryTag}).Append(c.out, amqpChannel)
	}
	return sink.Message(source, body)
}

// content reads a header and its body frames, and returns the body.
func (c *amqpConsumer) content() ([]byte, error) {
	header, err := c.expect(amqp.FrameHeader)
	if err != nil {
		return nil, err
	}
	size, err := amqp.ParseContentHeader(header, &c.properties)
	if err != nil {
		return nil, err
	}
	if size > maxFrameSize {
		return nil, fmt.Errorf("the broker announced a body of %d bytes", size)
	}
	for c.joined = c.joined[:0]; uint64(len(c.joined)) < size; {
		piece, err := c.expect(amqp.FrameBody)
		if err != nil || uint64(len(piece)) == size && len(c.joined) == 0 {
			return piece, err
		}
		c.joined = append(c.joined, piece...)
	}
	return c.joined, nil
}
