package management

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

// failure is the shape of RabbitMQ's errors.
type failure struct {
	status int
	Code   string `json:"error"`
	Reason string `json:"reason"`
}

func (f *failure) Error() string { return f.Reason }

var (
	errNotFound   = &failure{http.StatusNotFound, "Object Not Found", "Not Found"}
	errNotManager = notAuthorised("Not management user")
)

func badRequest(format string, args ...any) error {
	return &failure{http.StatusBadRequest, "bad_request", fmt.Sprintf(format, args...)}
}

// missing refuses a body for want of a field.
func missing(name string) error { return badRequest("the body must have %q", name) }

func notFound(reason string) *failure { return &failure{http.StatusNotFound, "not_found", reason} }

func notAuthorised(reason string) *failure {
	return &failure{http.StatusUnauthorized, "not_authorised", reason}
}

func answerError(c *echo.Context, err error) {
	unrouted := echo.StatusCode(err)
	f, known := errors.AsType[*failure](err)
	switch {
	case known:
	case unrouted == http.StatusMethodNotAllowed:
		f = &failure{unrouted, "method_not_allowed", "Method Not Allowed"}
	case core.IsNotFound(err) && (c.Request().Method == put || c.Request().Method == post):
		f = notFound(err.Error())
	case unrouted != 0, core.IsNotFound(err):
		f = errNotFound
	case core.IsForbidden(err):
		f = notAuthorised(err.Error())
	case core.ReasonOf(err) != 0 && core.ReasonOf(err) != core.Unavailable:
		f = &failure{http.StatusBadRequest, "bad_request", err.Error()}
	default:
		f = &failure{http.StatusServiceUnavailable, "unavailable", err.Error()}
	}
	if !transport.ResponseOf(c).Committed {
		_ = c.JSON(f.status, f) // the client has gone
	}
}
