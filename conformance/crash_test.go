package conformance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// crashPublisher keeps its numbering through all the broker's lives.
type crashPublisher struct {
	protocol, route string
	confirmed       []bool
}

func (p *crashPublisher) name() string { return p.protocol + "-" + p.route }

// run publishes in bursts until the broker fails it. It calls flowing after the first burst.
func (p *crashPublisher) run(send sender, random *rand.Rand, flowing func()) error {
	for first := true; ; first = false {
		bodies := make([]string, 1+random.IntN(16))
		for i := range bodies {
			bodies[i] = messageID{p.name(), len(p.confirmed) + i}.body()
		}
		confirmed, err := send(bodies...)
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

// crashWorkload has two publishers for each protocol. Messages on the route "shared" reach three
// queues and must outlive their consumption in some; those on "single" reach one, and may be
// consumed before they are stored.
type crashWorkload struct {
	node       *node
	random     *rand.Rand
	root       string
	publishers []*crashPublisher
	queues     []*crashQueue
}

func newCrashWorkload(n *node, seed uint64) *crashWorkload {
	w := &crashWorkload{node: n, random: rand.New(rand.NewPCG(seed, 0)), root: unique(), queues: []*crashQueue{
		{role: "idle", routes: []string{"shared"}},
		{role: "slow", routes: []string{"shared"}, consumed: true, pace: 2 * time.Millisecond, lag: 20},
		{role: "prompt", routes: []string{"shared", "single"}, consumed: true, lag: 3},
	}}
	for _, protocol := range protocolNames {
		w.publishers = append(w.publishers, &crashPublisher{protocol: protocol, route: "shared"}, &crashPublisher{protocol: protocol, route: "single"})
	}
	c := n.amqp()
	for _, q := range w.queues {
		q.name = c.queue()
		for _, route := range q.routes {
			check(n.t, c.QueueBind(q.name, w.root+"."+route, "amq.topic", false, nil))
		}
	}
	return w
}

// round loads the broker, and kills it at a random moment once every publisher has had confirms.
func (w *crashWorkload) round() {
	n, t := w.node, w.node.t
	var clients []func() error
	for _, q := range w.queues {
		if q.consumed {
			c := n.amqp()
			check(t, c.Qos(50, 0, false))
			consumer := c.consume(q.name)
			clients = append(clients, func() error { return q.consume(consumer.deliveries) })
		}
	}
	flowing := make(chan struct{}, len(w.publishers))
	for _, p := range w.publishers {
		send, random := n.sender(p.protocol, w.root+"/"+p.route), rand.New(rand.NewPCG(w.random.Uint64(), 0))
		clients = append(clients, func() error { return p.run(send, random, func() { flowing <- struct{}{} }) })
	}

	// Each client runs until it fails, which only the kill may cause.
	failures := make(chan error, len(clients))
	var running sync.WaitGroup
	for _, client := range clients {
		running.Go(func() { failures <- client() })
	}
	for range w.publishers {
		select {
		case <-flowing:
		case err := <-failures:
			t.Fatal("before the kill: ", err)
		}
	}
	select {
	case <-time.After(w.upTo(400 * time.Millisecond)):
	case err := <-failures:
		t.Fatal("before the kill: ", err)
	}
	n.kill()
	running.Wait()
}

// restart sometimes kills the broker once more while it starts.
func (w *crashWorkload) restart() {
	if w.random.IntN(3) == 0 {
		w.node.launch()
		time.Sleep(w.upTo(150 * time.Millisecond))
		w.node.kill()
	}
	w.node.start()
}

func (w *crashWorkload) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(limit)))
}

// finish drains a queue and returns its history.
func (w *crashWorkload) finish(q *crashQueue) history {
	var last []sighting
	w.node.amqp().drain(q.name, func(delivery amqp.Delivery) {
		last = append(last, sighting{identify(string(delivery.Body)), delivery.Redelivered, true})
	})
	h := history{confirmed: map[string][]bool{}, sessions: append(q.sessions, last)}
	for _, p := range w.publishers {
		for _, route := range q.routes {
			if p.route == route {
				h.confirmed[p.name()] = p.confirmed
			}
		}
	}
	return h
}

func numberFromEnv(t *testing.T, name string, fallback uint64) uint64 {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	number, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return number
}

func TestConfirmedMessagesSurviveRepeatedSIGKILL(t *testing.T) {
	n := ownBroker(t, smallMemory...)
	seed, crashes := numberFromEnv(t, "CONFORMANCE_SEED", rand.Uint64()), numberFromEnv(t, "CONFORMANCE_CRASHES", 12)
	t.Logf("CONFORMANCE_SEED=%d CONFORMANCE_CRASHES=%d", seed, crashes)
	w := newCrashWorkload(n, seed)
	for range crashes {
		w.round()
		w.restart()
	}
	for _, p := range w.publishers {
		t.Logf("%s tried to send %d messages", p.name(), len(p.confirmed))
	}
	for _, q := range w.queues {
		if found := w.finish(q).violations(); len(found) > 0 {
			t.Errorf("%d violations in the %s queue, starting with:\n%s", len(found), q.role, strings.Join(found[:min(len(found), 20)], "\n"))
		}
	}
}
