package bench

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"

	"github.com/warrenmq/warren/bench/client"
	"github.com/warrenmq/warren/protocols/amqp"
)

// topology names the queues, keys and clients of one run. Queue q is copy
// q mod Fanout of route q / Fanout. The numbers in a key have a fixed width,
// so that a publisher can patch them in an encoded frame.
type topology struct {
	Load
	prefix string
}

// newTopology picks a fresh prefix, or for a separate phase one that follows from
// the load, so that a later process finds the same queues.
func newTopology(l Load, phase Phase) topology {
	id := rand.Uint32()
	if phase != WholeRun {
		id = crc32.ChecksumIEEE(fmt.Appendln(nil, l.Publish, l.Consume, l.Publishers, l.Queues, l.Fanout, l.QueueType, l.Size, l.Count))
	}
	return topology{l, fmt.Sprintf("bench-%08x", id)}
}

// usesTopics reports whether consumers subscribe to topics, with no declared queue.
func (t topology) usesTopics() bool {
	plain := !t.Safe && !t.shared() && t.Bindings == 0 && t.QueueType == ""
	return t.toMQTT() || client.Plain(t.Consume) == client.STOMP && plain && (t.Fanout > 1 || t.fromMQTT())
}

// exchange returns the cheapest exchange that does the job, and its type if the run must declare it.
func (t topology) exchange() (name, declareAs string) {
	switch {
	case t.usesTopics() || t.fromMQTT() || t.Bindings > 0:
		return client.TopicExchange, ""
	case t.Fanout == 1:
		return "", ""
	case t.Publish != client.AMQP:
		return client.TopicExchange, ""
	case t.Queues == 1:
		return t.prefix + "-x", "fanout"
	}
	return t.prefix + "-x", "direct"
}

// digits returns the width of the numbers below count.
func digits(count int) int { return len(strconv.Itoa(count - 1)) }

func (t topology) route(route int) string {
	return fmt.Sprintf("%s.%0*d", t.prefix, digits(t.Queues), route)
}

func (t topology) queue(q int) string {
	if t.Fanout == 1 {
		return t.route(q)
	}
	return t.route(q/t.Fanout) + "." + strconv.Itoa(q%t.Fanout)
}

// With bindings, a key goes on from its route as the first of these does.
// The rest are the patterns that match it, used in turn.
var keyShapes = [...]string{"%s.a.%0*d.b", "%s.*.%0*d.b", "%s.a.%0*d.#", "%s.a.%0*d.*"}

// span is where a number lies in a key.
type span struct{ from, to int }

// firstKey returns the routing key of message 0, and where its route and binding are.
func (t topology) firstKey() (key string, route, binding span) {
	key = t.route(0)
	route = span{len(key) - digits(t.Queues), len(key)}
	if t.Bindings > 0 {
		key = fmt.Sprintf(keyShapes[0], key, digits(t.Bindings), 0)
		binding.to = len(key) - len(".b")
		binding.from = binding.to - digits(t.Bindings)
	}
	return key, route, binding
}

func (t topology) bindingKey(route, binding int) string {
	if t.Bindings == 0 {
		return t.route(route)
	}
	return fmt.Sprintf(keyShapes[1+binding%(len(keyShapes)-1)], t.route(route), digits(t.Bindings), binding)
}

// queuesOf deals the queues among the consumers. The copies of a route are
// consecutive, so they reach different connections, as MQTT needs.
func (t topology) queuesOf(consumer int) (queues []int) {
	for q := consumer % t.totalQueues(); q < t.totalQueues(); q += t.consumers() {
		queues = append(queues, q)
	}
	return queues
}

func (t topology) consumerID(i int) string { return fmt.Sprintf("%s-c%d", t.prefix, i) }

func (t topology) consumeOptions(consumer int) client.ConsumeOptions {
	o := client.ConsumeOptions{
		ClientID: t.consumerID(consumer), Topics: t.usesTopics(),
		Safe: t.Safe, ExactlyOnce: t.ExactlyOnce, Prefetch: t.Prefetch, QueueType: t.QueueType,
	}
	if t.shared() {
		// Each copy of a fan-out is a group of its own.
		o.Group = fmt.Sprintf("%s-g%d", t.prefix, consumer%t.Fanout)
	}
	for _, q := range t.queuesOf(consumer) {
		if o.Topics {
			o.Sources = append(o.Sources, t.route(q/t.Fanout))
		} else {
			o.Sources = append(o.Sources, t.queue(q))
		}
	}
	return o
}

// declare creates the queues, exchange and bindings. It counts the queues that it has asked for.
func (t topology) declare(ctx context.Context, admin *client.Admin, asked *int, progress *progress) error {
	var arguments amqp.Table
	if t.QueueType != "" {
		arguments = arguments.AppendString("x-queue-type", t.QueueType)
	}
	err := admin.Do(ctx, t.totalQueues(), func(q int) amqp.Method {
		progress.step("declaring queues", q, t.totalQueues())
		*asked = q + 1
		return &amqp.QueueDeclare{Queue: t.queue(q), Durable: true, Arguments: arguments}
	})
	exchange, kind := t.exchange()
	if err == nil && kind != "" {
		err = admin.Do(ctx, 1, func(int) amqp.Method { return &amqp.ExchangeDeclare{Exchange: exchange, Type: kind, Durable: true} })
	}
	if err != nil || exchange == "" {
		return err
	}
	each := max(1, t.Bindings)
	return admin.Do(ctx, t.totalQueues()*each, func(i int) amqp.Method {
		progress.step("binding", i, t.totalQueues()*each)
		q := i / each
		return &amqp.QueueBind{Queue: t.queue(q), Exchange: exchange, RoutingKey: t.bindingKey(q/t.Fanout, i%each)}
	})
}

// remove deletes the exchange and the first count queues, whether or not they exist.
func (t topology) remove(ctx context.Context, admin *client.Admin, count int, progress *progress) error {
	if exchange, kind := t.exchange(); kind != "" {
		if err := admin.Do(ctx, 1, func(int) amqp.Method { return &amqp.ExchangeDelete{Exchange: exchange} }); err != nil {
			return err
		}
	}
	return admin.Do(ctx, count, func(q int) amqp.Method {
		progress.step("deleting queues", q, count)
		return &amqp.QueueDelete{Queue: t.queue(q)}
	})
}
