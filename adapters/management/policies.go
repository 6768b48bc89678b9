package management

import (
	"cmp"
	"slices"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

var policyRoutes = slices.Concat(userPolicies.routes("policies", policymakers), operatorPolicies.routes("operator-policies", administrators))

// policies are the calls for one of the two sets.
type policies struct{ operator bool }

var userPolicies, operatorPolicies = policies{false}, policies{true}

func (k policies) routes(path string, editors []string) []route {
	return []route{
		{get, path, managers, k.list},
		{get, path + "/:vhost", managers, k.list},
		{get, path + "/:vhost/:name", editors, inVHost(k.get)},
		{put, path + "/:vhost/:name", editors, inVHost(k.put)},
		{remove, path + "/:vhost/:name", editors, inVHost(k.delete)},
	}
}

func (k policies) of(v *core.VHost) []*core.Policy {
	return slices.DeleteFunc(v.Policies(), func(p *core.Policy) bool { return p.Operator != k.operator })
}

func describeRule(p *core.Policy) object {
	return object{{"pattern", p.Pattern}, {"apply-to", p.ApplyTo}, {"definition", p.Definition}, {"priority", p.Priority}}
}

func describePolicy(v *core.VHost, p *core.Policy) object {
	return append(object{{"vhost", v.Name()}, {"name", p.Name}}, describeRule(p)...)
}

func (k policies) list(c *call) error {
	all, err := gather(c, func(v *core.VHost) (described []object) {
		for _, p := range k.of(v) {
			described = append(described, describePolicy(v, p))
		}
		return described
	})
	if err != nil {
		return err
	}
	if c.QueryParam("sort") == "" {
		c.QueryParams().Set("sort", "priority")
	}
	return c.answerObjects(all)
}

func (k policies) get(c *call, v *core.VHost) error {
	for _, p := range k.of(v) {
		if p.Name == c.Param("name") {
			return c.answer(describePolicy(v, p))
		}
	}
	return errNotFound
}

type policyJSON struct {
	Pattern    *string        `json:"pattern"`
	ApplyTo    string         `json:"apply-to"`
	Priority   lenient[int64] `json:"priority"`
	Definition table          `json:"definition"`
}

func (k policies) put(c *call, v *core.VHost) error {
	var given policyJSON
	if err := c.read(&given); err != nil {
		return err
	}
	return k.set(c, v, &given)
}

func (k policies) set(c *call, v *core.VHost, given *policyJSON) error {
	if given.Pattern == nil {
		return missing("pattern")
	}
	client := v.ClientFor(c.user)
	created, err := client.SetPolicy(core.Policy{
		Name: c.Param("name"), Pattern: *given.Pattern, ApplyTo: given.ApplyTo, Priority: given.Priority.value,
		Definition: message.Table(given.Definition), Operator: k.operator,
	})
	return c.answerChange(created, cmp.Or(err, client.Sync()))
}

func (k policies) delete(c *call, v *core.VHost) error {
	client := v.ClientFor(c.user)
	return c.answerChange(false, cmp.Or(client.DeletePolicy(c.Param("name"), k.operator), client.Sync()))
}
