package conformance

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func expiring(body string, milliseconds any) amqp.Publishing {
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body), Expiration: fmt.Sprint(milliseconds)}
}

// outlast returns once the broker has expired a message that was published later than the call.
func (c *amqpClient) outlast(milliseconds int) {
	c.t.Helper()
	queue, dead := c.declareDying(amqp.Table{"x-message-ttl": milliseconds})
	c.publish("", queue, marker)
	c.expectEventually(dead, marker)
}

func TestAMQPMessageExpiresAtTheSoonerOfItsTwoLimits(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		arguments  amqp.Table
		expiration any
	}{
		"x-message-ttl":         {amqp.Table{"x-message-ttl": briefTTL}, ""},
		"expiration":            {nil, briefTTL},
		"the queue's is sooner": {amqp.Table{"x-message-ttl": briefTTL}, endlessTTL},
		"its own is sooner":     {amqp.Table{"x-message-ttl": endlessTTL}, briefTTL},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			queue, dead := c.declareDying(tc.arguments)
			graveyard, start := c.consume(dead), time.Now()
			c.send("", queue, expiring("0", tc.expiration), expiring("1", tc.expiration))
			graveyard.expect("0")
			notBefore(t, start, briefTTL)
			graveyard.expect("1")
			c.expectQueue(queue)
		})
	}
}

func TestAMQPLongLimitsAreNotCutTo32Bits(t *testing.T) {
	c := sharedBroker(t).amqp()
	for _, limit := range []int64{1<<32 + 1, 1 << 31, endlessTTL, 315360000000} {
		queue := c.declareQueue(amqp.Table{"x-message-ttl": limit, "x-expires": limit})
		c.send("", queue, expiring("m", limit))
		c.outlast(10)
		equal(t, "expiration", c.expectQueue(queue, "m")[0].Expiration, fmt.Sprint(limit))
	}
}

func TestAMQPZeroTTLDeliversAtOnceOrNever(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		arguments  amqp.Table
		expiration string
	}{"x-message-ttl": {amqp.Table{"x-message-ttl": 0}, ""}, "expiration": {nil, "0"}} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			queue, dead := c.declareDying(tc.arguments)
			c.send("", queue, expiring("no consumer", tc.expiration))
			check(t, c.Qos(1, 0, false))
			consumer := c.consume(queue)
			c.send("", queue, expiring("taken", tc.expiration), expiring("consumer busy", tc.expiration))
			consumer.expect("taken")
			c.expectEventually(dead, "no consumer", "consumer busy")
		})
	}
}

func TestAMQPMessageExpiresOnceItReachesTheHead(t *testing.T) {
	t.Parallel()
	for name, takeHead := range map[string]func(c *amqpClient, queue string){
		"basic.get": func(c *amqpClient, queue string) { c.get(queue) },
		"consumer": func(c *amqpClient, queue string) {
			check(c.t, c.Qos(1, 0, false))
			c.consume(queue).expect("head")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			queue, dead := c.declareDying(nil)
			c.send("", queue, expiring("head", ""), expiring("0", briefTTL), expiring("1", 2*briefTTL), expiring("tail", ""))
			takeHead(c, queue)
			c.expectEventually(dead, "0", "1")
			c.expectQueue(queue, "tail")
		})
	}
}

func TestAMQPExpiredMessageBehindTheHeadIsNeverDelivered(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue, dead := c.declareDying(nil)
	c.send("", queue, expiring("head", endlessTTL), expiring("stale", 1), expiring("tail", ""))
	c.outlast(briefTTL)
	c.consume(queue).expect("head", "tail")
	c.expectEventually(dead, "stale")
}

func TestAMQPHeldMessageExpiresOnlyWhenRequeued(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue, dead := c.declareDying(amqp.Table{"x-message-ttl": 5 * briefTTL})
	consumer := c.consume(queue)
	c.publish("", queue, "held")
	held := consumer.expect("held")[0]
	c.outlast(5*briefTTL + 10)
	c.expectQueue(dead)
	check(t, held.Reject(true))
	c.expectEventually(dead, "held")
	c.publish("", queue, marker)
	consumer.expect(marker)
}

// queueLease is x-expires in milliseconds, long enough that a busy machine renews it in time.
const queueLease = 1500

// awaitQueueExpiry watches by publishing, which unlike a passive declare does not renew a queue.
func (c *amqpClient) awaitQueueExpiry(queue string) {
	c.t.Helper()
	publisher := c.unconfirmed()
	returns := publisher.NotifyReturn(make(chan amqp.Return, patience/(10*time.Millisecond)+1))
	eventually(c.t, "the queue has expired", func() bool {
		check(c.t, publisher.Publish("", queue, true, false, amqp.Publishing{}))
		return len(returns) > 0
	})
}

func TestAMQPUnusedQueueExpiresWithoutDeadLettering(t *testing.T) {
	c := sharedBroker(t).amqp()
	start := time.Now()
	queue, dead := c.declareDying(amqp.Table{"x-expires": 3 * briefTTL})
	c.awaitQueueExpiry(queue)
	notBefore(t, start, 3*briefTTL)
	equal(t, "the queue exists", c.hasQueue(queue), false)
	c.expectQueue(dead)
}

func TestAMQPUseRenewsAnExpiringQueue(t *testing.T) {
	t.Parallel()
	arguments := amqp.Table{"x-expires": queueLease}
	for name, use := range map[string]func(c *amqpClient, queue string){
		"redeclare": func(c *amqpClient, queue string) {
			// A declare would also make an expired queue anew, but without its message.
			state, err := c.QueueDeclare(queue, true, false, false, false, arguments)
			check(c.t, err)
			equal(c.t, "messages", state.Messages, 1)
		},
		"passive declare": func(c *amqpClient, queue string) { c.inspect(queue) },
		"basic.get":       func(c *amqpClient, queue string) { c.get(queue) },
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			queue := c.declareQueue(arguments, "m")
			time.Sleep(2 * briefTTL * time.Millisecond) // so that a renewed lease ends later
			start := time.Now()
			use(c, queue)
			c.awaitQueueExpiry(queue)
			notBefore(t, start, queueLease)
		})
	}
}

func TestAMQPQueueExpiresOnlyAfterItsLastConsumer(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.declareQueue(amqp.Table{"x-expires": queueLease})
	consumer := c.consume(queue)
	c.outlast(queueLease + briefTTL)
	c.publish("", queue, "m")
	consumer.expect("m")
	start := time.Now()
	check(t, c.Cancel(consumer.tag, false))
	c.awaitQueueExpiry(queue)
	notBefore(t, start, queueLease)
}
