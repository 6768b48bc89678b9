// Package stomp serves STOMP connections, with RabbitMQ's destinations and headers.
package stomp

import (
	"bytes"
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

// Protocol returns STOMP, for a transport.Server to serve.
func Protocol(env *transport.Env) *transport.Protocol {
	accept := func(conn *transport.Conn) transport.Handler {
		c := &connection{env: env, conn: conn}
		// Bodies are not worth a large buffer until the client has logged in.
		c.parser = stomp.Parser{Version: stomp.V12, Limits: stomp.Limits{HeaderBytes: maxHeadSize, Headers: maxHeaders, BodyBytes: maxHeadSize}}
		return c
	}
	return &transport.Protocol{
		Env: env, Accept: accept,
		Paths: []string{"/ws"}, Subprotocols: []string{"v12.stomp", "v11.stomp", "v10.stomp"}, FrameSize: stomp.FrameSize,
	}
}

type connection struct {
	env    *transport.Env
	conn   *transport.Conn
	parser stomp.Parser
	frame  stomp.Frame

	client      *core.Client // nil until CONNECT is accepted
	version     stomp.Version
	session     string
	beatSeconds int

	// subscriptions holds the active ones by the client's id, and changes under conn's lock.
	// numbered also holds those that have ended with messages unacknowledged, by our own number.
	subscriptions map[string]*subscription
	numbered      map[uint64]*subscription
	lastNumber    uint64

	transactions map[string]*transaction
	// transacted is the size of them all.
	transacted int
	// checked is the queue, with its headers, that a SEND has last been held against.
	checked string

	// receipts are the frames that this run has earned.
	receipts []byte
	// confirms has the place among them of each that is for a published message.
	confirms []int
	// fault is that of the earliest frame that has failed, and failedReceipt the
	// receipt-id header for that frame, if it asked for one.
	fault         error
	failedReceipt []byte
	decoder       decoder
	scratch       []byte // for deliveries; guarded by conn
}

// Receive implements transport.Handler.
func (c *connection) Receive(data []byte) (used int, err error) {
	defer c.forgetFrame()
	for {
		size, err := c.parser.Parse(data[used:], &c.frame)
		if errors.Is(err, stomp.ErrIncomplete) {
			if used += size; c.client != nil && bytes.HasPrefix(data[used:], []byte(stomp.Send)) {
				return used, c.conn.AdmitEarly(len(data) - used)
			}
			return used, nil
		} else if err != nil {
			return used, err
		}
		err = c.handle(&c.frame)
		if errors.Is(err, transport.ErrBlocked) {
			return used, err
		}
		if used += size; err != nil {
			c.blame(c.appendReceiptID(nil, &c.frame), err)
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
		if err = c.send(f); err == nil && !c.decoder.transacted {
			c.promiseConfirm(f)
			return nil
		}
	case stomp.Ack, stomp.Nack:
		err = c.settle(f)
	case stomp.Subscribe:
		return c.subscribe(f)
	case stomp.Unsubscribe:
		err = c.unsubscribe(f)
	case stomp.Disconnect:
		c.promiseReceipt(f)
		return transport.ErrGoodbye
	case stomp.Begin:
		err = c.begin(f)
	case stomp.Commit, stomp.Abort:
		err = c.endTransaction(f)
	default:
		err = fmt.Errorf("unexpected command %.32q", f.Command)
	}
	if err == nil {
		c.promiseReceipt(f)
	}
	return err
}

func requireHeader(f *stomp.Frame, name string) ([]byte, error) {
	value, found := f.Header(name)
	if !found {
		return nil, fmt.Errorf("%s needs a '%s' header", f.Command, name)
	}
	return value, nil
}

// EndRun implements transport.Handler.
func (c *connection) EndRun() error {
	if c.client == nil {
		return nil
	}
	if err := c.sendReceipts(); err != nil {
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
		frame = stomp.AppendHeader(append(frame, c.failedReceipt...), c.version, "version", strings.Join(versionNames[:], ","))
		frame = stomp.AppendHeader(frame, c.version, "content-type", "text/plain")
		frame = stomp.AppendIntHeader(frame, stomp.ContentLength, int64(len(text)))
		return stomp.AppendFrameEnd(append(stomp.AppendHeadersEnd(frame), text...))
	})
}
