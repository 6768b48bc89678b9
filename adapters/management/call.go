package management

import (
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/internal/jsontext"
)

const maxBody = 1 << 20

// call is a request by a user who has logged in.
type call struct {
	*echo.Context
	api    *API
	broker *core.Broker
	user   *access.User
	// spans has the times of the samples that the query asks for.
	spans map[string][]int64
}

// Response hides Echo's, which returns a plain writer.
func (c *call) Response() *echo.Response { return transport.ResponseOf(c.Context) }

// has reports whether the route has a parameter.
func (c *call) has(param string) bool { return slices.Contains(c.RouteInfo().Parameters, param) }

// exchangeName takes amq.default for the default exchange, whose own name no path could hold.
func (c *call) exchangeName() string {
	if name := c.Param("exchange"); name != "amq.default" {
		return name
	}
	return ""
}

// flag reads a parameter of the query.
func (c *call) flag(name string) bool { return c.QueryParam(name) == "true" }

// writes reports whether the call makes something, as against reading or deleting it.
func (c *call) writes() bool { return c.Request().Method == put || c.Request().Method == post }

// read ignores fields that it does not know, and takes no body for an empty object, as RabbitMQ does.
func (c *call) read(into any) error { return c.decode(into, maxBody, false) }

// readStrictly is for Warren's own calls, in which a typo must not pass for a default.
func (c *call) readStrictly(into any) error { return c.decode(into, maxBody, true) }

func (c *call) decode(into any, limit int64, strict bool) error {
	raw, err := io.ReadAll(http.MaxBytesReader(c.Response().Unwrap(), c.Request().Body, limit))
	if err == nil && (len(raw) > 0 || strict) {
		err = jsontext.Decode(raw, into, strict)
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return badRequest("the body is larger than %d bytes, which is the limit for this call", limit)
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
