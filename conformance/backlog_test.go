package conformance

import (
	"fmt"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The backlog is about 12 times the memory that its broker may give to queues.
const backlogLength = 3000

var smallMemory = []string{"--queue-memory", "1MiB"}

func backlogBody(i int) string { return fmt.Sprintf("%d ", i) + noise(i*37%8192, uint64(i)) }

// isTransient mixes the two kinds, both one by one and in long runs.
func isTransient(i int) bool { return i%3 == 1 || i/300 == 4 }

func span(from, to int) []int {
	var numbers []int
	for i := from; i < to; i++ {
		numbers = append(numbers, i)
	}
	return numbers
}

func publishBacklog(c *amqpClient, exchange string, numbers []int) {
	c.t.Helper()
	messages := make([]amqp.Publishing, len(numbers))
	for at, i := range numbers {
		messages[at] = amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(backlogBody(i))}
		if isTransient(i) {
			messages[at].DeliveryMode = amqp.Transient
		}
	}
	c.send(exchange, "", messages...)
}

// fillBacklog fans the backlog out to three queues. It then takes messages from the first, more
// than fit in memory, and requeues them backwards.
func fillBacklog(n *node, requeued int) (exchange string, queues []string) {
	n.t.Helper()
	c := n.amqp()
	exchange = c.exchange("fanout")
	queues = []string{c.boundQueue(exchange, ""), c.boundQueue(exchange, ""), c.boundQueue(exchange, "")}
	publishBacklog(c, exchange, span(0, backlogLength))

	check(n.t, c.Qos(requeued, 0, false))
	consumer := c.consume(queues[0])
	var held []amqp.Delivery
	for range requeued {
		held = append(held, consumer.next())
	}
	check(n.t, c.Cancel(consumer.tag, false))
	for _, delivery := range slices.Backward(held) {
		check(n.t, delivery.Reject(true))
	}
	c.awaitReady(queues[0], backlogLength)
	return exchange, queues
}

// expectBacklog drains a queue, and returns the numbers of the messages marked redelivered.
func expectBacklog(c *amqpClient, queue string, want []int) (redelivered []int) {
	c.t.Helper()
	equal(c.t, "messages ready", c.inspect(queue).Messages, len(want))
	c.drain(queue, func(delivery amqp.Delivery) {
		if len(want) == 0 {
			c.t.Fatalf("one message too many: %s", abridge(string(delivery.Body)))
		}
		equal(c.t, "body", string(delivery.Body), backlogBody(want[0]))
		if delivery.Redelivered {
			redelivered = append(redelivered, want[0])
		}
		want = want[1:]
	})
	equal(c.t, "messages missing", want, nil)
	return redelivered
}

func TestBacklogBeyondMemoryDrainsInOrder(t *testing.T) {
	const requeued = 600
	n := ownBroker(t, smallMemory...)
	exchange, queues := fillBacklog(n, requeued)
	c := n.amqp()
	equal(t, "redelivered", expectBacklog(c, queues[0], span(0, backlogLength)), span(0, requeued))

	// The other queues share their stored messages with the drained one and the deleted one.
	check(t, errorOf(c.QueueDelete(queues[1], false, false, false)))
	more := span(backlogLength, backlogLength+500)
	publishBacklog(c, exchange, more)
	equal(t, "redelivered", expectBacklog(c, queues[2], span(0, backlogLength+500)), nil)
	equal(t, "redelivered", expectBacklog(c, queues[0], more), nil)
}

func TestBacklogBeyondMemoryKeepsItsPersistentPartAcrossARestart(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		const requeued = 600
		exchange, queues := fillBacklog(n, requeued)
		check(t, errorOf(n.amqp().QueuePurge(queues[1], false)))
		restart()

		c := n.amqp()
		more := span(backlogLength, backlogLength+500)
		publishBacklog(c, exchange, more)
		want := append(slices.DeleteFunc(span(0, backlogLength), isTransient), more...)
		redelivered := expectBacklog(c, queues[0], want)
		for _, i := range slices.DeleteFunc(span(0, requeued), isTransient) {
			equal(t, fmt.Sprint("message ", i, " is marked redelivered"), slices.Contains(redelivered, i), true)
		}
		expectBacklog(c, queues[1], more)
		expectBacklog(c, queues[2], want)
	}, smallMemory...)
}
