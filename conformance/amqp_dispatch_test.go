package conformance

import (
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// prioritized takes bodies that start with their priority as one digit.
func prioritized(bodies ...string) []amqp.Publishing {
	messages := persistent(bodies...)
	for i, body := range bodies {
		messages[i].Priority = body[0] - '0'
	}
	return messages
}

func TestAMQPMessagePriorities(t *testing.T) {
	t.Parallel()
	sent := []string{"0a", "2a", "5a", "1a", "9a", "2b", "0b", "5b"}
	for name, tc := range map[string]struct {
		arguments amqp.Table
		want      []string
	}{
		"highest first":            {amqp.Table{"x-max-priority": 255}, []string{"9a", "5a", "5b", "2a", "2b", "1a", "0a", "0b"}},
		"capped at the maximum":    {amqp.Table{"x-max-priority": 2}, []string{"2a", "5a", "9a", "2b", "5b", "1a", "0a", "0b"}},
		"maximum 0 acts as 1":      {amqp.Table{"x-max-priority": 0}, []string{"2a", "5a", "1a", "9a", "2b", "5b", "0a", "0b"}},
		"ignored without argument": {nil, sent},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			queue := c.declareQueue(tc.arguments)
			c.send("", queue, prioritized(sent...)...)
			for _, delivery := range c.consume(queue).expect(tc.want...) {
				equal(t, "priority", strconv.Itoa(int(delivery.Priority)), string(delivery.Body[:1]))
			}
		})
	}
}

func TestAMQPRequeuedMessageKeepsItsPriorityAndPlace(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.declareQueue(amqp.Table{"x-max-priority": 9})
	c.send("", queue, prioritized("0a", "5a", "5b")...)
	held := c.get(queue)
	c.send("", queue, prioritized("9a")...)
	check(t, held.Reject(true))
	c.expectEventually(queue, "9a", "5a", "5b", "0a")
}

func TestAMQPFullPriorityQueueDropsWhatWouldBeDeliveredNext(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.declareQueue(amqp.Table{"x-max-priority": 9, "x-max-length": 2})
	c.send("", queue, prioritized("1a", "9a", "5a")...)
	c.expectQueue(queue, "5a", "1a")
}

func TestAMQPSingleActiveConsumerHandsOverInOrder(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		leave func(c *amqpClient, tag string) error
		heirs []string
	}{
		"cancel":           {func(c *amqpClient, tag string) error { return c.Cancel(tag, false) }, []string{"2", "3"}},
		"channel close":    {func(c *amqpClient, _ string) error { return c.Close() }, numbered(4)},
		"connection close": {func(c *amqpClient, _ string) error { return c.conn.Close() }, numbered(4)},
	} {
		t.Run(name, func(t *testing.T) {
			b := sharedBroker(t)
			c, leaving := b.amqp(), b.amqp()
			queue := c.declareQueue(amqp.Table{"x-single-active-consumer": true})
			check(t, leaving.Qos(2, 0, false))
			active, heir := leaving.consume(queue), c.consume(queue)
			c.sibling().consume(queue)
			c.publish("", queue, numbered(4)...)
			active.expect("0", "1")
			equal(t, "queue", c.inspect(queue), amqp.Queue{Name: queue, Messages: 2, Consumers: 3})
			check(t, tc.leave(leaving, active.tag))
			heir.expect(tc.heirs...)
		})
	}
}

func TestAMQPExclusiveConsumerFreesTheQueueWhenItGoes(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue()
	check(t, errorOf(c.Consume(queue, "sole", false, true, false, false, nil)))
	c.sibling().expectQueue(queue) // basic.get is not shut out
	check(t, c.Cancel("sole", false))
	c.publish("", queue, "m")
	c.sibling().consume(queue).expect("m")
}

func TestAMQPLowerPriorityConsumersGetWhatHigherOnesCannotTake(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue()
	check(t, c.Qos(2, 0, false))
	low, usual := c.startConsumer(queue, false, amqp.Table{"x-priority": int8(-1)}), c.consume(queue)
	high := c.startConsumer(queue, false, amqp.Table{"x-priority": int64(10)})
	c.publish("", queue, numbered(5)...)
	held := high.expect("0", "1")
	usual.expect("2", "3")
	low.expect("4")
	check(t, held[0].Ack(false))
	c.inspect(queue)
	c.publish("", queue, "5")
	high.expect("5")
}

func TestAMQPPrefetchIsFixedWhenAConsumerStarts(t *testing.T) {
	c := sharedBroker(t).amqp()
	first, second := c.queue(numbered(12)...), c.queue(numbered(12)...)
	check(t, c.Qos(1, 0, false))
	a := c.consume(first)
	check(t, c.Qos(10, 0, false))
	c.consume(second).expect(numbered(10)...)
	check(t, a.expect("0")[0].Ack(false))
	a.expect("1")
	equal(t, "messages left", []int{c.inspect(first).Messages, c.inspect(second).Messages}, []int{10, 2})
}

func TestAMQPGlobalPrefetchIsSharedAndFollowsChanges(t *testing.T) {
	c := sharedBroker(t).amqp()
	first, second := c.queue("a"), c.queue(numbered(8)...)
	expectNext := func(body string) {
		t.Helper()
		equal(t, "next in the queue", string(c.sibling().get(second).Body), body)
	}
	check(t, c.Qos(2, 0, true))
	held, b := c.consume(first).expect("a")[0], c.consume(second)
	b.expect("0")
	expectNext("1")
	check(t, held.Ack(false))
	b.expect("2")
	expectNext("3")
	check(t, c.Qos(3, 0, true))
	b.expect("4")
	expectNext("5")
	check(t, c.Qos(0, 0, true))
	b.expect("6", "7")
}

func TestAMQPPrefetchNeitherLimitsNorCountsGet(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue(numbered(5)...)
	check(t, c.Qos(1, 0, true))
	c.get(queue)
	c.consume(queue).expect("1")
	c.get(queue)
	c.expectQueue(queue, "3", "4")
}

// Celery raises the prefetch of its running consumer, with global=false unless the product is RabbitMQ.
func TestAMQPPrefetchOfPyAMQPFollowsChanges(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	conn, err := b.dialAMQP("guest:guest", amqp.Config{Properties: amqp.Table{"product": "py-amqp"}})
	check(t, err)
	c := b.channelOn(conn)
	queue := c.queue(numbered(4)...)
	check(t, c.Qos(1, 0, false))
	consumer := c.consume(queue)
	consumer.expect("0")
	check(t, c.Qos(3, 0, false))
	consumer.expect("1", "2")
	c.expectQueue(queue, "3")
}

// RabbitMQ does this too, but looks only once a minute.
func TestAMQPConsumerTimeoutClosesTheChannel(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	timeout := amqp.Table{"x-consumer-timeout": 3 * briefTTL}
	for name, tc := range map[string]struct{ queue, consumer amqp.Table }{"queue": {timeout, nil}, "consumer": {nil, timeout}} {
		t.Run(name+" argument", func(t *testing.T) {
			c := sharedBroker(t).amqp()
			queue, slow := c.declareQueue(tc.queue), c.sibling()
			// A redeclare keeps the old value.
			check(t, errorOf(c.QueueDeclare(queue, true, false, false, false, amqp.Table{"x-consumer-timeout": 3600000})))
			consumer := slow.startConsumer(queue, false, tc.consumer)
			c.publish("", queue, "acked")
			check(t, consumer.expect("acked")[0].Ack(false))
			c.outlast(briefTTL)

			start := time.Now()
			c.publish("", queue, "held")
			consumer.expect("held")
			slow.expectClosed(amqp.PreconditionFailed)
			notBefore(t, start, 3*briefTTL)
			equal(t, "redelivered", c.expectEventually(queue, "held")[0].Redelivered, true)
		})
	}
}

func TestAMQPConsumerPrefetchLiftsTheChannelLimit(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue(numbered(9)...)
	check(t, c.Qos(2, 0, true))
	check(t, c.Qos(5, 0, false))
	c.consume(queue).expect(numbered(5)...)
	c.awaitReady(queue, 4)
}

func TestAMQPConsumerTimeoutOutlastsCancel(t *testing.T) {
	warrenOnly(t)
	c := sharedBroker(t).amqp()
	queue, holder := c.declareQueue(amqp.Table{"x-consumer-timeout": 300}, "m"), c.sibling()
	consumer := holder.consume(queue)
	consumer.expect("m")
	_ = holder.Cancel(consumer.tag, false) // on a slow machine the time may be up already
	holder.expectClosed(amqp.PreconditionFailed)
	c.expectEventually(queue, "m")
}
