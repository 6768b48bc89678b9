// Package http serves the messaging API under /v1.
package http

import (
	_ "embed"
	"net/http"
	"slices"
	"sync"

	"github.com/labstack/echo/v5"
	"github.com/labstack/echo/v5/middleware"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

// maxSmallBody limits a request that carries no message. It has room for some 30,000 receipts.
const maxSmallBody = 1 << 20

//go:embed openapi.json
var openAPI []byte

// Server is the handler of the HTTP API.
type Server struct {
	http.Handler
	env     *transport.Env
	leases  leases
	streams streams
	// working is shared by the requests that use the broker, so that Stop can
	// wait for them even after their connections were cut.
	working sync.RWMutex
	stopped bool
}

// route is a call, with the query parameters that it takes beside vhost.
type route struct {
	method, path string
	handle       func(*request) error
	parameters   []string
}

func (s *Server) routes() []route {
	const get, put, post, remove = http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete
	return []route{
		{post, "/v1/queues/:queue/messages", s.publish(toQueue), []string{"persistent"}},
		{post, "/v1/topics/*", s.publish(toTopic), []string{"persistent", "retain"}},
		{post, "/v1/exchanges/:exchange/messages", s.publish(toExchange), []string{"persistent", "routing_key"}},
		{post, "/v1/replies", s.publish(toRequester), []string{"persistent", "to"}},
		{post, "/v1/messages", s.publishBatch, nil},

		{put, "/v1/queues/:queue", declareQueue, nil},
		{get, "/v1/queues/:queue", describeQueue, nil},
		{remove, "/v1/queues/:queue", deleteQueue, nil},
		{put, "/v1/queues/:queue/topics/*", bind, nil},
		{remove, "/v1/queues/:queue/topics/*", unbind, nil},

		{post, "/v1/queues/:queue/receive", s.receive, []string{"max", "wait", "lease"}},
		{post, "/v1/queues/:queue/ack", s.ack, nil},
		{post, "/v1/queues/:queue/nack", s.nack, []string{"requeue", "delay"}},
		{post, "/v1/queues/:queue/extend", s.extend, []string{"lease"}},

		{get, "/v1/events/*", s.events, []string{tokenParameter}},
		{post, "/v1/tokens", s.issueToken, nil},

		{post, "/v1/requests/queues/:queue", s.call(toQueue), []string{"persistent", "timeout"}},
		{post, "/v1/requests/topics/*", s.call(toTopic), []string{"persistent", "timeout"}},
		{post, "/v1/requests/exchanges/:exchange", s.call(toExchange), []string{"persistent", "timeout", "routing_key"}},
	}
}

// NewServer returns the API, for a transport.WebServer to serve.
func NewServer(env *transport.Env) *Server {
	s := &Server{env: env, leases: leases{active: map[string]*lease{}}, streams: streams{named: map[string]*stream{}}}
	router := env.NewRouter(s.answerError)
	router.Use(s.guardBrowsers)
	if len(env.Origins) > 0 {
		router.Use(middleware.CORSWithConfig(middleware.CORSConfig{AllowOrigins: env.Origins, ExposeHeaders: []string{"*"}, MaxAge: 600}))
	}
	for _, r := range s.routes() {
		router.Add(r.method, r.path, s.operation(r.handle, r.parameters...))
	}
	router.GET("/v1/openapi.json", func(c *echo.Context) error { return c.JSONBlob(http.StatusOK, openAPI) })
	s.Handler = router
	env.Broker.AfterRevoking(func() { s.keepOnly((*core.Client).Admitted) })
	return s
}

// guardBrowsers refuses foreign pages outright. CORS alone would only hide the answer
// from them, after the browser had sent a password that it remembers.
func (s *Server) guardBrowsers(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c *echo.Context) error {
		c.Response().Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
		origin := c.Request().Header.Get(echo.HeaderOrigin)
		if origin != "" && !transport.IsSameOrigin(c.Request()) && !slices.Contains(s.env.Origins, origin) && !slices.Contains(s.env.Origins, "*") {
			return refusal(http.StatusForbidden, "the origin %.100q is not listed in http.cors_origins", origin)
		}
		return next(c)
	}
}

// Stop follows that of the listeners. It waits for requests, gives leased messages back and ends streams.
func (s *Server) Stop() {
	s.working.Lock()
	defer s.working.Unlock()
	s.stopped = true
	s.keepOnly(func(*core.Client) bool { return false })
	s.leases.returning.Wait()
}

// keepOnly ends what outlasts the requests of other clients.
func (s *Server) keepOnly(stays func(*core.Client) bool) {
	s.leases.revokeUnless(stays)
	s.streams.endUnless(stays)
}
