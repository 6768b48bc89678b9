package bench

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/warrenmq/warren/bench/check"
	"github.com/warrenmq/warren/bench/client"
	"github.com/warrenmq/warren/protocols/mqtt"
)

const (
	maxSize        = 16 * mib
	maxQueues      = 1_000_000
	maxWindow      = 1_000_000
	maxHeaders     = 100
	maxTransaction = 64 * mib
	// maxStreams bounds the sequences that the checkers follow, one word for each.
	maxStreams = 20_000_000
)

// Validate says why a load cannot be run, if it cannot.
func (l Load) Validate() error {
	for _, protocol := range []string{l.Publish, l.Consume} {
		if _, ok := client.Protocols[protocol]; !ok {
			return fmt.Errorf("unknown protocol %q: use %s", protocol, client.Names)
		}
	}
	if _, ok := operations[l.Operation]; !ok && l.Operation != "" {
		return fmt.Errorf("unknown operation %q: use %s", l.Operation, OperationNames)
	}
	if !slices.Contains([]string{"", "direct", "topic", headersType, hashType}, l.ExchangeType) {
		return fmt.Errorf("unknown exchange type %q: use %s", l.ExchangeType, ExchangeTypeNames)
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
		{"headers", l.Headers, 0, maxHeaders},
		{"priorities", l.Priorities, 0, math.MaxUint8},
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
	fromMQTT, toMQTT, declares := l.fromMQTT(), l.toMQTT(), l.ExchangeType != "" || l.Delay > 0
	for _, rule := range []struct {
		broken bool
		text   string
	}{
		{l.Count == 0 && l.Duration <= 0, "a load needs a count or a positive duration"},
		{l.Fill && (!l.Safe || l.Count == 0), "a fill must be safe and have a count"},
		{l.Backlog > 0 && (!l.Safe || l.Fill || l.Fanout > 1 || l.consumers() > 1), "a backlog needs a safe load with one consumer, no fan-out and no fill"},
		{l.Size < check.StampSize && (l.Publishers > 1 || l.Priorities > 0 || l.shared()), "a body under 8 bytes cannot be checked with several publishers, priorities or competing consumers"},
		{l.Publishers*max(l.totalQueues(), l.consumers(), l.Window)*max(1, l.Priorities) > maxStreams, "publishers times priorities times queues, consumers or window must be at most 20 million"},
		{fromMQTT && l.Safe && l.Window > client.MQTTPacketIDs, "a safe MQTT publisher's window must be at most 65535"},
		{toMQTT && l.consumers() < l.Fanout, "MQTT consumers must number at least the fanout"},
		{l.ExactlyOnce && (!l.Safe || !fromMQTT && !toMQTT), "exactly once needs a safe load with MQTT on at least one side"},
		{l.Retain && (!fromMQTT || l.Fill || l.Bindings > 0), "retaining needs an MQTT publisher, no fill and no bindings"},
		{toMQTT && l.needsQueues(), "MQTT consumers cannot have bindings, an exchange or queue type, priorities, a TTL, a delay or an operation on queues"},
		{l.Operation == connectOperation && (l.Publish == client.HTTP || l.Publish == client.API), "HTTP has no login to time"},
		{l.Consume == client.API, "the management API only publishes"},
		{fromMQTT && l.Headers > 0 && mqttVersions[l.MQTTVersion] != mqtt.V5, "MQTT has headers only in version 5"},
		{l.Publish != client.AMQP && (declares || l.Priorities > 0), "an exchange type, a delay and priorities need an AMQP publisher"},
		{l.Consume != client.AMQP && (l.Get || l.ShuffleAcks), "basic.get and shuffled acknowledgements need an AMQP consumer"},
		{l.ShuffleAcks && !l.Safe, "only a safe load has acknowledgements to shuffle"},
		{l.Transactions && l.Publish != client.AMQP && client.Plain(l.Publish) != client.STOMP, "transactions need an AMQP or STOMP publisher"},
		{l.Transactions && (l.Window*(l.Size+kib) > maxTransaction || l.Rate > 0), "a transaction's window must fit in 64 MiB with 1 KiB more for each message, and cannot have a rate"},
		{l.Priorities > 0 && l.Queues > 1, "priorities need one route"},
		{l.ExchangeType == hashType && (l.totalQueues() > 1 || l.TTL > 0), "a consistent hash needs one route, no fan-out and no TTL"},
		{l.TTL < 0 || l.Delay < 0 || l.TTL%time.Millisecond != 0 || l.Delay%time.Millisecond != 0, "a TTL or delay must be a positive number of milliseconds"},
		{(l.Idle || l.Operation != "") && (l.Fill || l.Idle && l.Operation != ""), "a load has only one of a fill, idle connections and an operation"},
		{(l.Idle || l.Operation != "") && l.Rate > 0, "only messages can have a rate, and no idle connections or operation"},
		{l.Consume == client.HTTP && l.consumers() < l.totalQueues(), "HTTP needs a consumer for each queue"},
	} {
		if rule.broken {
			return errors.New(rule.text)
		}
	}
	return nil
}
