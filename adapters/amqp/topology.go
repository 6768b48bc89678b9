package amqp

import (
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/amqp"
)

func (ch *channel) declareExchange(m *amqp.ExchangeDeclare) error {
	var err error
	if m.Passive {
		err = ch.client.CheckExchange(m.Exchange)
	} else {
		err = ch.client.DeclareExchange(core.ExchangeSpec{
			Name: m.Exchange, Type: m.Type, Durable: m.Durable, AutoDelete: m.AutoDelete, Internal: m.Internal,
			Arguments: decodeTable(nil, m.Arguments),
		})
	}
	return ch.replyWhenSafe(err, m.NoWait, &amqp.ExchangeDeclareOk{})
}

func (ch *channel) deleteExchange(m *amqp.ExchangeDelete) error {
	return ch.replyWhenSafe(ch.client.DeleteExchange(m.Exchange, m.IfUnused), m.NoWait, &amqp.ExchangeDeleteOk{})
}

func bindingSpec(exchange, key string, arguments amqp.Table) core.BindingSpec {
	return core.BindingSpec{Exchange: exchange, Key: key, Arguments: decodeTable(nil, arguments)}
}

func (ch *channel) bindExchange(m *amqp.ExchangeBind) error {
	err := ch.client.BindExchange(m.Destination, bindingSpec(m.Source, m.RoutingKey, m.Arguments))
	return ch.replyWhenSafe(err, m.NoWait, &amqp.ExchangeBindOk{})
}

func (ch *channel) unbindExchange(m *amqp.ExchangeUnbind) error {
	err := ch.client.UnbindExchange(m.Destination, bindingSpec(m.Source, m.RoutingKey, m.Arguments))
	return ch.replyWhenSafe(err, m.NoWait, &amqp.ExchangeUnbindOk{})
}

func (ch *channel) declareQueue(m *amqp.QueueDeclare) error {
	if isReplyQueue(m.Queue) {
		return ch.replyWhenSafe(ch.checkReplyQueue(m.Queue), m.NoWait, &amqp.QueueDeclareOk{Queue: m.Queue, ConsumerCount: 1})
	}
	var q *core.Queue
	var err error
	if m.Passive {
		q, err = ch.client.Queue(m.Queue)
	} else {
		q, err = ch.client.DeclareQueue(core.QueueSpec{
			Name: m.Queue, Durable: m.Durable, Exclusive: m.Exclusive, AutoDelete: m.AutoDelete,
			Arguments: decodeTable(nil, m.Arguments),
		})
	}
	if err != nil {
		return err
	}
	ch.lastQueue = q.Name()
	messages, consumers := q.Counts()
	return ch.replyWhenSafe(nil, m.NoWait,
		&amqp.QueueDeclareOk{Queue: q.Name(), MessageCount: uint32(messages), ConsumerCount: uint32(consumers)})
}

func (ch *channel) queueName(name string) (string, error) {
	switch {
	case name != "":
		return name, nil
	case ch.lastQueue == "":
		return "", amqp.Errorf(amqp.NotFound, "no previously declared queue")
	default:
		return ch.lastQueue, nil
	}
}

func (ch *channel) findQueue(name string) (*core.Queue, error) {
	name, err := ch.queueName(name)
	if err != nil {
		return nil, err
	}
	return ch.client.Queue(name)
}

// changeBinding applies Bind or Unbind. With no queue and no key, both are the
// name of the channel's last queue.
func (ch *channel) changeBinding(change func(string, core.BindingSpec) error, queue, exchange, key string, arguments amqp.Table) error {
	name, err := ch.queueName(queue)
	if err != nil {
		return err
	}
	if queue == "" && key == "" {
		key = name
	}
	return change(name, bindingSpec(exchange, key, arguments))
}

func (ch *channel) bind(m *amqp.QueueBind) error {
	err := ch.changeBinding(ch.client.Bind, m.Queue, m.Exchange, m.RoutingKey, m.Arguments)
	return ch.replyWhenSafe(err, m.NoWait, &amqp.QueueBindOk{})
}

func (ch *channel) unbind(m *amqp.QueueUnbind) error {
	err := ch.changeBinding(ch.client.Unbind, m.Queue, m.Exchange, m.RoutingKey, m.Arguments)
	return ch.replyWhenSafe(err, false, &amqp.QueueUnbindOk{})
}

func (ch *channel) purge(m *amqp.QueuePurge) error {
	name, err := ch.queueName(m.Queue)
	if err != nil {
		return err
	}
	messages, err := ch.client.Purge(name)
	return ch.replyWhenSafe(err, m.NoWait, &amqp.QueuePurgeOk{MessageCount: uint32(messages)})
}

func (ch *channel) deleteQueue(m *amqp.QueueDelete) error {
	name, err := ch.queueName(m.Queue)
	if err != nil {
		return err
	}
	messages, err := ch.client.DeleteQueue(name, core.DeleteConditions{IfUnused: m.IfUnused, IfEmpty: m.IfEmpty})
	return ch.replyWhenSafe(err, m.NoWait, &amqp.QueueDeleteOk{MessageCount: uint32(messages)})
}
