package bench

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/warrenmq/warren/protocols/amqp"
)

// mockBroker is the least broker that a load can run on over AMQP and HTTP,
// with a way to make it misbehave. Its bindings match whole keys only.
type mockBroker struct {
	Broker
	// tamper turns the nth published body into those that are queued.
	tamper func(n int, body []byte) [][]byte

	mu        sync.Mutex
	queues    map[string]chan []byte
	bindings  map[string][]string
	published int
	acked     int
}

const mockQueueLength = 10_000

// listen serves each connection to a new port until the test ends.
func listen(t *testing.T, serve func(net.Conn)) (port int) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func startMock(t *testing.T, tamper func(int, []byte) [][]byte) *mockBroker {
	t.Helper()
	m := &mockBroker{tamper: tamper, queues: map[string]chan []byte{}, bindings: map[string][]string{}}
	port := listen(t, func(conn net.Conn) { (&mockConn{broker: m, conn: conn}).serve() })
	web := httptest.NewServer(m.handler())
	t.Cleanup(web.Close)
	m.Broker = Broker{Name: "mock", Host: "127.0.0.1", User: "guest", Password: "guest", VHost: "/", Ports: map[string]int{
		"amqp": port, "http": web.Listener.Addr().(*net.TCPAddr).Port,
	}}
	return m
}

func (m *mockBroker) locked(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

func (m *mockBroker) queue(name string) (queue chan []byte) {
	m.locked(func() { queue = m.queues[name] })
	return queue
}

func (m *mockBroker) publish(exchange, key string, body []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	bodies, names := [][]byte{body}, m.bindings[key]
	if m.tamper != nil {
		bodies = m.tamper(m.published, body)
	}
	m.published++
	if exchange == "" {
		names = []string{key}
	}
	for _, name := range names {
		for _, body := range bodies {
			if queue := m.queues[name]; queue != nil {
				queue <- body
			}
		}
	}
}

func (m *mockBroker) handler() http.Handler {
	mux := http.NewServeMux()
	publish := func(exchange string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			m.publish(exchange, strings.ReplaceAll(r.PathValue("key"), "/", "."), body)
			w.WriteHeader(http.StatusAccepted)
		}
	}
	mux.Handle("POST /v1/queues/{key}/messages", publish(""))
	mux.Handle("POST /v1/topics/{key...}", publish("amq.topic"))
	mux.HandleFunc("POST /v1/queues/{queue}/receive", m.receive)
	mux.HandleFunc("POST /v1/queues/{queue}/ack", func(_ http.ResponseWriter, r *http.Request) {
		var ack map[string][]string
		_ = json.NewDecoder(r.Body).Decode(&ack)
		m.locked(func() { m.acked += len(ack["receipts"]) })
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "guest" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (m *mockBroker) receive(w http.ResponseWriter, r *http.Request) {
	queue := m.queue(r.PathValue("queue"))
	limit, _ := strconv.Atoi(r.FormValue("max"))
	var messages []map[string]string
	for len(messages) == 0 || len(messages) < limit && len(queue) > 0 {
		select {
		case body := <-queue:
			message := map[string]string{"body": string(body), "encoding": "utf8", "receipt": "r"}
			if !utf8.Valid(body) {
				message["body"], message["encoding"] = base64.StdEncoding.EncodeToString(body), "base64"
			}
			messages = append(messages, message)
		case <-r.Context().Done():
			return
		}
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"messages": messages})
}

type mockConn struct {
	broker     *mockBroker
	conn       net.Conn
	confirming bool
	received   uint64
	publish    *amqp.BasicPublish
	body       []byte
	size       uint64
}

func (c *mockConn) send(channel uint16, m amqp.Method) {
	_, _ = c.conn.Write(amqp.AppendMethod(nil, channel, m))
}

func (c *mockConn) serve() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer c.conn.Close()
	var in bytes.Buffer
	_, err := io.CopyN(io.Discard, c.conn, int64(len(amqp.ProtocolHeader)))
	c.send(0, &amqp.ConnectionStart{})
	for err == nil {
		f, size, parseErr := amqp.ParseFrame(in.Bytes(), amqp.FrameMinSize)
		if err = parseErr; errors.Is(err, amqp.ErrIncomplete) {
			_, err = io.CopyN(&in, c.conn, int64(size-in.Len()))
		} else if err == nil {
			err = c.handle(ctx, f)
			in.Next(size)
		}
	}
}

func (c *mockConn) handle(ctx context.Context, f amqp.Frame) (err error) {
	switch f.Type {
	case amqp.FrameMethod:
		m, err := amqp.ParseMethod(f.Payload)
		if reply := c.answer(ctx, m); reply != nil {
			c.send(f.Channel, reply)
		}
		return err
	case amqp.FrameHeader:
		c.size, err = amqp.ParseContentHeader(f.Payload, new(amqp.Properties))
		c.body = nil
	default:
		c.body = append(c.body, f.Payload...)
	}
	if uint64(len(c.body)) == c.size {
		c.broker.publish(c.publish.Exchange, c.publish.RoutingKey, c.body)
		if c.received++; c.confirming {
			c.send(f.Channel, &amqp.BasicAck{DeliveryTag: c.received})
		}
	}
	return err
}

var mockReplies = map[amqp.MethodID]amqp.Method{
	amqp.IDConnectionStartOk: &amqp.ConnectionTune{FrameMax: amqp.FrameMinSize},
	amqp.IDConnectionOpen:    &amqp.ConnectionOpenOk{},
	amqp.IDConnectionClose:   &amqp.ConnectionCloseOk{},
	amqp.IDChannelOpen:       &amqp.ChannelOpenOk{},
	amqp.IDConfirmSelect:     &amqp.ConfirmSelectOk{},
	amqp.IDExchangeDeclare:   &amqp.ExchangeDeclareOk{},
	amqp.IDExchangeDelete:    &amqp.ExchangeDeleteOk{},
	amqp.IDQueueDeclare:      &amqp.QueueDeclareOk{},
	amqp.IDQueueBind:         &amqp.QueueBindOk{},
	amqp.IDQueueDelete:       &amqp.QueueDeleteOk{},
	amqp.IDBasicQos:          &amqp.BasicQosOk{},
	amqp.IDBasicConsume:      &amqp.BasicConsumeOk{},
}

func (c *mockConn) answer(ctx context.Context, method amqp.Method) amqp.Method {
	b := c.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	switch m := method.(type) {
	case nil:
		return nil
	case *amqp.ConnectionStartOk:
		if m.Response != "\x00guest\x00guest" {
			return &amqp.ConnectionClose{ReplyCode: amqp.AccessRefused, ReplyText: "ACCESS_REFUSED"}
		}
	case *amqp.ConfirmSelect:
		c.confirming = true
	case *amqp.QueueDeclare:
		b.queues[m.Queue] = make(chan []byte, mockQueueLength)
	case *amqp.QueueBind:
		b.bindings[m.RoutingKey] = append(b.bindings[m.RoutingKey], m.Queue)
	case *amqp.QueueDelete:
		delete(b.queues, m.Queue)
	case *amqp.BasicPublish:
		c.publish = m
	case *amqp.BasicAck:
		b.acked++
	case *amqp.BasicConsume:
		go c.deliver(ctx, m.ConsumerTag, b.queues[m.Queue])
	}
	return mockReplies[method.ID()]
}

func (c *mockConn) deliver(ctx context.Context, tag string, queue chan []byte) {
	for {
		select {
		case body := <-queue:
			frames := (&amqp.BasicDeliver{ConsumerTag: tag}).Append(nil, 1)
			frames = amqp.AppendContentHeader(frames, 1, uint64(len(body)), new(amqp.Properties))
			_, _ = c.conn.Write(amqp.AppendBody(frames, 1, body, amqp.FrameMinSize))
		case <-ctx.Done():
			return
		}
	}
}
