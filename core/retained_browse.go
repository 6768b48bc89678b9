package core

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
)

// BrowseRetained returns the retained messages that a legal filter matches and the client
// may read, oldest first, and reports whether more follow.
func (c *Client) BrowseRetained(filter string, page Page) (found []Glimpse, more bool, err error) {
	if err := c.check(access.Read, "exchange", message.TopicExchange); err != nil {
		return nil, false, err
	}
	var from uint64
	if page.After != "" {
		if from, err = strconv.ParseUint(page.After, 10, 63); err != nil {
			return nil, false, notAnID(page.After)
		}
		from++
	}
	f, now := filling{Page: page}, clock()
	err = c.vhost.retained.each(retainedBodies, filter, from, func(item journal.Item) bool {
		if deadline(item.Message, none) <= now || !c.mayWatch(message.TopicExchange, item.Message) {
			return true
		}
		return f.add(page.glimpse(strconv.FormatUint(item.Seq, 10), item.Message))
	})
	return f.found, f.more, err
}

var errTopicRefused = refuse(Forbidden, "no permission to write the topic")

// ClearRetained deletes the retained messages that a legal filter matches, and tells no
// subscriber. It returns when that is safe.
func (c *Client) ClearRetained(ctx context.Context, filter string) (Progress, error) {
	p, rt := new(Selection).begin(), &c.vhost.retained
	if err := c.check(access.Write, "exchange", message.TopicExchange); err != nil {
		return p, err
	}
	err := rt.each(retainedTopics, filter, 0, func(label journal.Item) bool {
		if name := label.Message.Body(); c.CheckTopic(name) != nil {
			p.leave(errTopicRefused)
		} else if ticket, cleared := rt.clear(name, label.Seq); cleared {
			p.Done++
			c.dependOn(ticket)
		}
		return ctx.Err() == nil
	})
	return p, cmp.Or(err, ctx.Err(), c.Sync())
}

// clear leaves a topic whose message has been replaced.
func (rt *retained) clear(name []byte, seq uint64) (_ journal.Ticket, cleared bool) {
	w := rt.vhost.broker.journal.Begin()
	defer w.End()
	rt.mu.Lock()
	defer rt.mu.Unlock()
	entry := rt.topics.Get(alias.String(name))
	if cleared = entry != nil && entry.seq == seq; cleared {
		rt.erase(w, entry)
		rt.topics.Delete(alias.String(name))
		rt.changedAt = w.Ticket()
	}
	return w.Ticket(), cleared
}

// each visits what one of the two lanes has for a filter, until visit returns false.
func (rt *retained) each(lane int, filter string, from uint64, visit func(journal.Item) bool) error {
	positions, _ := rt.positions(filter, from, math.MaxUint64)
	rt.mu.RLock()
	written := rt.changedAt
	rt.mu.RUnlock()
	for len(positions) > 0 {
		n := closeTogether(positions[:min(len(positions), lookMessages)], spanGap)
		end := positions[n-1] + 1
		items, err := rt.vhost.broker.read(written, rt.id.lane(lane), positions[0], end, maxReadAhead)
		if err != nil {
			return refuse(Unavailable, "a retained message cannot be read: %v", err)
		}
		for _, item := range items {
			if _, wanted := slices.BinarySearch(positions[:n], item.Seq); wanted && !visit(item) {
				return nil
			}
			end = item.Seq + 1
		}
		done, _ := slices.BinarySearch(positions, end)
		positions = positions[done:]
	}
	return nil
}
