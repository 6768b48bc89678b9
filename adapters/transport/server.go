// Package transport is what every protocol's connections have in common:
// listening, reading in runs, coalescing writes, time limits and closing.
package transport

import (
	"errors"
	"net"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// acceptPause follows a failed accept, such as when no descriptor is left.
const acceptPause = 100 * time.Millisecond

// ErrShutdown is why connections end when the broker stops.
var ErrShutdown = errors.New("the broker is shutting down")

// Listen binds a port on host or, if host is empty, on 127.0.0.1 and, where the
// machine has it, ::1.
func Listen(host string, port int) ([]net.Listener, error) {
	if host != "" {
		l, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
		if err != nil {
			return nil, err
		}
		return []net.Listener{l}, nil
	}
	v4, err := Listen("127.0.0.1", port)
	if err != nil {
		return nil, err
	}
	v6, err := Listen("::1", v4[0].Addr().(*net.TCPAddr).Port)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, errors.Join(err, v4[0].Close())
	}
	return append(v4, v6...), nil
}

// Protocol is what a Server needs to know of one.
type Protocol struct {
	Env    *Env
	Accept func(*Conn) Handler

	// Over WebSocket it is served at Paths. Subprotocols are in order of preference.
	Paths, Subprotocols []string
	// FrameSize, if there is one, measures the frame whose whole head starts data. Each
	// frame is then a message, and may be text. Otherwise all is one binary stream.
	FrameSize func(data []byte) int
}

// Server runs the connections of every protocol but HTTP. The zero value is ready for use.
type Server struct {
	mu        sync.Mutex
	listeners []net.Listener
	conns     map[*Conn]struct{}
	stopped   bool
	running   sync.WaitGroup
}

// Serve accepts connections from a Gate's listener in the background, until Stop.
func (s *Server) Serve(l net.Listener, p *Protocol) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, l)
	s.running.Go(func() {
		for {
			socket, err := l.Accept()
			switch {
			case err == nil:
				s.start(newConn(socket, p.Env), p)
			case errors.Is(err, net.ErrClosed):
				return
			default:
				p.Env.Log.Error("cannot accept a connection", "error", err)
				time.Sleep(acceptPause)
			}
		}
	})
}

func (s *Server) start(c *Conn, p *Protocol) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		_ = c.socket.Close() // nothing was written, so nothing can be lost
		return
	}
	if s.conns == nil {
		s.conns = map[*Conn]struct{}{}
	}
	s.conns[c] = struct{}{}
	s.running.Go(func() {
		h := p.Accept(c)
		s.serve(c, h, c.contain(func() error { return c.open(h) }))
	})
}

// serve takes a connection on from a step that has ended with err.
func (s *Server) serve(c *Conn, h Handler, err error) {
	if err == nil {
		err = c.contain(func() error { return c.readLoop(h) })
	}
	if errors.Is(err, errQuiet) {
		s.running.Go(func() { s.serve(c, h, c.doze()) })
		return
	}
	c.close(h, err)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

// Stop closes the listeners, and returns when every connection has ended.
func (s *Server) Stop() {
	s.mu.Lock()
	s.stopped = true
	for _, l := range s.listeners {
		_ = l.Close() // nothing was written, so nothing can be lost
	}
	for c := range s.conns {
		c.Interrupt(ErrShutdown)
	}
	s.mu.Unlock()
	s.running.Wait()
}
