package client

import (
	"context"

	"github.com/warrenmq/warren/bench/check"
	"github.com/warrenmq/warren/protocols/amqp"
)

type amqpPublisher struct {
	*amqpConn
	options PublishOptions
}

func dialAMQPPublisher(ctx context.Context, e Endpoint, o PublishOptions) (Publisher, error) {
	c, err := dialAMQP(ctx, e)
	switch {
	case err != nil:
	case o.Transactions:
		err = c.call(amqpChannel, &amqp.TxSelect{})
	case o.Safe:
		err = c.call(amqpChannel, &amqp.ConfirmSelect{})
	}
	return &amqpPublisher{c, o}, err
}

func (p *amqpPublisher) properties() *amqp.Properties {
	o, properties := p.options, &amqp.Properties{}
	for name, value := range o.headers {
		properties.Headers = properties.Headers.AppendString(name, value)
	}
	if o.KeyInHeader {
		properties.Headers = properties.Headers.AppendString(KeyHeader, o.Key)
	}
	if o.Delay > 0 {
		properties.Headers = properties.Headers.AppendInt("x-delay", o.Delay.Milliseconds())
	}
	if properties.Headers != nil {
		properties.Flags |= amqp.FlagHeaders
	}
	if o.Safe {
		properties.Flags, properties.DeliveryMode = properties.Flags|amqp.FlagDeliveryMode, amqp.Persistent
	}
	if o.Priorities > 0 {
		properties.Flags |= amqp.FlagPriority
	}
	return properties
}

func (p *amqpPublisher) Template() Template {
	o := p.options
	method := amqp.BasicPublish{Exchange: o.Exchange, RoutingKey: o.Key}
	if o.KeyInHeader {
		method.RoutingKey = ""
	}
	frame := amqp.AppendContentHeader(method.Append(nil, amqpChannel), amqpChannel, uint64(len(o.Body)), p.properties())
	// The priority is the last property, before the frame's end.
	priorityAt, bodyAt := len(frame)-2, len(frame)+amqp.FrameHeadSize

	// A last frame too short for the body's tail takes bytes from the one before.
	split := 0
	if last := len(o.Body) % (p.frameMax - amqp.FrameOverhead); last > 0 && last < check.TailSize {
		split = max(0, len(o.Body)-check.TailSize)
	}
	frame = amqp.AppendBody(frame, amqpChannel, o.Body[:split], p.frameMax)
	frame = amqp.AppendBody(frame, amqpChannel, o.Body[split:], p.frameMax)

	t := newTemplate(frame, o.Key, o, 1)
	t.BodyAt = min(bodyAt, t.BodyEnd) // An empty body has no frame.
	if o.Priorities > 0 {
		t.Number = func(frame []byte, n uint64) { frame[priorityAt] = byte(n % uint64(o.Priorities)) }
	}
	if o.Transactions {
		t.Commit = amqp.AppendMethod(nil, amqpChannel, &amqp.TxCommit{})
	}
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
		switch amqp.PeekMethodID(payload) {
		case amqp.IDBasicAck:
			if err = ack.Decode(payload); err == nil {
				err = confirms.Confirm(ack.DeliveryTag-1, ack.Multiple)
			}
		case amqp.IDTxCommitOk:
			err = confirms.Committed()
		default:
			_, err = parseReply(payload)
		}
		if err != nil {
			return err
		}
	}
}
