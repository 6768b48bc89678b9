// Package http serves the messaging API under /v1.
package http

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/warrenmq/warren/adapters/transport"
)

const (
	idleTimeout = 2 * time.Minute
	// A request's body has maxTransfer to arrive. An answer has its lease to leave,
	// within these bounds.
	minTransfer = 5 * time.Second
	maxTransfer = 5 * time.Minute
	// stopTimeout is how long requests in progress have to finish at a stop.
	stopTimeout = 3 * time.Second
)

// Server runs the HTTP API.
type Server struct {
	env    *transport.Env
	http   *http.Server
	leases leases
	// endPolls ends every request's context.
	endPolls context.CancelFunc
	serving  sync.WaitGroup
	// working is shared by the requests that use the broker, so that Stop can
	// wait for them even after their connections were cut.
	working sync.RWMutex
	stopped bool
}

// NewServer returns a server for HTTP.
func NewServer(env *transport.Env) *Server {
	s := &Server{env: env, leases: leases{active: map[string]*lease{}}}
	router := echo.New()
	router.HTTPErrorHandler = s.answerError
	router.POST("/v1/queues/:queue/messages", s.operation(s.publishToQueue, "persistent"))
	router.POST(topicsPath+"*", s.operation(s.publishToTopic, "persistent"))
	router.POST("/v1/queues/:queue/receive", s.operation(s.receive, "max", "wait", "lease"))
	router.POST("/v1/queues/:queue/ack", s.operation(s.acknowledge))

	var requests context.Context
	requests, s.endPolls = context.WithCancel(context.Background())
	s.http = &http.Server{
		Handler:           router,
		ReadHeaderTimeout: transport.HandshakeTimeout,
		ReadTimeout:       maxTransfer,
		WriteTimeout:      maxTransfer + maxWait,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    128 << 10,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ErrorLog:          slog.NewLogLogger(env.Log.Handler(), slog.LevelWarn),
	}
	return s
}

// Serve answers requests in the background, until Stop.
func (s *Server) Serve(l net.Listener) {
	s.serving.Go(func() {
		if err := s.http.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			s.env.Log.Error("cannot accept connections any more", "error", err)
		}
	})
}

// Stop closes the listeners, lets requests finish, and gives leased messages back.
func (s *Server) Stop() {
	s.endPolls()
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // its only errors are the listeners', which are closed
	}
	s.serving.Wait()
	s.working.Lock()
	defer s.working.Unlock()
	s.stopped = true
	s.leases.expireAll()
}
