package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

// request is a call by a user who has logged in.
type request struct {
	*echo.Context
	client *core.Client
	query  url.Values
}

// operation wraps a handler that takes the named query parameters, beside vhost.
func (s *Server) operation(handle func(*request) error, parameters ...string) echo.HandlerFunc {
	parameters = append(parameters, "vhost")
	return func(c *echo.Context) error {
		s.working.RLock()
		defer s.working.RUnlock()
		if s.stopped {
			return refusal(http.StatusServiceUnavailable, "%v", transport.ErrShutdown)
		}
		query, queryErr := parseQuery(c.Request().URL.RawQuery, parameters)
		r := &request{Context: c, query: query}
		// The query has a token only where the call takes one.
		user, err := s.env.Authenticate(c.Response(), c.Request(), query.Get(tokenParameter))
		if err != nil {
			return refusal(http.StatusUnauthorized, "%v", err)
		} else if queryErr != nil {
			return queryErr
		}
		vhost := core.DefaultVHost
		if r.query.Has("vhost") {
			vhost = r.query.Get("vhost")
		}
		if r.client, err = s.env.Broker.Connect(user, vhost, s.env.Protocol); err != nil {
			return err
		}
		defer r.client.Close()
		return handle(r)
	}
}

// parseQuery refuses what it does not know, so that a typo cannot pass for a default.
func parseQuery(raw string, known []string) (url.Values, error) {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return nil, refusal(http.StatusBadRequest, "the query is malformed, and its values must be percent-encoded: %v", err)
	}
	for name := range query {
		if !slices.Contains(known, name) {
			return nil, refusal(http.StatusBadRequest, "unknown parameter %.64q: this call takes %s", name, strings.Join(known, ", "))
		}
	}
	return query, nil
}

// Response hides Echo's, which returns a plain writer.
func (r *request) Response() *echo.Response { return transport.ResponseOf(r.Context) }

func (r *request) queueName() string { return r.Param("queue") }

func (r *request) readBody(limit int) ([]byte, error) {
	tooLarge := func() error {
		return refusal(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", limit)
	}
	if r.Request().ContentLength > int64(limit) {
		return nil, tooLarge()
	}
	body, err := io.ReadAll(http.MaxBytesReader(r.Response().Unwrap(), r.Request().Body, int64(limit)))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	} else if err != nil {
		return nil, refusal(http.StatusBadRequest, "cannot read the body: %v", err)
	}
	return body, nil
}

// await is Client.Await for that long. It also ends when the client leaves, which net/http
// notices only once the body has been read, or loses its right to be there.
func (r *request) await(q *core.Queue, limit int, wait time.Duration) ([]core.Delivery, error) {
	if wait == 0 {
		deliveries, _, err := r.client.Fetch(q, limit)
		return deliveries, err
	}
	r.allowWrite(wait + transport.MaxTransfer)
	admitted, evict := context.WithCancelCause(r.Request().Context())
	defer evict(nil)
	if err := r.client.Register(evict); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(admitted, wait)
	defer cancel()
	deliveries, err := r.client.Await(ctx, q, limit)
	if cause := context.Cause(admitted); len(deliveries) == 0 && core.IsForbidden(cause) {
		err = cause
	}
	return deliveries, err
}

func (r *request) allowWrite(limit time.Duration) {
	_ = http.NewResponseController(r.Response().Unwrap()).SetWriteDeadline(time.Now().Add(limit)) // it fails only on a closed socket
}

// parameter returns a parameter that parse accepts, or fallback if there is none.
func parameter[T any](r *request, name string, fallback T, want string, parse func(string) (T, bool)) (T, error) {
	if !r.query.Has(name) {
		return fallback, nil
	}
	value, ok := parse(r.query.Get(name))
	if !ok {
		return value, refusal(http.StatusBadRequest, "the parameter %q must be %s, not %.32q", name, want, r.query.Get(name))
	}
	return value, nil
}

func (r *request) flag(name string, fallback bool) (bool, error) {
	return parameter(r, name, fallback, "true or false", func(text string) (bool, bool) {
		value, err := strconv.ParseBool(text)
		return value, err == nil
	})
}

func (r *request) count(name string, fallback, most int) (int, error) {
	return parameter(r, name, fallback, fmt.Sprintf("a whole number from 1 to %d", most), func(text string) (int, bool) {
		value, err := strconv.Atoi(text)
		return value, err == nil && value >= 1 && value <= most
	})
}

// duration takes a number of seconds, or a number with a unit.
func (r *request) duration(name string, fallback, least, most time.Duration) (time.Duration, error) {
	want := fmt.Sprintf("from %v to %v seconds", least.Seconds(), most.Seconds())
	return parameter(r, name, fallback, want, func(text string) (time.Duration, bool) {
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			text += "s"
		}
		value, err := time.ParseDuration(text)
		return value, err == nil && value >= least && value <= most
	})
}
