package conformance

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// wiretap keeps what the broker sent, because amqp091-go hides a close's class and method ids.
type wiretap struct {
	net.Conn
	mu       sync.Mutex
	received bytes.Buffer
}

func (w *wiretap) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.received.Write(p[:n])
	return n, err
}

// firstClose describes the first close received as "scope code class/method text", or returns "".
func (w *wiretap) firstClose() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	scopes := map[string]string{channelClose: "channel", connectionClose: "connection"}
	for rest := w.received.Bytes(); len(rest) >= 7; {
		end := 7 + int(binary.BigEndian.Uint32(rest[3:]))
		if end >= len(rest) {
			break
		}
		if payload := rest[7:end]; rest[0] == frameMethod && scopes[string(payload[:4])] != "" {
			text, ids := payload[7:len(payload)-4], payload[len(payload)-4:]
			return fmt.Sprintf("%s %d %d/%d %s", scopes[string(payload[:4])], binary.BigEndian.Uint16(payload[4:]),
				binary.BigEndian.Uint16(ids), binary.BigEndian.Uint16(ids[2:]), text)
		}
		rest = rest[end+1:]
	}
	return ""
}

// scene is channel 2 of a connection, in neither confirm nor transaction mode, with names for a
// queue and an exchange that do not exist yet.
type scene struct {
	*amqpClient
	q, x string
	tap  *wiretap
}

func newScene(t *testing.T) *scene {
	b := sharedBroker(t)
	s := &scene{q: b.queueName(), x: b.exchangeName(), tap: &wiretap{}}
	conn, err := b.dialAMQP("guest:guest", amqp.Config{Dial: func(network, address string) (_ net.Conn, err error) {
		s.tap.Conn, err = net.DialTimeout(network, address, patience)
		return s.tap, err
	}})
	check(t, err)
	s.amqpClient = b.channelOn(conn).unconfirmed()
	return s
}

// expand replaces {q} and {x} with the scene's names.
func (s *scene) expand(text string) string {
	return strings.NewReplacer("{q}", s.q, "{x}", s.x).Replace(text)
}

// expectRefusal takes what firstClose should say. If it ends in "…", only the start is compared.
func (s *scene) expectRefusal(want string) {
	s.t.Helper()
	_ = await(s.t, "the channel to close", s.closed)
	got := strings.NewReplacer(s.q, "{q}", s.x, "{x}").Replace(s.tap.firstClose())
	if start, abridged := strings.CutSuffix(want, "…"); !abridged || !strings.HasPrefix(got, start) {
		equal(s.t, "refusal", got, want)
	}
	if strings.HasPrefix(want, "channel") {
		check(s.t, s.sibling().Close())
	}
}

// step is one thing that a client does in a scene.
type step func(s *scene) error

// refusal is a script whose last step the broker refuses.
type refusal struct {
	name  string
	steps []step
	want  string
}

func script(steps ...step) []step { return steps }

func testRefusals(t *testing.T, refusals []refusal) {
	t.Parallel()
	for _, tc := range refusals {
		t.Run(tc.name, func(t *testing.T) {
			s, last := newScene(t), len(tc.steps)-1
			for _, prepare := range tc.steps[:last] {
				check(t, prepare(s))
			}
			t.Log("the call returned:", tc.steps[last](s))
			s.expectRefusal(tc.want)
		})
	}
}

// byStranger takes steps on another connection, which stays open.
func byStranger(steps ...step) step {
	return func(s *scene) error {
		stranger := &scene{amqpClient: s.broker.amqp(), q: s.q, x: s.x}
		for _, take := range steps {
			check(s.t, take(stranger))
		}
		return nil
	}
}

// stepQueue declares a queue. Its flags are any of "durable auto-delete exclusive passive no-wait".
func stepQueue(name, flags string, arguments amqp.Table) step {
	return func(s *scene) error {
		has, declare := func(flag string) bool { return strings.Contains(flags, flag) }, s.QueueDeclare
		if has("passive") {
			declare = s.QueueDeclarePassive
		}
		return errorOf(declare(s.expand(name), has("durable"), has("auto-delete"), has("exclusive"), has("no-wait"), arguments))
	}
}

// stepExchange declares an exchange. Its flags are any of "durable auto-delete internal passive".
func stepExchange(name, kind, flags string, arguments amqp.Table) step {
	return func(s *scene) error {
		has, declare := func(flag string) bool { return strings.Contains(flags, flag) }, s.ExchangeDeclare
		if has("passive") {
			declare = s.ExchangeDeclarePassive
		}
		return declare(s.expand(name), kind, has("durable"), has("auto-delete"), has("internal"), false, arguments)
	}
}

// stepConsume starts a consumer. Its flags are any of "no-ack exclusive".
func stepConsume(queue, tag, flags string, arguments amqp.Table) step {
	return func(s *scene) error {
		return errorOf(s.Consume(s.expand(queue), tag, strings.Contains(flags, "no-ack"), strings.Contains(flags, "exclusive"), false, false, arguments))
	}
}

func stepBind(queue, key, exchange string, arguments amqp.Table) step {
	return func(s *scene) error { return s.QueueBind(s.expand(queue), key, s.expand(exchange), false, arguments) }
}

func stepUnbind(queue, exchange string) step {
	return func(s *scene) error { return s.QueueUnbind(s.expand(queue), "k", s.expand(exchange), nil) }
}

func stepBindExchange(destination, source string) step {
	return func(s *scene) error { return s.ExchangeBind(s.expand(destination), "k", s.expand(source), false, nil) }
}

func stepDeleteExchange(name string, ifUnused bool) step {
	return func(s *scene) error { return s.ExchangeDelete(s.expand(name), ifUnused, false) }
}

func stepDeleteQueue(name string, ifUnused, ifEmpty bool) step {
	return func(s *scene) error { return errorOf(s.QueueDelete(s.expand(name), ifUnused, ifEmpty, false)) }
}

func stepPurge(queue string) step {
	return func(s *scene) error { return errorOf(s.QueuePurge(s.expand(queue), false)) }
}

func stepGet(queue string) step {
	return func(s *scene) error { _, _, err := s.Get(s.expand(queue), false); return err }
}

func stepPublish(exchange string, message amqp.Publishing) step {
	return func(s *scene) error { return s.Publish(s.expand(exchange), s.q, false, false, message) }
}

func stepAck(tag uint64, multiple bool) step {
	return func(s *scene) error { return s.Ack(tag, multiple) }
}

var (
	aQueue     = stepQueue("{q}", "durable", nil)
	aMessage   = step(func(s *scene) error { s.sibling().publish("", s.q, "m"); return nil })
	anExchange = stepExchange("{x}", "direct", "durable", nil)
)
