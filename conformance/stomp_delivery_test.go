package conformance

import (
	"fmt"
	"testing"
)

func TestSTOMPQueueDestinationIsADurableQueue(t *testing.T) {
	b := sharedBroker(t)
	c, observer, sentTo, subscribedTo := b.stomp(), b.amqp(), b.queueName(), b.queueName()
	c.publish("/queue/"+sentTo, "0", "1")
	c.request("UNSUBSCRIBE", "", "id", c.subscribe("/queue/"+subscribedTo))
	for _, queue := range []string{sentTo, subscribedTo} {
		equal(t, "the queue exists", observer.hasQueue(queue), true)
		check(t, errorOf(observer.QueueDeclare(queue, true, false, false, false, nil)))
	}

	id := c.subscribe("/queue/" + sentTo)
	messages := c.expect("0", "1")
	c.expectHeaders(messages[0], "subscription", id, "destination", "/queue/"+sentTo, "redelivered", "false", "content-length", "1")
	equal(t, "ack header in auto mode", messages[0].headers["ack"], "")
	equal(t, "message ids differ", messages[0].headers["message-id"] != messages[1].headers["message-id"], true)
}

func TestSTOMPQueueSubscribersShareMessages(t *testing.T) {
	b := sharedBroker(t)
	first, second, queue := b.stomp(), b.stomp(), "/queue/"+b.queueName()
	first.subscribe(queue, "ack", "client", "prefetch-count", "1")
	second.subscribe(queue, "ack", "client", "prefetch-count", "1")
	b.stomp().publish(queue, "0", "1")
	equal(t, "bodies", map[string]bool{first.next().body: true, second.next().body: true}, map[string]bool{"0": true, "1": true})
}

func TestSTOMPTopicSubscribersEachGetWhatMatchesFromThenOn(t *testing.T) {
	b := sharedBroker(t)
	publisher, exact, star, hash, root := b.stomp(), b.stomp(), b.stomp(), b.stomp(), "/topic/"+unique()
	publisher.publish(root+".a", "too early")
	exact.subscribe(root + ".a")
	star.subscribe(root + ".*")
	hash.subscribe(root + ".#")
	for _, suffix := range []string{"", ".b", ".a.b", ".a"} {
		publisher.publish(root+suffix, suffix)
	}
	exact.expect(".a")
	star.expectHeaders(star.expect(".b", ".a")[0], "destination", root+".b")
	hash.expect("", ".b", ".a.b", ".a")
}

func TestSTOMPUnsubscribeEndsOnlyThatSubscription(t *testing.T) {
	b := sharedBroker(t)
	c, observer, topic := b.stomp(), b.amqp(), "/topic/"+unique()
	queue := observer.queue()
	kept := c.subscribe(topic)
	for _, destination := range []string{topic, "/queue/" + queue} {
		c.request("UNSUBSCRIBE", "", "id", c.subscribe(destination))
	}
	// No receipts: RabbitMQ drops the connection if it has to confirm for a queue that is going away.
	c.write(encodeSTOMP("SEND", "m", "destination", topic) + encodeSTOMP("SEND", marker, "destination", topic))
	for _, message := range c.expect("m", marker) {
		c.expectHeaders(message, "subscription", kept)
	}
	c.publish("/queue/"+queue, "stays")
	observer.expectQueue(queue, "stays")
}

func TestSTOMPAckModes(t *testing.T) {
	t.Parallel()
	// The third of four messages is acknowledged, and then the connection drops.
	for mode, remaining := range map[string][]string{"auto": nil, "client": {"3"}, "client-individual": {"0", "1", "3"}} {
		t.Run(mode, func(t *testing.T) {
			b := sharedBroker(t)
			c, observer := b.stomp(), b.amqp()
			queue := observer.queue(numbered(4)...)
			c.subscribe("/queue/"+queue, "ack", mode)
			if messages := c.expect(numbered(4)...); mode != "auto" {
				c.settle("ACK", messages[2])
			}
			c.drop()
			eventually(t, "the subscriber is gone", func() bool { return observer.inspect(queue).Consumers == 0 })
			observer.awaitReady(queue, len(remaining))

			heir := b.stomp()
			heir.subscribe("/queue/" + queue)
			for _, message := range heir.expect(remaining...) {
				heir.expectHeaders(message, "redelivered", "true")
			}
			observer.publish("", queue, marker)
			heir.expect(marker)
		})
	}
}

func TestSTOMPNackRedelivers(t *testing.T) {
	t.Parallel()
	for mode, again := range map[string][]string{"client": {"0", "1"}, "client-individual": {"1"}} {
		t.Run(mode, func(t *testing.T) {
			b := sharedBroker(t)
			c, queue := b.stomp(), "/queue/"+b.queueName()
			c.publish(queue, numbered(3)...)
			c.subscribe(queue, "ack", mode)
			c.settle("NACK", c.expect(numbered(3)...)[1])
			for _, message := range c.expect(again...) {
				c.expectHeaders(message, "redelivered", "true")
			}
			c.publish(queue, marker)
			c.expect(marker)
		})
	}
}

func TestSTOMPPrefetchCountLimitsUnacknowledgedMessages(t *testing.T) {
	b := sharedBroker(t)
	c, observer := b.stomp(), b.amqp()
	queue := observer.queue(numbered(5)...)
	c.subscribe("/queue/"+queue, "ack", "client-individual", "prefetch-count", "2")
	held := c.expect("0", "1")
	equal(t, "next in the queue", string(observer.get(queue).Body), "2")
	c.settle("ACK", held[1])
	c.expect("3")
	observer.expectQueue(queue, "4")
}

func TestSTOMPEarlierVersionsAcknowledgeByMessageID(t *testing.T) {
	b := sharedBroker(t)
	observer := b.amqp()
	for _, version := range []string{"1.0", "1.1"} {
		c, queue := b.stomp("accept-version", version), observer.queue(numbered(3)...)
		id := c.subscribe("/queue/"+queue, "ack", "client")
		headers := []string{"message-id", c.expect(numbered(3)...)[1].headers["message-id"]}
		if version == "1.1" {
			headers = append(headers, "subscription", id)
		}
		c.request("ACK", "", headers...)
		c.disconnect()
		observer.expectEventually(queue, "2")
	}
}

// RabbitMQ's covers all of the connection's subscriptions.
func TestSTOMPCumulativeAckCoversOnlyItsSubscription(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	c, observer := b.stomp(), b.amqp()
	other, acknowledged := observer.queue("other"), observer.queue("0", "1")
	c.subscribe("/queue/"+other, "ack", "client")
	c.expect("other")
	c.subscribe("/queue/"+acknowledged, "ack", "client")
	c.settle("ACK", c.expect("0", "1")[1])
	c.disconnect()
	observer.expectEventually(other, "other")
	observer.expectQueue(acknowledged)
}

func TestSTOMPNackWithoutRequeueDeadLetters(t *testing.T) {
	b := sharedBroker(t)
	observer := b.amqp()
	for mode, letters := range map[string][]string{"client": {"0", "1"}, "client-individual": {"1"}} {
		c := b.stomp()
		queue, dead := observer.declareDying(nil)
		observer.publish("", queue, numbered(3)...)
		c.subscribe("/amq/queue/"+queue, "ack", mode)
		c.settle("NACK", c.expect(numbered(3)...)[1], "requeue", "false")
		observer.expectEventually(dead, letters...)
	}
}

func TestSTOMPSecondAckIsAnError(t *testing.T) {
	b := sharedBroker(t)
	c := b.stomp()
	c.subscribe("/queue/"+b.amqp().queue("m"), "ack", "client-individual")
	message := c.next()
	c.settle("ACK", message)
	c.write(encodeSTOMP("ACK", "", "id", message.headers["ack"]))
	c.expectError(c.read(), message.headers["ack"])
}

func TestSTOMPMessagesAreHeldAfterUnsubscribeUntilTheConnectionEnds(t *testing.T) {
	t.Parallel()
	for _, acknowledge := range []bool{false, true} {
		t.Run(fmt.Sprint("ACK ", acknowledge), func(t *testing.T) {
			warrenOnlyIf(t, acknowledge) // RabbitMQ refuses it
			b := sharedBroker(t)
			c, observer, remaining := b.stomp(), b.amqp(), []string{"0", "1"}
			queue := observer.queue(remaining...)
			id := c.subscribe("/queue/"+queue, "ack", "client-individual")
			held := c.expect(remaining...)
			c.request("UNSUBSCRIBE", "", "id", id)
			observer.expectQueue(queue)
			if acknowledge {
				c.settle("ACK", held[1])
				remaining = remaining[:1]
			}
			c.disconnect()
			observer.expectEventually(queue, remaining...)
		})
	}
}

func TestSTOMPPrefetchCountBelongsToItsSubscription(t *testing.T) {
	b := sharedBroker(t)
	c, observer := b.stomp(), b.amqp()
	limited, wide := observer.queue("held", "waiting"), observer.queue(numbered(3)...)
	c.subscribe("/queue/"+limited, "ack", "client", "prefetch-count", "1")
	c.expect("held")
	c.subscribe("/queue/"+wide, "ack", "client", "prefetch-count", "3")
	c.expect(numbered(3)...)
	observer.expectQueue(limited, "waiting")
}

func TestSTOMPSubscriberLearnsThatItsQueueIsDeleted(t *testing.T) {
	b := sharedBroker(t)
	c, observer := b.stomp(), b.amqp()
	queue := observer.queue()
	c.subscribe("/queue/" + queue)
	check(t, errorOf(observer.QueueDelete(queue, false, false, false)))
	c.expectError(c.read(), queue)
}
