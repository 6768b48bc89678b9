package management

import (
	"runtime"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

var (
	depthPanel = &panel{lengthsSpan, []string{"messages", "messages_ready", "messages_unacknowledged"}}
	// trafficPanel is for whatever has a core.Meter. A queue has only what comes before confirm.
	trafficPanel = &panel{messagesSpan, []string{
		"publish", "deliver", "deliver_no_ack", "get", "get_no_ack", "deliver_get", "get_empty", "redeliver", "ack",
		"confirm", "return_unroutable", "drop_unroutable",
	}}
	queuePanel    = &panel{messagesSpan, trafficPanel.names[:9]}
	exchangePanel = &panel{messagesSpan, []string{"publish_in", "publish_out"}}
	churnPanel    = &panel{nodeSpan, []string{
		"connection_created", "connection_closed", "channel_created", "channel_closed", "queue_declared", "queue_created", "queue_deleted",
	}}
	resourcePanel = &panel{nodeSpan, []string{"mem_used", "disk_free", "proc_used"}}
)

func readDepth(subject any, load core.QueueLoad) reading {
	return reading{depthPanel, subject, []int64{int64(load.Ready + load.Unacked), int64(load.Ready), int64(load.Unacked)}}
}

// readTraffic takes trafficPanel or queuePanel.
func readTraffic(p *panel, subject any, t core.Traffic) reading {
	counts := [...]uint64{
		t[core.Published], t[core.Delivered], t[core.DeliveredNoAck], t[core.Got], t[core.GotNoAck],
		t[core.Delivered] + t[core.DeliveredNoAck] + t[core.Got] + t[core.GotNoAck], t[core.GotEmpty], t[core.Redelivered], t[core.Acked],
		t[core.Confirmed], t[core.Returned], t[core.Dropped],
	}
	values := make([]int64, len(p.names))
	for i := range values {
		values[i] = int64(counts[i])
	}
	return reading{p, subject, values}
}

// vhostProtocol is the subject of the traffic of one protocol's clients in a vhost.
type vhostProtocol struct {
	vhost    *core.VHost
	protocol string
}

func readVHostTraffic(v *core.VHost) (readings []reading) {
	for protocol, traffic := range v.Traffic() {
		readings = append(readings, readTraffic(trafficPanel, vhostProtocol{v, protocol}, traffic))
	}
	return readings
}

// sumLoads returns that of all the queues of a vhost, without their traffic.
func sumLoads(queues []*core.Queue) (sum core.QueueLoad) {
	for _, q := range queues {
		load := q.Load()
		sum.Ready, sum.Unacked, sum.Consumers = sum.Ready+load.Ready, sum.Unacked+load.Unacked, sum.Consumers+load.Consumers
	}
	return sum
}

func readVHosts(a *API, take func(reading)) {
	for v, depth := range a.history.depths {
		take(reading{depthPanel, v, depth})
	}
	for _, v := range a.env.Broker.VHosts() {
		for _, r := range readVHostTraffic(v) {
			take(r)
		}
	}
}

func readExchange(e *core.ExchangeInfo) reading {
	return reading{exchangePanel, e.Identity, []int64{int64(e.In), int64(e.Out)}}
}

func readExchanges(a *API, take func(reading)) {
	for _, v := range a.env.Broker.VHosts() {
		for _, e := range v.Exchanges() {
			if e.In > 0 {
				take(readExchange(&e))
			}
		}
	}
}

func readChurn(broker *core.Broker) reading {
	r := reading{panel: churnPanel}
	for _, e := range []core.Event{
		core.ConnectionCreated, core.ConnectionClosed, core.ChannelCreated, core.ChannelClosed, core.QueueDeclared, core.QueueCreated, core.QueueDeleted,
	} {
		r.values = append(r.values, int64(broker.Count(e)))
	}
	return r
}

func readResources(node *transport.Node) reading {
	free, _ := transport.DiskFree(node.DataDir) // the watermarks log a failure
	return reading{panel: resourcePanel, values: []int64{transport.MemoryUsed(), free, int64(runtime.NumGoroutine())}}
}

func readNode(a *API, take func(reading)) {
	take(readChurn(a.env.Broker))
	take(readResources(a.env.Node))
}
