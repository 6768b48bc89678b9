package management

import (
	"cmp"
	"slices"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

var queueRoutes = []route{
	{get, "queues", managers, listQueues},
	{get, "queues/detailed", managers, listQueues},
	{get, "queues/:vhost", managers, listQueues},
	{get, "queues/:vhost/:queue", managers, inVHost(getQueue)},
	{put, "queues/:vhost/:queue", managers, asClient(putQueue)},
	{remove, "queues/:vhost/:queue", managers, asClient(deleteQueue)},
	{remove, "queues/:vhost/:queue/contents", managers, asClient(purgeQueue)},
	// On one node every queue is where it should be.
	{post, "rebalance/queues", administrators, func(c *call) error { return c.answerChange(false, nil) }},
	{post, "queues/:vhost/:queue/actions", administrators, inVHost(actOnQueue)},
}

var errNoQueue = notFound("queue_not_found")

func nameOf(p *core.Policy) any {
	if p == nil {
		return nil
	}
	return p.Name
}

func (c *call) describeQueue(q *core.Queue) object {
	info, node, state := q.Info(), c.api.env.Node.Name, "running"
	described := append(make(object, 0, 40), object{
		{"name", info.Name}, {"vhost", info.VHost}, {"type", info.Type}, {"node", node},
		{"durable", info.Durable}, {"auto_delete", info.AutoDelete}, {"exclusive", info.Exclusive}, {"arguments", info.Arguments},
		{"internal", false}, {"internal_owner", false},
		{"policy", nameOf(info.Policy)}, {"operator_policy", nameOf(info.OperatorPolicy)},
		{"effective_policy_definition", lazy(func() any { return info.Effective() })},
	}...)
	if info.Fault != nil {
		described, state = append(described, field{"fault", info.Fault.Error()}), "crashed"
	}
	if described = append(described, field{"state", state}); info.Role != "" {
		described = append(described, field{"role", info.Role})
	}
	if info.Type == "quorum" {
		described = append(described, object{{"leader", node}, {"members", []string{node}}, {"online", []string{node}}}...)
	}
	if info.DeliveryLimit >= 0 {
		described = append(described, field{"delivery_limit", info.DeliveryLimit})
	} else if info.Type == "quorum" {
		described = append(described, field{"delivery_limit", "unlimited"})
	}
	depth := readDepth(q, info.QueueLoad)
	if !c.wantsStats() {
		for i := 0; i < len(depth.values) && c.flag("enable_queue_totals"); i++ {
			described = append(described, field{depthPanel.names[i], depth.values[i]})
		}
		return described
	}
	described = append(append(described, c.stats(depthPanel, depth)...), object{
		{"consumers", info.Consumers}, {"memory", info.Memory}, {"message_bytes", info.ReadyBytes + info.UnackedBytes},
		{"message_bytes_ready", info.ReadyBytes}, {"message_bytes_unacknowledged", info.UnackedBytes},
	}...)
	return c.appendMessageStats(described, queuePanel, readTraffic(queuePanel, q, info.Traffic))
}

func listQueues(c *call) error {
	queues, err := gather(c, (*core.VHost).Queues)
	if err != nil {
		return err
	}
	return answerList(c, queues, func(q *core.Queue) (string, string) { return q.VHost().Name(), q.Name() }, c.describeQueue)
}

func getQueue(c *call, v *core.VHost) error {
	q, err := v.Queue(c.Param("queue"))
	if err != nil {
		return err
	}
	described := c.describeQueue(q)
	if !c.wantsStats() {
		return c.answer(described)
	}
	consumers := q.Consumers()
	tagOfFirst := func(wanted func(core.ConsumerInfo) bool) any {
		if i := slices.IndexFunc(consumers, wanted); i >= 0 {
			return consumers[i].Tag
		}
		return nil
	}
	described = append(described, c.describeClients(consumers, q.Info().Owner)...)
	return c.answer(append(described, object{
		{"exclusive_consumer_tag", tagOfFirst(func(c core.ConsumerInfo) bool { return c.Exclusive })},
		{"single_active_consumer_tag", tagOfFirst(func(c core.ConsumerInfo) bool { return c.SingleActive && c.Active })},
		{"incoming", []any{}}, {"deliveries", []any{}},
	}...))
}

// declarationJSON is what queues and exchanges have in common.
type declarationJSON struct {
	Durable    lenient[bool] `json:"durable"`
	AutoDelete lenient[bool] `json:"auto_delete"`
	Arguments  table         `json:"arguments"`
}

func putQueue(c *call, client *core.Client) error {
	var given declarationJSON
	if err := c.read(&given); err != nil {
		return err
	}
	name := c.Param("queue")
	if name == "" {
		return badRequest("the queue name is empty")
	}
	existed := client.HasQueue([]byte(name))
	_, err := client.DeclareQueue(core.QueueSpec{
		Name: name, Durable: given.Durable.value, AutoDelete: given.AutoDelete.value, Arguments: message.Table(given.Arguments),
	})
	return c.answerChange(!existed, cmp.Or(err, client.Sync()))
}

func deleteQueue(c *call, client *core.Client) error {
	_, err := client.Home().Queue(c.Param("queue"))
	if err == nil {
		_, err = client.DeleteQueue(c.Param("queue"), core.DeleteConditions{IfUnused: c.flag("if-unused"), IfEmpty: c.flag("if-empty")})
	}
	return c.answerChange(false, cmp.Or(err, client.Sync()))
}

func purgeQueue(c *call, client *core.Client) error {
	_, err := client.Purge(c.Param("queue"))
	return c.answerChange(false, cmp.Or(err, client.Sync()))
}

// actOnQueue knows no action. Nor does RabbitMQ 4, which has no mirrors to synchronise.
func actOnQueue(c *call, v *core.VHost) error {
	var given struct {
		Action string `json:"action"`
	}
	if _, err := v.Queue(c.Param("queue")); err != nil {
		return errNoQueue
	}
	return cmp.Or(c.read(&given), badRequest("unknown action %.64q", given.Action))
}
