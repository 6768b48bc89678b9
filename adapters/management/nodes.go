package management

import (
	"math"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"time"

	"github.com/warrenmq/warren/adapters/transport"
)

var nodeRoutes = []route{
	{get, "nodes", monitors, func(c *call) error { return c.answerObjects([]object{c.describeNode()}) }},
	{get, "nodes/:node", monitors, onNode(getNode)},
	{get, "nodes/:node/memory", monitors, onNode(getMemory)},
	{get, "nodes/:node/memory/relative", monitors, onNode(getRelativeMemory)},
}

// onNode refuses a path that names another node.
func onNode(handle func(*call) error) func(*call) error {
	return func(c *call) error {
		if c.Param("node") != c.api.env.Node.Name {
			return errNotFound
		}
		return handle(c)
	}
}

func getNode(c *call) error {
	described := c.describeNode()
	if c.flag("memory") {
		described = append(described, field{"memory", c.describeMemory()})
	}
	return c.answer(described)
}

// builtInPlugins are those of RabbitMQ whose work Warren does.
var builtInPlugins = []string{
	"rabbitmq_consistent_hash_exchange", "rabbitmq_delayed_message_exchange", "rabbitmq_event_exchange", "rabbitmq_management",
	"rabbitmq_mqtt", "rabbitmq_prometheus", "rabbitmq_stomp", "rabbitmq_web_mqtt", "rabbitmq_web_stomp",
}

func (c *call) describeNode() object {
	node, alarm := c.api.env.Node, c.broker.Alarm()
	described := object{{"name", node.Name}, {"type", "disc"}, {"running", true}, {"being_drained", false}}
	if !c.wantsStats() {
		return described
	}
	open, limit := transport.Descriptors()
	runnable := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(runnable)
	return slices.Concat(described, describeVersions(), object{
		{"os_pid", strconv.Itoa(os.Getpid())}, {"uptime", time.Since(node.Started).Milliseconds()}, {"db_dir", node.DataDir},
		{"processors", runtime.GOMAXPROCS(0)}, {"run_queue", runnable[0].Value.Uint64()}, {"proc_total", math.MaxInt32},
		{"fd_used", open}, {"fd_total", limit},
		{"mem_limit", node.MemoryLimit}, {"mem_alarm", transport.IsLowOn(alarm, transport.Memory)}, {"mem_calculation_strategy", "allocated"},
		{"disk_free_limit", node.DiskFreeLimit}, {"disk_free_alarm", transport.IsLowOn(alarm, transport.Disk)},
		{"enabled_plugins", builtInPlugins}, {"contexts", describeContexts(node)}, {"partitions", []any{}}, {"cluster_links", []any{}},
		{"applications", []object{{{"name", "warren"}, {"description", "Warren"}, {"version", c.api.env.Version}}}},
	}, c.stats(resourcePanel, readResources(node)), c.stats(churnPanel, readChurn(c.broker)))
}

// erlangMemory names the parts of RabbitMQ's memory that Warren lacks, and that clients insist on.
var erlangMemory = []string{
	"connection_readers", "connection_writers", "connection_channels", "connection_other", "quorum_queue_procs", "quorum_queue_dlx_procs",
	"stream_queue_procs", "stream_queue_replica_reader_procs", "stream_queue_coordinator_procs", "plugins", "metadata_store", "other_proc",
	"metrics", "mgmt_db", "mnesia", "quorum_ets", "metadata_store_ets", "other_ets", "binary", "msg_index", "code", "atom",
	"allocated_unused", "reserved_unallocated",
}

// splitMemory has scale turn each part's bytes into what is shown.
func (c *call) splitMemory(total int64, scale func(int64) int64) object {
	queues, _ := c.broker.Memory()
	parts := object{{"queue_procs", scale(queues)}, {"other_system", scale(max(total-queues, 0))}}
	for _, name := range erlangMemory {
		parts = append(parts, field{name, 0})
	}
	return parts
}

func (c *call) describeMemory() object {
	total := transport.MemoryUsed()
	return append(c.splitMemory(total, func(bytes int64) int64 { return bytes }),
		field{"strategy", "allocated"}, field{"total", object{{"erlang", total}, {"rss", total}, {"allocated", total}}})
}

func getMemory(c *call) error { return c.answer(object{{"memory", c.describeMemory()}}) }

func getRelativeMemory(c *call) error {
	total := transport.MemoryUsed()
	parts := c.splitMemory(total, func(bytes int64) int64 { return (100*bytes + total - 1) / total })
	return c.answer(object{{"memory", append(parts, field{"total", 100})}})
}
