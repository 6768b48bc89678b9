package management

import "slices"

var featureRoutes = []route{
	{get, "feature-flags", managers, listFeatureFlags},
	{put, "feature-flags/:name/enable", administrators, enableFeatureFlag},

	// Warren deprecates nothing, and has no plugins to extend RabbitMQ's pages with.
	{get, "deprecated-features", managers, listNothing},
	{get, "deprecated-features/used", managers, listNothing},
	{get, "extensions", managers, listNothing},
}

// featureFlags are those of RabbitMQ that tools look for. None can be off. Warren has no streams,
// but NServiceBus does not start without their flag.
var featureFlags = []string{
	"detailed_queues_endpoint", "drop_unroutable_metric", "empty_basic_get_metric", "implicit_default_bindings", "mqtt_v5",
	"quorum_queue", "rabbitmq_4.0.0", "rabbitmq_4.1.0", "rabbitmq_4.2.0", "stream_queue", "user_limits", "virtual_host_metadata",
}

func listFeatureFlags(c *call) error {
	return answerList(c, featureFlags, func(name string) (string, string) { return "", name }, func(name string) object {
		return object{
			{"name", name}, {"desc", "Listed for tools that look for it"}, {"doc_url", ""}, {"state", "enabled"}, {"stability", "required"},
			{"require_level", "hard"}, {"experiment_level", "supported"}, {"callbacks", []any{}}, {"provided_by", "warren"},
		}
	})
}

func enableFeatureFlag(c *call) error {
	if !slices.Contains(featureFlags, c.Param("name")) {
		return badRequest("unsupported")
	}
	return c.answerChange(false, nil)
}

func listNothing(c *call) error { return c.answerObjects(nil) }
