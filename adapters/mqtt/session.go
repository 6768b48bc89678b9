package mqtt

import (
	"crypto/sha256"
	"fmt"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
	"github.com/warrenmq/warren/protocols/mqtt"
)

const (
	maxQoS = 1
	// maxInFlight limits the messages that a client has yet to acknowledge.
	maxInFlight = 1024
	qosArgument = "qos"
)

// session is a client's queue and subscriptions.
type session struct {
	// queue is nil in a clean session that has not subscribed.
	queue    *core.Queue
	consumer *core.Consumer

	// These are shared with deliveries, and guarded by the connection.
	filters *topic.Trie[subscription]
	// atQoS0 counts the filters that ask for QoS 0.
	atQoS0   int
	matcher  topic.Matcher[subscription]
	topic    []byte
	inFlight transport.Unacked
	lastTag  uint64
	// blocked says that a delivery waits for its packet id to come free.
	blocked bool
}

type subscription struct {
	exists bool
	qos    byte
}

func (c *connection) queueName() string {
	name := "mqtt-session-" + c.identity.clientID
	if len(name) > core.MaxNameSize {
		return fmt.Sprintf("mqtt-session#%x", sha256.Sum256([]byte(name)))
	}
	return name
}

// openSession resumes or discards the stored session, and reports whether it
// resumed one.
func (c *connection) openSession(clean bool) (present bool, err error) {
	c.session.filters = topic.New[subscription](topic.MQTT)
	_, err = c.client.Queue(c.queueName())
	if err != nil && !core.IsNotFound(err) {
		return false, err
	}
	present = err == nil
	switch {
	case !clean:
		return present, c.attach(core.QueueSpec{Name: c.queueName(), Durable: true})
	case present: // [MQTT-3.1.2-6]
		_, err = c.client.DeleteQueue(c.queueName(), core.DeleteConditions{})
		return false, err
	default:
		return false, nil
	}
}

func (c *connection) attach(spec core.QueueSpec) error {
	q, err := c.client.DeclareQueue(spec)
	if err != nil {
		return err
	}
	for _, b := range c.client.Bindings(q) {
		if qos, ok := b.Arguments.Get(qosArgument).Int(); ok && b.Filter {
			c.session.setFilter(b.Key, subscription{true, byte(qos)})
		}
	}
	c.session.consumer, err = c.client.Consume(q, core.ConsumeOptions{Prefetch: maxInFlight}, c.conn.Sink(c))
	if err == nil {
		c.session.queue = q
	}
	return err
}

// setFilter returns what the filter had before.
func (s *session) setFilter(filter string, to subscription) (from subscription) {
	at := s.filters.At(filter)
	from, *at = *at, to
	if from.exists && from.qos == 0 {
		s.atQoS0--
	}
	if !to.exists {
		s.filters.Delete(filter)
	} else if to.qos == 0 {
		s.atQoS0++
	}
	return from
}

func (s subscription) binding(filter string) *core.BindingSpec {
	if !s.exists {
		return nil
	}
	return &core.BindingSpec{
		Exchange: core.TopicExchange, Key: filter, Filter: true, Arguments: message.Table{}.AppendInt(qosArgument, int64(s.qos)),
	}
}

// resubscribe replaces a filter's subscription [MQTT-3.8.4-3].
func (c *connection) resubscribe(filter string, to subscription) error {
	var from subscription
	c.conn.Guarded(func() { from = c.session.setFilter(filter, to) })
	if !from.exists && !to.exists {
		return nil
	}
	return c.client.Rebind(c.session.queue.Name(), from.binding(filter), to.binding(filter))
}

func (c *connection) subscribe(frame mqtt.Frame) error {
	packet, err := mqtt.DecodeSubscribe(frame)
	if err != nil {
		return err
	}
	if c.session.queue == nil {
		if err := c.attach(core.QueueSpec{Name: c.queueName(), Exclusive: true}); err != nil {
			return err
		}
		c.resume()
	}
	granted := make([]byte, len(packet.Subscriptions))
	for i, s := range packet.Subscriptions {
		granted[i] = min(s.QoS, maxQoS)
		if err := c.resubscribe(s.Filter, subscription{true, granted[i]}); err != nil {
			return err
		}
	}
	if c.answers, err = (mqtt.Suback{ID: packet.ID, Codes: granted}).Append(c.answers); err != nil {
		return err
	}
	// Not left to the end of the run, or the run's own messages would overtake it.
	return c.answers.SendWhenSafe(c.client, c.conn)
}

func (c *connection) unsubscribe(frame mqtt.Frame) error {
	packet, err := mqtt.DecodeUnsubscribe(frame)
	if err != nil {
		return err
	}
	for _, filter := range packet.Filters {
		if err := c.resubscribe(filter, subscription{}); err != nil {
			return err
		}
	}
	c.answers = mqtt.Unsuback{ID: packet.ID}.Append(c.answers)
	return nil
}
