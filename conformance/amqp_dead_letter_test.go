package conformance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// death is an entry of x-death, without its time.
func death(queue, reason string, count int64, exchange string, keys ...any) amqp.Table {
	return amqp.Table{"queue": queue, "reason": reason, "count": count, "exchange": exchange, "routing-keys": keys}
}

// deathHeaders takes the first death, and all of x-death, in which the last death is the first entry.
func deathHeaders(first amqp.Table, deaths ...any) amqp.Table {
	headers := amqp.Table{"x-death": deaths}
	for _, field := range []string{"queue", "reason", "exchange"} {
		headers["x-first-death-"+field] = first[field]
		headers["x-last-death-"+field] = deaths[0].(amqp.Table)[field]
	}
	return headers
}

// timeless returns a dead letter's headers without the times in x-death, which must be recent.
func timeless(t *testing.T, letter amqp.Delivery) amqp.Table {
	t.Helper()
	deaths, _ := letter.Headers["x-death"].([]any)
	for _, entry := range deaths {
		entry, _ := entry.(amqp.Table)
		if at, _ := entry["time"].(time.Time); time.Since(at).Abs() > time.Hour {
			t.Fatalf("no recent time in %v", entry)
		}
		delete(entry, "time")
	}
	return letter.Headers
}

func rejectNext(c *amqpClient, queue string) {
	c.t.Helper()
	c.awaitReady(queue, 1)
	check(c.t, c.get(queue).Reject(false))
}

func TestAMQPDeadLetterRecordsItsDeath(t *testing.T) {
	t.Parallel()
	byItself := func(*amqpClient, string) {}
	for name, tc := range map[string]struct {
		reason     string
		arguments  amqp.Table
		expiration string
		kill       func(c *amqpClient, queue string)
	}{
		"reject":                    {"rejected", amqp.Table{}, "", rejectNext},
		"reject with an expiration": {"rejected", amqp.Table{}, "600000", rejectNext},
		"nack":                      {"rejected", amqp.Table{}, "", func(c *amqpClient, q string) { check(c.t, c.get(q).Nack(true, false)) }},
		"x-message-ttl":             {"expired", amqp.Table{"x-message-ttl": 1}, "", byItself},
		"expiration":                {"expired", amqp.Table{}, "1", byItself},
		"x-max-length":              {"maxlen", amqp.Table{"x-max-length": 0}, "", byItself},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			exchange, deadExchange := c.exchange("direct"), c.exchange("direct")
			tc.arguments["x-dead-letter-exchange"] = deadExchange
			queue, dead := c.declareQueue(tc.arguments), c.boundQueue(deadExchange, "key")
			check(t, c.QueueBind(queue, "key", exchange, false, nil))
			message := everyProperty()
			message.Headers, message.Expiration = amqp.Table{"own": int16(7)}, tc.expiration
			c.send(exchange, "key", message)
			tc.kill(c, queue)

			entry := death(queue, tc.reason, 1, exchange, "key")
			if tc.expiration != "" {
				entry["original-expiration"] = tc.expiration
			}
			message.Headers, message.Expiration = deathHeaders(entry, entry), ""
			message.Headers["own"] = int16(7)
			letter := c.consume(dead).next()
			equal(t, "headers", timeless(t, letter), message.Headers)
			equal(t, "message", asPublished(letter), message)
			equal(t, "exchange, key and redelivered", []any{letter.Exchange, letter.RoutingKey, letter.Redelivered}, []any{deadExchange, "key", false})
			c.expectQueue(queue)
		})
	}
}

func TestAMQPDeathsAreCountedByQueueAndReason(t *testing.T) {
	b := sharedBroker(t)
	c, first, second := b.amqp(), b.queueName(), b.queueName()
	for queue, next := range map[string]string{first: second, second: first} {
		check(t, errorOf(c.QueueDeclare(queue, true, false, false, false, amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": next})))
	}
	c.send("", first, expiring("m", 1))
	for _, queue := range []string{second, first, second} {
		rejectNext(c, queue)
	}
	expired := death(first, "expired", 1, "", first)
	expired["original-expiration"] = "1"
	letter := c.expectEventually(first, "m")[0]
	equal(t, "headers", timeless(t, letter),
		deathHeaders(expired, death(second, "rejected", 2, "", second), death(first, "rejected", 1, "", first), expired))

	// The history that a client publishes is not added to.
	c.send("", second, asPublished(letter))
	rejectNext(c, second)
	again := death(second, "rejected", 1, "", second)
	equal(t, "headers after republishing", timeless(t, c.expectEventually(first, "m")[0]), deathHeaders(again, again))
}

func TestAMQPRepeatedDeathKeepsTheTimeOfTheFirst(t *testing.T) {
	b := sharedBroker(t)
	c, queue := b.amqp(), b.queueName()
	check(t, errorOf(c.QueueDeclare(queue, true, false, false, false, amqp.Table{"x-dead-letter-exchange": ""})))
	c.publish("", queue, "m")
	consumer := c.consume(queue)
	dieAgain := func(delivery amqp.Delivery) (amqp.Delivery, time.Time) {
		check(t, delivery.Reject(false))
		letter := consumer.next()
		deaths, _ := letter.Headers["x-death"].([]any)
		equal(t, "entries in x-death", len(deaths), 1)
		entry, _ := deaths[0].(amqp.Table)
		at, _ := entry["time"].(time.Time)
		timeless(t, letter)
		return letter, at
	}
	letter, first := dieAgain(consumer.next())
	eventually(t, "the next second has begun", func() bool { return time.Since(first) > time.Second })
	_, second := dieAgain(letter)
	equal(t, "time", second, first)
}

func TestAMQPEmptyDeadLetterArgumentsAreNotAbsentOnes(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange, deadExchange := c.exchange("fanout"), c.exchange("direct")
	byName, byEmptyKey := c.queue(), c.boundQueue(deadExchange, "")
	for _, arguments := range []amqp.Table{{"x-dead-letter-exchange": ""}, {"x-dead-letter-exchange": deadExchange, "x-dead-letter-routing-key": ""}} {
		arguments["x-message-ttl"] = 0
		check(t, c.QueueBind(c.declareQueue(arguments), "", exchange, false, nil))
	}
	c.publish(exchange, byName, "m")
	for queue, want := range map[string][]string{byName: {"", byName}, byEmptyKey: {deadExchange, ""}} {
		letter := c.expectEventually(queue, "m")[0]
		equal(t, "exchange and key", []string{letter.Exchange, letter.RoutingKey}, want)
	}
}

func TestAMQPDeadLetterWithCCAndBCC(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		arguments amqp.Table
		reached   []string
	}{
		"its own keys":              {amqp.Table{}, []string{"to", "cc", "bcc"}},
		"x-dead-letter-routing-key": {amqp.Table{"x-dead-letter-routing-key": "new"}, []string{"new"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			exchange, deadExchange, dead := c.exchange("fanout"), c.exchange("direct"), map[string]string{}
			for _, key := range []string{"to", "cc", "bcc", "new"} {
				dead[key] = c.boundQueue(deadExchange, key)
			}
			tc.arguments["x-dead-letter-exchange"] = deadExchange
			queue := c.declareQueue(tc.arguments)
			check(t, c.QueueBind(queue, "", exchange, false, nil))
			c.send(exchange, "to", amqp.Publishing{Headers: amqp.Table{"CC": []any{"cc"}, "BCC": []any{"bcc"}}, Body: []byte("m")})
			rejectNext(c, queue)
			for _, key := range tc.reached {
				t.Log("bound with", key)
				headers := timeless(t, c.expectEventually(dead[key], "m")[0])
				equal(t, "CC, BCC and x-death", []any{headers["CC"], headers["BCC"], headers["x-death"]},
					[]any{[]any{"cc"}, nil, []any{death(queue, "rejected", 1, exchange, "to", "cc")}})
			}
			for _, queue := range dead {
				c.expectQueue(queue)
			}
		})
	}
}

func TestAMQPDeadLetterCycleWithoutARejectionIsCut(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		limit  string
		length int
	}{"expiry, one queue": {"x-message-ttl", 1}, "expiry, two queues": {"x-message-ttl", 2}, "overflow": {"x-max-length", 2}} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			exchange := c.exchange("topic")
			witness, keys := c.boundQueue(exchange, "#"), numbered(tc.length)
			for i, key := range keys {
				queue := c.declareQueue(amqp.Table{tc.limit: 0, "x-dead-letter-exchange": exchange, "x-dead-letter-routing-key": keys[(i+1)%len(keys)]})
				check(t, c.QueueBind(queue, key, exchange, false, nil))
			}
			c.publish(exchange, "0", "m")
			// The witness sees the publish and each death: only the copy that closes the cycle is dropped.
			c.awaitReady(witness, tc.length+1)
			c.outlast(briefTTL)
			equal(t, "copies seen", c.inspect(witness).Messages, tc.length+1)
		})
	}
}

func TestAMQPDeadLetterExchangeIsLookedUpAtEachDeath(t *testing.T) {
	b := sharedBroker(t)
	c, exchange := b.amqp(), b.exchangeName()
	queue := c.declareQueue(amqp.Table{"x-dead-letter-exchange": exchange}, "dropped")
	rejectNext(c, queue)
	c.expectQueue(queue)
	check(t, c.ExchangeDeclare(exchange, "fanout", true, false, true, false, nil)) // it may be internal
	dead := c.boundQueue(exchange, "")
	c.publish("", queue, "kept")
	rejectNext(c, queue)
	c.expectEventually(dead, "kept")
}

func TestAMQPAckPurgeAndDeleteMakeNoDeadLetters(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue, dead := c.declareDying(nil)
	c.publish("", queue, "acked", "purged")
	check(t, c.get(queue).Ack(false))
	check(t, errorOf(c.QueuePurge(queue, false)))
	c.publish("", queue, "deleted")
	check(t, errorOf(c.QueueDelete(queue, false, false, false)))
	c.publish("", dead, marker)
	c.expectQueue(dead, marker)
}

func TestAMQPDeliveryLimit(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		limit    int
		giveBack func(c *amqpClient, tag uint64) error
	}{
		"reject":        {2, func(c *amqpClient, tag uint64) error { return c.Reject(tag, true) }},
		"nack":          {1, func(c *amqpClient, tag uint64) error { return c.Nack(tag, false, true) }},
		"channel close": {1, func(c *amqpClient, _ uint64) error { return c.Close() }},
		"limit 0":       {0, func(c *amqpClient, tag uint64) error { return c.Reject(tag, true) }},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			queue, dead := c.declareDying(amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": tc.limit})
			c.publish("", queue, "m")
			for _, count := range []any{nil, int64(1), int64(2)}[:tc.limit+1] {
				worker := c.sibling()
				consumer := worker.consume(queue)
				delivery := consumer.expect("m")[0]
				equal(t, "x-delivery-count and redelivered", []any{delivery.Headers["x-delivery-count"], delivery.Redelivered}, []any{count, count != nil})
				check(t, worker.Cancel(consumer.tag, false))
				check(t, tc.giveBack(worker, delivery.DeliveryTag))
			}
			entry := death(queue, "delivery_limit", 1, "", queue)
			equal(t, "headers", timeless(t, c.expectEventually(dead, "m")[0]), deathHeaders(entry, entry))
			c.expectQueue(queue)
		})
	}
}

// Celery and NServiceBus write a delay in binary in the routing key. Each level holds a message
// whose bit is 1 for its power of two, and passes on one whose bit is 0.
func TestAMQPDelayLadder(t *testing.T) {
	c := sharedBroker(t).amqp()
	const levels = 3
	below := c.exchange("topic")
	consumer := c.consume(c.boundQueue(below, "#.address"))
	for level := range levels {
		exchange, higherBits := c.exchange("topic"), strings.Repeat("*.", levels-1-level)
		queue := c.declareQueue(amqp.Table{
			"x-queue-type": "quorum", "x-overflow": "reject-publish", "x-dead-letter-strategy": "at-least-once",
			"x-dead-letter-exchange": below, "x-message-ttl": int64(briefTTL << level),
		})
		check(t, c.QueueBind(queue, higherBits+"1.#", exchange, false, nil))
		c.forward(exchange, higherBits+"0.#", below)
		below = exchange
	}
	start, delays := time.Now(), map[string]int{}
	for _, delay := range []int{5, 0, 3} {
		key := fmt.Sprintf("%d.%d.%d.address", delay>>2, delay>>1&1, delay&1)
		delays[key] = delay * briefTTL
		c.publish(below, key, key)
	}
	for range len(delays) {
		delivery := consumer.next()
		equal(t, "routing key", delivery.RoutingKey, string(delivery.Body))
		notBefore(t, start, delays[delivery.RoutingKey])
		delete(delays, delivery.RoutingKey)
	}
	equal(t, "undelivered", delays, map[string]int{})
}
