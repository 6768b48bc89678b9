package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAMQPConsumersTakeTurns(t *testing.T) {
	b := sharedBroker(t)
	publisher := b.amqp()
	queue := publisher.queue()
	consumers := []*amqpConsumer{b.amqp().consume(queue), b.amqp().consume(queue), b.amqp().consume(queue)}
	bodies := numbered(9)
	for _, body := range bodies {
		publisher.publish("", queue, body)
	}
	// Which consumer is first is the broker's choice.
	turns := map[string][]string{}
	for _, consumer := range consumers {
		first := string(consumer.next().Body)
		turns[first] = []string{string(consumer.next().Body), string(consumer.next().Body)}
	}
	equal(t, "turns", turns, map[string][]string{"0": {"3", "6"}, "1": {"4", "7"}, "2": {"5", "8"}})
}

func TestAMQPPrefetchLimitsUnacknowledgedMessages(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue(numbered(8)...)
	check(t, c.Qos(2, 0, false))
	consumer := c.consume(queue)
	held := consumer.expect("0", "1")
	equal(t, "next in the queue", string(c.sibling().get(queue).Body), "2")

	check(t, held[0].Ack(false))
	latest := consumer.expect("3")[0]
	equal(t, "next in the queue", string(c.sibling().get(queue).Body), "4")

	check(t, latest.Ack(true))
	consumer.expect("5", "6")
	c.expectQueue(queue, "7")
}

func TestAMQPPrefetchIsForEachConsumer(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue(numbered(5)...)
	check(t, c.Qos(1, 0, false))
	c.consume(queue).expect("0")
	busy := c.consume(queue)
	for _, body := range []string{"1", "2", "3", "4"} {
		check(t, busy.expect(body)[0].Ack(false))
	}
}

func TestAMQPAutoAckIgnoresPrefetchAndLeavesNothingToRedeliver(t *testing.T) {
	observer := sharedBroker(t).amqp()
	queue, c := observer.queue(numbered(5)...), observer.sibling()
	check(t, c.Qos(1, 0, false))
	deliveries, err := c.Consume(queue, "tag", true, false, false, false, nil)
	check(t, err)
	for _, body := range numbered(5) {
		delivery := await(t, "a delivery", deliveries)
		equal(t, "consumer tag and body", []string{delivery.ConsumerTag, string(delivery.Body)}, []string{"tag", body})
	}
	check(t, c.Close())
	observer.expectQueue(queue)
}

func TestAMQPSettlement(t *testing.T) {
	t.Parallel()
	// Messages "0" to "4" are held, with tags 1 to 5. Whatever is still held when the channel
	// closes comes back too, behind nothing that was published after it.
	for name, tc := range map[string]struct {
		settle    func(c *amqpClient) error
		requeued  int
		remaining []string
	}{
		"ack":                    {func(c *amqpClient) error { return c.Ack(3, false) }, 0, []string{"0", "1", "3", "4"}},
		"ack multiple":           {func(c *amqpClient) error { return c.Ack(3, true) }, 0, []string{"3", "4"}},
		"ack all with tag 0":     {func(c *amqpClient) error { return c.Ack(0, true) }, 0, nil},
		"reject":                 {func(c *amqpClient) error { return c.Reject(2, false) }, 0, []string{"0", "2", "3", "4"}},
		"nack multiple":          {func(c *amqpClient) error { return c.Nack(2, true, false) }, 0, []string{"2", "3", "4"}},
		"reject, requeue":        {func(c *amqpClient) error { return c.Reject(2, true) }, 1, numbered(5)},
		"nack, requeue":          {func(c *amqpClient) error { return c.Nack(4, false, true) }, 1, numbered(5)},
		"nack multiple, requeue": {func(c *amqpClient) error { return c.Nack(4, true, true) }, 4, numbered(5)},
	} {
		t.Run(name, func(t *testing.T) {
			observer := sharedBroker(t).amqp()
			queue, c := observer.queue(numbered(5)...), observer.sibling()
			consumer := c.consume(queue)
			consumer.expect(numbered(5)...)
			check(t, c.Cancel(consumer.tag, false))
			check(t, tc.settle(c))
			c.awaitReady(queue, tc.requeued)
			check(t, c.Close())
			observer.awaitReady(queue, len(tc.remaining))
			observer.expectQueue(queue, tc.remaining...)
		})
	}
}

func TestAMQPRequeueRestoresTheOriginalOrder(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue(numbered(6)...)
	held := []amqp.Delivery{c.get(queue), c.get(queue), c.get(queue), c.get(queue)}
	equal(t, "redelivered", redeliveredFlags(held), []bool{false, false, false, false})
	check(t, held[2].Reject(true))
	check(t, held[0].Nack(false, true))
	check(t, held[1].Ack(false))
	check(t, held[3].Reject(true))
	c.awaitReady(queue, 5)
	again := c.expectQueue(queue, "0", "2", "3", "4", "5")
	equal(t, "redelivered", redeliveredFlags(again), []bool{true, true, true, false, false})
}

func TestAMQPRequeuedMessageReturnsToTheConsumerWithANewTag(t *testing.T) {
	c := sharedBroker(t).amqp()
	check(t, c.Qos(1, 0, false))
	consumer := c.consume(c.queue("0", "1"))
	check(t, consumer.expect("0")[0].Reject(true))
	again := consumer.expect("0")[0]
	equal(t, "redelivered", again.Redelivered, true)
	equal(t, "delivery tag", again.DeliveryTag, 2)
}

func TestAMQPRedeliversWhenAConsumerGoes(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(c *amqpClient) error{
		"channel close":    func(c *amqpClient) error { return c.Close() },
		"channel error":    func(c *amqpClient) error { return c.Ack(99, false) },
		"connection close": func(c *amqpClient) error { return c.conn.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			b := sharedBroker(t)
			leaving, staying := b.amqp(), b.amqp()
			queue := leaving.queue(numbered(4)...)
			check(t, leaving.consume(queue).expect(numbered(4)...)[1].Ack(false))
			heir := staying.consume(queue)
			check(t, leave(leaving))
			equal(t, "redelivered", redeliveredFlags(heir.expect("0", "2", "3")), []bool{true, true, true})
		})
	}
}

func TestAMQPRedeliversWhenASocketDrops(t *testing.T) {
	b := sharedBroker(t)
	c, leaving := b.amqp(), b.rawAMQP(0)
	queue := c.queue("held")
	leaving.write(amqpFrame(frameMethod, 1, basicGet+short(0)+shortstr(queue)+"\x00"))
	leaving.expect(basicGetOk)
	leaving.drop()
	equal(t, "redelivered", c.consume(queue).expect("held")[0].Redelivered, true)
}

func TestAMQPCancelStopsDeliveriesAndKeepsThoseHeld(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue("held")
	consumer := c.consume(queue)
	held := consumer.expect("held")[0]
	check(t, c.Cancel(consumer.tag, false))
	check(t, c.Cancel("never-started", false))
	c.publish("", queue, "later")
	c.expectQueue(queue, "later")
	check(t, held.Ack(false))
	equal(t, "queue", c.inspect(queue), amqp.Queue{Name: queue})
}

func TestAMQPDeletingAQueueCancelsItsConsumers(t *testing.T) {
	b := sharedBroker(t)
	c := b.amqp()
	cancelled := c.NotifyCancel(make(chan string, 1))
	queue := c.queue("held")
	consumer := c.consume(queue)
	held := consumer.expect("held")[0]
	check(t, errorOf(b.amqp().QueueDelete(queue, false, false, false)))
	equal(t, "cancelled tag", await(t, "basic.cancel", cancelled), consumer.tag)
	check(t, held.Ack(false))
	c.expectQueue(c.queue("the channel is open"), "the channel is open")
}

func TestAMQPGetCountsTheMessagesLeft(t *testing.T) {
	c := sharedBroker(t).amqp()
	for i, delivery := range c.expectQueue(c.queue(numbered(3)...), numbered(3)...) {
		equal(t, "message count", int(delivery.MessageCount), 2-i)
	}
}
