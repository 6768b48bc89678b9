package transport

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	idleTimeout = 2 * time.Minute
	// MaxTransfer is how long the body of a request or an answer may take, unless its
	// handler says otherwise.
	MaxTransfer = 5 * time.Minute
	// stopTimeout is how long requests in progress have to finish at a stop.
	stopTimeout = 3 * time.Second
)

// WebServer runs HTTP listeners.
type WebServer struct {
	// requests is the context of all, and ends when a stop begins.
	requests    context.Context
	endRequests context.CancelFunc
	servers     []*http.Server
	serving     sync.WaitGroup
}

// NewWebServer returns a server with no listener yet.
func NewWebServer() *WebServer {
	s := new(WebServer)
	s.requests, s.endRequests = context.WithCancel(context.Background())
	return s
}

// socketKey finds a request's socket in its context.
type socketKey struct{}

// Serve answers requests from a Gate's listener in the background, until Stop.
func (s *WebServer) Serve(l net.Listener, handler http.Handler, log *slog.Logger) {
	server := &http.Server{
		Handler:           failOnCorePanic(handler),
		ReadHeaderTimeout: HandshakeTimeout,
		ReadTimeout:       MaxTransfer,
		WriteTimeout:      MaxTransfer,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    128 << 10,
		BaseContext:       func(net.Listener) context.Context { return s.requests },
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, socketKey{}, socketOf(c))
		},
		// A connection becomes active once the head of a request has been read.
		ConnState: func(c net.Conn, state http.ConnState) {
			if state == http.StateActive || state == http.StateIdle {
				socketOf(c).meter(state == http.StateIdle)
			}
		},
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	s.servers = append(s.servers, server)
	s.serving.Go(func() {
		if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			log.Error("cannot accept connections any more", "error", err)
		}
	})
}

// Stop closes the listeners, and gives requests a moment to finish. Their handlers may
// still be running when it returns.
func (s *WebServer) Stop() {
	s.endRequests()
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	for _, server := range s.servers {
		if server.Shutdown(ctx) != nil {
			_ = server.Close() // its only errors are the listeners', which are closed
		}
	}
	s.serving.Wait()
}
