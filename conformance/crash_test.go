package conformance

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// crashWorkload publishes on four routes, which are keys of amq.topic.
//
// Messages on "shared" come from every protocol and kind of transaction. They reach five queues, two
// of them as dead letters, and must outlive their consumption in some. Those on "single" reach one,
// and may be consumed before they are stored. Those on "soon" and "later" are delayed.
type crashWorkload struct {
	node       *node
	random     *rand.Rand
	root       string
	publishers []*crashPublisher
	queues     []*crashQueue
	// All that reaches rejecting is rejected, and all that reaches ballast is purged.
	rejecting, ballast string
	// lull is held to keep the publishers quiet.
	lull sync.RWMutex

	killsWhileStarting, killsInReclaim, logsCollected int
}

// crashDelays are in milliseconds. The longer outlasts most lives of the broker.
var crashDelays = map[string]int{"soon": 30, "later": 1200}

func newCrashWorkload(n *node, seed uint64) *crashWorkload {
	shared := []string{"shared"}
	expired, rejected := &crashQueue{role: "expired", routes: shared}, &crashQueue{role: "rejected", routes: shared}
	delayed := &crashQueue{role: "delayed", routes: []string{"soon", "later"}}
	direct := []*crashQueue{
		{role: "idle", routes: shared},
		{role: "slow", routes: shared, consumed: true, pace: 2 * time.Millisecond, lag: 20},
		{role: "prompt", routes: []string{"shared", "single"}, consumed: true, lag: 3},
	}
	w := &crashWorkload{node: n, random: rand.New(rand.NewPCG(seed, 0)), root: unique(), queues: append(direct, expired, rejected, delayed)}
	c := n.amqp()
	bind := func(queue, exchange string, routes ...string) {
		for _, route := range routes {
			check(n.t, c.QueueBind(queue, w.root+"."+route, exchange, false, nil))
		}
	}
	for _, q := range direct {
		q.name = c.queue()
		bind(q.name, "amq.topic", q.routes...)
	}
	var mortal string
	mortal, expired.name = c.declareDying(amqp.Table{"x-message-ttl": 20})
	w.rejecting, rejected.name = c.declareDying(nil)
	bind(mortal, "amq.topic", "shared")
	bind(w.rejecting, "amq.topic", "shared")
	check(n.t, c.ExchangeDeclare(w.root, "x-delayed-message", true, false, false, false, amqp.Table{"x-delayed-type": "direct"}))
	delayed.name, w.ballast = c.queue(), c.queue()
	bind(delayed.name, w.root, delayed.routes...)

	add := func(route string, protocols ...string) {
		for _, protocol := range protocols {
			w.publishers = append(w.publishers, &crashPublisher{protocol: protocol, route: route})
		}
	}
	add("shared", slices.Concat(protocolNames, transactionKinds)...)
	add("single", protocolNames...)
	add("soon", "amqp")
	add("later", "amqp")
	return w
}

// sender connects a publisher.
func (w *crashWorkload) sender(protocol, route string) sender {
	if delay, delayed := crashDelays[route]; delayed {
		c := w.node.amqp()
		return func(bodies ...string) (int, error) {
			return c.trySend(w.root, w.root+"."+route, withHeader("x-delay", delay, bodies...)...)
		}
	}
	if slices.Contains(transactionKinds, protocol) {
		return w.node.transactionSender(protocol, w.root+"/"+route)
	}
	return w.node.sender(protocol, w.root+"/"+route)
}

// rejecter connects a consumer that turns every message into a dead letter.
func (w *crashWorkload) rejecter() func() error {
	c := w.node.amqp()
	check(c.t, c.Qos(200, 0, false))
	deliveries := c.consume(w.rejecting).deliveries
	return func() error {
		for delivery := range deliveries {
			_ = delivery.Reject(false) // a failure also ends the deliveries
			c.conn.watchdog.Reset(watchdogPeriod)
		}
		return errors.New("the rejecting consumer was cut off")
	}
}

// litterer connects a client that mixes garbage into the same commits as the messages that matter,
// and outweighs them, so that they are moved for the space to come back.
func (w *crashWorkload) litterer() func() error {
	c, litter := w.node.amqp(), persistent(noise(1<<20, 0), noise(1<<20, 1), noise(512<<10, 2))
	return func() (err error) {
		for ; err == nil; time.Sleep(2 * time.Millisecond) {
			w.lull.RLock()
			err = errors.Join(errorOf(c.trySend("", w.ballast, litter...)), errorOf(c.QueuePurge(w.ballast, false)))
			w.lull.RUnlock()
		}
		return err
	}
}

// clients connects them all. Each runs until it fails, which only the kill may cause.
func (w *crashWorkload) clients(flowing func()) []func() error {
	clients := []func() error{w.rejecter()}
	for _, q := range w.queues {
		if q.consumed {
			c := w.node.amqp()
			check(c.t, c.Qos(50, 0, false))
			consumer := c.consume(q.name)
			clients = append(clients, func() error { return q.consume(consumer.deliveries) })
		}
	}
	for _, p := range w.publishers {
		send, random := w.sender(p.protocol, p.route), rand.New(rand.NewPCG(w.random.Uint64(), 0))
		clients = append(clients, func() error { return p.run(send, random, w.lull.RLocker(), flowing) })
	}
	return clients
}

// round loads the broker, and kills it at a random moment once every publisher has had confirms.
// Every fifth round aims at the reclaim of space: at its start, or amid the removal of files.
func (w *crashWorkload) round(number uint64) {
	if number == 4 {
		w.leaveGarbage()
	}
	t, logs := w.node.t, w.node.badgerFiles("*.vlog")
	flowing := make(chan struct{}, len(w.publishers))
	clients := w.clients(func() { flowing <- struct{}{} })
	if number%5 != 4 {
		// Badger collects nothing while the file that it is writing has the most garbage.
		clients = append(clients, w.litterer())
	}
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
	time.Sleep(w.upTo(400 * time.Millisecond))
	switch number % 15 {
	case 4, 14:
		w.lullUntilGone("*.vlog", 1+w.random.IntN(int(min(number/2, 14))))
	case 9:
		w.lullUntilGone("*.mem", 1)
	}
	if len(failures) > 0 {
		t.Fatal("before the kill: ", <-failures)
	}
	w.node.kill()
	running.Wait()
	w.logsCollected += countMissing(logs, w.node.badgerFiles("*.vlog"))
}

// leaveGarbage gives the first reclaim a log that is worth it, however little a busy
// machine has let the litterer do so far.
func (w *crashWorkload) leaveGarbage() {
	c := w.node.amqp()
	for i := range 32 {
		check(w.node.t, errorOf(c.trySend("", w.ballast, persistent(noise(1<<20, uint64(i)))...)))
	}
	check(w.node.t, errorOf(c.QueuePurge(w.ballast, false)))
	w.node.kill()
	w.node.start()
}

// lullUntilGone brings on a collection, which a busy store would put off for longer than it lives
// here. That starts by retiring the *.mem file, and then removes *.vlog files one by one. The load
// is back once goal such files have gone, or the collection has ended with fewer.
func (w *crashWorkload) lullUntilGone(pattern string, goal int) {
	w.lull.Lock()
	before, gone := w.node.badgerFiles(pattern), 0
	for deadline := time.Now().Add(patience); gone < goal && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if now := countMissing(before, w.node.badgerFiles(pattern)); now > gone {
			gone, deadline = now, time.Now().Add(time.Second)
		}
	}
	w.lull.Unlock()
	switch {
	case gone == 0:
		w.node.t.Fatalf("an idle store with garbage removed none of %v", before)
	case gone >= goal:
		w.killsInReclaim++
	}
	time.Sleep(w.upTo(30 * time.Millisecond))
}

func (n *node) badgerFiles(pattern string) []string {
	names, err := fs.Glob(os.DirFS(filepath.Join(n.dataDir, "badger")), pattern)
	check(n.t, err)
	return names
}

func countMissing(names, from []string) (count int) {
	for _, name := range names {
		if !slices.Contains(from, name) {
			count++
		}
	}
	return count
}

// restart sometimes kills the broker once more while it starts.
func (w *crashWorkload) restart() {
	if w.random.IntN(3) == 0 {
		w.node.launch()
		time.Sleep(w.upTo(150 * time.Millisecond))
		w.node.kill()
		w.killsWhileStarting++
	}
	w.node.start()
}

func (w *crashWorkload) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(limit)))
}

// finish sends a marker down every route, drains each queue up to those, and returns the histories.
func (w *crashWorkload) finish() map[*crashQueue]history {
	reject := w.rejecter()
	go func() { _ = reject() }() // it ends with its connection
	for _, route := range []string{"shared", "single", "soon", "later"} {
		check(w.node.t, errorOf(w.sender("amqp", route)(marker)))
	}
	histories := map[*crashQueue]history{}
	for _, q := range w.queues {
		h := history{confirmed: map[string][]bool{}, sessions: append(q.sessions, q.drain(w.node.amqp()))}
		for _, p := range w.publishers {
			if slices.Contains(q.routes, p.route) {
				h.confirmed[p.name()] = p.confirmed
			}
		}
		histories[q] = h
	}
	return histories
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
	seed, crashes := numberFromEnv(t, "CONFORMANCE_SEED", rand.Uint64()), numberFromEnv(t, "CONFORMANCE_CRASHES", 5)
	t.Logf("CONFORMANCE_SEED=%d CONFORMANCE_CRASHES=%d", seed, crashes)
	w := newCrashWorkload(n, seed)
	for number := range crashes {
		w.round(number)
		w.restart()
	}
	t.Logf("%d kills under load, %d of them within 30 ms of a step in reclaiming space, and %d more during a start; %d value logs were collected",
		crashes, w.killsInReclaim, w.killsWhileStarting, w.logsCollected)
	var transactions []transaction
	confirmed := 0
	for _, p := range w.publishers {
		t.Logf("%s: %d of %d messages were confirmed", p.name(), p.countConfirmed(), len(p.confirmed))
		transactions, confirmed = append(transactions, p.transactions...), confirmed+p.countConfirmed()
	}
	t.Logf("in all: %d confirmed messages, and %d transactions begun", confirmed, len(transactions))

	report := func(where string, found []string) {
		if len(found) > 0 {
			t.Errorf("%d violations in %s, starting with:\n%s", len(found), where, strings.Join(found[:min(len(found), 20)], "\n"))
		}
	}
	histories := w.finish()
	var shared []history
	for _, q := range w.queues {
		found := histories[q].violations()
		t.Logf("the %s queue: %d deliveries, %d violations", q.role, len(slices.Concat(histories[q].sessions...)), len(found))
		report("the "+q.role+" queue", found)
		if slices.Contains(q.routes, "shared") {
			shared = append(shared, histories[q])
		}
	}
	report("transactions", tornTransactions(transactions, shared...))
}
