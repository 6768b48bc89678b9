package bench

import (
	"cmp"
	"math"
	"time"

	"github.com/warrenmq/warren/bench/client"
	"github.com/warrenmq/warren/protocols/mqtt"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	defaultPrefetch = 1000
	// defaultConsumers is how many connections share the queues when there are more of those.
	defaultConsumers = 100
)

// mqttVersions holds the values of Load.MQTTVersion.
var mqttVersions = map[string]mqtt.Version{"": mqtt.V311, "3.1": mqtt.V31, "3.1.1": mqtt.V311, "5": mqtt.V5, "5.0": mqtt.V5}

// Load is the work for a broker to do. Start from DefaultLoad or a scenario.
type Load struct {
	Name    string `json:"name"`
	Publish string `json:"publish"` // a protocol
	Consume string `json:"consume"`
	// Operation, if any, is what each publisher repeats in place of publishing.
	Operation string `json:"operation,omitempty"`
	// Idle only connects the consumers, and holds them for the duration.
	Idle bool `json:"idle,omitempty"`

	Publishers int `json:"publishers"`
	// Consumers is how many connections the queues are dealt among. Beyond one for
	// each queue they compete, in MQTT through a shared subscription. Zero means one
	// for each queue, up to a hundred.
	Consumers int `json:"consumers"`
	// Queues is how many routes a publisher takes in turn, and Fanout how many queues each has.
	Queues int `json:"queues"`
	Fanout int `json:"fanout"`
	// Bindings is how many a queue has, of which a message matches one. They are wildcards
	// on a topic exchange. A consistent-hash exchange takes it for the number of keys.
	Bindings int `json:"bindings,omitempty"`
	// ExchangeType replaces the cheapest that does the job. With a consistent hash each
	// consumer has a queue of its own, and they compete through the exchange.
	ExchangeType string `json:"exchange_type,omitempty"`
	QueueType    string `json:"queue_type,omitempty"`
	// Priorities is how many the messages take in turn.
	Priorities int `json:"priorities,omitempty"`
	// TTL makes each message expire in one queue, and be consumed from another as a dead letter.
	TTL time.Duration `json:"ttl_ns,omitempty"`
	// Delay holds each message back in a delayed exchange.
	Delay time.Duration `json:"delay_ns,omitempty"`

	Size    int `json:"size"`
	Headers int `json:"headers,omitempty"`
	// Window is how many messages each publisher may have unconfirmed or undelivered.
	Window int `json:"window"`
	// Safe messages are persistent, confirmed, and acknowledged one by one.
	Safe     bool `json:"safe"`
	Prefetch int  `json:"prefetch"`
	// Transactions publishes each window as one, in place of confirms.
	Transactions bool `json:"transactions,omitempty"`
	// Get polls with basic.get.
	Get bool `json:"get,omitempty"`
	// ShuffleAcks acknowledges what arrives together in a random order.
	ShuffleAcks bool `json:"shuffle_acks,omitempty"`

	// MQTTVersion is "3.1", "3.1.1" or "5". Empty means 3.1.1.
	MQTTVersion string `json:"mqtt_version,omitempty"`
	// ExactlyOnce raises a safe load's MQTT clients to QoS 2.
	ExactlyOnce bool `json:"exactly_once,omitempty"`
	// Retain makes an MQTT publisher retain every message.
	Retain bool `json:"retain,omitempty"`

	// Count is how many messages to publish in all. If it is zero, Duration applies.
	Count    int           `json:"count,omitempty"`
	Duration time.Duration `json:"duration_ns"`
	// Rate is how many messages to publish each second in all, or zero for no limit.
	Rate int `json:"rate,omitempty"`
	// Fill publishes everything before consuming anything.
	Fill bool `json:"fill,omitempty"`
	// Backlog keeps the consumer this many messages behind.
	Backlog int `json:"backlog,omitempty"`
}

// DefaultLoad returns the load that runs when nothing is asked for.
func DefaultLoad() Load {
	return Load{Name: "custom", Size: 256, Window: 1000}.withDefaults()
}

func (l Load) withDefaults() Load {
	l.Publish, l.Consume = cmp.Or(l.Publish, client.AMQP), cmp.Or(l.Consume, client.AMQP)
	l.Publishers, l.Queues, l.Fanout = cmp.Or(l.Publishers, 1), cmp.Or(l.Queues, 1), cmp.Or(l.Fanout, 1)
	l.Prefetch, l.Duration = cmp.Or(l.Prefetch, defaultPrefetch), cmp.Or(l.Duration, 5*time.Second)
	return l
}

func (l Load) fromMQTT() bool { return client.Plain(l.Publish) == client.MQTT }

func (l Load) toMQTT() bool { return client.Plain(l.Consume) == client.MQTT }

// phases returns the timed parts of a run that was asked for the given phase.
func (l Load) phases(asked Phase) []Phase {
	if l.Fill && asked == WholeRun {
		return []Phase{FillPhase, DrainPhase}
	}
	return []Phase{asked}
}

func (l Load) totalQueues() int { return l.Queues * l.Fanout }

func (l Load) consumers() int {
	switch {
	case l.Consumers > 0:
		return l.Consumers
	case l.Consume == client.HTTP:
		return l.totalQueues()
	case l.toMQTT():
		return max(l.Fanout, min(l.totalQueues(), defaultConsumers))
	}
	return min(l.totalQueues(), defaultConsumers)
}

// needsQueues reports whether the load has something that only a declared queue offers.
func (l Load) needsQueues() bool {
	return l.Bindings > 0 || l.QueueType != "" || l.ExchangeType != "" || l.Priorities > 0 || l.TTL > 0 || l.Delay > 0 ||
		l.Operation != "" && l.Operation != connectOperation
}

func (l Load) shared() bool { return l.consumers() > l.totalQueues() }

// quota returns how many messages a publisher sends at most.
func (l Load) quota(publisher int) uint64 {
	if l.Count == 0 {
		return math.MaxUint64
	}
	return uint64((l.Count + l.Publishers - 1 - publisher) / l.Publishers)
}
