package core

import (
	"cmp"
	"context"
	"slices"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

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
	}
	return c.takeOut(ctx, queue, s, func(m *message.Message) (onward, error) {
		return onward{to, message.New(new(afresh(m)), m.Body())}, nil
	})
}

var (
	errNeverDied = refuse(Conflict, "not a dead letter")
	// Such a header would let a publisher choose where an operator's rights put its message.
	errForeignDeath = refuse(Conflict, "not a dead letter, though its publisher gave it x-death")
)

// Redrive moves each dead letter to the queue in which it last died, with the exchange
// and routing key that it had there. It keeps its history.
func (c *Client) Redrive(ctx context.Context, queue string, s Selection) (Progress, error) {
	return c.takeOut(ctx, queue, s, func(m *message.Message) (onward, error) {
		for death := range deaths(m) {
			to, err := c.destination(death.Text("queue"))
			e := afresh(m)
			e.Exchange = death.Get("exchange").Value
			restoreKey(&e, m, death)
			return onward{to, message.New(&e, m.Body())}, err
		}
		if m.Properties().Headers().Get(deathHeader).Present() {
			return onward{}, errForeignDeath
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
	if e.DeadLettered {
		e.Properties = e.Properties.With(message.RecentDeaths, []byte{0})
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
	if q.inbox != nil {
		return nil, refuse(Conflict, "%v takes only what its subscriptions match", q)
	}
	return q, nil
}

var errNotReady = refuse(NotFound, "no longer ready in the queue")

func (c *Client) takeOut(ctx context.Context, queue string, s Selection, route func(*message.Message) (onward, error)) (Progress, error) {
	p := s.begin()
	q, err := c.readable(queue)
	if err != nil {
		return p, err
	}
	ids, err := parseMessageIDs(s.IDs)
	if err != nil {
		return p, err
	}
	ends, err := q.ends()
	for index, end := range slices.Backward(ends) {
		choose := func(seen *sight) (onward, bool) {
			if _, named := slices.BinarySearchFunc(ids, seen.id(index), messageID.compare); !named && s.IDs != nil {
				return onward{}, false
			}
			next, err := route(seen.message)
			if err != nil {
				p.leave(err)
			}
			return next, err == nil
		}
		if s.IDs == nil && err == nil {
			err = c.sweep(ctx, q, index, 0, end, &p, choose)
		}
		for seqs := positionsIn(ids, index, end); len(seqs) > 0 && err == nil; {
			n := closeTogether(seqs, lookMessages/4)
			err, seqs = c.sweep(ctx, q, index, seqs[0], seqs[n-1]+1, &p, choose), seqs[n:]
		}
	}
	if err == nil {
		p.leaveRest(len(ids), errNotReady)
	}
	return p, cmp.Or(err, c.Sync())
}

func positionsIn(ids []messageID, lane int, below uint64) (seqs []uint64) {
	for _, id := range ids {
		if id.lane == lane && id.seq < below {
			seqs = append(seqs, id.seq)
		}
	}
	return seqs
}

func (id messageID) compare(other messageID) int {
	return cmp.Or(cmp.Compare(id.lane, other.lane), cmp.Compare(id.seq, other.seq), cmp.Compare(id.time, other.time))
}

// parseMessageIDs sorts them.
func parseMessageIDs(texts []string) (ids []messageID, err error) {
	for _, text := range texts {
		id, err := parseMessageID(text)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	slices.SortFunc(ids, messageID.compare)
	return slices.Compact(ids), nil
}
