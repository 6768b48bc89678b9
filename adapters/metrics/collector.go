package metrics

import (
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

// view says what a scrape has of single queues.
type view int

const (
	totalsOnly view = iota
	withDeepestQueues
	// perObject has every queue in place of their totals, as RabbitMQ's path of that name does.
	perObject
)

// collector reads the broker at each scrape. A name starts with rabbitmq_ where it means
// what it does there, and otherwise with warren_.
type collector struct {
	env  *transport.Env
	view view
}

// Describe sends nothing, which tells the registry that Collect alone knows the names.
func (*collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	s := scrape{c.env, metrics}
	s.identity(c.view)
	s.resources()
	s.clients()
	s.churn()
	s.traffic()
	s.sizes()
	s.queues(c.view)
}

type scrape struct {
	*transport.Env
	metrics chan<- prometheus.Metric
}

// series sends a value, with one text for each label of its metric.
type series func(value float64, labels ...string)

func (s scrape) metric(kind prometheus.ValueType, name, help string, labels []string) series {
	desc := prometheus.NewDesc(name, help, labels, nil)
	return func(value float64, labels ...string) {
		m, err := prometheus.NewConstMetric(desc, kind, value, labels...)
		if err != nil {
			m = prometheus.NewInvalidMetric(desc, err)
		}
		s.metrics <- m
	}
}

func (s scrape) gauge(name, help string, labels ...string) series {
	return s.metric(prometheus.GaugeValue, name, help, labels)
}

func (s scrape) counter(name, help string, labels ...string) series {
	return s.metric(prometheus.CounterValue, name, help, labels)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (s scrape) identity(v view) {
	endpoint := "aggregated"
	if v == perObject {
		endpoint = "per-object"
	}
	s.gauge("rabbitmq_identity_info", "The node and its cluster", "rabbitmq_node", "rabbitmq_cluster", "rabbitmq_endpoint")(1, s.Node.Name, s.ClusterName(), endpoint)
	s.gauge("rabbitmq_build_info", "The RabbitMQ whose tools are served", "rabbitmq_version", "erlang_version")(1, transport.CompatibleVersion, "none")
	s.gauge("warren_build_info", "The release of Warren", "version", "go_version")(1, s.Version, runtime.Version())
	s.gauge("rabbitmq_erlang_uptime_seconds", "Time since the start")(time.Since(s.Node.Started).Seconds())
}

func (s scrape) resources() {
	s.gauge("rabbitmq_process_resident_memory_bytes", "Memory in use, without mapped files")(float64(transport.MemoryUsed()))
	s.gauge("rabbitmq_resident_memory_limit_bytes", "Memory above which publishers are blocked")(float64(s.Node.MemoryLimit))
	if free, err := transport.DiskFree(s.Node.DataDir); err == nil { // the watermarks log a failure
		s.gauge("rabbitmq_disk_space_available_bytes", "Free space for the data directory")(float64(free))
	}
	s.gauge("rabbitmq_disk_space_available_limit_bytes", "Free space below which publishers are blocked")(float64(s.Node.DiskFreeLimit))
	open, limit := transport.Descriptors()
	s.gauge("rabbitmq_process_open_fds", "Open files and sockets")(float64(open))
	s.gauge("rabbitmq_process_max_fds", "Limit on open files and sockets")(float64(limit))
	alarm := s.Broker.Alarm()
	s.gauge("rabbitmq_alarms_memory_used_watermark", "1 while publishers are blocked for memory")(oneIf(transport.IsLowOn(alarm, transport.Memory)))
	s.gauge("rabbitmq_alarms_free_disk_space_watermark", "1 while publishers are blocked for disk space")(oneIf(transport.IsLowOn(alarm, transport.Disk)))
	s.gauge("warren_disk_warning", "1 while the disk is near its watermark")(oneIf(s.Broker.Warning() != nil))
	used, budget := s.Broker.Memory()
	s.gauge("warren_queue_memory_bytes", "Messages that queues have in memory")(float64(used))
	s.gauge("warren_queue_memory_limit_bytes", "Their budget, beyond which queues page to disk")(float64(budget))
}

func (s scrape) clients() {
	var all transport.Census
	byProtocol := map[string]transport.Census{}
	for _, conn := range transport.Connections(s.Broker) {
		census := byProtocol[conn.Family()]
		census.Add(conn)
		byProtocol[conn.Family()] = census
	}
	connections := s.gauge("warren_connections", "Open connections", "protocol")
	publishers := s.gauge("rabbitmq_global_publishers", "Channels and connections that have published", "protocol")
	consumers := s.gauge("rabbitmq_global_consumers", "Consumers and subscribers", "protocol")
	for _, protocol := range transport.Families {
		census := byProtocol[protocol]
		connections(float64(census.Connections), protocol)
		publishers(float64(census.Publishers), protocol)
		consumers(float64(census.Consumers), protocol)
		all.Connections, all.Channels, all.Consumers = all.Connections+census.Connections, all.Channels+census.Channels, all.Consumers+census.Consumers
	}
	s.gauge("rabbitmq_connections", "Open connections")(float64(all.Connections))
	s.gauge("rabbitmq_channels", "Open channels")(float64(all.Channels))
	s.gauge("rabbitmq_consumers", "Consumers and subscribers")(float64(all.Consumers))
}

func (s scrape) churn() {
	for _, c := range []struct {
		event      core.Event
		name, help string
	}{
		{core.ConnectionCreated, "rabbitmq_connections_opened_total", "Connections that have logged in"},
		{core.ConnectionClosed, "rabbitmq_connections_closed_total", "Connections that have ended"},
		{core.ChannelCreated, "rabbitmq_channels_opened_total", "Channels that were opened"},
		{core.ChannelClosed, "rabbitmq_channels_closed_total", "Channels that were closed"},
		{core.QueueDeclared, "rabbitmq_queues_declared_total", "Declarations of queues, new or not"},
		{core.QueueCreated, "rabbitmq_queues_created_total", "Queues that were created"},
		{core.QueueDeleted, "rabbitmq_queues_deleted_total", "Queues that were deleted"},
		{core.LoginFailed, "warren_logins_failed_total", "Logins that were refused"},
	} {
		s.counter(c.name, c.help)(float64(s.Broker.Count(c.event)))
	}
}

// flows are the counters of messages, each the sum of some of the core's.
var flows = []struct {
	name, help string
	of         []core.Flow
}{
	{"received", "Messages from publishers", []core.Flow{core.Published}},
	{"received_confirm", "Messages from publishers who expect a confirmation", []core.Flow{core.PublishedForConfirm}},
	{"confirmed", "Messages confirmed to publishers", []core.Flow{core.Confirmed}},
	{"routed", "Messages routed, once for each queue", []core.Flow{core.Routed}},
	{"unroutable_dropped", "Messages that matched no queue, and were dropped", []core.Flow{core.Dropped}},
	{"unroutable_returned", "Messages that matched no queue, and were returned", []core.Flow{core.Returned}},
	{"delivered", "Messages delivered in any way", []core.Flow{core.Delivered, core.DeliveredNoAck, core.Got, core.GotNoAck}},
	{"delivered_consume_manual_ack", "Messages pushed to consumers who acknowledge", []core.Flow{core.Delivered}},
	{"delivered_consume_auto_ack", "Messages pushed to consumers who do not acknowledge", []core.Flow{core.DeliveredNoAck}},
	{"delivered_get_manual_ack", "Messages fetched, to be acknowledged", []core.Flow{core.Got}},
	{"delivered_get_auto_ack", "Messages fetched without acknowledgement", []core.Flow{core.GotNoAck}},
	{"get_empty", "Fetches that found no message", []core.Flow{core.GotEmpty}},
	{"redelivered", "Messages delivered again", []core.Flow{core.Redelivered}},
	{"acknowledged", "Messages acknowledged by consumers", []core.Flow{core.Acked}},
}

func (s scrape) traffic() {
	traffic := s.Broker.Traffic()
	for _, f := range flows {
		send := s.counter("rabbitmq_global_messages_"+f.name+"_total", f.help, "protocol")
		for _, protocol := range transport.Families {
			var sum uint64
			for _, flow := range f.of {
				sum += traffic[protocol][flow]
			}
			send(float64(sum), protocol)
		}
	}
	dropped := s.counter("warren_messages_dropped_total", "Messages that left without being consumed or dead-lettered", "reason")
	for reason, count := range s.Broker.Drops() {
		dropped(float64(count), core.Drop(reason).String())
	}
}

func (s scrape) sizes() {
	counts, sum := s.Broker.BodySizes()
	upTo, total := map[float64]uint64{}, uint64(0)
	for class, count := range counts {
		if total += count; class < len(core.SizeBounds) {
			upTo[float64(core.SizeBounds[class])] = total
		}
	}
	desc := prometheus.NewDesc("rabbitmq_message_size_bytes", "Bodies of the messages from publishers", nil, nil)
	s.metrics <- prometheus.MustNewConstHistogram(desc, total, float64(sum), upTo)
}
