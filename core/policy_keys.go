package core

import (
	"strings"

	"github.com/warrenmq/warren/core/message"
)

// policyKey says how a key of a policy's definition is used. The argument that it
// stands for has "x-" before its name.
type policyKey struct {
	// limit says that the lowest value wins. Otherwise a queue's own argument does.
	limit bool
	// zeroIsNone says that a limit of zero, like a negative one, is no limit.
	zeroIsNone bool
	// operators may use it too.
	operators bool
	// inert is one that tunes what Warren does not have, and so changes nothing.
	inert bool
}

var policyKeys = map[string]policyKey{
	alternateArgument: {}, "dead-letter-exchange": {}, "dead-letter-routing-key": {}, "dead-letter-strategy": {},
	"overflow":         {operators: true},
	"consumer-timeout": {limit: true, zeroIsNone: true},

	"message-ttl": {limit: true, operators: true}, "expires": {limit: true, operators: true},
	"max-length": {limit: true, operators: true}, "max-length-bytes": {limit: true, operators: true},
	"delivery-limit": {limit: true, operators: true},

	"queue-mode": {inert: true}, "queue-leader-locator": {inert: true}, "queue-master-locator": {inert: true},
	"initial-cluster-size": {inert: true}, "max-age": {inert: true},
	"stream-max-segment-size-bytes": {inert: true}, "stream-filter-size-bytes": {inert: true},
	"queue-version": {inert: true, operators: true}, "target-group-size": {inert: true, operators: true},
	"max-in-memory-length": {inert: true, operators: true}, "max-in-memory-bytes": {inert: true, operators: true},
}

// PolicyKey reports whether a policy may have a key, and whether that has any effect.
func PolicyKey(name string, operator bool) (known, effective bool) {
	key, known := policyKeys[name]
	known = known && (key.operators || !operator)
	return known, known && !key.inert
}

func (p *Policy) checkDefinition() error {
	if len(p.Definition) == 0 {
		return refuse(Conflict, "no policy provided")
	}
	// The exchange that a routing key for dead letters needs may be a queue's own.
	a := arguments{subject: "policy '" + p.Name + "'", ofPolicy: true}
	for f := range p.Definition.All() {
		if known, _ := PolicyKey(string(f.Name), p.Operator); !known {
			return refuse(Conflict, "'%s' is not a recognised policy setting", f.Name)
		}
		if strings.HasSuffix(string(f.Name), "-exchange") && string(f.Value) == EventExchange {
			return refuse(Conflict, "'%s' cannot be '%s': only the broker writes there", f.Name, EventExchange)
		}
		a.table = a.table.Append(asArgument(f))
	}
	a.table = a.table.AppendString("x-dead-letter-exchange", "")
	readRules(&a)
	a.exchange("x-" + alternateArgument)
	return a.err
}

func asArgument(f message.Field) message.Field {
	f.Name = append([]byte("x-"), f.Name...)
	return f
}

// Effective returns the definitions of both policies as one.
func (all Policies) Effective() (definition message.Table) {
	for _, p := range []*Policy{all.OperatorPolicy, all.Policy} {
		if p != nil {
			for f := range p.Definition.All() {
				definition = merge(definition, f, policyKeys[string(f.Name)])
			}
		}
	}
	return definition
}

// amend returns a queue's arguments with what the policies make of them.
func (all Policies) amend(arguments message.Table) message.Table {
	arguments = arguments.Without()
	for f := range all.Effective().All() {
		arguments = merge(arguments, asArgument(f), policyKeys[string(f.Name)])
	}
	return arguments
}

// merge adds a field that is missing or, if it is a limit, lower.
func merge(t message.Table, f message.Field, key policyKey) message.Table {
	present := t.Get(string(f.Name))
	if !present.Present() || key.limit && key.allowance(f) < key.allowance(present) {
		return t.Without(string(f.Name)).Append(f)
	}
	return t
}

// allowance orders limits, with none as the highest.
func (k policyKey) allowance(f message.Field) uint64 {
	limit, _ := f.Int()
	if limit == 0 && k.zeroIsNone {
		limit = none
	}
	return uint64(limit)
}
