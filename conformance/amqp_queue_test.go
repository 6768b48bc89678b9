package conformance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAMQPRedeclareReportsReadyMessagesAndConsumers(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue(numbered(3)...)
	check(t, c.Qos(1, 0, false))
	c.consume(queue).expect("0")
	want := amqp.Queue{Name: queue, Messages: 2, Consumers: 1}
	// An argument outside the fixed set that a redeclare compares makes no difference.
	got, err := c.QueueDeclare(queue, true, false, false, false, amqp.Table{"x-consumer-timeout": int32(3600000)})
	check(t, err)
	equal(t, "declare-ok", got, want)
	equal(t, "passive declare-ok", c.inspect(queue), want)
}

func TestAMQPDeletingAQueueRemovesItsMessagesAndBindings(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange := c.exchange("fanout")
	queue := c.boundQueue(exchange, "")
	c.publish(exchange, "", numbered(3)...)
	for _, want := range []int{3, 0} { // deleting a missing queue succeeds
		deleted, err := c.QueueDelete(queue, false, false, false)
		check(t, err)
		equal(t, "messages deleted", deleted, want)
	}
	equal(t, "the queue exists", c.hasQueue(queue), false)
	check(t, errorOf(c.QueueDeclare(queue, true, false, false, false, nil)))
	c.publish(exchange, "", "unrouted")
	c.expectQueue(queue)
}

func TestAMQPPurgeSparesUnacknowledgedMessages(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue(numbered(4)...)
	held := c.get(queue)
	purged, err := c.QueuePurge(queue, false)
	check(t, err)
	equal(t, "messages purged", purged, 3)
	check(t, held.Reject(true))
	c.publish("", queue, "later")
	c.expectQueue(queue, "0", "later")
}

func TestAMQPServerNamedQueuesAreDistinct(t *testing.T) {
	c := sharedBroker(t).amqp()
	for range 2 {
		queue, err := c.QueueDeclare("", false, false, true, false, nil)
		check(t, err)
		equal(t, queue.Name+" starts with amq.gen-", strings.HasPrefix(queue.Name, "amq.gen-"), true)
		c.publish("", queue.Name, "m")
		equal(t, "messages", c.inspect(queue.Name).Messages, 1)
	}
}

func TestAMQPExclusiveQueueBelongsToItsConnection(t *testing.T) {
	b := sharedBroker(t)
	owner, stranger, queue := b.amqp(), b.amqp(), unique()
	declaring := owner.sibling()
	check(t, errorOf(declaring.QueueDeclare(queue, false, false, true, false, nil)))
	check(t, declaring.Close())

	for name, err := range map[string]error{
		"declare": errorOf(stranger.sibling().QueueDeclare(queue, false, false, true, false, nil)),
		"passive": errorOf(stranger.sibling().QueueDeclarePassive(queue, false, false, false, false, nil)),
		"consume": errorOf(stranger.sibling().Consume(queue, "", true, false, false, false, nil)),
		"bind":    stranger.sibling().QueueBind(queue, queue, "amq.direct", false, nil),
		"purge":   errorOf(stranger.sibling().QueuePurge(queue, false)),
		"delete":  errorOf(stranger.sibling().QueueDelete(queue, false, false, false)),
	} {
		equal(t, "reply to a stranger's "+name, replyCode(err), amqp.ResourceLocked)
	}
	stranger.publish("", queue, "reply")
	owner.expectQueue(queue, "reply")

	check(t, owner.conn.Close())
	eventually(t, "the queue is gone", func() bool { return !stranger.hasQueue(queue) })
}

func TestAMQPAutoDeleteQueueGoesWithItsLastConsumer(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(c *amqpClient, tag string) error{
		"cancel":           func(c *amqpClient, tag string) error { return c.Cancel(tag, false) },
		"channel close":    func(c *amqpClient, _ string) error { return c.Close() },
		"connection close": func(c *amqpClient, _ string) error { return c.conn.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			b := sharedBroker(t)
			observer, first, last, queue := b.amqp(), b.amqp(), b.amqp(), b.queueName()
			check(t, errorOf(first.QueueDeclare(queue, true, true, false, false, nil)))
			observer.expectQueue(queue) // basic.get does not count as a consumer
			firstConsumer, lastConsumer := first.consume(queue), last.consume(queue)

			check(t, leave(first, firstConsumer.tag))
			eventually(t, "one consumer is left", func() bool { return observer.inspect(queue).Consumers == 1 })
			observer.publish("", queue, "m")
			lastConsumer.expect("m")

			check(t, leave(last, lastConsumer.tag))
			eventually(t, "the queue is gone", func() bool { return !observer.hasQueue(queue) })
		})
	}
}
