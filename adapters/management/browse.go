package management

import (
	"cmp"
	"math"
	"net/http"
	"strconv"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
)

var browseRoutes = []route{
	{get, "queues/:vhost/:queue/messages", managers, asClient(browseQueue)},
	{get, "delayed/:vhost", managers, asClient(browseDelayed)},
	{get, "retained/:vhost", managers, asClient(browseRetained)},
}

const (
	defaultPage     = 50
	maxPage         = 1000
	defaultTruncate = 50_000
)

// number reads a parameter of the query.
func (c *call) number(name string, least, most, fallback int) (int, error) {
	text := c.QueryParam(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, badRequest("%s must be a whole number from %d to %d, not %.32q", name, least, most, text)
	}
	return n, nil
}

func (c *call) messagePage() (core.Page, error) {
	limit, limitErr := c.number("limit", 1, maxPage, defaultPage)
	truncate, truncateErr := c.number("truncate", 0, math.MaxInt32, defaultTruncate)
	return core.Page{After: c.QueryParam("after"), Limit: limit, BodyLimit: truncate}, cmp.Or(limitErr, truncateErr)
}

// answerMessages has what to give as "after" for the next page, or null.
func answerMessages[T any](c *call, browse func(core.Page) ([]T, bool, error), describe func(T) (id string, described any)) error {
	page, err := c.messagePage()
	if err != nil {
		return err
	}
	found, more, err := browse(page)
	if err != nil {
		return err
	}
	answer := struct {
		Items []any   `json:"items"`
		Next  *string `json:"next"`
	}{Items: []any{}}
	for _, item := range found {
		id, described := describe(item)
		if answer.Items = append(answer.Items, described); more {
			answer.Next = &id
		}
	}
	return c.JSON(http.StatusOK, answer)
}

func browseQueue(c *call, client *core.Client) error {
	browse := func(page core.Page) ([]core.Glimpse, bool, error) { return client.Browse(c.Param("queue"), page) }
	return answerMessages(c, browse, func(g core.Glimpse) (string, any) {
		state := "ready"
		if g.Held {
			state = "unacknowledged"
		}
		return g.ID, struct {
			messageJSON
			State   string `json:"state"`
			Returns uint32 `json:"delivery_count"`
		}{describeMessage(g), state, g.Returns}
	})
}

func browseDelayed(c *call, client *core.Client) error {
	browse := func(page core.Page) ([]core.Delayed, bool, error) {
		return client.BrowseDelayed(c.QueryParam("name"), page)
	}
	return answerMessages(c, browse, func(d core.Delayed) (string, any) {
		return d.ID, struct {
			messageJSON
			Due  int64  `json:"due"`
			Kind string `json:"kind"`
			Name string `json:"name"`
		}{describeMessage(d.Glimpse), d.Due, d.Kind, d.Owner}
	})
}

func checkFilter(filter string) error {
	if !message.IsTopic(topic.Example(filter)) {
		return badRequest("filter must be a topic in which any level may be +, and the last may be # (written %%2B and %%23), not %.300q", filter)
	}
	return nil
}

func browseRetained(c *call, client *core.Client) error {
	filter := cmp.Or(c.QueryParam("filter"), "#")
	if err := checkFilter(filter); err != nil {
		return err
	}
	browse := func(page core.Page) ([]core.Glimpse, bool, error) { return client.BrowseRetained(filter, page) }
	return answerMessages(c, browse, func(g core.Glimpse) (string, any) {
		described := describeMessage(g)
		described.Topic = string(g.Message.Topic(new([]byte)))
		return g.ID, struct {
			messageJSON
			QoS byte `json:"qos"`
		}{described, g.Message.QoS()}
	})
}
