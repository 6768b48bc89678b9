// Package management serves RabbitMQ's management API under /api, and Warren's additions to it.
package management

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core/access"
)

const get, put, post, remove = http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete

// The tags that let a user make a call.
var (
	administrators = []string{access.Administrator}
	monitors       = []string{access.Administrator, access.Monitoring}
	policymakers   = []string{access.Administrator, access.Policymaker}
	managers       = []string{access.Administrator, access.Monitoring, access.Policymaker, access.Management}
	// anybody need not log in.
	anybody []string
)

type route struct {
	method, path string
	tags         []string
	handle       func(*call) error
}

func routes() []route {
	return slices.Concat(
		withHead(overviewRoutes, nodeRoutes, healthRoutes, vhostRoutes, userRoutes, permissionRoutes),
		withHead(queueRoutes, exchangeRoutes, bindingRoutes, policyRoutes, parameterRoutes, limitRoutes, featureRoutes),
		withHead(connectionRoutes, channelRoutes, consumerRoutes, definitionRoutes),
		publishRoutes, fetchRoutes, backupRoutes, browseRoutes, rearrangeRoutes, explainRoutes, watchRoutes, sessionRoutes,
	)
}

// withHead is for calls whose GET is cheap, and ends by itself.
func withHead(lists ...[]route) []route {
	all := slices.Concat(lists...)
	for _, r := range all {
		if r.method == get {
			all = append(all, route{http.MethodHead, r.path, r.tags, r.handle})
		}
	}
	return all
}

// API is for a transport.WebServer to serve.
type API struct {
	http.Handler
	// Backup must be set before it serves.
	Backup Backup

	env      *transport.Env
	sessions sessions

	history     history
	stopHistory func()

	// working is shared by the calls in progress, which must end before the broker does.
	working sync.RWMutex
	stopped bool
}

// New returns an API that the caller must Stop.
func New(env *transport.Env) *API {
	router := env.NewRouter(answerError)
	router.Pre(unmaskDots)
	a := &API{Handler: router, env: env}
	router.Pre(dropTrailingSlash)
	for _, r := range routes() {
		router.Add(r.method, "/api/"+r.path, func(c *echo.Context) error { return a.serve(c, &r) })
	}
	a.stopHistory = a.keepHistory()
	return a
}

// routedPath is what the router matches: a slash within a name is still escaped in it.
func routedPath(r *http.Request) string { return cmp.Or(r.URL.RawPath, r.URL.Path) }

// dropTrailingSlash leaves alone one that is escaped, as the default vhost's name is.
func dropTrailingSlash(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c *echo.Context) error {
		if u := c.Request().URL; strings.HasSuffix(routedPath(c.Request()), "/") {
			u.Path, u.RawPath = strings.TrimSuffix(u.Path, "/"), strings.TrimSuffix(u.RawPath, "/")
		}
		return next(c)
	}
}

func (a *API) serve(c *echo.Context, r *route) (err error) {
	a.working.RLock()
	defer a.working.RUnlock()
	if a.stopped {
		return transport.ErrShutdown
	}
	// Echo lets the last parameter take the rest of the path, so that a typo could name something else.
	if strings.Count(routedPath(c.Request()), "/") != strings.Count(c.Path(), "/") {
		return errNotFound
	}
	c.Response().Header().Set(echo.HeaderCacheControl, "no-cache")
	admitted := &call{Context: c, api: a, broker: a.env.Broker}
	if r.tags != nil {
		if admitted.user, err = a.logIn(c); err != nil {
			return err
		}
		if !admitted.user.HasTag(r.tags...) {
			return lacksTag(r.tags)
		}
	}
	if err := admitted.readSpans(); err != nil {
		return err
	}
	return r.handle(admitted)
}

func lacksTag(tags []string) error {
	switch {
	case slices.Contains(tags, access.Monitoring):
		return notAuthorised("Not monitor user")
	case slices.Contains(tags, access.Policymaker):
		return notAuthorised("User not authorised to access object")
	}
	return notAuthorised("Not administrator user")
}

// Stop follows that of the server, and waits for the calls that are left.
func (a *API) Stop() {
	a.stopHistory()
	a.working.Lock()
	defer a.working.Unlock()
	a.stopped = true
}
