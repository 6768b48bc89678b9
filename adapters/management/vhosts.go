package management

import (
	"cmp"
	"net/http"

	"github.com/warrenmq/warren/core"
)

var vhostRoutes = []route{
	{get, "vhosts", managers, listVHosts},
	{get, "vhosts/:vhost", administrators, inVHost(func(c *call, v *core.VHost) error { return c.answer(c.describeVHost(v)) })},
	{put, "vhosts/:vhost", administrators, putVHost},
	{remove, "vhosts/:vhost", administrators, deleteVHost},
	{post, "vhosts/:vhost/deletion/protection", administrators, inVHost(protectVHost)},
	{remove, "vhosts/:vhost/deletion/protection", administrators, inVHost(protectVHost)},
	// A vhost cannot stop.
	{post, "vhosts/:vhost/start/:node", administrators, onNode(inVHost(func(c *call, _ *core.VHost) error { return c.answerChange(false, nil) }))},
}

func (c *call) describeVHost(v *core.VHost) object {
	s := v.Settings()
	metadata := object{
		{"description", s.Description}, {"tags", append([]string{}, s.Tags...)},
		{"default_queue_type", cmp.Or(s.DefaultQueueType, "classic")}, {"protected_from_deletion", s.Protected},
	}
	described := append(append(object{{"name", v.Name()}}, metadata...), object{
		{"metadata", metadata}, {"tracing", false}, {"cluster_state", object{{c.api.env.Node.Name, "running"}}},
	}...)
	if !c.wantsStats() {
		return described
	}
	described = append(described, c.stats(depthPanel, readDepth(v, sumLoads(v.Queues())))...)
	described = append(described, field{"messages_delayed", v.Delayed()}, field{"retained_messages", v.Census().Retained})
	return c.appendMessageStats(described, trafficPanel, readVHostTraffic(v)...)
}

func listVHosts(c *call) error {
	vhosts, err := c.vhosts(c.sees)
	if err != nil {
		return err
	}
	return answerList(c, vhosts, func(v *core.VHost) (string, string) { return "", v.Name() }, c.describeVHost)
}

func putVHost(c *call) error {
	var given struct {
		Description string        `json:"description"`
		Tags        tags          `json:"tags"`
		QueueType   string        `json:"default_queue_type"`
		OlderName   string        `json:"defaultqueuetype"`
		Tracing     lenient[bool] `json:"tracing"`
	}
	if err := c.read(&given); err != nil {
		return err
	}
	if given.Tracing.value {
		return badRequest("Warren has no tracing: GET /api/exchanges/VHOST/EXCHANGE/watch shows messages as they pass")
	}
	edit := func(s *core.VHostSettings) {
		s.Description, s.Tags = given.Description, given.Tags
		if kind := cmp.Or(given.QueueType, given.OlderName, "undefined"); kind != "undefined" {
			s.DefaultQueueType = kind
		}
	}
	var rehearsed core.VHostSettings
	edit(&rehearsed)
	if err := rehearsed.Check(); err != nil {
		return err
	}
	var owners []string
	if !c.user.FromToken() {
		owners = append(owners, c.user.Name())
	}
	created, err := c.broker.AddVHost(c.Param("vhost"), owners...)
	if err != nil {
		return err
	}
	return inVHost(func(c *call, v *core.VHost) error { return c.answerChange(created, v.Configure(edit)) })(c)
}

func deleteVHost(c *call) error {
	err := c.broker.DeleteVHost(c.Param("vhost"))
	if core.ReasonOf(err) == core.Locked {
		return &failure{
			http.StatusPreconditionFailed, "precondition_failed",
			"Refusing to delete virtual host '" + c.Param("vhost") + "' because it is protected from deletion",
		}
	}
	return c.answerChange(false, err)
}

func protectVHost(c *call, v *core.VHost) error {
	return c.answerChange(false, v.Configure(func(s *core.VHostSettings) { s.Protected = c.writes() }))
}
