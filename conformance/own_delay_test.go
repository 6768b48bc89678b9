package conformance

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// ownClient is for a test of Warren's own behaviour on the shared broker.
func ownClient(t *testing.T) *amqpClient {
	warrenOnly(t)
	return sharedBroker(t).amqp()
}

func (c *amqpClient) delayedExchange() string {
	c.t.Helper()
	return c.declareExchange("x-delayed-message", amqp.Table{"x-delayed-type": "direct"})
}

// withHeader returns persistent messages that have one header.
func withHeader(name string, value any, bodies ...string) []amqp.Publishing {
	messages := persistent(bodies...)
	for i := range messages {
		messages[i].Headers = amqp.Table{name: value}
	}
	return messages
}

func TestDelayedExchangeNeedsAType(t *testing.T) {
	c := ownClient(t)
	for _, arguments := range []amqp.Table{nil, {"x-delayed-type": "unknown"}, {"x-delayed-type": "x-delayed-message"}} {
		err := c.sibling().ExchangeDeclare(unique(), "x-delayed-message", true, false, false, false, arguments)
		equal(t, "reply code", replyCode(err), amqp.PreconditionFailed)
	}
}

func TestDelayedMessagesAreReleasedEachAtItsOwnTime(t *testing.T) {
	c := ownClient(t)
	exchange, key := c.delayedExchange(), unique()
	c.forward("amq.topic", key, exchange)
	consumer, start := c.consume(c.boundQueue(exchange, key)), time.Now()
	c.send(exchange, key, withHeader("x-delay", endlessTTL, "in years")...)
	c.publish(exchange, key, "at once")
	c.send("amq.topic", key, withHeader("x-delay", int16(200), numbered(50)...)...)
	c.broker.stomp().request("SEND", "text", "destination", "/topic/"+key, "x-delay", "1100")

	consumer.expect("at once")
	equal(t, "x-delay", consumer.expect("0")[0].Headers["x-delay"], any(int64(-200)))
	notBefore(t, start, 200)
	consumer.expect(numbered(50)[1:]...)
	equal(t, "x-delay", consumer.expect("text")[0].Headers["x-delay"], any(int64(-1100)))
	notBefore(t, start, 1100)
}

func TestDelayedMessageIsRoutedAtItsRelease(t *testing.T) {
	c := ownClient(t)
	exchange, deleted := c.delayedExchange(), c.delayedExchange()
	unbound, bound := c.boundQueue(exchange, "old"), c.boundQueue(deleted, "new")
	// The delays count from the commit, which follows the changes of topology.
	tx := c.inTransaction()
	returns := tx.NotifyReturn(make(chan amqp.Return, 3))
	for _, to := range [][2]string{{deleted, "new"}, {exchange, "old"}, {exchange, "new"}} {
		check(t, tx.Publish(to[0], to[1], true, false, withHeader("x-delay", 50, to[0]+to[1])[0]))
	}
	check(t, c.QueueUnbind(unbound, "old", exchange, nil))
	check(t, c.QueueBind(bound, "new", exchange, false, nil))
	check(t, c.ExchangeDelete(deleted, false, false))
	check(t, tx.TxCommit())
	equal(t, "returns", len(returns), 0)
	c.consume(bound).expect(exchange + "new")
	c.expectQueue(unbound)
	equal(t, "an unroutable message without a delay is returned", c.isReturned(exchange, "old", ""), true)
}

func retryArguments(kind string, least int) amqp.Table {
	return amqp.Table{"x-delayed-retry-type": kind, "x-delayed-retry-min": least}
}

func expectDeliveryCount(t *testing.T, delivery amqp.Delivery, count int64) {
	t.Helper()
	equal(t, "redelivered and x-delivery-count", []any{delivery.Redelivered, delivery.Headers["x-delivery-count"]}, []any{true, count})
}

func TestRetryTellsFailuresFromReturns(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	// Each takes the queue's first message and hands it back.
	for name, way := range map[string]struct {
		kind     string
		handBack func(c *amqpClient, queue string)
	}{
		"basic.reject":  {"failed", func(c *amqpClient, queue string) { check(c.t, c.get(queue).Reject(true)) }},
		"basic.nack":    {"returned", func(c *amqpClient, queue string) { check(c.t, c.get(queue).Nack(false, true)) }},
		"basic.recover": {"returned", func(c *amqpClient, queue string) { c.get(queue); check(c.t, c.Recover(true)) }}, //nolint:staticcheck // clients still send it
		"lost consumer": {"failed", func(c *amqpClient, queue string) {
			lost := c.broker.stomp()
			lost.subscribe("/queue/"+queue, "ack", "client")
			lost.next()
			lost.drop()
		}},
		"HTTP lease": {"failed", func(c *amqpClient, queue string) { c.broker.http().expect(queue, "lease=10ms", "0") }},
	} {
		t.Run(name, func(t *testing.T) {
			c := ownClient(t)
			for _, kind := range []string{"all", "failed", "returned", "disabled"} {
				waits, delay := kind == "all" || kind == way.kind, int(endlessTTL)
				if waits {
					delay = 150
				}
				queue, start := c.declareQueue(retryArguments(kind, delay), "0"), time.Now()
				way.handBack(c, queue)
				delivery := c.consume(queue).expect("0")[0]
				if check(t, delivery.Ack(false)); waits {
					notBefore(t, start, delay)
				}
				expectDeliveryCount(t, delivery, 1)
			}
		})
	}
}

func TestSTOMPNackIsAFailure(t *testing.T) {
	c := ownClient(t)
	s := c.broker.stomp()
	s.subscribe("/queue/"+c.declareQueue(retryArguments("failed", 150), "0"), "ack", "client-individual")
	first, start := s.next(), time.Now()
	s.settle("NACK", first)
	s.expectHeaders(s.next(), "redelivered", "true", "x-delivery-count", "1")
	notBefore(t, start, 150)
}

func TestRetryBacksOffAheadOfTheBacklogUntilTheLimit(t *testing.T) {
	c := ownClient(t)
	queue, dead := c.declareDying(amqp.Table{
		"x-delayed-retry-type": "all", "x-delayed-retry-min": 60, "x-delayed-retry-max": 130, "x-delivery-limit": 3,
	})
	c.publish("", queue, "poison", "backlog")
	delivery := c.get(queue)
	for i, delay := range []int{60, 120, 130} {
		start := time.Now()
		check(t, delivery.Reject(true))
		c.awaitReady(queue, 2)
		notBefore(t, start, delay)
		delivery = c.get(queue)
		expectDeliveryCount(t, delivery, int64(i+1))
	}
	check(t, delivery.Reject(true))
	equal(t, "reason", c.expectEventually(dead, "poison")[0].Headers["x-first-death-reason"], any("delivery_limit"))
	c.expectQueue(queue, "backlog")
}
