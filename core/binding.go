package core

import (
	"github.com/warrenmq/warren/core/message"
)

// BindingSpec says which of an exchange's messages a queue gets.
type BindingSpec struct {
	Exchange, Key string
	// Filter says that Key is an MQTT topic filter, to be matched against the
	// message's topic. Only topic exchanges tell the difference.
	Filter    bool
	Arguments message.Table
}

// bindingID tells an exchange's bindings apart. Arguments are sorted.
type bindingID struct {
	queue          *Queue
	key, arguments string
	filter         bool
}

type binding struct {
	bindingID
	exchange          *exchange
	inQueue, inRouter int
}

func placeInQueue(b *binding) *int  { return &b.inQueue }
func placeInRouter(b *binding) *int { return &b.inRouter }

func (b *binding) durable() bool { return b.exchange.Durable && b.queue.stored }

func (spec *BindingSpec) id(q *Queue) bindingID {
	return bindingID{q, spec.Key, string(spec.Arguments.Sorted()), spec.Filter}
}

// Bind adds a binding, unless it exists.
func (c *Client) Bind(queue string, spec BindingSpec) error { return c.Rebind(queue, nil, &spec) }

// Unbind removes a binding. A missing binding, queue or exchange is no error.
func (c *Client) Unbind(queue string, spec BindingSpec) error { return c.Rebind(queue, &spec, nil) }

// Rebind replaces one binding with another, with no moment between at which a
// message or a crash could find neither. Either may be nil.
func (c *Client) Rebind(queue string, old, replacement *BindingSpec) error {
	return c.alter(func(ch *change) error {
		var added *binding
		if replacement != nil {
			var err error
			if added, err = ch.bind(c, queue, replacement); err != nil {
				return err
			}
		}
		if old == nil {
			return nil
		}
		b, err := ch.findBinding(c, queue, old)
		if b != nil && b != added {
			ch.unbind(b)
		}
		return err
	})
}

// Bindings lists a queue's bindings.
func (c *Client) Bindings(q *Queue) []BindingSpec {
	c.vhost.mu.RLock()
	defer c.vhost.mu.RUnlock()
	specs := make([]BindingSpec, len(q.bindings))
	for i, b := range q.bindings {
		specs[i] = BindingSpec{b.exchange.Name, b.key, b.filter, message.Table(b.arguments)}
	}
	return specs
}

func (ch *change) bind(c *Client, queue string, spec *BindingSpec) (*binding, error) {
	e, err := ch.findExchange(spec.Exchange)
	if err != nil {
		return nil, err
	}
	q, err := ch.findQueue(c, queue)
	if err != nil {
		return nil, err
	}
	id := spec.id(q)
	b := e.bindings[id]
	if b == nil {
		if b, err = e.attach(id); err != nil {
			return nil, err
		}
		if b.durable() {
			ch.define(b.definition())
		}
	}
	ch.durable = ch.durable || b.durable()
	return b, nil
}

func (e *exchange) attach(id bindingID) (*binding, error) {
	b := &binding{bindingID: id, exchange: e}
	if err := e.router.add(b); err != nil {
		return nil, err
	}
	e.bindings[id] = b
	b.queue.bindings.add(b, placeInQueue)
	return b, nil
}

// findBinding returns nil if there is none.
func (ch *change) findBinding(c *Client, queue string, spec *BindingSpec) (*binding, error) {
	if spec.Exchange == "" {
		return nil, errDefaultExchange
	}
	e, q := ch.exchanges[spec.Exchange], ch.queues[queue]
	ch.durable = ch.durable || q == nil || q.stored
	if e == nil || q == nil {
		return nil, nil
	}
	if err := q.checkAccess(c); err != nil {
		return nil, err
	}
	return e.bindings[spec.id(q)], nil
}

func (ch *change) unbind(b *binding) {
	ch.detach(b)
	if e := b.exchange; e.AutoDelete && len(e.bindings) == 0 {
		ch.deleteExchange(e)
	}
}

func (ch *change) detach(b *binding) {
	b.exchange.router.remove(b)
	delete(b.exchange.bindings, b.bindingID)
	b.queue.bindings.remove(b, placeInQueue)
	if b.durable() {
		ch.undefine(b.definition())
	}
}
