// Package transport is what every protocol's connections have in common:
// listening, reading in runs, coalescing writes, time limits and closing.
package transport

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/warrenmq/warren/core"
)

// acceptPause follows a failed accept, such as when no descriptor is left.
const acceptPause = 100 * time.Millisecond

// ErrShutdown is why connections end when the broker stops.
var ErrShutdown = errors.New("the broker is shutting down")

// Env is what an adapter is given.
type Env struct {
	Broker *core.Broker
	Log    *slog.Logger
	// MaxMessageSize limits a message's body.
	MaxMessageSize int
	// Version is Warren's own.
	Version string
}

// CheckSize refuses a body that is too large.
func (e *Env) CheckSize(size uint64) error {
	if size > uint64(e.MaxMessageSize) {
		return &core.Error{
			Reason: core.Conflict,
			Text:   fmt.Sprintf("message size %d is larger than configured max size %d", size, e.MaxMessageSize),
		}
	}
	return nil
}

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

// IsLoopback reports whether a "host:port" address is on this machine.
func IsLoopback(address string) bool {
	parsed, err := netip.ParseAddrPort(address)
	return err == nil && parsed.Addr().IsLoopback()
}

// Server runs one protocol's connections.
type Server struct {
	env    *Env
	accept func(*Conn) Handler

	mu        sync.Mutex
	listeners []net.Listener
	conns     map[*Conn]struct{}
	stopped   bool
	running   sync.WaitGroup
}

// NewServer returns a server that gives each connection a handler from accept.
func NewServer(env *Env, accept func(*Conn) Handler) *Server {
	return &Server{env: env, accept: accept, conns: map[*Conn]struct{}{}}
}

// Serve accepts TCP connections in the background, until Stop.
func (s *Server) Serve(l net.Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, l)
	s.running.Go(func() {
		for {
			socket, err := l.Accept()
			switch {
			case err == nil:
				s.start(socket.(*net.TCPConn))
			case errors.Is(err, net.ErrClosed):
				return
			default:
				s.env.Log.Error("cannot accept a connection", "error", err)
				time.Sleep(acceptPause)
			}
		}
	})
}

func (s *Server) start(socket *net.TCPConn) {
	c := newConn(socket, s.env)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns[c] = struct{}{}
	if s.stopped {
		c.Interrupt(ErrShutdown)
	}
	s.running.Go(func() {
		c.run(s.accept(c))
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
	})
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
