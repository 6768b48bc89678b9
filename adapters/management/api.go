// Package management serves RabbitMQ's management API under /api, for users, their
// rights, vhosts and the health check.
package management

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/internal/textfile"
)

const maxBody = 1 << 20

// The tags that let a user make a call.
var (
	administrators = []string{access.Administrator}
	managers       = []string{access.Administrator, "management", "policymaker", "monitoring"}
)

// call is a request by a user who has logged in.
type call struct {
	echo.Context
	broker *core.Broker
	user   *access.User
}

// NewHandler returns the API, for a transport.WebServer to serve.
func NewHandler(env *transport.Env) http.Handler {
	const get, put, remove = http.MethodGet, http.MethodPut, http.MethodDelete
	router := echo.New()
	router.HTTPErrorHandler = answerError
	for _, r := range []struct {
		method, path string
		tags         []string
		handle       func(*call) error
	}{
		{get, "whoami", managers, whoami},
		{get, "health/checks/alarms", managers, checkAlarms},

		{get, "users", administrators, listUsers},
		{get, "users/:user", administrators, getUser},
		{put, "users/:user", administrators, putUser},
		{remove, "users/:user", administrators, deleteUser},

		{get, "vhosts", administrators, listVHosts},
		{get, "vhosts/:vhost", administrators, getVHost},
		{put, "vhosts/:vhost", administrators, putVHost},

		{get, "permissions", administrators, onNames.list},
		{get, "permissions/:vhost/:user", administrators, onNames.get},
		{put, "permissions/:vhost/:user", administrators, onNames.put},
		{remove, "permissions/:vhost/:user", administrators, onNames.delete},

		{get, "topic-permissions", administrators, onTopics.list},
		{get, "topic-permissions/:vhost/:user", administrators, onTopics.get},
		{put, "topic-permissions/:vhost/:user", administrators, onTopics.put},
		{remove, "topic-permissions/:vhost/:user", administrators, onTopics.delete},
		{remove, "topic-permissions/:vhost/:user/:exchange", administrators, onTopics.delete},
	} {
		router.Add(r.method, "/api/"+r.path, func(c echo.Context) error {
			user, err := logIn(env, c, r.tags)
			if err != nil {
				return err
			}
			return r.handle(&call{c, env.Broker, user})
		})
	}
	return router
}

func logIn(env *transport.Env, c echo.Context, tags []string) (*access.User, error) {
	r := c.Request()
	c.Response().Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
	// A browser would send a password that it remembers along with a foreign page's request.
	if r.Header.Get(echo.HeaderOrigin) != "" && !transport.IsSameOrigin(r) {
		return nil, &failure{http.StatusForbidden, "not_authorised", "Requests from other origins are refused"}
	}
	user, err := env.Authenticate(c.Response(), r, "")
	switch {
	case err != nil:
		return nil, &failure{http.StatusUnauthorized, "not_authorized", err.Error()}
	case !user.HasTag(managers...):
		return nil, &failure{http.StatusUnauthorized, "not_authorised", "Not management user"}
	case !user.HasTag(tags...):
		return nil, &failure{http.StatusUnauthorized, "not_authorised", "Not administrator user"}
	}
	return user, nil
}

// failure is the shape of RabbitMQ's errors.
type failure struct {
	status int
	Code   string `json:"error"`
	Reason string `json:"reason"`
}

func (f *failure) Error() string { return f.Reason }

var errNotFound = &failure{http.StatusNotFound, "Object Not Found", "Not Found"}

func badRequest(format string, args ...any) error {
	return &failure{http.StatusBadRequest, "bad_request", fmt.Sprintf(format, args...)}
}

func answerError(err error, c echo.Context) {
	unrouted, isUnrouted := errors.AsType[*echo.HTTPError](err)
	f, known := errors.AsType[*failure](err)
	switch {
	case known:
	case isUnrouted && unrouted.Code == http.StatusMethodNotAllowed:
		f = &failure{unrouted.Code, "method_not_allowed", "Method Not Allowed"}
	case isUnrouted, core.IsNotFound(err) && c.Request().Method != http.MethodPut:
		f = errNotFound
	case core.IsNotFound(err), core.ReasonOf(err) == core.Conflict:
		f = &failure{http.StatusBadRequest, "bad_request", err.Error()}
	default:
		f = &failure{http.StatusServiceUnavailable, "unavailable", err.Error()}
	}
	if !c.Response().Committed {
		_ = c.JSON(f.status, f) // the client has gone
	}
}

func (c *call) param(name string) string { return transport.PathValue(c.Request(), c.Param(name)) }

// read ignores fields that it does not know, as RabbitMQ does.
func (c *call) read(into any) error {
	raw, err := io.ReadAll(http.MaxBytesReader(c.Response().Writer, c.Request().Body, maxBody))
	text, textErr := textfile.Decode(raw)
	if err = cmp.Or(err, textErr); err == nil {
		err = json.Unmarshal(text, into)
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return badRequest("password_hash is not base64")
	} else if err != nil {
		return badRequest("the body is not the JSON that this call takes: %v", err)
	}
	return nil
}

func (c *call) answerChange(created bool, err error) error {
	switch {
	case err != nil:
		return err
	case created:
		return c.NoContent(http.StatusCreated)
	default:
		return c.NoContent(http.StatusNoContent)
	}
}
