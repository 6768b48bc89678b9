package management

import (
	"context"
	"math"
	"time"

	"github.com/warrenmq/warren/core"
)

var watchRoutes = []route{{get, "exchanges/:vhost/:exchange/watch", managers, asClient(watchExchange)}}

const (
	defaultWatchTruncate = 4096
	// watchPause is the longest that a watcher hears nothing, so that each end notices the other's going.
	watchPause = 5 * time.Second
)

type passageJSON struct {
	messageJSON
	Routed int      `json:"routed"`
	Queues []string `json:"queues"`
}

func watchExchange(c *call, client *core.Client) error {
	truncate, err := c.number("truncate", 0, math.MaxInt32, defaultWatchTruncate)
	if err != nil {
		return err
	}
	tap, err := client.Tap(c.exchangeName(), truncate)
	if err != nil {
		return err
	}
	defer tap.Close()
	c.allowForever()
	for lines := []any(nil); c.sendLines(lines...) == nil && c.Request().Context().Err() == nil; {
		ctx, cancel := context.WithTimeout(c.Request().Context(), watchPause)
		passages, missed, err := tap.Next(ctx)
		cancel()
		if expires := c.user.Account().Expires; err == nil && (!c.user.HasTag(managers...) || !expires.IsZero() && time.Now().After(expires)) {
			err = errNotManager
		}
		if err != nil {
			return c.sendLines(map[string]string{"reason": err.Error()})
		}
		lines = nil
		for _, p := range passages {
			lines = append(lines, passageJSON{describeMessage(p.Glimpse), p.Routed, append([]string{}, p.Queues...)})
		}
		if missed > 0 {
			lines = append(lines, map[string]int{"missed": missed})
		}
	}
	return nil
}
