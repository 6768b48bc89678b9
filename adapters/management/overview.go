package management

import (
	"cmp"
	"encoding/json"
	"runtime"
	"slices"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

var overviewRoutes = []route{
	{get, "overview", managers, overview},
	{get, "version", anybody, func(c *call) error { return c.answer(transport.CompatibleVersion) }},
	{get, "cluster-name", managers, func(c *call) error { return c.answer(object{{"name", c.api.env.ClusterName()}}) }},
	{put, "cluster-name", administrators, nameCluster},
}

// describeVersions says "none" of Erlang, since clients insist on the fields.
func describeVersions() object {
	return object{
		{"rabbitmq_version", transport.CompatibleVersion}, {"erlang_version", "none"}, {"erlang_full_version", "none (" + runtime.Version() + ")"},
		{"crypto_lib_version", runtime.Version()}, {"rates_mode", "basic"}, {"exchange_types", describeExchangeTypes()},
	}
}

func describeExchangeTypes() (all []object) {
	for _, name := range core.ExchangeTypes() {
		all = append(all, object{{"name", name}, {"description", name + " exchange"}, {"enabled", true}})
	}
	return all
}

func overview(c *call) error {
	env := c.api.env
	var ages []int64
	for _, r := range retention {
		ages = append(ages, r.age)
	}
	clusterTags := object{}
	if given, isObject := opened(json.RawMessage(cmp.Or(c.broker.Parameters()["cluster_tags"], "null"))).(object); isObject {
		clusterTags = given
	}
	described := append(describeVersions(), object{
		{"product_name", "Warren"}, {"product_version", env.Version}, {"management_version", transport.CompatibleVersion},
		{"cluster_name", env.ClusterName()}, {"cluster_tags", clusterTags}, {"node_tags", object{}},
		{"sample_retention_policies", object{{"global", ages}, {"basic", ages}, {"detailed", ages}}},
		{"default_queue_type", "classic"}, {"is_op_policy_updating_enabled", true},
		{"disable_stats", !c.wantsStats()}, {"enable_queue_totals", c.flag("enable_queue_totals")},
	}...)
	vhosts, err := c.vhosts(c.sees)
	if err != nil {
		return err
	}
	described = append(described, c.describeTotals(vhosts)...)
	if c.user.HasTag(monitors...) {
		drops := object{}
		for reason, count := range c.broker.Drops() {
			drops = append(drops, field{core.Drop(reason).String(), count})
		}
		described = append(described, object{
			{"node", env.Node.Name}, {"listeners", describeListeners(env.Node)}, {"contexts", describeContexts(env.Node)}, {"drops", drops},
		}...)
	}
	return c.answer(described)
}

func (c *call) describeTotals(vhosts []*core.VHost) object {
	var depths, traffic []reading
	var queues, exchanges, consumers int
	for _, v := range vhosts {
		within := v.Queues()
		load := sumLoads(within)
		depths, traffic = append(depths, readDepth(v, load)), append(traffic, readVHostTraffic(v)...)
		queues, exchanges, consumers = queues+len(within), exchanges+len(v.Exchanges()), consumers+load.Consumers
	}
	var connections, channels int
	for _, connection := range transport.Connections(c.broker) {
		if c.user.HasTag(monitors...) || connection.Client.User().ID() == c.user.ID() {
			connections, channels = connections+1, channels+len(connection.Channels())
		}
	}
	described := object{{"object_totals", object{
		{"connections", connections}, {"channels", channels}, {"queues", queues}, {"exchanges", exchanges}, {"consumers", consumers},
	}}}
	if !c.wantsStats() {
		return described
	}
	byProtocol := object{}
	for _, protocol := range transport.Families {
		its := slices.DeleteFunc(slices.Clone(traffic), func(r reading) bool { return r.subject.(vhostProtocol).protocol != protocol })
		byProtocol = append(byProtocol, field{protocol, c.stats(trafficPanel, its...)})
	}
	return append(described, object{
		{"queue_totals", c.stats(depthPanel, depths...)}, {"message_stats", c.stats(trafficPanel, traffic...)}, {"message_stats_by_protocol", byProtocol},
		{"churn_rates", c.stats(churnPanel, readChurn(c.broker))}, {"statistics_db_event_queue", 0},
	}...)
}

func nameCluster(c *call) error {
	var given struct {
		Name string `json:"name"`
	}
	if err := c.read(&given); err != nil {
		return err
	}
	if given.Name == "" {
		return missing("name")
	}
	_, err := c.broker.SetParameter(transport.ClusterNameParameter, string(appendString(nil, given.Name)))
	return c.answerChange(false, err)
}
