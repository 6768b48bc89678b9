package conformance

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// crashPublisher keeps its numbering through all the broker's lives.
type crashPublisher struct {
	protocol, route string
	confirmed       []bool
	transactions    []transaction
	// safe counts the confirmed ones, for other goroutines.
	safe atomic.Int64
}

func (p *crashPublisher) name() string { return p.protocol + "-" + p.route }

// run publishes in bursts, each under turn, until the broker fails it. It calls flowing after the first.
func (p *crashPublisher) run(send sender, random *rand.Rand, turn sync.Locker, flowing func()) error {
	for first := true; ; first = false {
		bodies := make([]string, 1+random.IntN(16))
		for i := range bodies {
			bodies[i] = messageID{p.name(), len(p.confirmed) + i}.body()
		}
		if slices.Contains(transactionKinds, p.protocol) {
			p.transactions = append(p.transactions, transaction{messageID{p.name(), len(p.confirmed)}, len(bodies)})
		}
		turn.Lock()
		confirmed, err := send(bodies...)
		turn.Unlock()
		p.safe.Add(int64(confirmed))
		for i := range bodies {
			p.confirmed = append(p.confirmed, i < confirmed)
		}
		if err != nil {
			return fmt.Errorf("publisher %s: %w", p.name(), err)
		}
		if first {
			flowing()
		}
	}
}

func (p *crashPublisher) countConfirmed() (count int) {
	for _, confirmed := range p.confirmed {
		if confirmed {
			count++
		}
	}
	return count
}

var transactionKinds = []string{"amqp-tx", "stomp-tx", "http-batch"}

// transactionSender is a sender whose every call is one transaction.
func (b *broker) transactionSender(kind, topic string) sender {
	b.t.Helper()
	var commit func(bodies []string) error
	switch kind {
	case "amqp-tx":
		tx := b.amqp().inTransaction()
		commit = func(bodies []string) (err error) {
			for _, message := range persistent(bodies...) {
				err = errors.Join(err, tx.Publish("amq.topic", routingKey(topic), false, false, message))
			}
			return errors.Join(err, tx.TxCommit())
		}
	case "stomp-tx":
		c := b.stomp()
		commit = func(bodies []string) error {
			frames := []string{encodeSTOMP("BEGIN", "", "transaction", "t")}
			for _, body := range bodies {
				frames = append(frames, encodeSTOMP("SEND", body, "destination", addressIn("stomp", topic), "persistent", "true", "transaction", "t"))
			}
			if err := c.tryWrite(strings.Join(frames, "") + encodeSTOMP("COMMIT", "", "transaction", "t", "receipt", "t")); err != nil {
				return err
			}
			return errorOf(c.nextReceipt())
		}
	default:
		c := b.http()
		commit = func(bodies []string) error {
			var messages []map[string]string
			for _, body := range bodies {
				messages = append(messages, map[string]string{"topic": topic, "encoding": "base64", "body": base64.StdEncoding.EncodeToString([]byte(body))})
			}
			batch, err := json.Marshal(map[string]any{"messages": messages})
			return errors.Join(err, errorOf(c.trySend("/messages", string(batch))))
		}
	}
	return func(bodies ...string) (int, error) {
		if err := commit(bodies); err != nil {
			return 0, err
		}
		return len(bodies), nil
	}
}

// crashQueue is a queue, and the way that its consumer behaves.
type crashQueue struct {
	role     string
	routes   []string
	consumed bool
	pace     time.Duration // spent on each message
	lag      int           // how many deliveries later a message is acknowledged

	name     string
	sessions [][]sighting
}

// consume runs until the broker is gone.
func (q *crashQueue) consume(deliveries <-chan amqp.Delivery) error {
	var session []sighting
	var tags []uint64
	for delivery := range deliveries {
		session = append(session, sighting{id: identify(string(delivery.Body)), redelivered: delivery.Redelivered})
		tags = append(tags, delivery.DeliveryTag)
		time.Sleep(q.pace)
		if due := len(session) - 1 - q.lag; due >= 0 {
			session[due].acked = true
			_ = delivery.Acknowledger.Ack(tags[due], false) // a failure also ends the deliveries
		}
	}
	q.sessions = append(q.sessions, session)
	return fmt.Errorf("the consumer of the %s queue was cut off", q.role)
}

// drain takes all that comes before the last of the routes' markers.
func (q *crashQueue) drain(c *amqpClient) (session []sighting) {
	check(c.t, c.Qos(500, 0, false))
	consumer := c.consume(q.name)
	for markers := 0; markers < len(q.routes); c.conn.watchdog.Reset(watchdogPeriod) {
		delivery := consumer.next()
		check(c.t, delivery.Ack(false))
		if string(delivery.Body) == marker {
			markers++
		} else {
			session = append(session, sighting{identify(string(delivery.Body)), delivery.Redelivered, true})
		}
	}
	return session
}
