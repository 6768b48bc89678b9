// Package management serves RabbitMQ's management API under /api, and Warren's additions to it.
package management

import (
	"net/http"
	"slices"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core/access"
)

const get, put, post, remove = http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete

// The tags that let a user make a call.
var (
	administrators = []string{access.Administrator}
	managers       = []string{access.Administrator, access.Monitoring, access.Policymaker, access.Management}
)

type route struct {
	method, path string
	tags         []string
	handle       func(*call) error
}

func routes() []route {
	return slices.Concat(
		healthRoutes, userRoutes, permissionRoutes,

		backupRoutes,

		browseRoutes, rearrangeRoutes, explainRoutes, watchRoutes, sessionRoutes,
	)
}

// API is for a transport.WebServer to serve.
type API struct {
	http.Handler
	// Backup must be set before it serves.
	Backup Backup

	env      *transport.Env
	sessions sessions

	// working is shared by the calls in progress, which must end before the broker does.
	working sync.RWMutex
	stopped bool
}

// New returns an API that the caller must Stop.
func New(env *transport.Env) *API {
	router := echo.New()
	router.HTTPErrorHandler = answerError
	router.Pre(unmaskDots)
	a := &API{Handler: router, env: env}
	for _, r := range routes() {
		router.Add(r.method, "/api/"+r.path, func(c echo.Context) error { return a.serve(c, &r) })
	}
	return a
}

func (a *API) serve(c echo.Context, r *route) error {
	a.working.RLock()
	defer a.working.RUnlock()
	if a.stopped {
		return transport.ErrShutdown
	}
	user, err := a.logIn(c)
	if err != nil {
		return err
	}
	if !user.HasTag(r.tags...) {
		return &failure{http.StatusUnauthorized, "not_authorised", "Not administrator user"}
	}
	return r.handle(&call{c, a, a.env.Broker, user})
}

// Stop follows that of the server, and waits for the calls that are left.
func (a *API) Stop() {
	a.working.Lock()
	defer a.working.Unlock()
	a.stopped = true
}
