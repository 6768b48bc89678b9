package conformance

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The budget for the broker's RssAnon, with the default settings. It does not depend on how much is published.
const (
	rudeBaseBudget      = 224 << 20
	rudeHandshakeBudget = 16 << 10
)

// handshakeTimeout is how long the broker gives a client to log in.
const handshakeTimeout = 10 * time.Second

// brokerFrom is ownBroker with another program in place of the suite's binary, until it is restarted.
func brokerFrom(t *testing.T, program string) *node {
	n := &node{t: t, dataDir: t.TempDir()}
	func() {
		// No other test runs until this one calls Parallel.
		defer func(usual string) { warrenBinary = usual }(warrenBinary)
		warrenBinary = program
		n.start()
	}()
	t.Parallel()
	return n
}

// brokerAsShipped is built without the race detector, whose own memory would be most of what is measured.
func brokerAsShipped(t *testing.T) *node {
	warrenOnly(t)
	program := filepath.Join(t.TempDir(), "warren")
	if output, err := exec.Command("go", "build", "-race=false", "-o", program, "../cmd/warren").CombinedOutput(); err != nil {
		t.Fatalf("building warren: %v\n%s", err, output)
	}
	return brokerFrom(t, program)
}

// rssAnon is the memory that the process has for itself, in bytes, or 0 once it has ended.
func (p *process) rssAnon() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	var kibibytes int
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}

// unfinishedOpenings are most of the largest first frame that each protocol allows.
var unfinishedOpenings = map[string]string{
	"amqp":  amqpProtocolHeader + amqpFrame(frameMethod, 0, connectionStartOk+longstr(strings.Repeat("x", 127<<10)))[:120<<10],
	"mqtt":  mqtt311.connectFields(0x02, short(0), strings.Repeat("x", 500<<10))[:480<<10],
	"stomp": "CONNECT\nlogin:" + strings.Repeat("x", 60<<10),
	"http":  "POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nX-Padding: " + strings.Repeat("x", 120<<10),
}

// halfOpen is a crowd of connections that never log in.
type halfOpen struct {
	open, dialed, cutShort atomic.Int64
}

// hold keeps one connection open until ctx ends. It sends opening each time that it has been timed
// out; cut off any sooner, it comes back silent.
func (h *halfOpen) hold(ctx context.Context, address, opening string, started func()) {
	for next := opening; ctx.Err() == nil; {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if started(); err != nil {
			return // the count of open connections shows it
		}
		began, stop := time.Now(), context.AfterFunc(ctx, func() { _ = conn.Close() })
		h.dialed.Add(1)
		h.open.Add(1)
		_, _ = io.WriteString(conn, next)
		for buffer := make([]byte, 512); err == nil; {
			_, err = conn.Read(buffer)
		}
		h.open.Add(-1)
		stop()
		_ = conn.Close()
		if next = opening; time.Since(began) < handshakeTimeout/2 && ctx.Err() == nil {
			h.cutShort.Add(1)
			next = ""
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// gather spreads count connections over the protocols. Half of them are silent.
func (h *halfOpen) gather(ctx context.Context, b *broker, count int, running *sync.WaitGroup) {
	for i := range count {
		protocol, opening := protocolNames[i%len(protocolNames)], ""
		if i/len(protocolNames)%2 == 1 {
			opening = unfinishedOpenings[protocol]
		}
		dialed := make(chan struct{})
		running.Go(func() { h.hold(ctx, b.addresses[protocol], opening, sync.OnceFunc(func() { close(dialed) })) })
		<-dialed
	}
	eventually(b.t, "all the handshakes are open at once", func() bool { return h.open.Load() == int64(count) })
}

// stallConsumers subscribes clients to a topic that never read, and others that never acknowledge.
// It returns a count of the bytes that each of the latter has read.
func stallConsumers(b *broker, topic string) map[string]*atomic.Int64 {
	c, key := b.amqp(), routingKey(topic)
	const basicConsume, basicConsumeOk = "\x00\x3c\x00\x14", "\x00\x3c\x00\x15"
	overAMQP := func(flags string) *socket {
		raw := b.rawAMQP(0)
		raw.write(amqpFrame(frameMethod, 1, basicConsume+short(0)+shortstr(c.boundQueue("amq.topic", key))+shortstr("")+flags+long(0)))
		raw.expect(basicConsumeOk)
		return raw.socket
	}
	overSTOMP := func(ack string) *socket {
		s := b.stomp()
		s.subscribe("/topic/"+key, "ack", ack)
		return s.socket
	}
	mqtt := mqttBench{b, mqtt5}

	overAMQP("\x02") // no-ack
	overSTOMP("auto")
	mqtt.subscriber(0, topic)
	events := b.dial("http")
	events.write("GET /v1/events/" + topic + " HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic Z3Vlc3Q6Z3Vlc3Q=\r\n\r\n")
	status, err := events.reader.ReadString('\n')
	check(b.t, err)
	expectMention(b.t, status, fmt.Sprint(http.StatusOK))

	read := map[string]*atomic.Int64{}
	for protocol, s := range map[string]*socket{"amqp": overAMQP("\x00"), "stomp": overSTOMP("client"), "mqtt": mqtt.subscriber(1, topic).socket} {
		count := new(atomic.Int64)
		read[protocol] = count
		check(b.t, s.conn.SetDeadline(time.Time{}))
		go func() {
			for buffer := make([]byte, 256<<10); ; {
				size, err := s.reader.Read(buffer)
				if count.Add(int64(size)); err != nil {
					return
				}
			}
		}()
	}
	return read
}

// flood publishes that many bytes without waiting for confirms, in small and large messages, of
// which two in three are persistent. It returns how many messages that took.
func flood(c *amqpClient, key string, volume int) (count int, err error) {
	var bodies [][]byte
	for _, size := range []int{256, 1 << 10, 8 << 10, 64 << 10} {
		bodies = append(bodies, []byte(noise(size, 0)))
	}
	for ; volume > 0 && err == nil; count++ {
		message := amqp.Publishing{DeliveryMode: amqp.Persistent, Body: bodies[count%len(bodies)]}
		if count%3 == 0 {
			message.DeliveryMode = amqp.Transient
		}
		err = c.Publish("amq.topic", key, false, false, message)
		volume -= len(message.Body)
		c.conn.watchdog.Reset(watchdogPeriod)
	}
	return count, err
}

// politeClient sends itself one message at a time, through a queue of its own.
type politeClient struct {
	*amqpClient
	kind, queue string
	mode        uint8
	consumer    *amqpConsumer
}

func newPoliteClient(b *broker, kind string, mode uint8) politeClient {
	c := b.amqp()
	queue := c.queue()
	return politeClient{c, kind, queue, mode, c.consume(queue)}
}

// roundTrip is the time from a publish until it is both confirmed and delivered.
func (c politeClient) roundTrip() time.Duration {
	c.conn.watchdog.Reset(watchdogPeriod)
	body, began := unique(), time.Now()
	c.send("", c.queue, amqp.Publishing{DeliveryMode: c.mode, Body: []byte(body)})
	delivery, took := c.consumer.expect(body)[0], time.Since(began)
	check(c.t, delivery.Ack(false))
	return took
}

// logLatency has the clients take turns for as long as more says.
func logLatency(clients []politeClient, when string, more func(rounds int) bool) {
	times := make([][]time.Duration, len(clients))
	for rounds := 0; more(rounds); rounds++ {
		for i, c := range clients {
			times[i] = append(times[i], c.roundTrip())
			time.Sleep(time.Millisecond)
		}
	}
	for i, c := range clients {
		slices.Sort(times[i])
		at := func(percent int) time.Duration {
			return times[i][(len(times[i])-1)*percent/100].Round(time.Microsecond)
		}
		c.t.Logf("%s, %s: p50 %v, p99 %v, longest %v, in %d round trips", when, c.kind, at(50), at(99), at(100), len(times[i]))
	}
}

func expectNewcomersServed(b *broker) {
	for _, protocol := range protocolNames {
		topic := unique()
		receive := b.receiver(protocol, topic)
		check(b.t, errorOf(b.sender(protocol, topic)(protocol)))
		body, _ := receive()
		equal(b.t, "body", body, protocol)
	}
}

func TestRudeClientsStayWithinTheMemoryBudgetAndOthersAreServed(t *testing.T) {
	handshakes, mebibytes := int(numberFromEnv(t, "CONFORMANCE_HANDSHAKES", 400)), int(numberFromEnv(t, "CONFORMANCE_FLOOD_MIB", 256))
	budget := rudeBaseBudget + handshakes*rudeHandshakeBudget
	n, topic := brokerAsShipped(t), unique()
	polite := []politeClient{newPoliteClient(&n.broker, "transient", amqp.Transient), newPoliteClient(&n.broker, "persistent", amqp.Persistent)}
	logLatency(polite, "alone", func(rounds int) bool { return rounds <= mebibytes/4 })
	idle := n.process.rssAnon()

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	finish := func() { stop(); running.Wait() }
	defer finish()
	var crowd halfOpen
	peak := 0
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			peak = max(peak, n.process.rssAnon())
		}
	})
	unconsumed, read := n.amqp().boundQueue("amq.topic", topic), stallConsumers(&n.broker, topic)
	crowd.gather(ctx, &n.broker, handshakes, &running)

	publisher, began, published, flooded := n.amqp().unconfirmed(), time.Now(), 0, make(chan error, 1)
	go func() {
		var err error
		published, err = flood(publisher, topic, mebibytes<<20)
		flooded <- err
	}()
	expectNewcomersServed(&n.broker)
	logLatency(polite, "under load", func(rounds int) bool { return rounds == 0 || len(flooded) == 0 })
	check(t, <-flooded)
	n.amqp().awaitReady(unconsumed, published)
	t.Logf("%d messages with %d MiB were published in %v", published, mebibytes, time.Since(began).Round(time.Millisecond))
	t.Logf("%d of %d handshakes are open; %d were begun, and %d cut short", crowd.open.Load(), handshakes, crowd.dialed.Load(), crowd.cutShort.Load())
	finish()
	for protocol, count := range read {
		t.Logf("the %s consumer that never acknowledges has read %d MiB", protocol, count.Load()>>20)
		equal(t, "it has read something", count.Load() > 0, true)
	}
	t.Logf("RssAnon: %d MiB before, %d MiB at its peak, of a budget of %d MiB", idle>>20, peak>>20, budget>>20)
	equal(t, "the peak is within the budget", idle > 0 && peak <= budget, true)
}
