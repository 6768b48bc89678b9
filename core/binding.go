package core

import (
	"cmp"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
)

// BindingSpec says which of an exchange's messages a queue or another exchange gets.
type BindingSpec struct {
	Exchange, Key string
	// Filter says that Key is an MQTT topic filter, to be matched against the
	// message's topic. Only topic exchanges tell the difference.
	Filter    bool
	Arguments message.Table
}

// destination is a queue or else an exchange.
type destination struct {
	queue    *Queue
	exchange *exchange
}

func (d destination) String() string {
	if d.queue != nil {
		return "queue " + d.queue.spec.Name
	}
	return "exchange " + d.exchange.Name
}

func (d destination) bindings() *roster[binding] {
	if d.queue != nil {
		return &d.queue.bindings
	}
	return &d.exchange.inbound
}

func (d destination) stored() bool {
	if d.queue != nil {
		return d.queue.stored
	}
	return d.exchange.Durable
}

// bindingID tells an exchange's bindings apart. Arguments are sorted.
type bindingID struct {
	to             destination
	key, arguments string
	filter         bool
}

type binding struct {
	bindingID
	source                  *exchange
	inDestination, inRouter int
	// These are a Subscription's: that it is at QoS 0, and its NoLocal.
	lossy, noLocal bool
	// maker is set on a topic exchange, unless a subscription made the binding.
	maker maker
}

func placeInDestination(b *binding) *int { return &b.inDestination }
func placeInRouter(b *binding) *int      { return &b.inRouter }

func (b *binding) durable() bool { return b.source.Durable && b.to.stored() }

func (spec *BindingSpec) id(to destination) bindingID {
	return bindingID{to, spec.Key, string(spec.Arguments.Sorted()), spec.Filter}
}

// Bind adds a binding to a queue, unless it exists.
func (c *Client) Bind(queue string, spec BindingSpec) error {
	return c.alter(func(ch *change) error { return ch.bindTo(c.toQueue(queue), &spec) })
}

// Unbind removes a binding. A missing binding, queue or exchange is no error.
func (c *Client) Unbind(queue string, spec BindingSpec) error {
	return c.alter(func(ch *change) error { return ch.unbindFrom(c.toQueue(queue), &spec) })
}

// BindExchange is Bind with an exchange as the destination.
func (c *Client) BindExchange(exchange string, spec BindingSpec) error {
	return c.alter(func(ch *change) error { return ch.bindTo(c.toExchange(exchange), &spec) })
}

// UnbindExchange undoes BindExchange.
func (c *Client) UnbindExchange(exchange string, spec BindingSpec) error {
	return c.alter(func(ch *change) error { return ch.unbindFrom(c.toExchange(exchange), &spec) })
}

func (c *Client) toQueue(name string) func(*VHost) (destination, error) {
	return func(v *VHost) (destination, error) {
		q, err := v.findQueue(c, access.Write, name)
		return destination{queue: q}, err
	}
}

func (c *Client) toExchange(name string) func(*VHost) (destination, error) {
	return func(v *VHost) (destination, error) {
		e, err := v.findExchange(name)
		return destination{exchange: e}, cmp.Or(c.checkForwarding(name, nil), err)
	}
}

func (ch *change) bindTo(find func(*VHost) (destination, error), spec *BindingSpec) error {
	source, to, err := ch.findEnds(spec, find)
	if err != nil {
		return err
	}
	var by maker
	if by.Principal = ch.client.principal.Load(); by.Principal == nil || !source.byTopic {
		by.Principal = nil
	} else {
		by.then = by.Topics(access.Read, source.Name)
	}
	return ch.bind(source, spec.id(to), by)
}

func (ch *change) unbindFrom(find func(*VHost) (destination, error), spec *BindingSpec) error {
	source, to, err := ch.findEnds(spec, find)
	if IsNotFound(err) {
		ch.durable = true
		return nil
	} else if err != nil {
		return err
	}
	ch.durable = ch.durable || to.stored()
	if b := source.bindings[spec.id(to)]; b != nil {
		ch.unbind(b)
	}
	return nil
}

// findEnds reports a missing permission before a missing end.
func (ch *change) findEnds(spec *BindingSpec, find func(*VHost) (destination, error)) (source *exchange, to destination, err error) {
	source, sourceErr := ch.findExchange(spec.Exchange)
	if to, err = find(ch.VHost); !IsNotFound(err) {
		return source, to, cmp.Or(err, ch.client.checkInterest(spec.Exchange, spec.Key, spec.Filter), sourceErr)
	}
	return source, to, cmp.Or(ch.client.checkInterest(spec.Exchange, spec.Key, spec.Filter), sourceErr, err)
}

// bind gives a binding that exists its latest maker, unless that would narrow one that is wide.
func (ch *change) bind(source *exchange, id bindingID, by maker) (err error) {
	var before []byte
	b := source.bindings[id]
	if b == nil {
		if err := ch.checkNewBinding(source, id); err != nil {
			return err
		}
		if b, err = source.attach(id); err != nil {
			return err
		}
		ch.emit(BindingCreated, b.headers)
	} else if _, before = b.definition(); b.maker.widerThan(by) {
		by = b.maker
	}
	if b.maker = by; b.durable() {
		if key, value := b.definition(); before == nil || string(before) != string(value) {
			ch.define(key, value)
		}
		ch.durable = true
	}
	return nil
}

func (ch *change) checkNewBinding(source *exchange, id bindingID) error {
	if source.byTopic && message.TooDeep(alias.Bytes(id.key)) {
		return errTooDeep
	}
	return checkLimit(len(*id.to.bindings()), ch.broker.limits.Subscriptions, id.to, "bindings")
}

func (e *exchange) attach(id bindingID) (*binding, error) {
	b := &binding{bindingID: id, source: e}
	if err := e.router.add(b); err != nil {
		return nil, err
	}
	if id.filter {
		s := fields(id.arguments).subscription()
		b.lossy, b.noLocal = s.QoS == 0 && b.subscribes(), s.NoLocal
		e.vhost.filters++
		e.vhost.filtersAdded++
	}
	e.bindings[id] = b
	b.count(1)
	b.to.bindings().add(b, placeInDestination)
	return b, nil
}

// subscribes reports whether Resubscribe has made the binding.
func (b *binding) subscribes() bool { return b.filter && b.arguments != "" }

func (b *binding) count(change int32) {
	b.source.countListeners(change)
	if q := b.to.queue; q != nil && q.inbox != nil && !b.subscribes() {
		q.inbox.foreign.Add(change)
	}
}

// unbindAll removes the bindings to a destination that is being deleted.
func (ch *change) unbindAll(to destination) {
	for bindings := to.bindings(); len(*bindings) > 0; {
		ch.unbind((*bindings)[len(*bindings)-1])
	}
}

func (ch *change) unbind(b *binding) {
	ch.detach(b)
	if e := b.source; e.AutoDelete && len(e.bindings) == 0 {
		ch.deleteExchange(e)
	}
}

func (ch *change) detach(b *binding) {
	b.source.router.remove(b)
	b.count(-1)
	if delete(b.source.bindings, b.bindingID); b.filter {
		ch.filters--
	}
	b.to.bindings().remove(b, placeInDestination)
	ch.emit(BindingDeleted, b.headers)
	if b.durable() {
		ch.undefine(b.definition())
	}
}
