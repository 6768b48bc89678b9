package client

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/warrenmq/warren/protocols/amqp"
)

type amqpConsumer struct {
	*amqpConn
	subscriber
	options    ConsumeOptions
	properties amqp.Properties
	joined     []byte   // a body that came in several frames
	unacked    []uint64 // tags that wait to be shuffled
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
	if c.options.ShuffleAcks {
		c.complete = c.acknowledgeShuffled
	}
	if c.options.Get {
		return c.poll(sink)
	}
	c.start()
	for {
		payload, err := c.expect(amqp.FrameMethod)
		if err != nil {
			return err
		}
		switch amqp.PeekMethodID(payload) {
		case amqp.IDBasicDeliver:
			err = c.delivered(payload, sink)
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

// poll asks the queues in turn, and waits for each answer as client libraries do.
func (c *amqpConsumer) poll(sink Sink) error {
	for range c.total {
		sink.Subscribed()
	}
	for source := 0; ; source = (source + 1) % c.total {
		c.put(amqpChannel, &amqp.BasicGet{Queue: c.options.Sources[source], NoAck: !c.options.Safe})
		answer, err := c.reply()
		if got, ok := answer.(*amqp.BasicGetOk); ok && err == nil {
			err = c.receive(source, got.DeliveryTag, sink)
		}
		if err != nil {
			return err
		}
	}
}

func (c *amqpConsumer) delivered(method []byte, sink Sink) error {
	var deliver amqp.BasicDeliver
	if err := deliver.Decode(method); err != nil {
		return err
	}
	source, err := c.source(deliver.ConsumerTag)
	if err != nil {
		return err
	}
	return c.receive(source, deliver.DeliveryTag, sink)
}

func (c *amqpConsumer) receive(source int, tag uint64, sink Sink) error {
	body, err := c.content()
	switch {
	case err != nil:
		return err
	case c.options.ShuffleAcks:
		c.unacked = append(c.unacked, tag)
	case c.options.Safe:
		c.acknowledge(tag)
	}
	return sink.Message(source, body)
}

func (c *amqpConsumer) acknowledge(tag uint64) {
	c.out = (&amqp.BasicAck{DeliveryTag: tag}).Append(c.out, amqpChannel)
}

func (c *amqpConsumer) acknowledgeShuffled() {
	tags := c.unacked
	rand.Shuffle(len(tags), func(i, j int) { tags[i], tags[j] = tags[j], tags[i] })
	for _, tag := range tags {
		c.acknowledge(tag)
	}
	c.unacked = tags[:0]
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
