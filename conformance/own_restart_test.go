package conformance

import (
	"slices"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// storedDelay is about as long as a restart, so that the time may come before or after it.
const storedDelay = 1200

// storedFeatures each set something up, and return what checks it after a restart.
var storedFeatures = []func(c *amqpClient) func(c *amqpClient){
	storedDelays, storedCounts, storedKeys, storedLifetimes, storedLimits, storedRoutes, storedDeadLetter,
}

func TestQueueFeaturesSurviveARestart(t *testing.T) {
	forEachRestart(t, func(_ *testing.T, n *node, restart func()) {
		var checks []func(*amqpClient)
		c := n.amqp()
		for _, setUp := range storedFeatures {
			checks = append(checks, setUp(c))
		}
		c.queue(marker) // its confirm makes the settlements before it safe
		restart()
		for _, verify := range checks {
			verify(n.amqp())
		}
	})
}

func storedDelays(c *amqpClient) func(*amqpClient) {
	exchange, start := c.delayedExchange(), time.Now()
	queue, retrying := c.boundQueue(exchange, ""), c.declareQueue(retryArguments("all", storedDelay), "retried")
	c.send(exchange, "", withHeader("x-delay", endlessTTL, "in years")...)
	c.send(exchange, "", withHeader("x-delay", storedDelay, "0", "1")...)
	check(c.t, c.get(retrying).Reject(true))
	return func(c *amqpClient) {
		c.expectEventually(queue, "0", "1")
		notBefore(c.t, start, storedDelay)
		expectDeliveryCount(c.t, c.expectEventually(retrying, "retried")[0], 1)
	}
}

func storedCounts(c *amqpClient) func(*amqpClient) {
	queue, dead := c.declareDying(amqp.Table{"x-delivery-limit": 2})
	c.publish("", queue, "poison")
	check(c.t, c.get(queue).Reject(true))
	check(c.t, c.get(queue).Nack(false, true))
	return func(c *amqpClient) {
		delivery := c.get(queue)
		expectDeliveryCount(c.t, delivery, 2)
		check(c.t, delivery.Reject(true))
		c.expectEventually(dead, "poison")
	}
}

func storedKeys(c *amqpClient) func(*amqpClient) {
	queue := c.declareQueue(amqp.Table{"x-message-deduplication": true, "x-cache-size": 2})
	c.send("", queue, keyed("a", "b", "c")...)
	c.expectQueue(queue, "a", "b", "c")
	return func(c *amqpClient) {
		c.send("", queue, keyed("b", "c", "a")...)
		c.expectQueue(queue, "a")
	}
}

func storedLifetimes(c *amqpClient) func(*amqpClient) {
	byQueue, deadByQueue := c.declareDying(amqp.Table{"x-message-ttl": storedDelay})
	byMessage, deadByMessage := c.declareDying(nil)
	unused := c.declareQueue(amqp.Table{"x-expires": storedDelay})
	c.publish("", byQueue, "0")
	c.send("", byMessage, expiring("1", storedDelay), expiring("2", endlessTTL))
	return func(c *amqpClient) {
		c.expectEventually(deadByQueue, "0")
		c.expectEventually(deadByMessage, "1")
		c.expectQueue(byMessage, "2")
		c.awaitQueueExpiry(unused)
	}
}

func storedLimits(c *amqpClient) func(*amqpClient) {
	ranked := c.declareQueue(amqp.Table{"x-max-priority": 5})
	c.send("", ranked, prioritized("1a", "5a", "3a")...)
	small := c.declareQueue(amqp.Table{"x-max-length-bytes": 10, "x-overflow": "reject-publish"}, "1234", "5678")
	return func(c *amqpClient) {
		c.send("", ranked, prioritized("3b", "9a")...)
		c.expectQueue(ranked, "5a", "9a", "3a", "3b", "1a")
		equal(c.t, "confirms", c.verdicts("", small, "abc", "ab"), []bool{false, true})
	}
}

func storedRoutes(c *amqpClient) func(*amqpClient) {
	source, hash := c.exchange("fanout"), c.exchange("x-consistent-hash")
	c.forward(source, "", hash)
	queues := []string{c.boundQueue(hash, "1"), c.boundQueue(hash, "2"), c.boundQueue(hash, "1")}
	before := placeKeys(c, queues, 60, byRoutingKey(c, source))
	return func(c *amqpClient) {
		for _, queue := range queues {
			c.expectQueue(queue)
		}
		equal(c.t, "places of keys", placeKeys(c, queues, 60, byRoutingKey(c, source)), before)
	}
}

func storedDeadLetter(c *amqpClient) func(*amqpClient) {
	dead := unique()
	rejectNext(c, c.declareQueue(amqp.Table{
		"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead, "x-dead-letter-strategy": "at-least-once",
	}, "kept"))
	return func(c *amqpClient) {
		check(c.t, errorOf(c.QueueDeclare(dead, true, false, false, false, nil)))
		c.expectEventually(dead, "kept")
	}
}

func TestBacklogBeyondMemoryIsDelayedRankedAndExpired(t *testing.T) {
	const length = 800 // about three times the memory, in each of three places
	n := ownBroker(t, smallMemory...)
	c := n.amqp()
	exchange, ranked := c.delayedExchange(), c.declareQueue(amqp.Table{"x-max-priority": 2})
	released := c.boundQueue(exchange, "")
	mortal, dead := c.declareDying(nil)
	// Nothing behind this message expires while it is at the front.
	c.publish("", mortal, marker)
	messages := make([]amqp.Publishing, length)
	for i := range messages {
		messages[i] = withHeader("x-delay", storedDelay, backlogBody(i))[0]
		if messages[i].Priority = uint8(i % 3); isTransient(i / 2) {
			messages[i].DeliveryMode = amqp.Transient
		}
	}
	c.send(exchange, "", messages...)
	c.send("", ranked, messages...)
	for i := range messages {
		messages[i].Expiration = strconv.Itoa(1 + i%briefTTL)
	}
	c.send("", mortal, messages...)
	check(t, c.get(mortal).Ack(false))

	for _, queue := range []string{released, dead} {
		c.awaitReady(queue, length)
		expectBacklog(c, queue, span(0, length))
	}
	byPriority := span(0, length)
	slices.SortStableFunc(byPriority, func(a, b int) int { return b%3 - a%3 })
	expectBacklog(c, ranked, byPriority)
}

func TestRestartIsNoFailureOfTheMessagesThatWereHeld(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		c := n.amqp()
		queue := c.declareQueue(amqp.Table{"x-delivery-limit": 0}, "m")
		c.consume(queue).expect("m")
		restart()
		delivery := n.amqp().get(queue)
		equal(t, "redelivered and count", []any{delivery.Redelivered, delivery.Headers["x-delivery-count"]}, []any{true, nil})
	})
}
