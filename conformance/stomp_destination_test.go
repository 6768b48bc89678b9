package conformance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestSTOMPBareNameIsAQueue(t *testing.T) {
	b := sharedBroker(t)
	c, queue := b.stomp(), b.queueName()
	c.publish(queue, "m")
	check(t, errorOf(b.amqp().QueueDeclare(queue, true, false, false, false, nil)))
	c.subscribe(queue)
	c.expectHeaders(c.expect("m")[0], "destination", "/queue/"+queue)
}

func TestSTOMPSlashInANameIsEscaped(t *testing.T) {
	b := sharedBroker(t)
	c, observer, name := b.stomp(), b.amqp(), unique()+"/a"
	b.tidy(func(c *amqpClient) error { return errorOf(c.QueueDelete(name, false, false, false)) })
	check(t, observer.ExchangeDeclare(name, "direct", false, true, false, false, nil))
	escaped := strings.ReplaceAll(name, "/", "%2F")
	for _, tc := range []struct{ exchange, destination string }{
		{"", "/queue/" + escaped}, {"amq.topic", "/topic/" + escaped}, {name, "/exchange/" + escaped + "/" + escaped},
	} {
		c.subscribe(tc.destination)
		c.publish(tc.destination, "STOMP")
		observer.publish(tc.exchange, name, "AMQP")
		for _, message := range c.expect("STOMP", "AMQP") {
			c.expectHeaders(message, "destination", tc.destination)
		}
	}
}

func TestSTOMPAMQQueueDeclaresNothing(t *testing.T) {
	b := sharedBroker(t)
	c, observer, missing := b.stomp(), b.amqp(), b.queueName()
	c.publish("/amq/queue/"+missing, "unroutable")
	equal(t, "the queue exists", observer.hasQueue(missing), false)

	queue := observer.declareQueue(amqp.Table{"x-max-length": 5})
	c.publish("/amq/queue/"+queue, "m")
	c.subscribe("/amq/queue/" + queue)
	c.expectHeaders(c.expect("m")[0], "destination", "/queue/"+queue)
}

func TestSTOMPExchangeDestinationRoutesAsItsExchangeDoes(t *testing.T) {
	t.Parallel()
	keys := []string{"/a.b", "/a", ""}
	for _, tc := range []struct {
		kind, binding string
		want          []string
	}{{"direct", "/a", keys[1:2]}, {"direct", "", keys[2:]}, {"topic", "/a.#", keys[:2]}, {"fanout", "", keys}} {
		t.Run(tc.kind+tc.binding, func(t *testing.T) {
			b := sharedBroker(t)
			publisher, exchange := b.stomp(), "/exchange/"+b.amqp().exchange(tc.kind)
			subscribers := []*stompClient{b.stomp(), b.stomp()}
			for _, c := range subscribers {
				c.subscribe(exchange + tc.binding)
			}
			for _, key := range keys {
				publisher.publish(exchange+key, key)
			}
			publisher.publish(exchange+tc.want[0], marker)
			for _, c := range subscribers {
				c.expectHeaders(c.expect(tc.want...)[0], "destination", exchange+tc.want[0])
				c.expect(marker)
			}
		})
	}
}

func TestSTOMPTemporaryQueueIsMadeOnceForEachNameAndConnection(t *testing.T) {
	b := sharedBroker(t)
	c, other, server := b.stomp(), b.stomp(), b.amqp()
	requests := server.queue()
	ask := func(c *stompClient, name string) string {
		c.request("SEND", "request", "destination", "/queue/"+requests, "reply-to", "/temp-queue/"+name)
		return server.expectEventually(requests, "request")[0].ReplyTo
	}
	first, second, others := ask(c, "t"), ask(c, "u"), ask(other, "t")
	equal(t, "the address the second time", ask(c, "t"), first)
	equal(t, "different addresses", len(map[string]bool{first: true, second: true, others: true}), 3)
	equal(t, "reply code for another connection", replyCode(errorOf(server.sibling().QueuePurge(first, false))), amqp.ResourceLocked)

	for address, name := range (texts{first: "t", second: "u"}) {
		b.stomp().publish("/reply-queue/"+address, name)
		reply := c.expect(name)[0]
		c.expectHeaders(reply, "subscription", "/temp-queue/"+name)
		equal(t, "ack header", reply.headers["ack"], "")
	}
	c.drop()
	eventually(t, "the queues are gone", func() bool { return !server.hasQueue(first) && !server.hasQueue(second) })
	server.publish("", others, marker)
	other.expect(marker)
}

// durableSubscription returns the headers of its SUBSCRIBE, which also delete it in an UNSUBSCRIBE.
func durableSubscription(destination, id string) []string {
	return []string{"destination", destination, "id", id, "durable", "true", "auto-delete", "false", "ack", "client-individual"}
}

func TestSTOMPDurableSubscriptionKeepsMessagesUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	for name, kind := range (texts{"topic": "/topic/", "exchange": "/exchange/amq.topic/"}) {
		t.Run(name, func(t *testing.T) {
			warrenOnlyIf(t, name == "exchange") // RabbitMQ ignores the headers there
			b, key := sharedBroker(t), unique()
			publisher, c := b.amqp(), b.stomp()
			mine, otherID, otherKey := durableSubscription(kind+key, "a"), durableSubscription(kind+key, "b"), durableSubscription(kind+key+".#", "a")
			c.request("SUBSCRIBE", "", mine...)
			c.request("UNSUBSCRIBE", "", "id", "a")
			publisher.publish("amq.topic", key, "unsubscribed")
			c.disconnect()
			publisher.publish("amq.topic", key, "away")

			resumeAndDelete := func(subscription []string, want ...string) {
				c := b.stomp()
				c.request("SUBSCRIBE", "", subscription...)
				publisher.publish("amq.topic", key, marker)
				c.expect(append(want, marker)...)
				c.request("UNSUBSCRIBE", "", subscription...)
			}
			resumeAndDelete(otherID)
			resumeAndDelete(otherKey)
			resumeAndDelete(mine, "unsubscribed", "away", marker, marker)
			equal(t, "a later message is returned", publisher.isReturned("amq.topic", key, "unroutable"), true)
			resumeAndDelete(mine)
		})
	}
}

func TestSTOMPDurableSubscriptionSurvivesARestart(t *testing.T) {
	forEachRestart(t, func(_ *testing.T, n *node, restart func()) {
		kept, bare, deleted := durableSubscription("/topic/a.*", "0"), durableSubscription("/exchange/amq.topic/a.b", "1"), durableSubscription("/topic/a.b", "2")
		c := n.stomp()
		c.request("SUBSCRIBE", "", kept...)
		c.publish("/topic/a.b", "acknowledged", "held")
		c.settle("ACK", c.expect("acknowledged", "held")[0])
		c.request("SUBSCRIBE", "", deleted...)
		c.request("UNSUBSCRIBE", "", deleted...)
		c.request("SUBSCRIBE", "", bare...)
		restart()

		web := n.http()
		web.expectCount(web.post("/topics/a/b", "", "away"), "routed", 2)
		c = n.stomp()
		c.request("SUBSCRIBE", "", kept...)
		c.expectHeaders(c.expect("held", "away")[0], "redelivered", "true", "destination", "/topic/a.b")
		c.request("SUBSCRIBE", "", bare...)
		c.expect("away")
	})
}
