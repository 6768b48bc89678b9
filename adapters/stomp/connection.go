// Package stomp serves STOMP connections, with RabbitMQ's destinations and headers.
package stomp

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/stomp"
)

// Limits on a frame's head.
const (
	maxHeadSize = 64 << 10
	maxHeaders  = 256
)

// NewServer returns a server for STOMP.
func NewServer(env *transport.Env) *transport.Server {
	return transport.NewServer(env, func(conn *transport.Conn) transport.Handler {
		c := &connection{env: env, conn: conn}
		// Bodies are not worth a large buffer until the client has logged in.
		c.parser = stomp.Parser{Version: stomp.V12, Limits: stomp.Limits{HeaderBytes: maxHeadSize, Headers: maxHeaders, BodyBytes: maxHeadSize}}
		return c
	})
}

type connection struct {
	env    *transport.Env
	conn   *transport.Conn
	parser stomp.Parser
	frame  stomp.Frame

	client  *core.Client // nil until CONNECT is accepted
	version stomp.Version
	session string

	// subscriptions holds the active ones by the client's id. numbered also holds
	// those that have ended with messages unacknowledged, by our own number.
	subscriptions map[string]*subscription
	numbered      map[uint64]*subscription
	lastNumber    uint64

	// receipts are those that this run has earned.
	receipts transport.Answers
	// failedReceipt is the receipt that the frame at fault asked for.
	failedReceipt []byte
	decoder       decoder
	scratch       []byte // for deliveries; guarded by conn
}

// Receive implements transport.Handler.
func (c *connection) Receive(data []byte) (used int, err error) {
	defer c.forgetFrame()
	for {
		size, err := c.parser.Parse(data[used:], &c.frame)
		if used += size; errors.Is(err, stomp.ErrIncomplete) {
			return used, nil
		} else if err != nil {
			return used, err
		}
		if err := c.handle(&c.frame); err != nil {
			if receipt, wanted := c.frame.Header("receipt"); wanted {
				c.failedReceipt = append([]byte{}, receipt...)
			}
			return used, err
		}
	}
}

// forgetFrame keeps an idle connection from pinning a read buffer.
func (c *connection) forgetFrame() {
	clear(c.frame.Headers[:cap(c.frame.Headers)])
	c.frame.Body = nil
}

func (c *connection) handle(f *stomp.Frame) (err error) {
	connecting := f.Command == stomp.Connect || f.Command == stomp.Stomp
	switch {
	case connecting && c.client == nil:
		return c.connect(f)
	case c.client == nil:
		return fmt.Errorf("the first frame must be CONNECT, not %.32q", f.Command)
	}
	switch f.Command {
	case stomp.Send:
		err = c.send(f)
	case stomp.Ack:
		err = c.settle(f, core.Ack)
	case stomp.Nack:
		err = c.settle(f, nackOutcome(f))
	case stomp.Subscribe:
		return c.subscribe(f)
	case stomp.Unsubscribe:
		err = c.unsubscribe(f)
	case stomp.Disconnect:
		c.promiseReceipt(f)
		return transport.ErrGoodbye
	case stomp.Begin, stomp.Commit, stomp.Abort:
		err = errTransactions
	default:
		err = fmt.Errorf("unexpected command %.32q", f.Command)
	}
	if err == nil {
		c.promiseReceipt(f)
	}
	return err
}

var errTransactions = errors.New("transactions are not supported")

func requireHeader(f *stomp.Frame, name string) ([]byte, error) {
	value, found := f.Header(name)
	if !found {
		return nil, fmt.Errorf("%s needs a '%s' header", f.Command, name)
	}
	return value, nil
}

func (c *connection) promiseReceipt(f *stomp.Frame) (promised bool) {
	id, wanted := f.Header("receipt")
	if wanted {
		frame := stomp.AppendHeader(stomp.AppendCommand(c.receipts, stomp.Receipt), c.version, "receipt-id", id)
		c.receipts = stomp.AppendFrameEnd(stomp.AppendHeadersEnd(frame))
	}
	return wanted
}

// finishReceipts returns once every receipt has been sent.
func (c *connection) finishReceipts() error {
	return cmp.Or(c.receipts.SendWhenSafe(c.client, c.conn), c.client.Sync())
}

// EndRun implements transport.Handler.
func (c *connection) EndRun() error {
	if c.client == nil {
		return nil
	}
	if err := c.receipts.SendWhenSafe(c.client, c.conn); err != nil {
		return err
	}
	return c.client.AwaitCredit()
}

// Closed implements transport.Handler.
func (c *connection) Closed(cause error) {
	if c.client != nil {
		c.endSubscriptions()
		c.client.Close()
		if err := c.finishReceipts(); err != nil {
			cause = err
		}
	}
	if !errors.Is(cause, transport.ErrGoodbye) && !errors.Is(cause, io.EOF) {
		c.sendError(cause.Error())
	}
}

func (c *connection) sendError(text string) {
	text = strings.ToValidUTF8(text, "\uFFFD")
	c.conn.Write(func(frame []byte) []byte {
		frame = stomp.AppendHeader(stomp.AppendCommand(frame, stomp.Error), c.version, "message", text)
		if c.failedReceipt != nil {
			frame = stomp.AppendHeader(frame, c.version, "receipt-id", c.failedReceipt)
		}
		frame = stomp.AppendHeader(frame, c.version, "version", strings.Join(versionNames[:], ","))
		frame = stomp.AppendHeader(frame, c.version, "content-type", "text/plain")
		frame = stomp.AppendIntHeader(frame, stomp.ContentLength, int64(len(text)))
		return stomp.AppendFrameEnd(append(stomp.AppendHeadersEnd(frame), text...))
	})
}
