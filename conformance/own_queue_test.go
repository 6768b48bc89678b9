package conformance

import (
	"net/http"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// keyed returns messages whose bodies are also their keys of deduplication.
func keyed(keys ...string) (messages []amqp.Publishing) {
	for _, key := range keys {
		messages = append(messages, withHeader("x-deduplication-header", key, key)...)
	}
	return messages
}

func TestDuplicatesAreConfirmedAndDroppedWithinTheWindow(t *testing.T) {
	c := ownClient(t)
	queue := c.declareQueue(amqp.Table{"x-message-deduplication": true, "x-cache-size": 2}, "no key", "no key")
	c.send("", queue, keyed("1", "1", "2")...)
	c.expectQueue(queue, "no key", "no key", "1", "2")
	c.broker.stomp().request("SEND", "by STOMP", "destination", "/queue/"+queue, "x-deduplication-header", "2")
	c.send("", queue, keyed("1", "3", "2", "1")...)
	c.expectQueue(queue, "3", "1")

	brief, start := c.declareQueue(amqp.Table{"x-message-deduplication": true, "x-cache-ttl": briefTTL}), time.Now()
	eventually(t, "the key is forgotten", func() bool {
		c.send("", brief, keyed("1")...)
		return c.inspect(brief).Messages == 2
	})
	notBefore(t, start, briefTTL)
}

func TestAtLeastOnceDeadLetterPassesAFullQueuesLimit(t *testing.T) {
	c := ownClient(t)
	full := c.declareQueue(amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}, "first")
	for _, strategy := range []string{"at-most-once", "at-least-once"} {
		rejectNext(c, c.declareQueue(amqp.Table{
			"x-dead-letter-exchange": "", "x-dead-letter-routing-key": full, "x-dead-letter-strategy": strategy,
		}, strategy))
	}
	c.expectEventually(full, "first", "at-least-once")
}

func TestTransactionThatWouldOverfillAQueueIsRefusedWhole(t *testing.T) {
	c := ownClient(t)
	small := c.declareQueue(amqp.Table{"x-max-length": 2, "x-overflow": "reject-publish"}, "first")
	source, other, tx := c.queue("input"), c.queue(), c.inTransaction()
	check(t, tx.get(source).Ack(false))
	tx.post("", other, "output")
	tx.post("", small, "fits", "does not")
	equal(t, "reply code", replyCode(tx.TxCommit()), amqp.PreconditionFailed)
	c.expectEventually(source, "input")
	c.expectQueue(other)
	c.expectQueue(small, "first")
}

func TestFullQueueRefusesInEveryProtocol(t *testing.T) {
	c := ownClient(t)
	queue, topic := c.declareQueue(amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}, "first"), unique()
	check(t, c.QueueBind(queue, topic, "amq.topic", false, nil))

	s := c.broker.stomp()
	s.write(encodeSTOMP("SEND", "STOMP", "destination", "/topic/"+topic, "receipt", "r"))
	s.expectError(s.read())
	m := c.broker.mqttSession(unique(), true, false)
	m.send(publishPacket(1, topic, "MQTT"))
	equal(t, "sent before the close", m.awaitClose(), "")
	h := c.broker.http()
	for _, path := range []string{"/topics/" + topic, "/queues/" + queue + "/messages"} {
		h.expectError(h.post(path, "", "HTTP"), http.StatusTooManyRequests)
	}
	c.expectQueue(queue, "first")
}

func TestOnlyPyAMQPChangesThePrefetchOfRunningConsumers(t *testing.T) {
	b := ownClient(t).broker
	for product, left := range map[string]int{"py-amqp": 2, "other": 4} {
		conn, err := b.dialAMQP("guest:guest", amqp.Config{Properties: amqp.Table{"product": product}})
		check(t, err)
		c := b.channelOn(conn)
		queue := c.queue(numbered(5)...)
		check(t, c.Qos(1, 0, false))
		consumer := c.consume(queue)
		check(t, c.Qos(3, 0, false))
		consumer.expect(numbered(5 - left)...)
		equal(t, product+": messages ready", c.inspect(queue).Messages, left)
	}
}
