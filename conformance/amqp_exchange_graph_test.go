package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func (c *amqpClient) forward(source, key, destination string) {
	c.t.Helper()
	check(c.t, c.ExchangeBind(destination, key, source, false, nil))
}

func TestAMQPExchangeBindingRoutesAgainAtTheDestination(t *testing.T) {
	b := sharedBroker(t)
	c, internal := b.amqp(), b.exchangeName()
	check(t, c.ExchangeDeclare(internal, "direct", true, false, true, false, nil))
	source, queue := c.exchange("topic"), c.boundQueue(internal, "a.1", "b.1")
	c.forward(source, "a.*", internal)
	for key, returned := range map[string]bool{"a.1": false, "a.2": true, "b.1": true} {
		equal(t, key+" returned", c.isReturned(source, key, key), returned)
	}
	equal(t, "exchange", c.expectQueue(queue, "a.1")[0].Exchange, source)
}

func TestAMQPExchangeCyclesEndWithOneCopyForEachQueue(t *testing.T) {
	c := sharedBroker(t).amqp()
	ring := []string{c.exchange("fanout"), c.exchange("fanout"), c.exchange("fanout")}
	onOne, onAll := c.boundQueue(ring[2], ""), c.queue()
	for i, exchange := range ring {
		c.forward(exchange, "", exchange)
		c.forward(exchange, "", ring[(i+1)%len(ring)])
		check(t, c.QueueBind(onAll, "", exchange, false, nil))
	}
	for _, exchange := range ring {
		c.publish(exchange, "", exchange)
	}
	c.expectQueue(onOne, ring...)
	c.expectQueue(onAll, ring...)
}

func TestAMQPExchangeBindingEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(c *amqpClient, source, destination string) error{
		"unbind":                 func(c *amqpClient, s, d string) error { return c.ExchangeUnbind(d, "k", s, false, nil) },
		"delete the source":      func(c *amqpClient, s, _ string) error { return c.ExchangeDelete(s, false, false) },
		"delete the destination": func(c *amqpClient, _, d string) error { return c.ExchangeDelete(d, false, false) },
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			source, destination := c.exchange("fanout"), c.exchange("fanout")
			queue := c.boundQueue(destination, "")
			c.forward(source, "k", destination)
			c.forward(source, "k", destination)
			c.publish(source, "", "before")
			check(t, end(c, source, destination))
			for _, exchange := range []string{source, destination} {
				check(t, c.ExchangeDeclare(exchange, "fanout", true, false, false, false, nil))
			}
			check(t, c.QueueBind(queue, "", destination, false, nil))
			c.publish(source, "", "after")
			c.expectQueue(queue, "before")
		})
	}
}

func TestAMQPOnlyBindingsFromAnExchangeCountAsUse(t *testing.T) {
	c := sharedBroker(t).amqp()
	source, destination := c.exchange("fanout"), c.exchange("fanout")
	c.forward(source, "", destination)
	equal(t, "deleting the source", replyCode(c.sibling().ExchangeDelete(source, true, false)), amqp.PreconditionFailed)
	check(t, c.ExchangeDelete(destination, true, false))
	check(t, c.ExchangeDelete(source, true, false))
}

func TestAMQPAutoDeleteExchangeGoesWithItsLastBinding(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(c *amqpClient, queue, exchange string) error{
		"unbind":           func(c *amqpClient, q, x string) error { return c.QueueUnbind(q, "", x, nil) },
		"delete the queue": func(c *amqpClient, q, _ string) error { return errorOf(c.QueueDelete(q, false, false, false)) },
	} {
		t.Run(name, func(t *testing.T) {
			b := sharedBroker(t)
			c, upstream, exchange, downstream := b.amqp(), b.exchangeName(), b.exchangeName(), b.exchangeName()
			for _, name := range []string{upstream, exchange, downstream} {
				check(t, c.ExchangeDeclare(name, "fanout", true, true, false, false, nil))
			}
			c.forward(upstream, "", exchange)
			c.forward(exchange, "", downstream)
			queue := c.boundQueue(exchange, "")
			check(t, c.ExchangeUnbind(downstream, "", exchange, false, nil))
			equal(t, "it exists with one binding left", c.hasExchange(exchange), true)

			check(t, end(c, queue, exchange))
			exist := []bool{c.hasExchange(upstream), c.hasExchange(exchange), c.hasExchange(downstream)}
			equal(t, "upstream, itself and downstream exist", exist, []bool{false, false, true})
		})
	}
}

func TestAMQPAlternateExchangesTakeWhatIsNotRouted(t *testing.T) {
	b := sharedBroker(t)
	c, last := b.amqp(), b.exchangeName()
	middle := c.declareExchange("direct", amqp.Table{"alternate-exchange": last})
	first := c.declareExchange("direct", amqp.Table{"alternate-exchange": middle})
	equal(t, "returned while an alternate is missing", c.isReturned(first, "c", "early"), true)

	check(t, c.ExchangeDeclare(last, "direct", true, false, false, false, amqp.Table{"alternate-exchange": first}))
	queues := map[string]string{"a": c.boundQueue(first, "a"), "b": c.boundQueue(middle, "a", "b"), "c": c.boundQueue(last, "a", "b", "c")}
	for _, key := range []string{"a", "b", "c", "round the cycle"} {
		equal(t, key+" returned", c.isReturned(first, key, key), queues[key] == "")
	}
	for key, queue := range queues {
		equal(t, "exchange", c.expectQueue(queue, key)[0].Exchange, first)
	}
}

func TestAMQPAlternateIsChosenAtEachExchange(t *testing.T) {
	c := sharedBroker(t).amqp()
	alternate := c.exchange("fanout")
	arguments, caught := amqp.Table{"alternate-exchange": alternate}, c.boundQueue(alternate, "")

	// A binding to an exchange is a route, even if that exchange leads nowhere.
	source := c.declareExchange("fanout", arguments)
	c.forward(source, "", c.exchange("fanout"))
	equal(t, "returned", c.isReturned(source, "", "dead end"), true)

	// A destination uses its alternate, even if the source has reached a queue.
	source = c.exchange("fanout")
	c.boundQueue(source, "")
	c.forward(source, "", c.declareExchange("fanout", arguments))
	c.publish(source, "", "caught")
	c.expectQueue(caught, "caught")
}

func TestAMQPCCAndBCCAreMoreRoutingKeys(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"default", "direct", "topic"} {
		t.Run(kind, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			to, cc, bcc, other, exchange := c.queue(), c.queue(), c.queue(), c.queue(), ""
			if kind != "default" {
				exchange = c.exchange(kind)
				for _, queue := range []string{to, cc, bcc, other} {
					check(t, c.QueueBind(queue, queue, exchange, false, nil))
				}
			}
			copies := []any{cc, to, unique(), int32(1)} // what is not a string is passed over
			c.send(exchange, to, amqp.Publishing{Headers: amqp.Table{"CC": copies, "BCC": []any{bcc, cc}, "cc": []any{other}}, Body: []byte("m")})
			for _, queue := range []string{to, cc, bcc} {
				delivery := c.expectQueue(queue, "m")[0]
				equal(t, "routing key", delivery.RoutingKey, to)
				equal(t, "headers", delivery.Headers, amqp.Table{"CC": copies, "cc": []any{other}})
			}
			c.expectQueue(other)
		})
	}
}

func TestAMQPHidesBCCThatIsEmptyOrReturned(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue, returns := c.queue(), c.NotifyReturn(make(chan amqp.Return, 1))
	c.send("", queue, amqp.Publishing{Headers: amqp.Table{"BCC": []any{}, "kept": "v"}})
	equal(t, "delivered headers", c.get(queue).Headers, amqp.Table{"kept": "v"})
	check(t, c.Publish("", unique(), true, false, amqp.Publishing{Headers: amqp.Table{"BCC": []any{unique()}, "kept": "v"}}))
	equal(t, "returned headers", await(t, "basic.return", returns).Headers, amqp.Table{"kept": "v"})
}
