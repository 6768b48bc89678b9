package core

import (
	"strings"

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

type exchange struct {
	ExchangeSpec
	vhost    *VHost
	router   router
	bindings map[bindingID]*binding
}

func newExchange(v *VHost, spec ExchangeSpec) *exchange {
	return &exchange{ExchangeSpec: spec, vhost: v, router: exchangeTypes[spec.Type](), bindings: map[bindingID]*binding{}}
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
	return nil, refuse(NotFound, "no %s", v.describe("exchange", name))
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
	switch {
	case spec.Name == "":
		return errDefaultExchange
	case exchangeTypes[spec.Type] == nil:
		return refuse(Conflict, "unknown exchange type '%s'", spec.Type)
	}
	if err := checkArguments(c.vhost.describe("exchange", spec.Name), spec.Arguments); err != nil {
		return err
	}
	return c.alter(func(ch *change) error {
		ch.durable = spec.Durable
		if e := ch.exchanges[spec.Name]; e != nil {
			return e.checkAlike(spec)
		}
		if err := checkNewName("exchange", spec.Name); err != nil {
			return err
		}
		e := newExchange(ch.VHost, spec)
		ch.exchanges[spec.Name] = e
		if e.Durable {
			ch.define(e.definition())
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
	return nil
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
		switch {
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
	if e.Durable {
		ch.undefine(e.definition())
	}
}
