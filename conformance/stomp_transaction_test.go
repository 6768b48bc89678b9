package conformance

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestSTOMPTransactionTakesEffectOnlyAtCommit(t *testing.T) {
	t.Parallel()
	for ending, tc := range map[string]struct{ sent, left, dead []string }{
		"COMMIT":     {[]string{"outside", "a", "b"}, []string{"untouched"}, []string{"nacked"}},
		"ABORT":      {[]string{"outside"}, []string{"acked", "nacked", "untouched"}, nil},
		"DISCONNECT": {[]string{"outside"}, []string{"acked", "nacked", "untouched"}, nil},
	} {
		t.Run(ending, func(t *testing.T) {
			b := sharedBroker(t)
			c, observer := b.stomp(), b.amqp()
			source, dead := observer.declareDying(nil)
			target := observer.queue()
			observer.publish("", source, "acked", "nacked", "untouched")
			c.subscribe("/amq/queue/"+source, "ack", "client-individual")
			held := c.expect("acked", "nacked", "untouched")

			c.request("BEGIN", "", "transaction", "t")
			c.write(encodeSTOMP("SEND", "a", "destination", "/queue/"+target, "transaction", "t") +
				encodeSTOMP("ACK", "", "id", held[0].headers["ack"], "transaction", "t") +
				encodeSTOMP("NACK", "", "id", held[1].headers["ack"], "transaction", "t", "requeue", "false") +
				encodeSTOMP("SEND", "b", "destination", "/queue/"+target, "transaction", "t"))
			c.publish("/queue/"+target, "outside")
			equal(t, "messages sent and dead", []int{observer.inspect(target).Messages, observer.inspect(dead).Messages}, []int{1, 0})
			if ending != "DISCONNECT" {
				c.request(ending, "", "transaction", "t")
			}
			c.disconnect()
			observer.expectEventually(source, tc.left...)
			observer.expectEventually(target, tc.sent...)
			observer.expectEventually(dead, tc.dead...)
		})
	}
}

func TestSTOMPTransactionsAreIndependentAndTheirNamesReusable(t *testing.T) {
	b := sharedBroker(t)
	c, queue := b.stomp(), "/queue/"+b.queueName()
	c.subscribe(queue)
	for _, round := range numbered(2) {
		for _, name := range []string{"a", "b", "c"} {
			c.request("BEGIN", "", "transaction", name)
			c.write(encodeSTOMP("SEND", name+round, "destination", queue, "transaction", name))
		}
		c.request("COMMIT", "", "transaction", "c")
		c.request("ABORT", "", "transaction", "b")
		c.request("COMMIT", "", "transaction", "a")
		c.expect("c"+round, "a"+round)
	}
	c.refuse("transaction", "COMMIT", "transaction", "a")
}

func TestSTOMPMessageCanBeAcknowledgedAfterAnAbort(t *testing.T) {
	b := sharedBroker(t)
	c, observer := b.stomp(), b.amqp()
	queue := observer.queue(numbered(3)...)
	c.subscribe("/queue/"+queue, "ack", "client")
	held := c.expect(numbered(3)...)
	c.request("BEGIN", "", "transaction", "t")
	c.write(encodeSTOMP("ACK", "", "id", held[2].headers["ack"], "transaction", "t"))
	c.request("ABORT", "", "transaction", "t")
	c.settle("ACK", held[1])
	c.disconnect()
	observer.expectEventually(queue, "2")
}

// RabbitMQ carries out the frames one by one.
func TestSTOMPTransactionThatFailsHasNoEffect(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	observer := b.amqp()
	full := observer.declareQueue(amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	for _, failing := range []string{"/exchange/" + unique(), "/amq/queue/" + full} {
		c, source, target := b.stomp(), observer.queue("held"), observer.queue()
		c.subscribe("/queue/"+source, "ack", "client")
		held := c.next()
		c.request("BEGIN", "", "transaction", "t")
		c.request("SEND", "m", "destination", "/queue/"+target, "transaction", "t")
		c.settle("ACK", held, "transaction", "t")
		c.write(encodeSTOMP("SEND", "m", "destination", failing, "transaction", "t") + encodeSTOMP("COMMIT", "", "transaction", "t", "receipt", "r"))
		reply := c.read()
		for reply.command == "MESSAGE" {
			reply = c.read()
		}
		c.expectError(reply)
		back := observer.expectEventually(source, "held")[0]
		observer.expectQueue(target)
		expectDeliveryCount(t, back, 1)
	}
}

func TestSTOMPTransactionsAreWholeAfterACrash(t *testing.T) {
	const count, awaited = 400, 20
	n := ownBroker(t)
	c, observer, bodies := n.stomp(), n.amqp(), numbered(count)
	source, left, right := observer.queue(bodies...), observer.queue(), observer.queue()
	c.request("BEGIN", "", "transaction", "open")
	c.request("SEND", "never committed", "destination", "/queue/"+left, "persistent", "true", "transaction", "open")
	c.subscribe("/queue/"+source, "ack", "client-individual")
	var moves []string
	for _, message := range c.expect(bodies...) {
		moves = append(moves, encodeSTOMP("BEGIN", "", "transaction", "t")+
			encodeSTOMP("SEND", message.body, "destination", "/queue/"+left, "persistent", "true", "transaction", "t")+
			encodeSTOMP("ACK", "", "id", message.headers["ack"], "transaction", "t")+
			encodeSTOMP("SEND", message.body, "destination", "/queue/"+right, "persistent", "true", "transaction", "t")+
			encodeSTOMP("COMMIT", "", "transaction", "t", "receipt", message.body))
	}
	go c.offer(strings.Join(moves, ""))
	for _, id := range bodies[:awaited] {
		c.expectReceipt(id)
	}
	n.kill()
	n.start()

	observer = n.amqp()
	moved := observer.inspect(left).Messages
	t.Logf("%d of %d transactions were committed", moved, count)
	equal(t, "those with a receipt are among them", moved >= awaited, true)
	equal(t, "left", drainBodies(observer, left), bodies[:min(moved, count)])
	equal(t, "right", drainBodies(observer, right), bodies[:moved])
	equal(t, "source", drainBodies(observer, source), bodies[moved:])
}

func TestSTOMPOpenTransactionsAreLimitedInNumber(t *testing.T) {
	warrenOnly(t)
	c := sharedBroker(t).stomp()
	for i := range 1024 {
		c.write(encodeSTOMP("BEGIN", "", "transaction", fmt.Sprint(i)))
	}
	c.request("ABORT", "", "transaction", "0")
	c.request("BEGIN", "", "transaction", "0")
	c.refuse("transactions", "BEGIN", "transaction", "one more")
}

func TestSTOMPOpenTransactionsAreLimitedInSize(t *testing.T) {
	c, body := ownBroker(t).stomp(), strings.Repeat("x", 10<<20)
	for _, name := range []string{"0", "1"} {
		c.request("BEGIN", "", "transaction", name)
	}
	frames := []string{
		encodeSTOMP("SEND", body, "destination", "/topic/a", "transaction", "0", "receipt", "r"),
		encodeSTOMP("SEND", body, "destination", "/topic/a", "transaction", "1", "receipt", "r"),
	}
	for i := range 25 {
		c.write(frames[i%2])
		c.expectReceipt("r")
	}
	c.offer(frames[1])
	c.expectError(c.read(), "transactions")
}
