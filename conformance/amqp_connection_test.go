package conformance

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAMQPRefusesAWrongPassword(t *testing.T) {
	sharedBroker(t).rawAMQPLogin("wrong", "/", 0).expectConnectionClose(amqp.AccessRefused)
}

func TestAMQPRefusesAnUnknownUser(t *testing.T) {
	_, err := sharedBroker(t).dialAMQP(unique()+":guest", amqp.Config{})
	equal(t, "reply code", replyCode(err), amqp.AccessRefused)
}

func TestAMQPRefusesAnUnknownVhost(t *testing.T) {
	sharedBroker(t).rawAMQPLogin("guest", unique(), 0).expectConnectionClose(amqp.NotAllowed)
}

func TestAMQPAnnouncesItsCapabilities(t *testing.T) {
	capabilities, _ := sharedBroker(t).amqp().conn.Properties["capabilities"].(amqp.Table)
	for _, name := range []string{"publisher_confirms", "basic.nack", "consumer_cancel_notify", "authentication_failure_close"} {
		equal(t, name, capabilities[name], any(true))
	}
}

func TestAMQPProductIsWarren(t *testing.T) {
	warrenOnly(t)
	equal(t, "product", sharedBroker(t).amqp().conn.Properties["product"], any("Warren"))
}

func TestAMQPHeartbeatsKeepAnIdleConnectionOpen(t *testing.T) {
	c := sharedBroker(t).rawAMQP(1)
	// Long enough for the broker to give up on a client whose heartbeats it did not count.
	for start := time.Now(); time.Since(start) < 4*time.Second; {
		kind, _ := c.read()
		equal(t, "frame type", kind, frameHeartbeat)
		c.write(amqpFrame(frameHeartbeat, 0, ""))
	}
	c.write(amqpFrame(frameMethod, 2, channelOpen+shortstr("")))
	c.expect(channelOpenOk)
}

func TestAMQPClosesASilentConnectionAndRequeuesItsMessages(t *testing.T) {
	b := sharedBroker(t)
	observer := b.amqp()
	queue := observer.queue("held")
	silent := b.rawAMQP(1)
	silent.write(amqpFrame(frameMethod, 1, basicGet+short(0)+shortstr(queue)+"\x00"))
	silent.expect(basicGetOk)
	silent.awaitClose()
	equal(t, "redelivered", observer.consume(queue).expect("held")[0].Redelivered, true)
}

func TestAMQPChannelsCountTheirOwnDeliveryTags(t *testing.T) {
	first := sharedBroker(t).amqp()
	queue := first.queue(numbered(40)...)
	var channels []*amqpClient
	for range 20 {
		channels = append(channels, first.sibling())
	}
	for tag := range uint64(2) {
		for _, c := range channels {
			delivery := c.get(queue)
			equal(t, "delivery tag", delivery.DeliveryTag, tag+1)
			check(t, delivery.Ack(false))
		}
	}
	for _, c := range channels {
		check(t, c.Close())
	}
	first.sibling().expectQueue(queue)
}

func TestAMQPChannelErrors(t *testing.T) {
	t.Parallel()
	// A failed publish or ack has no reply, so each case's code is read from the channel's close.
	for name, tc := range map[string]struct {
		code    int
		provoke func(c *amqpClient) error
	}{
		"passive declare of a missing queue": {404, func(c *amqpClient) error {
			return errorOf(c.QueueDeclarePassive(unique(), false, false, false, false, nil))
		}},
		"passive declare of a missing exchange": {404, func(c *amqpClient) error {
			return c.ExchangeDeclarePassive(unique(), "direct", false, false, false, false, nil)
		}},
		"bind a missing queue":       {404, func(c *amqpClient) error { return c.QueueBind(unique(), "k", "amq.direct", false, nil) }},
		"bind to a missing exchange": {404, func(c *amqpClient) error { return c.QueueBind(c.queue(), "k", unique(), false, nil) }},
		"purge a missing queue":      {404, func(c *amqpClient) error { return errorOf(c.QueuePurge(unique(), false)) }},
		"get from a missing queue":   {404, func(c *amqpClient) error { _, _, err := c.Get(unique(), true); return err }},
		"consume a missing queue": {404, func(c *amqpClient) error {
			return errorOf(c.Consume(unique(), "", false, false, false, false, nil))
		}},
		"publish to a missing exchange": {404, func(c *amqpClient) error { return errorOf(c.trySend(unique(), "k", amqp.Publishing{})) }},
		"bind to the default exchange":  {403, func(c *amqpClient) error { return c.QueueBind(c.queue(), "k", "", false, nil) }},
		"delete a predeclared exchange": {403, func(c *amqpClient) error { return c.ExchangeDelete("amq.match", true, false) }},
		"reserved exchange name": {403, func(c *amqpClient) error {
			return c.ExchangeDeclare("amq."+unique(), "direct", false, false, false, false, nil)
		}},
		"reserved queue name": {403, func(c *amqpClient) error {
			return errorOf(c.QueueDeclare("amq."+unique(), true, false, false, false, nil))
		}},
		"redeclare a queue as transient": {406, func(c *amqpClient) error {
			return errorOf(c.QueueDeclare(c.queue(), false, false, false, false, nil))
		}},
		"redeclare a queue as auto-delete": {406, func(c *amqpClient) error {
			return errorOf(c.QueueDeclare(c.queue(), true, true, false, false, nil))
		}},
		"redeclare an exchange as another type": {406, func(c *amqpClient) error {
			return c.ExchangeDeclare(c.exchange("direct"), "fanout", true, false, false, false, nil)
		}},
		"redeclare an exchange as transient": {406, func(c *amqpClient) error {
			return c.ExchangeDeclare(c.exchange("direct"), "direct", false, false, false, false, nil)
		}},
		"delete if empty": {406, func(c *amqpClient) error { return errorOf(c.QueueDelete(c.queue("m"), false, true, false)) }},
		"delete if unused": {406, func(c *amqpClient) error {
			queue := c.queue()
			c.consume(queue)
			return errorOf(c.QueueDelete(queue, true, false, false))
		}},
		"ack an unknown tag":    {406, func(c *amqpClient) error { return c.Ack(99, false) }},
		"nack an unknown tag":   {406, func(c *amqpClient) error { return c.Nack(99, false, true) }},
		"reject an unknown tag": {406, func(c *amqpClient) error { return c.Reject(99, true) }},
		"ack twice": {406, func(c *amqpClient) error {
			delivery := c.get(c.queue("m"))
			check(c.t, delivery.Ack(false))
			return delivery.Ack(false)
		}},
		"oversized message": {406, func(c *amqpClient) error {
			return errorOf(c.trySend("", unique(), amqp.Publishing{Body: make([]byte, maxMessageSize+1)}))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			sibling := c.sibling()
			t.Log("the call returned:", tc.provoke(c))
			c.expectClosed(tc.code)
			sibling.expectQueue(sibling.queue("unharmed"), "unharmed")
		})
	}
}

func TestAMQPReusedConsumerTagClosesTheConnection(t *testing.T) {
	c := sharedBroker(t).amqp()
	sibling, queue := c.sibling(), c.queue()
	_, err := c.Consume(queue, c.consume(queue).tag, false, false, false, false, nil)
	equal(t, "reply code", replyCode(err), amqp.NotAllowed)
	sibling.expectClosed(amqp.NotAllowed)
}
