package amqp

import (
	"crypto/rand"
	"errors"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/protocols/amqp"
)

// consumer is a basic.consume, and implements transport.Subscriber.
type consumer struct {
	channel *channel
	tag     string
	noAck   bool
	queue   *core.Queue
	core    *core.Consumer

	// These are guarded by the connection.
	starved bool
	// announced says that the client has heard of the consumer, and dropped that
	// its queue has let it go.
	announced, dropped bool
	timeout            *core.AckTimeout
}

func (ch *channel) qos(m *amqp.BasicQos) error {
	switch {
	case m.PrefetchSize != 0:
		return amqp.Errorf(amqp.NotImplemented, "prefetch_size!=0 (%d)", m.PrefetchSize)
	case m.Global:
		ch.limitChannel(int(m.PrefetchCount))
	default:
		ch.limitChannel(0) // as in RabbitMQ
		ch.conn.Guarded(func() { ch.consumerPrefetch = int(m.PrefetchCount) })
		if ch.qosFollows {
			for _, c := range ch.appendConsumers(nil) {
				c.SetPrefetch(ch.consumerPrefetch)
			}
		}
	}
	return ch.reply(&amqp.BasicQosOk{})
}

func (ch *channel) limitChannel(prefetch int) {
	ch.conn.Guarded(func() { ch.channelPrefetch = prefetch })
	ch.relieved = append(ch.relieved, ch)
}

func (ch *channel) consume(m *amqp.BasicConsume) (err error) {
	c := &consumer{channel: ch, tag: m.ConsumerTag, noAck: m.NoAck}
	if c.tag == "" {
		c.tag = "amq.ctag-" + rand.Text()[:22]
	}
	if ch.findConsumer(c.tag) != nil {
		return amqp.Errorf(amqp.NotAllowed, "attempt to reuse consumer tag '%s'", c.tag)
	}
	if m.Queue == replyTo {
		c.queue, err = ch.declareReplies(c)
	} else {
		c.queue, err = ch.findQueue(m.Queue)
	}
	if err != nil {
		return err
	}
	options := core.ConsumeOptions{
		Prefetch: ch.consumerPrefetch, AutoAck: m.NoAck, Exclusive: m.Exclusive, Arguments: decodeTable(nil, m.Arguments),
		Tag: c.tag, Channel: ch.number,
	}
	if c.core, err = ch.client.Consume(c.queue, options, ch.conn.Sink(c)); err != nil {
		return err
	}
	err = ch.replyUnless(m.NoWait, &amqp.BasicConsumeOk{ConsumerTag: c.tag})
	c.announce()
	if err == nil {
		c.core.Resume()
	}
	return err
}

func (c *consumer) announce() {
	ch := c.channel
	out := ch.conn.Lock()
	defer ch.conn.Unlock()
	if ch.consumers == nil {
		ch.consumers = map[string]*consumer{}
	}
	ch.consumers[c.tag], c.announced = c, true
	c.reportDrop(out)
}

// Cancelled implements transport.Subscriber.
func (c *consumer) Cancelled(cause error) {
	ch := c.channel
	out := ch.conn.Lock()
	defer ch.conn.Unlock()
	if timeout, ok := errors.AsType[*core.AckTimeout](cause); ok {
		c.timeout, ch.overdue = timeout, append(ch.overdue, c)
		ch.conn.Wake()
		return
	}
	c.dropped = true
	c.reportDrop(out)
}

// reportDrop keeps a cancel notification from overtaking consume-ok.
func (c *consumer) reportDrop(out *transport.Output) {
	if ch := c.channel; c.announced && c.dropped {
		delete(ch.consumers, c.tag)
		if ch.cancelNotify {
			out.Bytes = amqp.AppendMethod(out.Bytes, ch.number, &amqp.BasicCancel{ConsumerTag: c.tag, NoWait: true})
		}
	}
}

// Encode implements transport.Subscriber.
func (c *consumer) Encode(out *transport.Output, d core.Delivery) core.Answer {
	ch := c.channel
	if !c.noAck && ch.channelPrefetch > 0 && ch.unacked.Prefetched() >= ch.channelPrefetch {
		if !c.starved {
			c.starved, ch.starved = true, append(ch.starved, c)
		}
		return core.Declined
	}
	ch.lastTag++
	deliver := amqp.BasicDeliver{
		ConsumerTag: c.tag, DeliveryTag: ch.lastTag, Redelivered: d.Redelivered,
		Exchange: alias.String(d.Message.Exchange()), RoutingKey: alias.String(d.Message.Key()),
	}
	out.Bytes = deliver.Append(out.Bytes, ch.number)
	ch.appendContent(out, d.Message)
	if c.noAck {
		return core.Consumed
	}
	ch.unacked.Push(ch.lastTag, d.Hold)
	return core.Held
}

// resumeStarved serves the consumers that met the channel's limit, longest
// waiting first, while there is room under it.
func (ch *channel) resumeStarved() {
	for {
		var next *consumer
		ch.conn.Guarded(func() {
			if len(ch.starved) > 0 && (ch.channelPrefetch == 0 || ch.unacked.Prefetched() < ch.channelPrefetch) {
				next, ch.starved = ch.starved[0], ch.starved[1:]
				next.starved = false
			}
		})
		if next == nil {
			return
		}
		next.core.Resume()
	}
}

func (ch *channel) cancel(m *amqp.BasicCancel) error {
	if c := ch.findConsumer(m.ConsumerTag); c != nil {
		ch.client.Cancel(c.core)
		ch.conn.Guarded(func() { delete(ch.consumers, c.tag) })
		if c == ch.replies {
			ch.replies = nil
		}
	}
	// Cancelling may have deleted a durable queue.
	return ch.replyWhenSafe(nil, m.NoWait, &amqp.BasicCancelOk{ConsumerTag: m.ConsumerTag})
}

func (ch *channel) appendConsumers(consumers []*core.Consumer) []*core.Consumer {
	ch.conn.Guarded(func() {
		for _, c := range ch.consumers {
			consumers = append(consumers, c.core)
		}
	})
	return consumers
}

func (ch *channel) findConsumer(tag string) (c *consumer) {
	ch.conn.Guarded(func() { c = ch.consumers[tag] })
	return c
}

func (ch *channel) get(m *amqp.BasicGet) error {
	q, err := ch.findQueue(m.Queue)
	if err != nil {
		return err
	}
	if err := ch.awaitTurn(); err != nil {
		return err
	}
	fetch := ch.client.Fetch
	if m.NoAck {
		fetch = ch.client.FetchNoAck
	}
	deliveries, left, err := fetch(q, 1)
	if err != nil {
		return err
	}
	if len(deliveries) == 0 {
		return ch.reply(&amqp.BasicGetEmpty{})
	}
	ch.sendFetched(deliveries[0], left, m.NoAck)
	ch.conn.AwaitReplies()
	return nil
}

func (ch *channel) sendFetched(d core.Delivery, left int, noAck bool) {
	out := ch.conn.Lock()
	defer ch.conn.Unlock()
	ch.lastTag++
	out.Bytes = amqp.AppendMethod(out.Bytes, ch.number, &amqp.BasicGetOk{
		DeliveryTag: ch.lastTag, Redelivered: d.Redelivered, MessageCount: uint32(left),
		Exchange: alias.String(d.Message.Exchange()), RoutingKey: alias.String(d.Message.Key()),
	})
	ch.appendContent(out, d.Message)
	if noAck {
		out.AckWhenWritten(d.Hold)
	} else {
		ch.unacked.Push(ch.lastTag, d.Hold)
	}
}
