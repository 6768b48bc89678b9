package management

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
)

var parameterRoutes = []route{
	{get, "parameters", policymakers, listParameters},
	{get, "parameters/:component", policymakers, listParameters},
	{get, "parameters/:component/:vhost", policymakers, listParameters},
	{get, "parameters/:component/:vhost/:name", policymakers, inVHost(getParameter)},
	{put, "parameters/:component/:vhost/:name", policymakers, inVHost(putParameter)},
	{remove, "parameters/:component/:vhost/:name", policymakers, inVHost(deleteParameter)},

	{get, "global-parameters", policymakers, listGlobalParameters},
	{get, "global-parameters/:name", policymakers, getGlobalParameter},
	{put, "global-parameters/:name", policymakers, putGlobalParameter},
	{remove, "global-parameters/:name", policymakers, func(c *call) error { return c.answerChange(c.broker.SetParameter(c.Param("name"), "")) }},
}

// A vhost's parameters are another view of its limits and operator policies.
const limitsComponent, limitsParameter, policyComponent = "vhost-limits", "limits", "operator_policy"

// parametersOf keeps to the component and the name of the path, if it has them.
func (c *call) parametersOf(v *core.VHost) (all []object) {
	add := func(component, name string, value any) {
		if slices.Contains([]string{"", component}, c.Param("component")) && slices.Contains([]string{"", name}, c.Param("name")) {
			all = append(all, object{{"vhost", v.Name()}, {"component", component}, {"name", name}, {"value", value}})
		}
	}
	if limits := v.Settings().Limits; len(limits) > 0 {
		add(limitsComponent, limitsParameter, limits)
	}
	for _, p := range operatorPolicies.of(v) {
		add(policyComponent, p.Name, describeRule(p))
	}
	return all
}

func listParameters(c *call) error {
	all, err := gather(c, c.parametersOf)
	if err != nil {
		return err
	}
	return c.answerObjects(all)
}

func getParameter(c *call, v *core.VHost) error {
	if found := c.parametersOf(v); len(found) > 0 {
		return c.answer(found[0])
	}
	return errNotFound
}

// readValue reads a body that has a parameter's or limit's value.
func readValue[T any](c *call) (value T, err error) {
	var given struct {
		Value *T `json:"value"`
	}
	if err := c.read(&given); err != nil {
		return value, err
	}
	if given.Value == nil {
		return value, missing("value")
	}
	return *given.Value, nil
}

func putParameter(c *call, v *core.VHost) error {
	switch component := c.Param("component"); {
	case component != limitsComponent && component != policyComponent:
		return badRequest("component %.64s not found: Warren has only %s and %s", component, limitsComponent, policyComponent)
	case !c.user.HasTag(administrators...):
		return lacksTag(administrators) // both are there to bind policymakers
	case component == policyComponent:
		given, err := readValue[policyJSON](c)
		if err != nil {
			return err
		}
		return operatorPolicies.set(c, v, &given)
	case c.Param("name") != limitsParameter:
		return badRequest("the only parameter of %s is %q", limitsComponent, limitsParameter)
	}
	limits, err := readValue[access.Limits](c)
	if err != nil {
		return err
	}
	return c.answerChange(len(v.Settings().Limits) == 0, v.Configure(func(s *core.VHostSettings) { s.Limits = limits }))
}

func deleteParameter(c *call, v *core.VHost) error {
	switch {
	case len(c.parametersOf(v)) == 0:
		return errNotFound
	case !c.user.HasTag(administrators...):
		return lacksTag(administrators)
	case c.Param("component") == policyComponent:
		return operatorPolicies.delete(c, v)
	}
	return c.answerChange(false, v.Configure(func(s *core.VHostSettings) { s.Limits = nil }))
}

func describeGlobalParameter(name, value string) object {
	return object{{"name", name}, {"value", json.RawMessage(value)}}
}

func listGlobalParameters(c *call) error {
	var all []object
	for name, value := range c.broker.Parameters() {
		all = append(all, describeGlobalParameter(name, value))
	}
	return c.answerObjects(all)
}

func getGlobalParameter(c *call) error {
	if value, found := c.broker.Parameters()[c.Param("name")]; found {
		return c.answer(describeGlobalParameter(c.Param("name"), value))
	}
	return errNotFound
}

func putGlobalParameter(c *call) error {
	value, err := readValue[json.RawMessage](c)
	if err != nil {
		return err
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // it has just been parsed
	return c.answerChange(c.broker.SetParameter(c.Param("name"), compact.String()))
}
