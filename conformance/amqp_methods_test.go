package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A reply to any of these would be taken for the reply to the next call that waits, and fail it.
func TestAMQPNoWaitMethodsTakeEffectWithoutAReply(t *testing.T) {
	b := sharedBroker(t)
	c, queue, source, destination := b.amqp(), b.queueName(), b.exchangeName(), b.exchangeName()
	check(t, c.ExchangeDeclare(source, "fanout", true, false, false, true, nil))
	check(t, c.ExchangeDeclare(destination, "fanout", true, false, false, true, nil))
	check(t, errorOf(c.QueueDeclare(queue, true, false, false, true, nil)))
	check(t, errorOf(c.QueueDeclarePassive(queue, true, false, false, true, nil)))
	check(t, c.ExchangeBind(destination, "", source, true, nil))
	check(t, c.QueueBind(queue, "", destination, true, nil))
	c.publish(source, "", "purged")
	check(t, errorOf(c.QueuePurge(queue, true)))
	c.publish(source, "", "kept")
	check(t, c.ExchangeUnbind(destination, "", source, true, nil))
	c.publish(source, "", "unrouted")
	c.expectQueue(queue, "kept")

	deliveries, err := c.Consume(queue, "tag", true, false, false, true, nil)
	check(t, err)
	c.publish("", queue, "consumed")
	equal(t, "body", string(await(t, "a delivery", deliveries).Body), "consumed")
	check(t, c.Cancel("tag", true))
	equal(t, "queue", c.inspect(queue), amqp.Queue{Name: queue})

	check(t, errorOf(c.QueueDelete(queue, false, false, true)))
	check(t, c.ExchangeDelete(source, false, true))
	check(t, c.Qos(0, 0, false))
	equal(t, "queue and exchange exist", []bool{c.hasQueue(queue), c.hasExchange(source)}, []bool{false, false})
}

func TestAMQPConfirmSelectWithNoWait(t *testing.T) {
	c := sharedBroker(t).rawAMQP(0)
	c.write(amqpFrame(frameMethod, 1, confirmSelect+"\x01") + publishFrame(unique(), false) + headerFrame(0))
	equal(t, "delivery tag", c.expect(basicAck)[:8], long(0)+long(1))
}

func TestAMQPEmptyNameIsTheChannelsLastQueue(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange, earlier, last := c.exchange("direct"), c.queue("earlier"), c.queue()
	c.sibling().queue()
	// With an empty key as well, the key is the queue's name.
	check(t, c.QueueBind("", "", exchange, false, nil))
	check(t, c.QueueBind("", "k", exchange, false, nil))
	for _, key := range []string{last, "k", ""} {
		c.publish(exchange, key, key)
	}
	c.expectQueue("", last, "k")
	c.publish("", last, "purged")
	check(t, errorOf(c.QueuePurge("", false)))
	c.publish("", last, "m")
	c.consume("").expect("m")

	c.inspect(earlier) // a passive declare counts
	check(t, errorOf(c.QueueDelete("", false, false, false)))
	equal(t, "the queues exist", []bool{c.hasQueue(earlier), c.hasQueue(last)}, []bool{false, true})
}

func TestAMQPUnbindingWhatIsMissingSucceeds(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange := c.exchange("direct")
	check(t, c.QueueUnbind(unique(), "k", exchange, nil))
	check(t, c.QueueUnbind(c.queue(), "k", unique(), nil))
	check(t, c.ExchangeUnbind(unique(), "k", exchange, false, nil))
	check(t, c.ExchangeUnbind(exchange, "k", unique(), false, nil))
}

func TestAMQPIfEmptyOverlooksUnacknowledgedMessages(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue("held")
	c.get(queue)
	deleted, err := c.QueueDelete(queue, true, true, false)
	check(t, err)
	equal(t, "messages deleted", deleted, 0)
	equal(t, "the queue exists", c.hasQueue(queue), false)
}

func TestAMQPRecoverRedeliversWhatTheChannelHolds(t *testing.T) {
	c := sharedBroker(t).amqp()
	consumer := c.consume(c.queue(numbered(3)...))
	check(t, consumer.expect(numbered(3)...)[1].Ack(false))
	check(t, c.Recover(true)) //nolint:staticcheck // deprecated, but the broker still answers it
	again := consumer.expect("0", "2")
	equal(t, "redelivered", redeliveredFlags(again), []bool{true, true})
	equal(t, "delivery tag", again[0].DeliveryTag, 4)
	check(t, c.Ack(1, false))
	c.expectClosed(amqp.PreconditionFailed)
}

func TestAMQPRecoverAsyncHasNoReply(t *testing.T) {
	b := sharedBroker(t)
	c, raw := b.amqp(), b.rawAMQP(0)
	queue := c.queue("held")
	raw.write(amqpFrame(frameMethod, 1, basicGet+short(0)+shortstr(queue)+"\x00"))
	raw.expect(basicGetOk)
	raw.write(amqpFrame(frameMethod, 1, basicRecoverAsync+"\x01") + amqpFrame(frameMethod, 1, channelFlow+"\x01"))
	raw.expect(channelFlowOk)
	equal(t, "redelivered", c.consume(queue).expect("held")[0].Redelivered, true)
}
