package http

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

// request is a call by a user who has logged in.
type request struct {
	echo.Context
	client *core.Client
	query  url.Values
}

// operation wraps a handler that takes the named query parameters, beside vhost.
func (s *Server) operation(handle func(*request) error, parameters ...string) echo.HandlerFunc {
	parameters = append(parameters, "vhost")
	return func(c echo.Context) error {
		s.working.RLock()
		defer s.working.RUnlock()
		if s.stopped {
			return refusal(http.StatusServiceUnavailable, "%v", transport.ErrShutdown)
		}
		user, err := s.logIn(c)
		if err != nil {
			return err
		}
		r := &request{Context: c}
		if r.query, err = parseQuery(c.Request().URL.RawQuery, parameters); err != nil {
			return err
		}
		vhost := core.DefaultVHost
		if r.query.Has("vhost") {
			vhost = r.query.Get("vhost")
		}
		if r.client, err = s.env.Broker.Connect(user, vhost); err != nil {
			return err
		}
		defer r.client.Close()
		return handle(r)
	}
}

func (s *Server) logIn(c echo.Context) (user *core.User, err error) {
	login := core.Login{Loopback: transport.IsLoopback(c.Request().RemoteAddr)}
	var given bool
	if login.User, login.Password, given = c.Request().BasicAuth(); !given {
		err = errors.New("give a user and password by Basic authentication")
	} else if user, err = s.env.Broker.Authenticate(login); err == nil {
		return user, nil
	}
	c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Basic realm="Warren", charset="UTF-8"`)
	return nil, refusal(http.StatusUnauthorized, "%v", err)
}

// parseQuery refuses what it does not know, so that a typo cannot pass for a default.
func parseQuery(raw string, known []string) (url.Values, error) {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return nil, refusal(http.StatusBadRequest, "the query is malformed: %v", err)
	}
	for name := range query {
		if !slices.Contains(known, name) {
			return nil, refusal(http.StatusBadRequest, "unknown parameter %.64q: this call takes %s", name, strings.Join(known, ", "))
		}
	}
	return query, nil
}

func (r *request) queueName() string {
	name := r.Param("queue")
	// Echo routes by the escaped path, if that says more than the plain one.
	if r.Request().URL.RawPath != "" {
		name, _ = url.PathUnescape(name) // net/http has checked the escapes
	}
	return name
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
