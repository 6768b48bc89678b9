package conformance

import (
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const consistentHash = "x-consistent-hash"

// placeKeys publishes a message for each of so many keys, and returns the queue that each reached.
func placeKeys(c *amqpClient, queues []string, count int, publish func(key string) error) map[string]string {
	c.t.Helper()
	consumers := map[string]*amqpConsumer{}
	for _, queue := range queues {
		consumers[queue] = c.startConsumer(queue, true, nil)
	}
	for _, key := range numbered(count) {
		check(c.t, publish(key))
	}
	places, copies := map[string]string{}, 0
	for queue, consumer := range consumers {
		c.publish("", queue, marker)
		for key := string(consumer.next().Body); key != marker; key = string(consumer.next().Body) {
			places[key] = queue
			copies++
		}
		check(c.t, c.Cancel(consumer.tag, false))
	}
	equal(c.t, "keys placed, and copies", []int{len(places), copies}, []int{count, count})
	return places
}

func byRoutingKey(c *amqpClient, exchange string) func(string) error {
	return func(key string) error {
		return c.Publish(exchange, key, false, false, amqp.Publishing{Body: []byte(key)})
	}
}

func expectShare(t *testing.T, places map[string]string, queue string, want float64) {
	t.Helper()
	var share float64
	for _, place := range places {
		if place == queue {
			share += 1 / float64(len(places))
		}
	}
	if share < want-0.15 || share > want+0.15 {
		t.Fatalf("a queue has %.2f of the keys, want about %.2f", share, want)
	}
}

func TestAMQPConsistentHashSharesKeysByWeight(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange := c.exchange(consistentHash)
	equal(t, "returned without bindings", c.isReturned(exchange, "k", "m"), true)
	queues := []string{c.boundQueue(exchange, "1"), c.boundQueue(exchange, "4")}
	expectShare(t, placeKeys(c, queues, 400, byRoutingKey(c, exchange)), queues[0], 0.2)
}

func TestAMQPConsistentHashMovesOnlyANewQueuesShare(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange := c.exchange(consistentHash)
	queues := []string{c.boundQueue(exchange, "10"), c.boundQueue(exchange, "10"), c.boundQueue(exchange, "10")}
	before := placeKeys(c, queues, 400, byRoutingKey(c, exchange))

	added := c.boundQueue(exchange, "10")
	after := placeKeys(c, append(queues, added), 400, byRoutingKey(c, exchange))
	expectShare(t, after, added, 0.25)
	for key, queue := range after {
		if queue != added {
			equal(t, "queue of key "+key, queue, before[key])
		}
	}
	check(t, c.QueueUnbind(added, "10", exchange, nil))
	equal(t, "places after unbinding", placeKeys(c, queues, 400, byRoutingKey(c, exchange)), before)
}

func TestAMQPConsistentHashOfAHeaderOrProperty(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		argument string
		message  func(key string) amqp.Publishing
	}{
		"customer":       {"hash-header", func(key string) amqp.Publishing { return amqp.Publishing{Headers: amqp.Table{"customer": key}} }},
		"message_id":     {"hash-property", func(key string) amqp.Publishing { return amqp.Publishing{MessageId: key} }},
		"correlation_id": {"hash-property", func(key string) amqp.Publishing { return amqp.Publishing{CorrelationId: key} }},
		"timestamp": {"hash-property", func(key string) amqp.Publishing {
			seconds, _ := strconv.ParseInt("1700000"+key, 10, 64)
			return amqp.Publishing{Timestamp: time.Unix(seconds, 0)}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			exchange := c.declareExchange(consistentHash, amqp.Table{tc.argument: name})
			queues := []string{c.boundQueue(exchange, "10"), c.boundQueue(exchange, "10")}
			place := func(routingKey string) map[string]string {
				return placeKeys(c, queues, 300, func(key string) error {
					message := tc.message(key)
					message.Body = []byte(key)
					return c.Publish(exchange, routingKey, false, false, message)
				})
			}
			places := place("one")
			expectShare(t, places, queues[0], 0.5)
			equal(t, "places with another routing key", place("another"), places)
			equal(t, "returned with nothing to hash", c.isReturned(exchange, "k", "m"), false)
		})
	}
}

func TestAMQPConsistentHashRefusals(t *testing.T) {
	bind := func(weight string) []step {
		return script(aQueue, stepExchange("{x}", consistentHash, "durable", nil), stepBind("{q}", weight, "{x}", nil))
	}
	declare := func(arguments amqp.Table) []step {
		return script(stepExchange("{x}", consistentHash, "durable", arguments))
	}
	const failed = " PRECONDITION_FAILED - "
	testRefusals(t, []refusal{
		{"weight in words", bind("heavy"), "channel 406 50/20" + failed + "The binding key must be an integer: …"},
		{"weight 0", bind("0"), "channel 406 50/20" + failed + "The binding key must be greater than 0"},
		{"negative weight", bind("-1"), "channel 406 50/20" + failed + "The binding key must be greater than 0"},
		{"unknown property", declare(amqp.Table{"hash-property": "app_id"}), "channel 406 40/10" + failed + "Unsupported property: app_id"},
		{"header and property", declare(amqp.Table{"hash-header": "h", "hash-property": "message_id"}),
			"channel 406 40/10" + failed + "hash-header and hash-property are mutually exclusive"},
	})
}
