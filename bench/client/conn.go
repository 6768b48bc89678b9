package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

const (
	firstReadSize = 4 << 10
	fullReadSize  = 256 << 10
	// maxFrameSize is the largest body with ample room for its headers.
	maxFrameSize = 17 << 20
	leaveTimeout = 2 * time.Second
)

var errClosed = errors.New("the broker closed the connection")

// conn is a socket with a read buffer that codecs parse in place. Apart from Send
// and leave, which write whole frames straight to the socket, it has one user.
type conn struct {
	socket net.Conn
	// reader and writer are the conn itself and its socket, or a WebSocket over them.
	reader io.Reader
	writer io.Writer
	buf    []byte
	in     []byte // the part of buf that is not parsed yet
	out    []byte // written before the next read, so replies to one read share a write
	// timeout bounds each read until stream is called.
	timeout time.Duration
	// complete may add to out before it is written, and flush runs after.
	complete, flush func()
}

func dial(ctx context.Context, e Endpoint) (*conn, error) {
	socket, err := (&net.Dialer{Timeout: e.Timeout}).DialContext(ctx, "tcp", e.Address)
	if e.WebSocket != "" && errors.Is(err, syscall.ECONNREFUSED) {
		return nil, unsupported("WebSocket at " + e.Address)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the broker: %w", err)
	}
	plain := socket
	context.AfterFunc(ctx, func() { _ = plain.Close() })
	if e.TLS != nil {
		socket = tls.Client(socket, e.TLS)
	}
	buf := make([]byte, firstReadSize)
	c := &conn{socket: socket, writer: socket, buf: buf, in: buf[:0], timeout: e.Timeout, complete: func() {}, flush: func() {}}
	c.reader = c
	if e.WebSocket != "" {
		err = c.upgrade(ctx, e.Address, e.WebSocket)
	}
	return c, err
}

// stream ends the handshake: reads now wait for ever, and flush runs before each.
func (c *conn) stream(flush func()) {
	c.timeout, c.flush = 0, flush
}

// Send implements Publisher.
func (c *conn) Send(frames []byte) error {
	_, err := c.writer.Write(frames)
	return err
}

// leave sends a goodbye, and closes the socket if the broker is slow to.
// The reader notices any failure.
func (c *conn) leave(goodbye []byte) {
	time.AfterFunc(leaveTimeout, func() { _ = c.socket.Close() })
	_ = c.Send(goodbye)
}

// Read sends what is waiting in out, then reads from the socket.
func (c *conn) Read(p []byte) (int, error) {
	if c.complete(); len(c.out) > 0 {
		if err := c.Send(c.out); err != nil {
			return 0, err
		}
		c.out = c.out[:0]
	}
	c.flush()
	if c.timeout > 0 {
		_ = c.socket.SetReadDeadline(time.Now().Add(c.timeout)) // The read fails too if this does.
		defer func() { _ = c.socket.SetReadDeadline(time.Time{}) }()
	}
	return c.socket.Read(p)
}

// fill reads more, making room for a frame of need bytes.
func (c *conn) fill(need int) error {
	c.makeRoom(max(need, len(c.in)+1))
	n, err := c.reader.Read(c.in[len(c.in):cap(c.in)])
	c.in = c.in[:len(c.in)+n]
	switch {
	case errors.Is(err, io.EOF):
		return errClosed
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no reply from %s in %v", c.socket.RemoteAddr(), c.timeout)
	}
	return err
}

// makeRoom grows the buffer while reads fill it, so that only busy connections hold a large one.
func (c *conn) makeRoom(need int) {
	filled := len(c.in) == cap(c.in)
	switch {
	case need > len(c.buf) || filled && len(c.buf) < fullReadSize:
		c.buf = make([]byte, max(need+firstReadSize, 2*len(c.buf)))
	case len(c.in) > firstReadSize && need <= cap(c.in):
		return // A large frame fits where it is, so spare the copy.
	}
	c.in = c.buf[:copy(c.buf, c.in)]
}
