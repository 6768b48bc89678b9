package core

import "github.com/warrenmq/warren/core/message"

// maxRunPlacements bounds a run's memory, and how long it holds the journal.
const maxRunPlacements = 1 << 17

// Publish routes a message by its exchange and key, and returns how many queues
// will get it at the next Flush.
func (c *Client) Publish(m *message.Message) (queues int, err error) {
	if queues, err = c.publish(m); queues == 0 && err == nil {
		c.broker.CountDrop(Unroutable, 1)
	}
	return queues, err
}

// Send is Publish for a message to the default exchange. It first creates the
// queue that the key names, as a durable one, if there is none.
func (c *Client) Send(m *message.Message) error {
	if len(m.Key()) == 0 {
		return refuse(Conflict, "the queue name is empty")
	}
	for {
		if queues, err := c.publish(m); queues > 0 || err != nil {
			return err
		}
		if _, err := c.EnsureQueue(QueueSpec{Name: string(m.Key()), Durable: true}); err != nil {
			return err
		}
	}
}

func (c *Client) publish(m *message.Message) (queues int, err error) {
	if claimed, ok := m.Properties().Get(message.UserID); ok && string(claimed) != c.user.name {
		return 0, refuse(Conflict, "user_id property set to '%s' but authenticated user was '%s'", claimed, c.user.name)
	}
	if c.run != nil && c.run.placements >= maxRunPlacements {
		if err := c.AwaitCredit(); err != nil {
			return 0, err
		}
	}
	r := c.gather()
	if !r.routesAsLast(m) {
		if err := c.vhost.route(m, r); err != nil {
			return 0, err
		}
	}
	r.add(m)
	return len(r.route), nil
}

// routesAsLast lets a run of like messages be routed once. A run holds only what
// had arrived before its first message was routed, so no client can tell.
func (r *run) routesAsLast(m *message.Message) bool {
	return r.routed != nil && !r.routedByContent && m.SameAddress(r.routed)
}

func (v *VHost) route(m *message.Message, r *run) error {
	r.beginRoute()
	v.mu.RLock()
	defer v.mu.RUnlock()
	name := m.Exchange()
	switch e := v.exchanges[string(name)]; {
	case len(name) == 0:
		if q := v.queues[string(m.Key())]; q != nil {
			r.match(q)
		}
	case e == nil:
		_, err := v.findExchange(string(name))
		return err
	case e.Internal:
		return refuse(Forbidden, "cannot publish to internal %v", e)
	default:
		e.router.route(m, r)
	}
	r.routed = m
	return nil
}
