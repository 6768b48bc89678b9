package stomp

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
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
	id   string
	mode ackMode
	// A message's id, by which it is also acknowledged, is "session.number.tag".
	number   uint64
	idPrefix string
	consumer *core.Consumer
	ended    bool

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
	q, err := c.queueFor(f)
	if err != nil {
		return err
	}
	c.lastNumber++
	s := &subscription{connection: c, id: id, mode: mode, number: c.lastNumber, idPrefix: fmt.Sprintf("%s.%d.", c.session, c.lastNumber)}
	if s.consumer, err = c.client.Consume(q, options, c.conn.Sink(s)); err != nil {
		return err
	}
	c.subscriptions[id], c.numbered[s.number] = s, s
	// The receipt comes before the first message.
	if c.promiseReceipt(f) {
		if err := c.finishReceipts(); err != nil {
			return err
		}
	}
	s.consumer.Resume()
	return nil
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
	options.AutoAck, options.Arguments = mode == ackAuto, argumentsOf(f)
	return mode, options, nil
}

// queueFor finds or makes the queue that a SUBSCRIBE consumes from.
func (c *connection) queueFor(f *stomp.Frame) (*core.Queue, error) {
	text, err := requireHeader(f, "destination")
	if err != nil {
		return nil, err
	}
	from, err := parseDestination(text)
	if err != nil {
		return nil, err
	}
	if from.reply {
		return nil, fmt.Errorf("%s is only for sending", replyPrefix)
	}
	arguments := argumentsOf(f)
	if !from.topic {
		return c.client.EnsureQueue(core.QueueSpec{Name: string(from.name), Durable: true, Arguments: arguments})
	}
	if headerIs(f, "durable", "true") || headerIs(f, "persistent", "true") {
		return nil, errors.New("durable topic subscriptions are not supported: subscribe to a queue that is bound to amq.topic")
	}
	q, err := c.client.DeclareQueue(core.QueueSpec{
		Name: "stomp-subscription-" + rand.Text(), Exclusive: true, AutoDelete: true, Arguments: arguments,
	})
	if err != nil {
		return nil, err
	}
	return q, c.client.Bind(q.Name(), core.BindingSpec{Exchange: core.TopicExchange, Key: string(from.name)})
}

// argumentsOf gives the headers that start with "x-" the types that their text
// suggests, apart from those that hold a name.
func argumentsOf(f *stomp.Frame) (arguments message.Table) {
	for _, h := range f.Headers {
		name, value := string(h.Name), string(h.Value)
		number, notNumber := strconv.ParseInt(value, 10, 64)
		switch isName := strings.HasPrefix(name, "x-dead-letter-"); {
		case !strings.HasPrefix(name, "x-"):
		case !isName && notNumber == nil:
			arguments = arguments.AppendInt(name, number)
		case !isName && (value == "true" || value == "false"):
			arguments = arguments.AppendBool(name, value == "true")
		default:
			arguments = arguments.AppendString(name, value)
		}
	}
	return arguments
}

func headerIs(f *stomp.Frame, name, value string) bool {
	actual, _ := f.Header(name)
	return string(actual) == value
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
	c.client.Cancel(s.consumer)
	delete(c.subscriptions, id)
	s.ended = true
	s.forgetIfDone()
	return nil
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
	for _, s := range c.numbered {
		s.unacked.SettleAll(c.client, core.Requeue)
	}
}

func nackOutcome(f *stomp.Frame) core.Outcome {
	if headerIs(f, "requeue", "false") {
		return core.Reject
	}
	return core.Requeue
}

func (c *connection) settle(f *stomp.Frame, outcome core.Outcome) error {
	header := "id"
	if c.version < stomp.V12 {
		header = "message-id"
	}
	id, err := requireHeader(f, header)
	if err != nil {
		return err
	}
	if _, found := f.Header("transaction"); found {
		return errTransactions
	}
	s, tag := c.parseMessageID(id)
	known := false
	if s != nil {
		c.conn.Guarded(func() { known = s.unacked.Settle(c.client, tag, s.mode == ackCumulative, outcome) })
	}
	if !known {
		return fmt.Errorf("no message with the id %.64q awaits acknowledgement", id)
	}
	s.forgetIfDone()
	return nil
}

// parseMessageID returns nil for an id that this connection did not make.
func (c *connection) parseMessageID(id []byte) (s *subscription, tag uint64) {
	session, rest, _ := bytes.Cut(id, []byte("."))
	numberText, tagText, _ := bytes.Cut(rest, []byte("."))
	number, numberErr := strconv.ParseUint(alias.String(numberText), 10, 64)
	tag, tagErr := strconv.ParseUint(alias.String(tagText), 10, 64)
	if string(session) != c.session || numberErr != nil || tagErr != nil {
		return nil, 0
	}
	return c.numbered[number], tag
}
