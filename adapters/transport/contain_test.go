package transport

import (
	"bytes"
	"io"
	"log/slog"
	"net"
	"testing"

	"github.com/warrenmq/warren/core"
)

// echoer panics on an exclamation mark.
type echoer struct{ conn *Conn }

func (e echoer) Receive(data []byte) (int, error) {
	if bytes.Contains(data, []byte("!")) {
		panic("a fault in a handler")
	}
	e.conn.Write(func(dst []byte) []byte { return append(dst, data...) })
	return len(data), nil
}

func (echoer) EndRun() error { return nil }

func (e echoer) Closed(cause error) {
	e.conn.Write(func(dst []byte) []byte { return append(dst, cause.Error()...) })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAPanicEndsOnlyItsOwnConnection(t *testing.T) {
	env := &Env{Log: slog.New(slog.DiscardHandler)}
	l := must(NewGate(nil, nil, env.Log)).Guard(must(Listen("127.0.0.1", 0))[0], false)
	var s Server
	s.Serve(l, &Protocol{Env: env, Accept: func(c *Conn) Handler { return echoer{c} }})
	defer s.Stop()
	bystander, culprit := must(net.Dial("tcp", l.Addr().String())), must(net.Dial("tcp", l.Addr().String()))
	defer bystander.Close()
	defer culprit.Close()

	must(io.WriteString(culprit, "!"))
	if told := must(io.ReadAll(culprit)); string(told) != errInternal.Error() {
		t.Errorf("the culprit was told %q", told)
	}
	must(io.WriteString(bystander, "hello"))
	if got := must(io.ReadAll(io.LimitReader(bystander, 5))); string(got) != "hello" {
		t.Errorf("the bystander got %q", got)
	}
}

func idleConn(t *testing.T) *Conn {
	l := must(NewGate(nil, nil, nil)).Guard(must(Listen("127.0.0.1", 0))[0], false)
	defer l.Close()
	defer must(net.Dial("tcp", l.Addr().String())).Close()
	c := newConn(must(l.Accept()), &Env{Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { _ = c.socket.Close() })
	return c
}

type faultySubscriber struct{ Subscriber }

func (faultySubscriber) Encode(out *Output, _ core.Delivery) core.Answer {
	out.Bytes = append(out.Bytes, "half a frame"...)
	panic("a fault in an encoder")
}

func TestAPanicInADeliveryLeavesTheMessageInItsQueueAndNoHalfFrame(t *testing.T) {
	c := idleConn(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out.Bytes = []byte("earlier")
	if answer := c.Sink(faultySubscriber{}).Offer(core.Delivery{}); answer != core.Declined || string(c.out.Bytes) != "earlier" {
		t.Errorf("the answer is %v, and the output %q", answer, c.out.Bytes)
	}
	for c.interrupted.Load() == nil {
		c.progress.Wait()
	}
}

func TestAPanicInsideTheCoreIsNotContained(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it was contained")
		}
	}()
	c := idleConn(t)
	_ = c.contain(func() error { return new(core.Client).Sync() })
}
