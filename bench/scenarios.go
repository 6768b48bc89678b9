package bench

import (
	"fmt"
	"time"

	"github.com/warrenmq/warren/bench/client"
)

// scenarioSet is a group of loads. What one leaves out is as in DefaultLoad.
type scenarioSet struct {
	name  string
	loads []Load
}

var scenarioSets = []scenarioSet{{"standard", standard}, {"wide", wide}, {"growth", growth}, {"large", large}}

// standard are the loads by which brokers are compared.
var standard = []Load{
	{Name: "amqp-16b", Size: 16, Window: 20000},
	{Name: "amqp-1k", Size: kib, Window: 5000},
	{Name: "amqp-1m", Size: mib, Window: 16},
	{Name: "amqp-fanout", Size: 256, Window: 1000, Fanout: 50},
	{Name: "amqp-topic", Size: 256, Window: 5000, Bindings: 1500},
	{Name: "amqp-latency", Size: 256, Window: 1},
	{Name: "safe-classic", Size: kib, Window: 1000, Safe: true, QueueType: "classic"},
	{Name: "safe-quorum", Size: kib, Window: 1000, Safe: true, QueueType: "quorum"},
	{Name: "safe-backlog", Size: kib, Window: 1000, Safe: true, QueueType: "quorum", Count: 500_000, Backlog: 100_000},
	{Name: "safe-publishers", Size: 256, Window: 1, Safe: true, QueueType: "quorum", Publishers: 100},
	{Name: "safe-latency", Size: 256, Window: 1, Safe: true, QueueType: "quorum"},
	{Name: "fill-drain", Size: kib, Window: 2000, Safe: true, Fill: true, Count: 500_000},
	{Name: "mqtt", Publish: client.MQTT, Consume: client.MQTT, Size: 64, Window: 200},
	{Name: "mqtt-fanout", Publish: client.MQTT, Consume: client.MQTT, Size: 64, Window: 100, Fanout: 100},
	{Name: "mqtt-safe", Publish: client.MQTT, Consume: client.MQTT, Size: 256, Window: 500, Safe: true},
	{Name: "mqtt-to-amqp", Publish: client.MQTT, Size: 256, Window: 10, Safe: true, Publishers: 200},
	{Name: "stomp", Publish: client.STOMP, Consume: client.STOMP, Size: 256, Window: 5000},
	{Name: "stomp-safe", Publish: client.STOMP, Consume: client.STOMP, Size: 256, Window: 1000, Safe: true},
	{Name: "amqp-to-stomp", Consume: client.STOMP, Size: 256, Window: 500, Fanout: 50},
	{Name: "api-to-amqp", Publish: client.API, Size: 256, Window: 1, Publishers: 32},
}

// wide are two plain loads, and others that differ from one of those or from a standard one by a feature.
var wide = []Load{
	{Name: "plain", Size: 256, Window: 1000},
	{Name: "plain-safe", Size: 256, Window: 1000, Safe: true},
	{Name: "empty", Window: 1000},
	{Name: "safe-64k", Size: 64 * kib, Window: 100, Safe: true},
	{Name: "amqp-16m", Size: 16 * mib, Window: 2},
	{Name: "safe-16m", Size: 16 * mib, Window: 2, Safe: true},
	{Name: "headers", Size: 256, Window: 1000, Headers: 20},
	{Name: "headers-exchange", Size: 256, Window: 1000, ExchangeType: headersType, Bindings: 100},
	{Name: "consistent-hash", Size: 256, Window: 1000, ExchangeType: hashType, Bindings: 1000, Consumers: 4},
	{Name: "bindings-100k", Size: 256, Window: 1000, Bindings: 100_000},
	{Name: "priorities", Size: 256, Window: 1000, Safe: true, Priorities: 10},
	{Name: "dead-letters", Size: 256, Window: 20000, Safe: true, TTL: 10 * time.Millisecond},
	{Name: "delayed", Size: 256, Window: 1_000_000, Safe: true, Count: 1_000_000, Delay: 5 * time.Second},
	{Name: "transactions", Size: 256, Window: 1000, Safe: true, Transactions: true},
	{Name: "get", Size: 256, Window: 1000, Safe: true, Get: true},
	{Name: "prefetch-1", Size: 256, Window: 1000, Safe: true, Prefetch: 1},
	{Name: "consumers-100", Size: 256, Window: 1000, Safe: true, Consumers: 100},
	{Name: "shuffled-acks", Size: 256, Window: 1000, Safe: true, ShuffleAcks: true},
	{Name: "queues-10k", Size: 256, Window: 20000, Safe: true, Queues: 10_000},
	{Name: "mqtt5", Publish: client.MQTT, Consume: client.MQTT, Size: 64, Window: 200, MQTTVersion: "5"},
	{Name: "mqtt-qos2", Publish: client.MQTT, Consume: client.MQTT, Size: 256, Window: 500, Safe: true, ExactlyOnce: true, MQTTVersion: "5"},
	{Name: "mqtt-retained", Publish: client.MQTT, Consume: client.MQTT, Size: 256, Window: 500, Safe: true, Retain: true, Queues: 1000, Consumers: 1, MQTTVersion: "5"},
	{Name: "mqtt-shared", Publish: client.MQTT, Consume: client.MQTT, Size: 256, Window: 500, Safe: true, Consumers: 4, MQTTVersion: "5"},
	{Name: "mqtt-offline", Publish: client.MQTT, Consume: client.MQTT, Size: 256, Window: 500, Safe: true, Fill: true, Count: 1000, Fanout: 1000},
	{Name: "web-mqtt", Publish: client.WebMQTT, Consume: client.WebMQTT, Size: 64, Window: 200},
	{Name: "web-stomp", Publish: client.WebSTOMP, Consume: client.WebSTOMP, Size: 256, Window: 5000},
	{Name: "http-to-amqp", Publish: client.HTTP, Size: 256, Window: 1, Publishers: 32},
	{Name: "amqp-to-http", Consume: client.HTTP, Size: 256, Window: 2000, Safe: true},
	{Name: "declare", Size: 256, Window: 1, Operation: "declare", Publishers: 16, Safe: true},
	{Name: "bind", Size: 256, Window: 1, Operation: "bind", Publishers: 16, Safe: true},
	{Name: "connect", Size: 256, Window: 1, Operation: connectOperation, Publishers: 16},
	{Name: "mqtt-connect", Publish: client.MQTT, Consume: client.MQTT, Size: 256, Window: 1, Operation: connectOperation, Publishers: 16},
	{Name: "list-10k", Size: 256, Window: 1, Operation: "list", Queues: 10_000},
}

// growth has loads in pairs, of which the second has ten times as much of something.
var growth = []Load{
	{Name: "backlog-200k", Size: 256, Window: 2000, Safe: true, Fill: true, Count: 200_000},
	{Name: "backlog-2m", Size: 256, Window: 2000, Safe: true, Fill: true, Count: 2_000_000},
	{Name: "queues-3k", Size: 256, Window: 20000, Safe: true, Queues: 3000},
	{Name: "queues-30k", Size: 256, Window: 20000, Safe: true, Queues: 30_000},
	{Name: "bindings-20k", Size: 256, Window: 1000, Bindings: 20_000},
	{Name: "bindings-200k", Size: 256, Window: 1000, Bindings: 200_000},
	{Name: "devices-500", Publish: client.MQTT, Size: 256, Window: 1, Safe: true, Publishers: 500},
	{Name: "devices-5k", Publish: client.MQTT, Size: 256, Window: 1, Safe: true, Publishers: 5000},
}

// large are about memory, and are best run one at a time on a broker that has just started.
var large = []Load{
	{Name: "idle-mqtt", Publish: client.MQTT, Consume: client.MQTT, Size: 256, Window: 1, Idle: true, Queues: 10_000, Consumers: 10_000},
	{Name: "idle-amqp", Size: 256, Window: 1, Idle: true, Queues: 2000, Consumers: 2000},
	{Name: "fill-drain-5m", Size: kib, Window: 2000, Safe: true, Fill: true, Count: 5_000_000},
	{Name: "fill-drain-10k", Size: kib, Window: 2000, Safe: true, Fill: true, Count: 500_000, Queues: 10_000},
	{Name: "fanout-100k", Size: kib, Window: 1, Safe: true, Fill: true, Count: 10, Fanout: 100_000},
}

// Scenarios returns the load with the given name, or all those of a set.
func Scenarios(name string) ([]Load, error) {
	var found []Load
	for _, set := range scenarioSets {
		for _, l := range set.loads {
			if name == set.name || name == l.Name {
				found = append(found, l.withDefaults())
			}
		}
	}
	if found == nil {
		return nil, fmt.Errorf("unknown scenario %q", name)
	}
	return found, nil
}
