package management

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/core"
)

var rearrangeRoutes = []route{
	{post, "queues/:vhost/:queue/messages/delete", managers, asClient(deleteMessages)},
	{post, "queues/:vhost/:queue/messages/move", managers, asClient(moveMessages)},
	{post, "queues/:vhost/:queue/messages/redrive", managers, asClient(redriveMessages)},
	{post, "delayed/:vhost/cancel", managers, asClient(cancelDelayed)},
	{remove, "retained/:vhost", managers, asClient(clearRetained)},
}

const (
	maxIDs        = 10_000
	progressPause = 200 * time.Millisecond
)

// selectionJSON wants "all" said, so that a list that was left out cannot empty a queue.
type selectionJSON struct {
	IDs   []string `json:"ids"`
	All   bool     `json:"all"`
	Limit *int     `json:"limit"`
	// Destination is for a move, and Name narrows delayed messages to an exchange or queue.
	Destination string `json:"destination"`
	Name        string `json:"name"`
}

type progressJSON struct {
	Done     int            `json:"done"`
	Left     map[string]int `json:"left"`
	Finished bool           `json:"finished"`
	// Reason says why it has not finished, once the status has been sent.
	Reason string `json:"reason,omitempty"`
}

// allowParameters refuses any others, since one that was meant to narrow a deletion must not be ignored.
func (c *call) allowParameters(names ...string) error {
	query, err := url.ParseQuery(c.QueryString())
	if err != nil {
		return badRequest("the query is malformed: %v", err)
	}
	for name := range query {
		if !slices.Contains(names, name) {
			return badRequest("this call does not take %.64q in its query", name)
		}
	}
	return nil
}

// rearrange takes a selection, and beside it the field named by extra. It sends lines of
// progress to a client that accepts them.
func (c *call) rearrange(extra string, work func(context.Context, *selectionJSON, core.Selection) (core.Progress, error)) error {
	var given selectionJSON
	if err := cmp.Or(c.allowParameters(), c.readStrictly(&given)); err != nil {
		return err
	}
	s := core.Selection{IDs: given.IDs}
	switch {
	case given.All == (given.IDs != nil):
		return badRequest(`give either "ids", or "all": true`)
	case given.Destination != "" && extra != "destination":
		return badRequest(`only a move takes "destination"`)
	case given.Name != "" && extra != "name":
		return badRequest(`only the cancelling of delayed messages takes "name"`)
	case len(given.IDs) > maxIDs:
		return badRequest("there are %d ids, and the limit is %d", len(given.IDs), maxIDs)
	case given.Limit != nil && *given.Limit < 1:
		return badRequest("limit must be at least 1")
	case given.Limit != nil:
		s.Limit = *given.Limit
	}
	c.allowForever()
	if reported := time.Now(); strings.Contains(c.Request().Header.Get(echo.HeaderAccept), linesType) {
		s.Report = func(p *core.Progress) {
			if time.Since(reported) >= progressPause {
				reported, _ = time.Now(), c.sendLines(progressJSON{Done: p.Done, Left: p.Left}) // the context ends if the client has gone
			}
		}
	}
	return c.answerProgress(work(c.Request().Context(), &given, s))
}

func (c *call) answerProgress(p core.Progress, err error) error {
	answer := progressJSON{Done: p.Done, Left: p.Left, Finished: err == nil}
	if err != nil {
		if answer.Reason = err.Error(); !c.Response().Committed && p.Done == 0 {
			return err
		}
	}
	switch {
	case c.Response().Committed:
		return c.sendLines(answer)
	case err != nil:
		return c.JSON(http.StatusServiceUnavailable, answer)
	default:
		return c.JSON(http.StatusOK, answer)
	}
}

func deleteMessages(c *call, client *core.Client) error {
	return c.rearrange("", func(ctx context.Context, _ *selectionJSON, s core.Selection) (core.Progress, error) {
		return client.Remove(ctx, c.Param("queue"), s)
	})
}

func moveMessages(c *call, client *core.Client) error {
	return c.rearrange("destination", func(ctx context.Context, given *selectionJSON, s core.Selection) (core.Progress, error) {
		if !client.HasQueue([]byte(given.Destination)) {
			return core.Progress{}, badRequest("destination must name a queue of the same vhost, and %.300q does not", given.Destination)
		}
		return client.Move(ctx, c.Param("queue"), given.Destination, s)
	})
}

func redriveMessages(c *call, client *core.Client) error {
	return c.rearrange("", func(ctx context.Context, _ *selectionJSON, s core.Selection) (core.Progress, error) {
		return client.Redrive(ctx, c.Param("queue"), s)
	})
}

func cancelDelayed(c *call, client *core.Client) error {
	return c.rearrange("name", func(ctx context.Context, given *selectionJSON, s core.Selection) (core.Progress, error) {
		return client.CancelDelayed(ctx, given.Name, s)
	})
}

func clearRetained(c *call, client *core.Client) error {
	if err := cmp.Or(c.allowParameters("filter"), checkFilter(c.QueryParam("filter"))); err != nil {
		return err
	}
	return c.answerProgress(client.ClearRetained(c.Request().Context(), c.QueryParam("filter")))
}
