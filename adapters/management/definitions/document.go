// Package definitions exports and imports a broker's users, vhosts, policies and topology,
// in the JSON that RabbitMQ does.
package definitions

import (
	"encoding/json"
	"fmt"

	"github.com/warrenmq/warren/core/access"
)

// The components of a vhost's parameters that Warren has.
const (
	operatorPolicies = "operator_policy"
	vhostLimits      = "vhost-limits"
)

// internalPrefix starts the global parameters that are one broker's own.
const internalPrefix = "internal_"

const typeArgument, classicType, quorumType = "x-queue-type", "classic", "quorum"

// described is an entry of one of a file's lists. In these, a pointer is nil if the field is absent.
type described interface {
	// subject names it to people, and tells it from the others of its list.
	subject() string
	// lacks returns the first field that it must have and does not.
	lacks() string
}

// need pairs the name of a field with whether it is there.
type need struct {
	field string
	met   bool
}

func firstUnmet(needs ...need) string {
	for _, n := range needs {
		if !n.met {
			return n.field
		}
	}
	return ""
}

// scope is absent from the definitions of a single vhost.
type scope struct {
	VHost string `json:"vhost,omitempty"`
}

func (s *scope) vhost() *string { return &s.VHost }

func (s scope) describe(kind, name string) string {
	return fmt.Sprintf("%s %.300q in vhost %.300q", kind, name, s.VHost)
}

type user struct {
	Name      string  `json:"name"`
	Password  *string `json:"password,omitempty"`
	Hash      *string `json:"password_hash"`
	Algorithm string  `json:"hashing_algorithm"`
	Tags      Tags    `json:"tags"`
	Limits    limits  `json:"limits"`
}

func (u user) subject() string { return fmt.Sprintf("user %.300q", u.Name) }
func (u user) lacks() string   { return firstUnmet(need{"name", u.Name != ""}) }

// vhost has its metadata beside its name, within "metadata", or both.
type vhost struct {
	Name string `json:"name"`
	metadata
	Metadata metadata `json:"metadata"`
	Limits   limits   `json:"limits,omitempty"`
	Tracing  bool     `json:"tracing,omitempty"`
}

type metadata struct {
	Description      *string `json:"description"`
	Tags             Tags    `json:"tags"`
	DefaultQueueType string  `json:"default_queue_type,omitempty"`
	Protected        *bool   `json:"protected_from_deletion,omitempty"`
}

func (v vhost) subject() string { return fmt.Sprintf("vhost %.300q", v.Name) }
func (v vhost) lacks() string   { return firstUnmet(need{"name", v.Name != ""}) }

// permission is on topics if it has an exchange.
type permission struct {
	User string `json:"user"`
	scope
	Exchange  *string `json:"exchange,omitempty"`
	Configure *string `json:"configure,omitempty"`
	Write     *string `json:"write"`
	Read      *string `json:"read"`
}

func (p permission) subject() string {
	if p.Exchange != nil {
		return fmt.Sprintf("topic permissions of user %.300q on %s", p.User, p.describe("exchange", *p.Exchange))
	}
	return p.describe("permissions of user", p.User)
}

func (p permission) lacks() string {
	return firstUnmet(need{"user", p.User != ""}, need{"configure", p.Configure != nil}, need{"write", p.Write != nil}, need{"read", p.Read != nil})
}

type topicPermission struct{ permission }

func (p topicPermission) lacks() string {
	p.Configure = new("")
	return firstUnmet(need{"exchange", p.Exchange != nil}, need{p.permission.lacks(), false})
}

func (p permission) place() access.Place {
	if p.Exchange != nil {
		return access.Place{VHost: p.VHost, Exchange: *p.Exchange, Topics: true}
	}
	return access.Place{VHost: p.VHost}
}

// parameter may have passwords in its value.
type parameter struct {
	scope
	Component string          `json:"component"`
	Name      string          `json:"name"`
	Value     json.RawMessage `json:"value"`
}

func (p parameter) subject() string {
	return p.describe(fmt.Sprintf("%.100s parameter", p.Component), p.Name)
}
func (p parameter) lacks() string {
	return firstUnmet(need{"component", p.Component != ""}, need{"name", p.Name != ""}, need{"value", p.Value != nil})
}

type globalParameter struct {
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value"`
}

func (p globalParameter) subject() string { return fmt.Sprintf("global parameter %.300q", p.Name) }
func (p globalParameter) lacks() string {
	return firstUnmet(need{"name", p.Name != ""}, need{"value", p.Value != nil})
}

type policy struct {
	scope
	Name string `json:"name"`
	policyValue

	operator bool
}

type policyValue struct {
	Pattern    *string `json:"pattern"`
	ApplyTo    string  `json:"apply-to"`
	Definition table   `json:"definition"`
	Priority   int64   `json:"priority"`
}

func (p policy) subject() string {
	if p.operator {
		return p.describe("operator policy", p.Name)
	}
	return p.describe("policy", p.Name)
}

func (p policy) lacks() string {
	return firstUnmet(need{"name", p.Name != ""}, need{"pattern", p.Pattern != nil}, need{"definition", len(p.Definition.Table) > 0})
}

// declaration is what queues and exchanges have alike. They are durable unless they say otherwise.
type declaration struct {
	Name string `json:"name"`
	scope
	Type       string `json:"type,omitempty"`
	Durable    *bool  `json:"durable"`
	AutoDelete bool   `json:"auto_delete"`
	Arguments  table  `json:"arguments"`
}

func (d declaration) durable() bool { return d.Durable == nil || *d.Durable }

type queue struct{ declaration }

func (q queue) subject() string { return q.describe("queue", q.Name) }
func (q queue) lacks() string   { return firstUnmet(need{"name", q.Name != ""}) }

type exchange struct {
	declaration
	Internal bool `json:"internal"`
}

func (e exchange) subject() string { return e.describe("exchange", e.Name) }
func (e exchange) lacks() string   { return firstUnmet(need{"type", e.Type != ""}) }

type binding struct {
	Source *string `json:"source"`
	scope
	Destination     string `json:"destination"`
	DestinationType string `json:"destination_type"`
	RoutingKey      string `json:"routing_key"`
	Arguments       table  `json:"arguments"`
	// TopicFilter is Warren's own. It takes the place of RoutingKey, which has its nearest likeness.
	TopicFilter string `json:"mqtt_topic_filter,omitempty"`

	// mayDangle is for rabbitmqctl's files, which leave out internal exchanges and
	// exclusive queues, but not their bindings.
	mayDangle bool
}

func (b binding) subject() string {
	return fmt.Sprintf("binding of exchange %.300q to %s", *b.Source, b.describe(b.DestinationType, b.Destination))
}

func (b binding) lacks() string {
	return firstUnmet(need{"source", b.Source != nil}, need{"destination", b.Destination != ""}, need{"destination_type", b.DestinationType != ""})
}
