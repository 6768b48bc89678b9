package bench

import (
	"fmt"
	"slices"

	"github.com/warrenmq/warren/bench/client"
)

// scenarios are the standard loads. What one leaves out is as in DefaultLoad.
var scenarios = []Load{
	{Name: "amqp-16b", Size: 16, Window: 20000},
	{Name: "amqp-1k", Size: kib, Window: 5000},
	{Name: "amqp-1m", Size: mib, Window: 16},
	{Name: "amqp-fanout", Size: 256, Window: 1000, Fanout: 50},
	{Name: "amqp-topic", Size: 256, Window: 5000, Bindings: 1500},
	{Name: "amqp-latency", Size: 256, Window: 1},
	{Name: "safe-classic", Size: kib, Window: 1000, Safe: true, QueueType: "classic"},
	{Name: "safe-quorum", Size: kib, Window: 1000, Safe: true, QueueType: "quorum"},
	{Name: "safe-publishers", Size: 256, Window: 1, Safe: true, QueueType: "quorum", Publishers: 100},
	{Name: "safe-latency", Size: 256, Window: 1, Safe: true, QueueType: "quorum"},
	{Name: "safe-backlog", Size: kib, Window: 1000, Safe: true, QueueType: "quorum", Count: 500_000, Backlog: 100_000},
	{Name: "fill-drain", Size: kib, Window: 2000, Safe: true, Fill: true, Count: 500_000},
	{Name: "fill-drain-10k", Size: kib, Window: 2000, Safe: true, Fill: true, Count: 500_000, Queues: 10_000},
	{Name: "fanout-100k", Size: kib, Window: 1, Safe: true, Fill: true, Count: 10, Fanout: 100_000},
	{Name: "mqtt", Publish: client.MQTT, Consume: client.MQTT, Size: 64, Window: 200},
	{Name: "mqtt-fanout", Publish: client.MQTT, Consume: client.MQTT, Size: 64, Window: 100, Fanout: 100},
	{Name: "mqtt-safe", Publish: client.MQTT, Consume: client.MQTT, Size: 256, Window: 500, Safe: true},
	{Name: "mqtt-to-amqp", Publish: client.MQTT, Size: 256, Window: 10, Safe: true, Publishers: 200},
	{Name: "mqtt5", Publish: client.MQTT, Consume: client.MQTT, Size: 64, Window: 200, MQTTVersion: "5", Optional: true},
	{Name: "mqtt-qos2", Publish: client.MQTT, Consume: client.MQTT, Size: 256, Window: 500, Safe: true, ExactlyOnce: true, MQTTVersion: "5", Optional: true},
	{Name: "mqtt-retained", Publish: client.MQTT, Consume: client.MQTT, Size: 256, Window: 500, Safe: true, Retain: true, Queues: 1000, Consumers: 1, MQTTVersion: "5", Optional: true},
	{Name: "mqtt-shared", Publish: client.MQTT, Consume: client.MQTT, Size: 256, Window: 500, Safe: true, Consumers: 4, MQTTVersion: "5", Optional: true},
	{Name: "web-mqtt", Publish: client.WebMQTT, Consume: client.WebMQTT, Size: 64, Window: 200, Optional: true},
	{Name: "stomp", Publish: client.STOMP, Consume: client.STOMP, Size: 256, Window: 5000},
	{Name: "stomp-safe", Publish: client.STOMP, Consume: client.STOMP, Size: 256, Window: 1000, Safe: true},
	{Name: "web-stomp", Publish: client.WebSTOMP, Consume: client.WebSTOMP, Size: 256, Window: 5000, Optional: true},
	{Name: "amqp-to-stomp", Consume: client.STOMP, Size: 256, Window: 500, Fanout: 50},
	{Name: "http-to-amqp", Publish: client.HTTP, Size: 256, Window: 1, Publishers: 32},
}

// Scenario returns the standard load with the given name.
func Scenario(name string) (Load, error) {
	i := slices.IndexFunc(scenarios, func(l Load) bool { return l.Name == name })
	if i < 0 {
		return Load{}, fmt.Errorf("unknown scenario %q", name)
	}
	return scenarios[i].withDefaults(), nil
}
