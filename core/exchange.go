package core

import (
	"cmp"
	"strings"
	"sync/atomic"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

// ExchangeSpec declares an exchange.
type ExchangeSpec struct {
	Name, Type string
	Durable    bool
	// AutoDelete deletes it when its last binding goes.
	AutoDelete bool
	// Internal refuses publishers.
	Internal  bool
	Arguments message.Table
}

const (
	delayedType       = "x-delayed-message"
	alternateArgument = "alternate-exchange"
)

type exchange struct {
	ExchangeSpec
	vhost  *VHost
	router router
	// alternate gets what matches no binding.
	alternate    string
	hasAlternate bool
	// delays holds back messages that have an x-delay.
	delays bool
	// byTopic says that topic permissions apply.
	byTopic bool
	// id tells it from an earlier exchange of its name, and is zero for one that is built in.
	id      serial
	in, out atomic.Uint64

	bindings map[bindingID]*binding
	inbound  roster[binding]
	policy   *Policy
	taps     []*Tap
}

func newExchange(v *VHost, spec ExchangeSpec) (*exchange, error) {
	e := &exchange{ExchangeSpec: spec, vhost: v, delays: spec.Type == delayedType, bindings: map[bindingID]*binding{}}
	a := arguments{table: spec.Arguments, subject: e.String()}
	kind := spec.Type
	if e.delays {
		if kind, _ = a.name("x-delayed-type"); exchangeTypes[kind] == nil {
			return nil, refuse(Conflict, "Invalid argument, 'x-delayed-type' must be an existing exchange type")
		}
	}
	if exchangeTypes[kind] == nil {
		return nil, refuse(Conflict, "unknown exchange type '%s'", kind)
	}
	e.router, e.byTopic = exchangeTypes[kind](&a), kind == "topic"
	e.alternate, e.hasAlternate = a.exchange(alternateArgument)
	return e, a.err
}

func (e *exchange) String() string { return e.vhost.describe("exchange", e.Name) }

var errDefaultExchange = refuse(Forbidden, "operation not permitted on the default exchange")

func (v *VHost) findExchange(name string) (*exchange, error) {
	if name == "" {
		return nil, errDefaultExchange
	}
	if e := v.exchanges[name]; e != nil {
		return e, nil
	}
	return nil, v.noExchange(name)
}

func (v *VHost) noExchange(name string) error {
	return refuse(NotFound, "no %s", v.describe("exchange", name))
}

// CheckExchange refuses if there is no such exchange.
func (c *Client) CheckExchange(name string) error {
	c.vhost.mu.RLock()
	defer c.vhost.mu.RUnlock()
	_, err := c.vhost.findExchange(name)
	return err
}

// DeclareExchange creates an exchange, or checks that the one that exists is alike.
func (c *Client) DeclareExchange(spec ExchangeSpec) error {
	if spec.Name == "" {
		return errDefaultExchange
	}
	e, err := newExchange(c.vhost, spec)
	if err := cmp.Or(c.check(access.Configure, "exchange", spec.Name), err); err != nil {
		return err
	}
	return c.alter(func(ch *change) error {
		if e.hasAlternate && ch.exchanges[spec.Name] == nil {
			if err := cmp.Or(c.check(access.Read, "exchange", spec.Name), c.checkForwarding(e.alternate, nil)); err != nil {
				return err
			}
		}
		ch.durable = spec.Durable
		if existing := ch.exchanges[spec.Name]; existing != nil {
			return existing.checkAlike(spec)
		}
		if err := cmp.Or(checkNewName("exchange", spec.Name),
			checkLimit(len(ch.exchanges)-len(builtInto(ch.name))-1, ch.broker.limits.Queues, ch.VHost, "exchanges of its own")); err != nil {
			return err
		}
		ch.exchanges[spec.Name], e.id = e, ch.broker.newSerial()
		e.obeyPolicies()
		ch.emit(ExchangeCreated, e.headers)
		if e.Durable {
			ch.define(e.definition())
			ch.define(ch.broker.lastSerialDefinition())
		}
		return nil
	})
}

func (e *exchange) checkAlike(spec ExchangeSpec) error {
	switch {
	case spec.Type != e.Type:
		return inequivalent(e.String(), "type", spec.Type, e.Type)
	case spec.Durable != e.Durable:
		return inequivalent(e.String(), "durable", spec.Durable, e.Durable)
	case spec.AutoDelete != e.AutoDelete:
		return inequivalent(e.String(), "auto_delete", spec.AutoDelete, e.AutoDelete)
	case spec.Internal != e.Internal:
		return inequivalent(e.String(), "internal", spec.Internal, e.Internal)
	}
	return checkSameArguments(e.String(), spec.Arguments, e.Arguments, alternateArgument, "x-delayed-type")
}

// DeleteExchange deletes an exchange with its bindings. A missing one is no error.
func (c *Client) DeleteExchange(name string, ifUnused bool) error {
	switch {
	case name == "":
		return errDefaultExchange
	case strings.HasPrefix(name, reservedPrefix):
		return refuse(Forbidden, "deletion of system %s not allowed", c.vhost.describe("exchange", name))
	}
	return c.alter(func(ch *change) error {
		e := ch.exchanges[name]
		switch err := c.check(access.Configure, "exchange", name); {
		case err != nil:
			return err
		case e == nil:
			ch.durable = true
		case ifUnused && len(e.bindings) > 0:
			return refuse(Conflict, "%v in use", e)
		default:
			ch.deleteExchange(e)
		}
		return nil
	})
}

func (ch *change) deleteExchange(e *exchange) {
	delete(ch.exchanges, e.Name)
	for _, b := range e.bindings {
		ch.detach(b)
	}
	ch.unbindAll(destination{exchange: e})
	if e.Durable {
		ch.undefine(e.definition())
	}
	for _, t := range e.taps {
		t.change(func() { t.ended = ch.noExchange(e.Name) })
	}
	ch.emit(ExchangeDeleted, named(e.Name))
}
