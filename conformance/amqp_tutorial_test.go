package conformance

import (
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// temporaryQueue declares a server-named exclusive queue, as the tutorials' subscribers do.
func (c *amqpClient) temporaryQueue() string {
	c.t.Helper()
	queue, err := c.QueueDeclare("", false, false, true, false, nil)
	check(c.t, err)
	return queue.Name
}

// subscriber consumes a temporary queue on a connection of its own.
func (b *broker) subscriber(exchange string, arguments amqp.Table, keys ...string) *amqpConsumer {
	b.t.Helper()
	c := b.amqp()
	queue := c.temporaryQueue()
	for _, key := range keys {
		check(b.t, c.QueueBind(queue, key, exchange, false, arguments))
	}
	return c.startConsumer(queue, true, nil)
}

func TestTutorialWorkQueue(t *testing.T) {
	b := sharedBroker(t)
	producer, dying := b.amqp(), b.amqp()
	queue := producer.queue()
	unlucky, survivor := dying.consume(queue), b.amqp().consume(queue)
	producer.publish("", queue, numbered(4)...)
	done, unfinished := unlucky.next(), unlucky.next()
	check(t, done.Ack(false))
	check(t, dying.conn.Close())

	finished := map[string]bool{string(done.Body): true}
	for range 3 {
		task := survivor.next()
		equal(t, "redelivered", task.Redelivered, string(task.Body) == string(unfinished.Body))
		finished[string(task.Body)] = true
		check(t, task.Ack(false))
	}
	equal(t, "tasks finished", finished, map[string]bool{"0": true, "1": true, "2": true, "3": true})
}

func TestTutorialFairDispatch(t *testing.T) {
	b := sharedBroker(t)
	producer, slow, quick := b.amqp(), b.amqp(), b.amqp()
	queue := producer.queue("heavy")
	check(t, slow.Qos(1, 0, false))
	check(t, quick.Qos(1, 0, false))
	slow.consume(queue).expect("heavy")
	worker := quick.consume(queue)
	producer.publish("", queue, numbered(6)...)
	for _, body := range numbered(6) {
		check(t, worker.expect(body)[0].Ack(false))
	}
}

func TestTutorialPublishSubscribe(t *testing.T) {
	b := sharedBroker(t)
	c := b.amqp()
	logs := c.exchange("fanout")
	early := b.subscriber(logs, nil, "")
	c.publish(logs, "", "0")
	late := b.subscriber(logs, nil, "")
	c.publish(logs, "", "1", "2")
	early.expect("0", "1", "2")
	late.expect("1", "2")
}

func TestTutorialRouting(t *testing.T) {
	b := sharedBroker(t)
	c := b.amqp()
	logs := c.exchange("direct")
	file, screen := b.subscriber(logs, nil, "error"), b.subscriber(logs, nil, "info", "warning", "error")
	for _, severity := range []string{"debug", "info", "warning", "error"} {
		c.publish(logs, severity, severity)
	}
	file.expect("error")
	screen.expect("info", "warning", "error")
}

func TestTutorialTopics(t *testing.T) {
	b := sharedBroker(t)
	c := b.amqp()
	logs := c.exchange("topic")
	critical, services := b.subscriber(logs, nil, "*.critical"), b.subscriber(logs, nil, "kern.*", "cron.#")
	for _, key := range []string{"kern.critical", "auth.info", "kern.disk.critical", "cron", "auth.critical", "cron.critical"} {
		c.publish(logs, key, key)
	}
	critical.expect("kern.critical", "auth.critical", "cron.critical")
	services.expect("kern.critical", "cron", "cron.critical")
}

func TestTutorialHeaders(t *testing.T) {
	b := sharedBroker(t)
	c := b.amqp()
	documents := c.exchange("headers")
	both := b.subscriber(documents, amqp.Table{"x-match": "all", "format": "pdf", "type": "report"}, "")
	either := b.subscriber(documents, amqp.Table{"x-match": "any", "format": "pdf", "type": "report"}, "")
	for _, document := range []string{"zip log", "pdf log", "zip report", "pdf report"} {
		format, kind, _ := strings.Cut(document, " ")
		c.send(documents, "", amqp.Publishing{Headers: amqp.Table{"format": format, "type": kind}, Body: []byte(document)})
	}
	both.expect("pdf report")
	either.expect("pdf log", "zip report", "pdf report")
}

func TestTutorialRPC(t *testing.T) {
	t.Parallel()
	for name, replyQueue := range map[string]func(*amqpClient) string{
		"callback queue":  (*amqpClient).temporaryQueue,
		"direct reply-to": func(*amqpClient) string { return directReplyTo },
	} {
		t.Run(name, func(t *testing.T) {
			b := sharedBroker(t)
			server, client := b.amqp(), b.amqp()
			queue, replyTo := server.queue(), replyQueue(client)
			check(t, server.Qos(1, 0, false))
			requests, replies := server.consume(queue), client.startConsumer(replyTo, true, nil)
			for _, id := range numbered(3) {
				client.send("", queue, amqp.Publishing{ReplyTo: replyTo, CorrelationId: id, Body: []byte("call " + id)})
			}
			for range 3 {
				request := requests.next()
				server.send("", request.ReplyTo, amqp.Publishing{CorrelationId: request.CorrelationId, Body: append(request.Body, " done"...)})
				check(t, request.Ack(false))
			}
			for _, id := range numbered(3) {
				equal(t, "correlation id", replies.expect("call " + id + " done")[0].CorrelationId, id)
			}
		})
	}
}

func TestTutorialPublisherConfirms(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue, bodies := c.queue(), numbered(60)
	for _, body := range bodies[:5] { // one at a time
		c.publish("", queue, body)
	}
	c.publish("", queue, bodies[5:30]...) // in a batch

	confirms := c.NotifyPublish(make(chan amqp.Confirmation, len(bodies))) // as they come
	c.post("", queue, bodies[30:]...)
	for tag := uint64(31); tag <= 60; tag++ {
		equal(t, "confirm", await(t, "a confirm", confirms), amqp.Confirmation{DeliveryTag: tag, Ack: true})
	}
	c.expectQueue(queue, bodies...)
}

func TestTutorialRetryThroughADeadLetterExchange(t *testing.T) {
	c := sharedBroker(t).amqp()
	work, retry := c.exchange("direct"), c.exchange("direct")
	jobs := c.declareQueue(amqp.Table{"x-dead-letter-exchange": retry})
	waiting := c.declareQueue(amqp.Table{"x-dead-letter-exchange": work, "x-message-ttl": briefTTL})
	check(t, c.QueueBind(jobs, "job", work, false, nil))
	check(t, c.QueueBind(waiting, "job", retry, false, nil))
	worker := c.consume(jobs)
	c.publish(work, "job", "m")
	attempt := worker.expect("m")[0]
	for failures := int64(1); failures <= 3; failures++ {
		start := time.Now()
		check(t, attempt.Reject(false))
		attempt = worker.expect("m")[0]
		notBefore(t, start, briefTTL)
		rejected := death(jobs, "rejected", failures, work, "job")
		equal(t, "headers", timeless(t, attempt), deathHeaders(rejected, death(waiting, "expired", failures, retry, "job"), rejected))
	}
}
