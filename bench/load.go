package bench

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/warrenmq/warren/bench/check"
	"github.com/warrenmq/warren/bench/client"
	"github.com/warrenmq/warren/protocols/mqtt"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	maxSize   = 16 * mib
	maxQueues = 1_000_000
	maxWindow = 1_000_000
	// maxStreams bounds the sequences that the checkers follow, one word for each.
	maxStreams = 20_000_000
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
	// Optional makes a broker that lacks a feature of the load a result, and not a failure.
	Optional bool `json:"optional,omitempty"`

	Publishers int `json:"publishers"`
	// Consumers is how many connections the queues are dealt among. Beyond one for
	// each queue they compete, in MQTT through a shared subscription. Zero means one
	// for each queue, up to a hundred.
	Consumers int `json:"consumers"`
	// Queues is how many routes a publisher takes in turn, and Fanout how many queues each has.
	Queues int `json:"queues"`
	Fanout int `json:"fanout"`
	// Bindings is how many wildcard bindings a queue has, of which a message matches one.
	Bindings  int    `json:"bindings,omitempty"`
	QueueType string `json:"queue_type,omitempty"`

	Size int `json:"size"`
	// Window is how many messages each publisher may have unconfirmed or undelivered.
	Window int `json:"window"`
	// Safe messages are persistent, confirmed, and acknowledged one by one.
	Safe     bool `json:"safe"`
	Prefetch int  `json:"prefetch"`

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
	l.Prefetch, l.Duration = cmp.Or(l.Prefetch, 1000), cmp.Or(l.Duration, 5*time.Second)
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

func (l Load) shared() bool { return l.consumers() > l.totalQueues() }

// quota returns how many messages a publisher sends at most.
func (l Load) quota(publisher int) uint64 {
	if l.Count == 0 {
		return math.MaxUint64
	}
	return uint64((l.Count + l.Publishers - 1 - publisher) / l.Publishers)
}

// Validate says why a load cannot be run, if it cannot.
func (l Load) Validate() error {
	for _, protocol := range []string{l.Publish, l.Consume} {
		if _, ok := client.Protocols[protocol]; !ok {
			return fmt.Errorf("unknown protocol %q: use %s", protocol, client.Names)
		}
	}
	if _, ok := mqttVersions[l.MQTTVersion]; !ok {
		return fmt.Errorf("unknown MQTT version %q: use 3.1, 3.1.1 or 5", l.MQTTVersion)
	}
	for _, r := range []struct {
		name             string
		value, low, high int
	}{
		{"publishers", l.Publishers, 1, check.MaxPublishers},
		{"consumers", l.Consumers, 0, maxQueues},
		{"queues", l.Queues, 1, maxQueues},
		{"fanout", l.Fanout, 1, maxQueues / max(1, l.Queues)},
		{"bindings", l.Bindings, 0, maxQueues},
		{"size", l.Size, 0, maxSize},
		{"window", l.Window, 1, maxWindow},
		{"prefetch", l.Prefetch, 1, math.MaxUint16},
		{"count", l.Count, 0, math.MaxInt32},
		{"rate", l.Rate, 0, math.MaxInt32},
		{"backlog", l.Backlog, 0, math.MaxInt32},
	} {
		if r.value < r.low || r.value > r.high {
			return fmt.Errorf("%s must be from %d to %d, not %d", r.name, r.low, r.high, r.value)
		}
	}
	return l.validateCombination()
}

func (l Load) validateCombination() error {
	fromMQTT, toMQTT := l.fromMQTT(), l.toMQTT()
	for _, rule := range []struct {
		broken bool
		text   string
	}{
		{l.Count == 0 && l.Duration <= 0, "a load needs a count or a positive duration"},
		{l.Fill && (!l.Safe || l.Count == 0), "a fill must be safe and have a count"},
		{l.Backlog > 0 && (!l.Safe || l.Fill || l.Fanout > 1 || l.consumers() > 1), "a backlog needs a safe load with one consumer, no fan-out and no fill"},
		{l.Size < check.StampSize && (l.Publishers > 1 || l.shared()), "a body under 8 bytes cannot be checked with several publishers or competing consumers"},
		{l.Publishers*max(l.totalQueues(), l.consumers(), l.Window) > maxStreams, "publishers times queues, consumers or window must be at most 20 million"},
		{fromMQTT && l.Safe && l.Window > client.MQTTPacketIDs, "a safe MQTT publisher's window must be at most 65535"},
		{toMQTT && l.consumers() < l.Fanout, "MQTT consumers must number at least the fanout"},
		{l.ExactlyOnce && (!l.Safe || !fromMQTT && !toMQTT), "exactly once needs a safe load with MQTT on at least one side"},
		{l.Retain && (!fromMQTT || l.Fill || l.Bindings > 0), "retaining needs an MQTT publisher, no fill and no bindings"},
		{toMQTT && (l.Bindings > 0 || l.QueueType != ""), "MQTT consumers cannot have bindings or a queue type"},
		{l.Consume == client.HTTP && l.consumers() < l.totalQueues(), "HTTP needs a consumer for each queue"},
	} {
		if rule.broken {
			return errors.New(rule.text)
		}
	}
	return nil
}
