package core

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/pattern"
)

// Policy gives arguments to the queues or exchanges whose names match. It never changes.
type Policy struct {
	Name, Pattern string
	// ApplyTo is one of policyTargets.
	ApplyTo string
	// Of the policies that match, only the one with the highest priority applies.
	Priority   int64
	Definition message.Table
	// Operator marks one of a second set, which applies as well and can only tighten limits.
	Operator bool

	compiled *pattern.Pattern
}

// Policies are those that apply to a queue. Either may be nil.
type Policies struct{ Policy, OperatorPolicy *Policy }

type policyID struct {
	name     string
	operator bool
}

var policyTargets = []string{"all", "queues", "exchanges", "classic_queues", "quorum_queues", "streams"}

func (p *Policy) id() policyID { return policyID{p.Name, p.Operator} }

// Check refuses a policy that no vhost would take.
func (p Policy) Check() error { return p.prepare() }

// prepare checks a policy, and compiles its pattern.
func (p *Policy) prepare() (err error) {
	p.ApplyTo = cmp.Or(p.ApplyTo, policyTargets[0])
	if !slices.Contains(policyTargets, p.ApplyTo) {
		return refuse(Conflict, "apply-to '%s' unrecognised; should be one of: %s", p.ApplyTo, strings.Join(policyTargets, ", "))
	}
	if p.compiled, err = pattern.Compile(p.Pattern); err != nil {
		return refuse(Conflict, "the pattern is %v", err)
	}
	return cmp.Or(checkPlainName("policy", p.Name), p.checkDefinition())
}

// policiesFor takes the name of a queue or exchange, and the targets that it is one of.
func (v *VHost) policiesFor(name string, targets ...string) (found Policies) {
	for _, p := range v.policies {
		best := &found.Policy
		if p.Operator {
			best = &found.OperatorPolicy
		}
		outranks := *best == nil || cmp.Or(cmp.Compare(p.Priority, (*best).Priority), cmp.Compare((*best).Name, p.Name)) > 0
		if outranks && (p.ApplyTo == "all" || slices.Contains(targets, p.ApplyTo)) && p.compiled.Matches(name) {
			*best = p
		}
	}
	return found
}

// Policies returns the vhost's of both sets, in order of name.
func (v *VHost) Policies() []*Policy {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return slices.SortedFunc(maps.Values(v.policies), func(a, b *Policy) int { return cmp.Compare(a.Name, b.Name) })
}

// SetPolicy returns once the policy is in force. The caller has checked the user's tags.
func (c *Client) SetPolicy(p Policy) (created bool, err error) {
	added, err := c.SetPolicies(p)
	return added > 0, err
}

// SetPolicies puts several in force at once, so that no queue obeys for a moment one that
// another outranks.
func (c *Client) SetPolicies(all ...Policy) (added int, err error) {
	byID := map[policyID]*Policy{}
	for _, p := range all {
		if err := p.prepare(); err != nil {
			return 0, err
		}
		byID[p.id()] = &p
	}
	err = c.alterPolicies(func(ch *change) error {
		for id := range byID {
			if ch.policies[id] == nil {
				if err := checkLimit(len(ch.policies)+added, ch.broker.limits.Queues, ch.VHost, "policies"); err != nil {
					return err
				}
				added++
			}
		}
		for id, p := range byID {
			ch.policies[id] = p
			ch.define(p.definition(ch.VHost))
			ch.emit(PolicySet, p.fields)
		}
		return nil
	})
	return added, err
}

// DeletePolicy undoes SetPolicy.
func (c *Client) DeletePolicy(name string, operator bool) error {
	return c.alterPolicies(func(ch *change) error {
		p := ch.policies[policyID{name, operator}]
		if p == nil {
			return refuse(NotFound, "no %s", ch.describe("policy", name))
		}
		delete(ch.policies, policyID{name, operator})
		ch.undefine(p.definition(ch.VHost))
		ch.emit(PolicyCleared, named(name))
		return nil
	})
}

// alterPolicies brings queues into line one at a time, so that routing goes on meanwhile.
func (c *Client) alterPolicies(step func(*change) error) error {
	v := c.vhost
	err := c.alter(func(ch *change) error {
		err := step(ch)
		for _, e := range v.exchanges {
			e.obeyPolicies()
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, q := range v.Queues() {
		v.mu.RLock()
		changed := q.obeyPolicies()
		v.mu.RUnlock()
		if changed != nil && changed.maxBytes != none {
			q.measure()
		}
		if changed != nil {
			q.mu.Lock()
			c.serveAndUnlock(q, 0)
		}
	}
	return nil
}

// obeyPolicies needs the vhost's lock.
func (e *exchange) obeyPolicies() {
	// An alternate exchange would show the events to those who may not read them.
	if e.Name == "" || e.Name == EventExchange {
		return
	}
	e.policy = e.vhost.policiesFor(e.Name, "exchanges").Policy
	alternate := e.Arguments.Get(alternateArgument)
	if !alternate.Present() && e.policy != nil {
		alternate = e.policy.Definition.Get(alternateArgument)
	}
	e.alternate, e.hasAlternate = string(alternate.Value), alternate.Present()
}

// policies needs the vhost's lock, at least shared.
func (q *Queue) policies() Policies {
	if len(q.vhost.policies) == 0 || strings.HasPrefix(q.spec.Name, DirectReplyPrefix) {
		return Policies{}
	}
	return q.vhost.policiesFor(q.spec.Name, "queues", q.kind()+"_queues")
}

// adopt reports whether it has given the queue other rules.
func (q *Queue) adopt(policies Policies) bool {
	if policies == q.rules.policies {
		return false
	}
	// Arguments and policies have each been checked. All that can be wrong with both is
	// a routing key for dead letters and no exchange, which does nothing.
	q.rules = readRules(&arguments{table: policies.amend(q.spec.Arguments)})
	q.rules.policies = policies
	return true
}

// obeyPolicies is adopt for a queue in use. It returns the rules if they have changed.
func (q *Queue) obeyPolicies() *rules {
	policies := q.policies()
	q.mu.Lock()
	defer q.mu.Unlock()
	before := q.rules
	if !q.adopt(policies) {
		return nil
	}
	q.pinned = false
	for i := range q.lanes {
		q.lanes[i].deadline, q.lanes[i].paged.deadline = 0, 0
	}
	if q.mayExpire = q.mayExpire || q.rules.messageTTL != none; before.expires == none {
		q.touch()
	}
	q.wakeAt(q.abandonedAt())
	for _, c := range q.consumers {
		c.setTimeout()
	}
	return q.rules
}
