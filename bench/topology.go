package bench

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"

	"github.com/warrenmq/warren/bench/client"
)

const (
	headersType = "headers"
	hashType    = "x-consistent-hash"

	// ExchangeTypeNames lists the values of Load.ExchangeType for a person to read.
	ExchangeTypeNames = "direct, topic, headers or x-consistent-hash"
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
	plain := !t.Safe && !t.shared() && !t.needsQueues()
	return t.toMQTT() || client.Plain(t.Consume) == client.STOMP && plain && (t.Fanout > 1 || t.fromMQTT())
}

// exchange returns the cheapest exchange that does the job, and its type if the run must declare it.
func (t topology) exchange() (name, declareAs string) {
	switch {
	case t.ExchangeType != "" || t.Delay > 0:
		return t.prefix + "-x", cmp.Or(t.ExchangeType, "direct")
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
	shape := keyShapes[0]
	if _, kind := t.exchange(); kind == "" || kind == "topic" {
		shape = keyShapes[1+binding%(len(keyShapes)-1)]
	}
	return fmt.Sprintf(shape, t.route(route), digits(t.Bindings), binding)
}

// source returns the name under which a consumer reads queue q.
func (t topology) source(consumer, q int) string {
	switch {
	case t.usesTopics():
		return t.route(q / t.Fanout)
	case t.ExchangeType == hashType:
		return fmt.Sprintf("%s.share%d", t.prefix, consumer)
	case t.TTL > 0:
		return t.queue(q) + ".dead"
	}
	return t.queue(q)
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
		Safe: t.Safe, ExactlyOnce: t.ExactlyOnce, Prefetch: t.Prefetch, Get: t.Get, ShuffleAcks: t.ShuffleAcks,
	}
	if t.shared() {
		// Each copy of a fan-out is a group of its own.
		o.Group = fmt.Sprintf("%s-g%d", t.prefix, consumer%t.Fanout)
	}
	for _, q := range t.queuesOf(consumer) {
		o.Sources = append(o.Sources, t.source(consumer, q))
	}
	return o
}

func (t topology) publishOptions(publisher int, body []byte) client.PublishOptions {
	o := client.PublishOptions{
		ClientID: fmt.Sprintf("%s-p%d", t.prefix, publisher), Body: body, Headers: t.Headers,
		Safe: t.Safe, ExactlyOnce: t.ExactlyOnce, Retain: t.Retain, Transactions: t.Transactions,
		Priorities: t.Priorities, Delay: t.Delay, KeyInHeader: t.ExchangeType == headersType,
	}
	o.Exchange, _ = t.exchange()
	o.Key, _, _ = t.firstKey()
	return o
}
