package core

import (
	"cmp"
	"context"
	"slices"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

// Selection says which ready messages of a queue are meant: those with the IDs or, if that
// is nil, all that it has at the start.
type Selection struct {
	IDs []string
	// Limit, unless it is zero, is how many are taken at most.
	Limit int
	// Report, unless it is nil, hears of the progress now and then.
	Report func(*Progress)
}

// Progress is how far the work on a Selection has come.
type Progress struct {
	Done int
	// Left counts the messages that stay where they are, by the reason.
	Left map[string]int

	limit  int
	report func(*Progress)
}

// maxReasons bounds Progress.Left, in which they may name any number of queues.
const maxReasons = 20

func (p *Progress) leave(reason error) {
	text := reason.Error()
	if len(p.Left) >= maxReasons && p.Left[text] == 0 {
		text = "other reasons"
	}
	p.Left[text]++
}

// onward is where a message goes, and as what. The zero value deletes it.
type onward struct {
	to *Queue
	as *message.Message
}

// Remove deletes messages. Like Move and Redrive, it returns when what it has done is
// safe, and has done that much even if it fails or ctx ends.
func (c *Client) Remove(ctx context.Context, queue string, s Selection) (Progress, error) {
	return c.takeOut(ctx, queue, s, func(*message.Message) (onward, error) { return onward{}, nil })
}

// Move puts messages at the end of another queue. No crash can lose or double one.
func (c *Client) Move(ctx context.Context, queue, destination string, s Selection) (Progress, error) {
	to, err := c.destination(destination)
	if err != nil {
		return Progress{}, err
	} else if to.inbox != nil {
		return Progress{}, refuse(Conflict, "%v takes only what its subscriptions match", to)
	}
	return c.takeOut(ctx, queue, s, func(m *message.Message) (onward, error) {
		return onward{to, message.New(new(afresh(m)), m.Body())}, nil
	})
}

var errNeverDied = refuse(Conflict, "not a dead letter")

// Redrive moves each dead letter to the queue in which it last died, with the exchange
// and routing key that it had there. It keeps its history.
func (c *Client) Redrive(ctx context.Context, queue string, s Selection) (Progress, error) {
	return c.takeOut(ctx, queue, s, func(m *message.Message) (onward, error) {
		for death := range deaths(m) {
			to, err := c.destination(death.Text("queue"))
			e := afresh(m)
			e.Exchange = death.Get("exchange").Value
			if keys := appendKeys(nil, death.Get("routing-keys").Value); len(keys) > 0 && string(keys[0]) != string(m.Key()) {
				e.Key, e.KeyIsTopic = keys[0], false
			}
			return onward{to, message.New(&e, m.Body())}, err
		}
		return onward{}, errNeverDied
	})
}

// afresh leaves out what a message has only for the queue that it is in.
func afresh(m *message.Message) message.Envelope {
	e := m.Envelope()
	if e.Retried {
		e.Properties = e.Properties.With(message.Headers, e.Properties.Headers().Without(DeliveryCountHeader))
	}
	e.Retain, e.Retried, e.Properties = false, false, e.Properties.Without(message.SubscriptionIDs)
	return e
}

// destination asks for what publishing to the queue would.
func (c *Client) destination(name string) (*Queue, error) {
	q, err := c.vhost.Queue(name)
	if err := cmp.Or(c.check(access.Write, "exchange", ""), c.vhost.checkReach(c.principal.Load(), access.Write, name), err); err != nil {
		return nil, err
	}
	return q, nil
}

var errNotReady = refuse(NotFound, "no longer ready in the queue")

func (c *Client) takeOut(ctx context.Context, queue string, s Selection, route func(*message.Message) (onward, error)) (Progress, error) {
	p := Progress{Left: map[string]int{}, limit: cmp.Or(s.Limit, noLimit), report: s.Report}
	q, err := c.readable(queue)
	if err != nil {
		return p, err
	}
	ids, err := parseMessageIDs(s.IDs)
	if err != nil {
		return p, err
	}
	choose := func(s *sight) (onward, bool) {
		next, err := route(s.message)
		if err != nil {
			p.leave(err)
		}
		return next, err == nil
	}
	ends, err := q.ends()
	for index := len(ends) - 1; s.IDs == nil && index >= 0 && err == nil; index-- {
		err = c.sweep(ctx, q, index, 0, ends[index], &p, choose)
	}
	for _, id := range ids {
		if err != nil || p.Done == p.limit {
			break
		}
		before := p.handled()
		if id.lane < len(ends) && id.seq < ends[id.lane] {
			err = c.sweep(ctx, q, id.lane, id.seq, id.seq+1, &p, func(s *sight) (onward, bool) {
				if s.id(id.lane) != id {
					return onward{}, false
				}
				return choose(s)
			})
		}
		if p.handled() == before {
			p.leave(errNotReady)
		}
	}
	return p, cmp.Or(err, c.Sync())
}

func (p *Progress) handled() int {
	n := p.Done
	for _, left := range p.Left {
		n += left
	}
	return n
}

// parseMessageIDs puts them in the order of their delivery.
func parseMessageIDs(texts []string) (ids []messageID, err error) {
	for _, text := range texts {
		id, err := parseMessageID(text)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	slices.SortFunc(ids, func(a, b messageID) int { return cmp.Or(b.lane-a.lane, cmp.Compare(a.seq, b.seq)) })
	return slices.Compact(ids), nil
}
