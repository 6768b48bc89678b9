package stomp

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/stomp"
)

type ackMode int

const (
	ackAuto ackMode = iota
	ackCumulative
	ackIndividual
)

var ackModes = map[string]ackMode{"": ackAuto, "auto": ackAuto, "client": ackCumulative, "client-individual": ackIndividual}

// subscription implements transport.Subscriber.
type subscription struct {
	*connection
	id, destination string
	mode            ackMode
	// A message's id, by which it is also acknowledged, is "session.number.tag".
	number   uint64
	idPrefix string
	consumer *core.Consumer
	queue    *core.Queue
	// replies marks that of a /temp-queue/.
	ownsQueue, replies, ended bool

	// These are guarded by conn.
	lastTag uint64
	unacked transport.Unacked
}

// subscriptionID falls back on the destination, as STOMP 1.0 allows.
func (c *connection) subscriptionID(f *stomp.Frame) (string, error) {
	id, err := requireHeader(f, "id")
	if err != nil && c.version == stomp.V10 {
		id, err = requireHeader(f, "destination")
	}
	return string(id), err
}

func (c *connection) subscribe(f *stomp.Frame) error {
	id, err := c.subscriptionID(f)
	if err != nil {
		return err
	}
	if c.subscriptions[id] != nil {
		return fmt.Errorf("the subscription id %.64q is in use", id)
	}
	mode, options, err := parseSubscribe(f)
	if err != nil {
		return err
	}
	destination, _ := f.Header("destination")
	s := &subscription{id: id, destination: string(destination), mode: mode}
	if s.queue, s.ownsQueue, err = c.queueFor(f); err != nil {
		return err
	}
	if err := c.consume(s, options); err != nil {
		return err
	}
	// The receipt comes before the first message.
	if c.promiseReceipt(f) {
		if err := c.finishReceipts(); err != nil {
			return err
		}
	}
	s.consumer.Resume()
	return nil
}

func (c *connection) consume(s *subscription, options core.ConsumeOptions) (err error) {
	c.lastNumber++
	s.connection, s.number, s.idPrefix = c, c.lastNumber, fmt.Sprintf("%s.%d.", c.session, c.lastNumber)
	options.Tag, options.Channel = "T_"+s.id, onlyChannel // as in RabbitMQ
	if s.consumer, err = c.client.Consume(s.queue, options, c.conn.Sink(s)); err == nil {
		c.conn.Guarded(func() { c.subscriptions[s.id], c.numbered[s.number] = s, s })
	}
	return err
}

func parseSubscribe(f *stomp.Frame) (mode ackMode, options core.ConsumeOptions, err error) {
	name, _ := f.Header("ack")
	mode, known := ackModes[string(name)]
	if !known {
		return mode, options, fmt.Errorf("the 'ack' header must be auto, client or client-individual, not %.32q", name)
	}
	if text, found := f.Header("prefetch-count"); found {
		prefetch, err := strconv.ParseUint(string(text), 10, 31)
		if err != nil {
			return mode, options, fmt.Errorf("the 'prefetch-count' header must be a whole number, not %.32q", text)
		}
		options.Prefetch = int(prefetch)
	}
	options.AutoAck, options.Arguments = mode == ackAuto, argumentsOf(f, func(name string) bool { return strings.HasPrefix(name, "x-") })
	return mode, options, nil
}

// unsubscribe leaves delivered messages to be acknowledged still, as AMQP does.
func (c *connection) unsubscribe(f *stomp.Frame) error {
	id, err := c.subscriptionID(f)
	if err != nil {
		return err
	}
	s := c.subscriptions[id]
	if s == nil {
		return fmt.Errorf("there is no subscription %.64q", id)
	}
	var durable bool
	if err := cmp.Or(readFlag(f, "persistent", &durable), readFlag(f, "durable", &durable)); err != nil {
		return err
	}
	c.client.Cancel(s.consumer)
	c.conn.Guarded(func() { delete(c.subscriptions, id) })
	s.ended = true
	if s.forgetIfDone(); durable && s.ownsQueue {
		_, err = c.client.DeleteQueue(s.queue.Name(), core.DeleteConditions{})
	}
	return err
}

// forgetIfDone needs no lock: nothing is delivered to a subscription that has ended.
func (s *subscription) forgetIfDone() {
	if s.ended && s.unacked.Len() == 0 {
		delete(s.numbered, s.number)
	}
}

func (c *connection) endSubscriptions() {
	var consumers []*core.Consumer
	for _, s := range c.subscriptions {
		consumers = append(consumers, s.consumer)
	}
	c.client.Cancel(consumers...)
	c.conn.Guarded(func() {
		for _, s := range c.numbered {
			s.unacked.SettleAll(c.client, core.Requeue)
		}
	})
}
