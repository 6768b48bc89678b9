package conformance

import (
	"net/http"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestRestartKeepsDurableTopology(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		c := n.amqp()
		exchanges, queue := map[string]string{}, c.queue()
		for _, kind := range []string{"direct", "fanout", "topic", "headers"} {
			exchanges[kind] = c.exchange(kind)
		}
		key := unique() + ".b"
		check(t, c.QueueBind(queue, key, exchanges["direct"], false, nil))
		check(t, c.QueueBind(queue, "", exchanges["fanout"], false, nil))
		check(t, c.QueueBind(queue, "*.b", exchanges["topic"], false, nil))
		check(t, c.QueueBind(queue, "", exchanges["headers"], false, amqp.Table{"x-match": "any", "n": int32(1), "m": "x"}))
		check(t, c.QueueBind(queue, key, "amq.topic", false, nil))

		for range 2 { // what the first start recovered must last through the second
			restart()
			c = n.amqp()
			for kind, exchange := range exchanges {
				c.send(exchange, key, amqp.Publishing{Headers: amqp.Table{"n": int32(1)}, Body: []byte(kind)})
				c.expectQueue(queue, kind)
				if kind != "fanout" {
					c.publish(exchange, "other", "unrouted")
				}
				check(t, c.ExchangeDeclare(exchange, kind, true, false, false, false, nil))
			}
			c.send("amq.topic", key, amqp.Publishing{Body: []byte("predeclared")})
			c.expectQueue(queue, "predeclared")
			check(t, errorOf(c.QueueDeclare(queue, true, false, false, false, nil)))
		}
	})
}

func TestRestartKeepsPersistentMessagesFromEveryProtocol(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		c, root := n.amqp(), unique()
		queue, withProperties := c.boundQueue("amq.topic", root+".#"), c.queue()
		message := everyProperty()
		message.Headers = everyFieldType()
		c.send("", withProperties, message)
		var want []string
		for _, protocol := range protocolNames {
			bodies := append(awkwardBodies(), protocol)
			check(t, errorOf(n.sender(protocol, root+"/b")(bodies...)))
			want = append(want, bodies...)
		}

		restart()
		n.amqp().publish("amq.topic", root+".b", "between restarts")
		restart()
		c = n.amqp()
		for _, delivery := range c.expectQueue(queue, append(want, "between restarts")...) {
			equal(t, "exchange and key", []string{delivery.Exchange, delivery.RoutingKey}, []string{"amq.topic", root + ".b"})
		}
		equal(t, "properties", asPublished(c.get(withProperties)), message)
	})
}

func TestRestartKeepsQueuesMadeBySTOMPAndHTTP(t *testing.T) {
	forEachRestart(t, func(_ *testing.T, n *node, restart func()) {
		bySTOMP, byHTTP := unique(), unique()
		n.stomp().publish("/queue/"+bySTOMP, "STOMP")
		n.http().publish("/queues/"+byHTTP+"/messages", "HTTP")
		restart()
		c := n.amqp()
		c.expectQueue(bySTOMP, "STOMP")
		c.expectQueue(byHTTP, "HTTP")
	})
}

func TestRestartForgetsWhatWasTransient(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		c, transient, exclusive, exchange, topic := n.amqp(), unique(), unique(), unique(), unique()
		check(t, errorOf(c.QueueDeclare(transient, false, false, false, false, nil)))
		check(t, errorOf(c.QueueDeclare(exclusive, true, false, true, false, nil)))
		check(t, c.ExchangeDeclare(exchange, "fanout", false, false, false, false, nil))
		c.publish("", transient, "m")
		c.publish("", exclusive, "m")
		n.mqtt().subscribe(1, topic)
		n.stomp().subscribe("/topic/" + topic)
		durable := c.boundQueue(exchange, "")
		n.http().publish("/queues/"+durable+"/messages?persistent=false", "transient")
		c.send("", durable, amqp.Publishing{Body: []byte("transient")})
		c.publish("", durable, "persistent")

		restart()
		c, web := n.amqp(), n.http()
		web.expectCount(web.post("/topics/"+topic, "", "m"), "routed", 0)
		equal(t, "the queues exist", []bool{c.hasQueue(transient), c.hasQueue(exclusive)}, []bool{false, false})
		err := c.sibling().ExchangeDeclarePassive(exchange, "fanout", false, false, false, false, nil)
		equal(t, "passive declare of the exchange", replyCode(err), amqp.NotFound)
		check(t, c.ExchangeDeclare(exchange, "fanout", false, false, false, false, nil))
		c.publish(exchange, "", "by a binding that went with its exchange")
		c.expectQueue(durable, "persistent")
	})
}

func TestRestartDoesNotUndoRemovals(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		c := n.amqp()
		exchange, deletedExchange := c.exchange("direct"), c.exchange("direct")
		deleted, purged := c.queue("old"), c.queue("old", "old")
		recreated, unbound := c.boundQueue(exchange, "removed"), c.boundQueue(exchange, "removed", "kept")
		c.publish("", recreated, "old")
		restart() // the removals now apply to recovered state

		c = n.amqp()
		c.publish("", purged, "old")
		check(t, errorOf(c.QueueDelete(deleted, false, false, false)))
		check(t, errorOf(c.QueueDelete(recreated, false, false, false)))
		check(t, errorOf(c.QueueDeclare(recreated, true, false, false, false, nil)))
		c.publish("", recreated, "new")
		check(t, errorOf(c.QueuePurge(purged, false)))
		c.publish("", purged, "new")
		check(t, c.QueueUnbind(unbound, "removed", exchange, nil))
		check(t, c.ExchangeDelete(deletedExchange, false, false))
		restart()

		c = n.amqp()
		c.publish(exchange, "removed", "removed")
		c.publish(exchange, "kept", "kept")
		equal(t, "the deleted queue exists", c.hasQueue(deleted), false)
		c.expectQueue(recreated, "new")
		c.expectQueue(purged, "new")
		c.expectQueue(unbound, "kept")
		err := c.ExchangeDeclarePassive(deletedExchange, "direct", true, false, false, false, nil)
		equal(t, "passive declare of the deleted exchange", replyCode(err), amqp.NotFound)
	})
}

func TestRestartRedeliversUnacknowledgedMessages(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		c, browser, web := n.amqp(), n.stomp(), n.http()
		queue := c.queue(numbered(4)...)
		c.get(queue)
		lease := web.expect(queue, "", "1")[0]
		browser.subscribe("/queue/"+queue, "ack", "client", "prefetch-count", "1")
		browser.expect("2")

		restart()
		web = n.http()
		again := web.expect(queue, "max=10", numbered(4)...)
		for _, message := range again[:3] {
			equal(t, "redelivered", message.Redelivered, true)
		}
		web.expectError(web.postAck(queue, lease), http.StatusConflict)
		web.ack(queue, again...)
	})
}

func TestCleanStopKeepsAMQPSettlements(t *testing.T) {
	n := ownBroker(t)
	c := n.amqp()
	exchange := c.exchange("fanout")
	queue, other := c.boundQueue(exchange, ""), c.boundQueue(exchange, "")
	c.publish(exchange, "", numbered(7)...)
	_, _, err := c.Get(queue, true)
	check(t, err)
	held := c.consume(queue).expect(numbered(7)[1:]...)
	check(t, held[1].Ack(true))
	check(t, held[3].Ack(false))
	check(t, held[4].Reject(false))
	c.inspect(queue) // the broker has now read those frames

	n.stop()
	n.start()
	c = n.amqp()
	equal(t, "redelivered", redeliveredFlags(c.expectQueue(queue, "3", "6")), []bool{true, true})
	c.expectQueue(other, numbered(7)...)
}

func TestAnsweredAckSurvivesSIGKILL(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	for name, ackNext := range map[string]func(n *node, queue string){
		"STOMP": func(n *node, queue string) {
			c := n.stomp()
			c.subscribe("/queue/"+queue, "ack", "client-individual")
			c.settle("ACK", c.next())
		},
		"HTTP": func(n *node, queue string) {
			c := n.http()
			c.ack(queue, c.receive(queue, "")...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			const rounds = 3
			n := ownBroker(t)
			queue := n.amqp().queue(numbered(rounds + 1)...)
			for range rounds {
				ackNext(n, queue)
				n.kill()
				n.start()
			}
			n.amqp().expectQueue(queue, numbered(rounds + 1)[rounds])
		})
	}
}

func TestRestartKeepsStoredMQTTSessions(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		root, offlineID, onlineID, cleanedID := unique(), unique(), unique(), unique()
		offline, online, cleaned := n.mqttSession(offlineID, false, false), n.mqttSession(onlineID, false, false), n.mqttSession(cleanedID, false, false)
		for _, c := range []*rawMQTT{offline, online, cleaned} {
			c.subscribe(root + "/+")
			c.subscribe(root + "/removed/#")
			c.unsubscribe(root + "/removed/#")
		}
		offline.disconnect()
		cleaned.disconnect()
		n.mqtt().publish(1, root+"/a.b", "0", "1")
		online.expect("0", "1")
		n.mqttSession(cleanedID, true, false).disconnect()

		restart()
		publisher := n.mqtt()
		publisher.publish(1, root+"/removed/x", "unsubscribed")
		publisher.publish(1, root+"/c.d", "2")
		first := n.mqttSession(offlineID, false, true).expect("0", "1", "2")[0]
		equal(t, "topic", first.TopicName, root+"/a.b")
		equal(t, "QoS", first.Qos, 1)
		equal(t, "DUP", n.mqttSession(onlineID, false, true).expect("0", "1", "2")[0].Dup, true)
		n.mqttSession(cleanedID, false, false)
	})
}
