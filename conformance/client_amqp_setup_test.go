package conformance

import (
	"maps"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// briefTTL, in milliseconds, is for what a test waits to see expire.
	briefTTL = 100
	// endlessTTL is the top of Celery's and NServiceBus's delay ladder. Its low 32 bits are small.
	endlessTTL = int64(134217728000)
)

// declareQueue declares a durable queue with arguments.
func (c *amqpClient) declareQueue(arguments amqp.Table, bodies ...string) string {
	c.t.Helper()
	name := c.broker.queueName()
	check(c.t, errorOf(c.QueueDeclare(name, true, false, false, false, arguments)))
	c.publish("", name, bodies...)
	return name
}

// declareDying declares a queue with these arguments, and another that takes its dead letters.
func (c *amqpClient) declareDying(arguments amqp.Table) (queue, dead string) {
	c.t.Helper()
	dead = c.queue()
	all := amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead}
	maps.Copy(all, arguments)
	return c.declareQueue(all), dead
}

// exchangeName returns a name for an exchange that does not exist yet.
func (b *broker) exchangeName() string {
	name := unique()
	b.tidy(func(c *amqpClient) error { return c.ExchangeDelete(name, false, false) })
	return name
}

// declareExchange declares a durable exchange with arguments.
func (c *amqpClient) declareExchange(kind string, arguments amqp.Table) string {
	c.t.Helper()
	name := c.broker.exchangeName()
	check(c.t, c.ExchangeDeclare(name, kind, true, false, false, false, arguments))
	return name
}

// hasExchange asks on a channel of its own, since a no closes the channel.
func (c *amqpClient) hasExchange(name string) bool {
	c.t.Helper()
	return replyCode(c.sibling().ExchangeDeclarePassive(name, "", false, false, false, false, nil)) != amqp.NotFound
}

// unconfirmed opens another channel that is not in confirm mode, so it cannot use send or publish.
func (c *amqpClient) unconfirmed() *amqpClient {
	c.t.Helper()
	channel, err := c.conn.Channel()
	check(c.t, err)
	return &amqpClient{channel, c.t, c.broker, c.conn, channel.NotifyClose(make(chan *amqp.Error, 1))}
}

// post publishes persistent messages and waits for nothing.
func (c *amqpClient) post(exchange, key string, bodies ...string) {
	c.t.Helper()
	for _, message := range persistent(bodies...) {
		check(c.t, c.Publish(exchange, key, false, false, message))
	}
}

// verdicts publishes without pausing, and returns whether each message was acked or nacked.
func (c *amqpClient) verdicts(exchange, key string, bodies ...string) []bool {
	c.t.Helper()
	var confirms []*amqp.DeferredConfirmation
	for _, message := range persistent(bodies...) {
		confirm, err := c.PublishWithDeferredConfirm(exchange, key, false, false, message)
		check(c.t, err)
		confirms = append(confirms, confirm)
	}
	acked := make([]bool, len(confirms))
	for i, confirm := range confirms {
		acked[i] = confirm.Wait()
	}
	return acked
}

// isReturned publishes a mandatory message, whose return would come before its confirm.
func (c *amqpClient) isReturned(exchange, key, body string) bool {
	c.t.Helper()
	publisher := c.sibling()
	returns := publisher.NotifyReturn(make(chan amqp.Return, 1))
	confirm, err := publisher.PublishWithDeferredConfirm(exchange, key, true, false, persistent(body)[0])
	check(c.t, err)
	equal(c.t, "confirmed", confirm.Wait(), true)
	return len(returns) == 1
}

// startConsumer starts a consumer that has arguments or sends no acknowledgements.
func (c *amqpClient) startConsumer(queue string, noAck bool, arguments amqp.Table) *amqpConsumer {
	c.t.Helper()
	tag := unique()
	deliveries, err := c.Consume(queue, tag, noAck, false, false, false, arguments)
	check(c.t, err)
	return &amqpConsumer{c.t, tag, deliveries}
}

// expectEventually is expectQueue for messages that may still be on their way.
func (c *amqpClient) expectEventually(queue string, want ...string) []amqp.Delivery {
	c.t.Helper()
	c.awaitReady(queue, len(want))
	return c.expectQueue(queue, want...)
}

func notBefore(t *testing.T, start time.Time, milliseconds int) {
	t.Helper()
	// A broker's clock counts whole milliseconds.
	if elapsed := time.Since(start); elapsed < time.Duration(milliseconds-1)*time.Millisecond {
		t.Fatalf("happened after %v, want at least %d ms", elapsed, milliseconds)
	}
}
