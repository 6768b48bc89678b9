package http

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

// problem is the one shape of every error.
type problem struct {
	status int
	// Code is the status in words, such as "not_found".
	Code    string `json:"error"`
	Message string `json:"message"`
	// Stale lists the receipts that an acknowledgement came too late for.
	Stale []string `json:"stale,omitempty"`
}

func (p *problem) Error() string { return p.Message }

func refusal(status int, format string, args ...any) *problem {
	code := strings.ToLower(strings.ReplaceAll(http.StatusText(status), " ", "_"))
	return &problem{status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

var statuses = map[core.Reason]int{
	core.NotFound:    http.StatusNotFound,
	core.Forbidden:   http.StatusForbidden,
	core.Locked:      http.StatusLocked,
	core.Conflict:    http.StatusBadRequest,
	core.Reused:      http.StatusUnprocessableEntity,
	core.Full:        http.StatusTooManyRequests,
	core.Unavailable: http.StatusServiceUnavailable,
}

func (s *Server) answerError(c *echo.Context, err error) {
	if transport.ResponseOf(c).Committed {
		return
	}
	p, ok := errors.AsType[*problem](err)
	if !ok {
		p = s.describe(err, c.Request())
	} else {
		p.Message = err.Error() // with what has wrapped it
	}
	_ = c.JSON(p.status, p) // the client has gone
}

func (s *Server) describe(err error, r *http.Request) *problem {
	if refused, ok := errors.AsType[*core.Error](err); ok {
		return refusal(statuses[refused.Reason], "%v", err)
	}
	if unrouted := echo.StatusCode(err); unrouted != 0 {
		return refusal(unrouted, "there is no %.16s %.300s", r.Method, r.URL.Path)
	}
	s.env.Log.Error("a request failed", "path", r.URL.Path, "error", err)
	return refusal(http.StatusInternalServerError, "%v", err)
}
