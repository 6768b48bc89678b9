package conformance

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// relay moves each message of a queue on, in a transaction of its own, until the broker is gone.
func relay(tx *amqpClient, queue string, moves *atomic.Int64, move func(amqp.Delivery) error) func() {
	check(tx.t, tx.Qos(10, 0, false))
	deliveries := tx.consume(queue).deliveries
	return func() {
		for delivery := range deliveries {
			if errors.Join(move(delivery), tx.TxCommit()) == nil {
				moves.Add(1)
			}
		}
	}
}

// Tokens circle from start through a delay, a retry, a rejection and an expiry. Each lap begins
// with a transaction that also writes to two ledgers, so a crash must leave those alike.
func TestTokensAreNeitherLostNorDoubledBySIGKILL(t *testing.T) {
	const tokens = 60
	n := ownBroker(t)
	c := n.amqp()
	exchange, start, ledgers := c.delayedExchange(), c.queue(numbered(tokens)...), []string{c.queue(), c.queue()}
	mortal := c.declareQueue(amqp.Table{"x-message-ttl": 5, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": start})
	work := c.declareQueue(amqp.Table{
		"x-delayed-retry-type": "all", "x-delayed-retry-min": 5, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": mortal,
	})
	check(t, c.QueueBind(work, "", exchange, false, nil))

	var laps, refusals atomic.Int64
	for round := range int64(3) {
		var clients sync.WaitGroup
		tx := n.amqp().inTransaction()
		clients.Go(relay(tx, start, &laps, func(d amqp.Delivery) error {
			m := withHeader("x-delay", 5, string(d.Body))[0]
			return errors.Join(tx.Publish("", ledgers[0], false, false, m), d.Ack(false),
				tx.Publish(exchange, "", false, false, m), tx.Publish("", ledgers[1], false, false, m))
		}))
		clients.Go(relay(n.amqp().inTransaction(), work, &refusals, func(d amqp.Delivery) error { return d.Reject(!d.Redelivered) }))
		eventually(t, "the tokens have gone round", func() bool { return min(laps.Load(), refusals.Load()/2) > (round+1)*2*tokens })
		n.kill()
		clients.Wait()
		n.start()
	}

	c = n.amqp()
	var found []string
	eventually(t, "every token is found", func() bool {
		found = slices.Concat(found, drainBodies(c, start), drainBodies(c, work))
		return len(found) >= tokens
	})
	c.outlast(briefTTL)
	found = slices.Concat(found, drainBodies(c, start), drainBodies(c, work))
	equal(t, "tokens", slices.Sorted(slices.Values(found)), slices.Sorted(slices.Values(numbered(tokens))))
	entries := drainBodies(c, ledgers[0])
	equal(t, "the second ledger", drainBodies(c, ledgers[1]), entries)
	equal(t, "every commit is in the ledgers", len(entries) >= int(laps.Load()), true)
}

// drainBodies takes what is ready in a queue to which more may be coming.
func drainBodies(c *amqpClient, queue string) (bodies []string) {
	c.t.Helper()
	for {
		delivery, found, err := c.Get(queue, true)
		if check(c.t, err); !found {
			return bodies
		}
		bodies = append(bodies, string(delivery.Body))
	}
}
