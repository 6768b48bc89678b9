package bench

import (
	"context"

	"github.com/warrenmq/warren/bench/client"
	"github.com/warrenmq/warren/protocols/amqp"
)

// declaredQueues counts those that messages are routed to, and after them those of dead letters.
func (t topology) declaredQueues() int {
	if t.TTL > 0 {
		return 2 * t.routedQueues()
	}
	return t.routedQueues()
}

func (t topology) routedQueues() int {
	if t.ExchangeType == hashType {
		return t.consumers()
	}
	return t.totalQueues()
}

func (t topology) declaration(i int) *amqp.QueueDeclare {
	d := &amqp.QueueDeclare{Queue: t.source(i, i%t.totalQueues()), Durable: true}
	if t.QueueType != "" {
		d.Arguments = d.Arguments.AppendString("x-queue-type", t.QueueType)
	}
	if t.Priorities > 0 {
		d.Arguments = d.Arguments.AppendInt("x-max-priority", int64(t.Priorities))
	}
	if t.TTL > 0 && i < t.totalQueues() {
		d.Queue, d.Arguments = t.queue(i), d.Arguments.AppendInt("x-message-ttl", t.TTL.Milliseconds()).
			AppendString("x-dead-letter-exchange", "").AppendString("x-dead-letter-routing-key", d.Queue)
	}
	return d
}

func (t topology) bindingsEach() int {
	if t.ExchangeType == hashType {
		return 1
	}
	return max(1, t.Bindings)
}

func (t topology) binding(q, binding int) *amqp.QueueBind {
	b := &amqp.QueueBind{Queue: t.declaration(q).Queue, RoutingKey: t.bindingKey(q/t.Fanout, binding)}
	b.Exchange, _ = t.exchange()
	switch t.ExchangeType {
	case hashType:
		b.RoutingKey = "1" // the weight
	case headersType:
		b.RoutingKey, b.Arguments = "", b.Arguments.AppendString("x-match", "all").AppendString(client.KeyHeader, b.RoutingKey)
	}
	return b
}

// declare creates the exchange, queues and bindings. It counts the queues that it has asked for.
func (t topology) declare(ctx context.Context, admin *client.Admin, asked *int, progress *progress) error {
	exchange, kind := t.exchange()
	if kind != "" {
		d := &amqp.ExchangeDeclare{Exchange: exchange, Type: kind, Durable: true}
		if t.Delay > 0 {
			d.Type, d.Arguments = "x-delayed-message", d.Arguments.AppendString("x-delayed-type", kind)
		}
		if err := admin.Call(d); err != nil {
			return err
		}
		*asked = 1 // so that it is removed
	}
	err := admin.Do(ctx, t.declaredQueues(), func(i int) amqp.Method {
		progress.step("declaring queues", i, t.declaredQueues())
		*asked = i + 1
		return t.declaration(i)
	})
	if err != nil || exchange == "" {
		return err
	}
	each := t.bindingsEach()
	return admin.Do(ctx, t.routedQueues()*each, func(i int) amqp.Method {
		progress.step("binding", i, t.routedQueues()*each)
		return t.binding(i/each, i%each)
	})
}

// remove deletes the exchange and the first count queues, whether or not they exist.
func (t topology) remove(ctx context.Context, admin *client.Admin, count int, progress *progress) error {
	if exchange, kind := t.exchange(); kind != "" {
		if err := admin.Call(&amqp.ExchangeDelete{Exchange: exchange}); err != nil {
			return err
		}
	}
	return admin.Do(ctx, count, func(i int) amqp.Method {
		progress.step("deleting queues", i, count)
		return &amqp.QueueDelete{Queue: t.declaration(i).Queue}
	})
}
