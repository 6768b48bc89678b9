package conformance

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// amqpConnection has a watchdog that closes it, because the library's calls have no deadline.
type amqpConnection struct {
	*amqp.Connection
	watchdog *time.Timer
}

const watchdogPeriod = 3 * patience

// amqpClient is a channel in confirm mode, so whatever it has published is already in its queues.
type amqpClient struct {
	*amqp.Channel
	t      *testing.T
	broker *broker
	conn   *amqpConnection
	closed chan *amqp.Error
}

func (b *broker) dialAMQP(login string, config amqp.Config) (*amqpConnection, error) {
	conn, err := amqp.DialConfig("amqp://"+login+"@"+b.addresses["amqp"], config)
	if err != nil {
		return nil, err
	}
	hangUp := func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) }
	watchdog := time.AfterFunc(watchdogPeriod, hangUp)
	b.t.Cleanup(func() { watchdog.Stop(); hangUp() })
	return &amqpConnection{conn, watchdog}, nil
}

// amqp opens a connection with one channel.
func (b *broker) amqp() *amqpClient {
	b.t.Helper()
	conn, err := b.dialAMQP("guest:guest", amqp.Config{})
	check(b.t, err)
	return b.channelOn(conn)
}

func (b *broker) channelOn(conn *amqpConnection) *amqpClient {
	b.t.Helper()
	channel, err := conn.Channel()
	check(b.t, err)
	check(b.t, channel.Confirm(false))
	return &amqpClient{channel, b.t, b, conn, channel.NotifyClose(make(chan *amqp.Error, 1))}
}

// sibling opens another channel on the same connection.
func (c *amqpClient) sibling() *amqpClient {
	c.t.Helper()
	return c.broker.channelOn(c.conn)
}

// tidy undoes a test's work on an external broker, which outlives the run.
func (b *broker) tidy(undo func(*amqpClient) error) {
	if externalBroker() != "" {
		b.t.Cleanup(func() { check(b.t, undo(b.amqp())) })
	}
}

// queueName returns a name for a queue that does not exist yet.
func (b *broker) queueName() string {
	name := unique()
	b.tidy(func(c *amqpClient) error {
		_, err := c.QueueDelete(name, false, false, false)
		return err
	})
	return name
}

// queue declares a durable queue that holds the given messages.
func (c *amqpClient) queue(bodies ...string) string {
	c.t.Helper()
	name := c.broker.queueName()
	_, err := c.QueueDeclare(name, true, false, false, false, nil)
	check(c.t, err)
	c.publish("", name, bodies...)
	return name
}

// boundQueue declares a durable queue with a binding for each key.
func (c *amqpClient) boundQueue(exchange string, keys ...string) string {
	c.t.Helper()
	name := c.queue()
	for _, key := range keys {
		check(c.t, c.QueueBind(name, key, exchange, false, nil))
	}
	return name
}

// exchange declares a durable exchange.
func (c *amqpClient) exchange(kind string) string {
	c.t.Helper()
	name := unique()
	c.broker.tidy(func(c *amqpClient) error { return c.ExchangeDelete(name, false, false) })
	check(c.t, c.ExchangeDeclare(name, kind, true, false, false, false, nil))
	return name
}

func persistent(bodies ...string) []amqp.Publishing {
	messages := make([]amqp.Publishing, len(bodies))
	for i, body := range bodies {
		messages[i] = amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)}
	}
	return messages
}

// trySend publishes without pausing, and returns how many leading messages were confirmed.
func (c *amqpClient) trySend(exchange, key string, messages ...amqp.Publishing) (int, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var confirms []*amqp.DeferredConfirmation
	var sendErr error
	for _, message := range messages {
		confirm, err := c.PublishWithDeferredConfirm(exchange, key, false, false, message)
		if sendErr = err; err != nil {
			break
		}
		confirms = append(confirms, confirm)
	}
	for i, confirm := range confirms {
		if acked, err := confirm.WaitContext(ctx); !acked {
			return i, errors.Join(fmt.Errorf("message %d was not confirmed", i), err)
		}
	}
	return len(confirms), sendErr
}

func (c *amqpClient) send(exchange, key string, messages ...amqp.Publishing) {
	c.t.Helper()
	_, err := c.trySend(exchange, key, messages...)
	check(c.t, err)
}

// publish sends persistent messages and waits for their confirms.
func (c *amqpClient) publish(exchange, key string, bodies ...string) {
	c.t.Helper()
	c.send(exchange, key, persistent(bodies...)...)
}

// get takes a message that must be waiting, without acknowledging it.
func (c *amqpClient) get(queue string) amqp.Delivery {
	c.t.Helper()
	delivery, found, err := c.Get(queue, false)
	check(c.t, err)
	equal(c.t, "basic.get found a message", found, true)
	return delivery
}

// expectQueue empties a queue, which must have held exactly these messages.
func (c *amqpClient) expectQueue(queue string, want ...string) []amqp.Delivery {
	c.t.Helper()
	var deliveries []amqp.Delivery
	var got []string
	for {
		delivery, found, err := c.Get(queue, true)
		check(c.t, err)
		if !found {
			equal(c.t, "messages in the queue", got, want)
			return deliveries
		}
		deliveries, got = append(deliveries, delivery), append(got, string(delivery.Body))
	}
}

// drain empties a long queue through a consumer.
func (c *amqpClient) drain(queue string, visit func(amqp.Delivery)) {
	c.t.Helper()
	c.publish("", queue, marker)
	check(c.t, c.Qos(500, 0, false))
	consumer := c.consume(queue)
	for {
		delivery := consumer.next()
		check(c.t, delivery.Ack(false))
		if string(delivery.Body) == marker {
			check(c.t, c.Cancel(consumer.tag, false))
			return
		}
		visit(delivery)
		c.conn.watchdog.Reset(watchdogPeriod)
	}
}

func (c *amqpClient) inspect(queue string) amqp.Queue {
	c.t.Helper()
	state, err := c.QueueDeclarePassive(queue, false, false, false, false, nil)
	check(c.t, err)
	return state
}

// awaitReady waits until a queue has that many messages ready for delivery.
func (c *amqpClient) awaitReady(queue string, count int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("the queue has %d messages ready", count), func() bool {
		return c.inspect(queue).Messages == count
	})
}

// hasQueue asks on a channel of its own, since a no closes the channel.
func (c *amqpClient) hasQueue(name string) bool {
	c.t.Helper()
	_, err := c.sibling().QueueDeclarePassive(name, false, false, false, false, nil)
	return replyCode(err) != amqp.NotFound
}

// expectClosed waits for the broker to close the channel, or its connection, with a reply code.
func (c *amqpClient) expectClosed(code int) {
	c.t.Helper()
	reason := await(c.t, "the channel to close", c.closed)
	equal(c.t, "reply code of "+reason.Reason, reason.Code, code)
}

// replyCode is 0 for no error, and -1 for one that is not AMQP's.
func replyCode(err error) int {
	if reply, ok := errors.AsType[*amqp.Error](err); ok {
		return reply.Code
	}
	if err != nil {
		return -1
	}
	return 0
}

// errorOf drops the result of a call that is made for its error.
func errorOf[T any](_ T, err error) error { return err }

// amqpConsumer acknowledges nothing by itself.
type amqpConsumer struct {
	t          *testing.T
	tag        string
	deliveries <-chan amqp.Delivery
}

func (c *amqpClient) consume(queue string) *amqpConsumer {
	c.t.Helper()
	tag := unique()
	deliveries, err := c.Consume(queue, tag, false, false, false, false, nil)
	check(c.t, err)
	return &amqpConsumer{c.t, tag, deliveries}
}

func (c *amqpConsumer) next() amqp.Delivery {
	c.t.Helper()
	return await(c.t, "an AMQP delivery", c.deliveries)
}

func (c *amqpConsumer) expect(bodies ...string) []amqp.Delivery {
	c.t.Helper()
	deliveries := make([]amqp.Delivery, len(bodies))
	for i, body := range bodies {
		deliveries[i] = c.next()
		equal(c.t, "body", string(deliveries[i].Body), body)
	}
	return deliveries
}

func redeliveredFlags(deliveries []amqp.Delivery) []bool {
	flags := make([]bool, len(deliveries))
	for i, delivery := range deliveries {
		flags[i] = delivery.Redelivered
	}
	return flags
}
