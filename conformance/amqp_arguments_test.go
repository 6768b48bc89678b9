package conformance

import (
	"fmt"
	"maps"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAMQPRefusesARedeclareWithOtherFlags(t *testing.T) {
	const (
		queue    = "channel 406 50/10 PRECONDITION_FAILED - inequivalent arg '%s' for queue '{q}' in vhost '/': received %s but current is %s"
		exchange = "channel 406 40/10 PRECONDITION_FAILED - inequivalent arg '%s' for exchange '{x}' in vhost '/': received %s but current is %s"
	)
	alternate := func(name string) step {
		return stepExchange("{x}", "direct", "durable", amqp.Table{"alternate-exchange": name})
	}
	testRefusals(t, []refusal{
		{"queue durable", script(aQueue, stepQueue("{q}", "", nil)), fmt.Sprintf(queue, "durable", "'false'", "'true'")},
		{"queue auto-delete", script(aQueue, stepQueue("{q}", "durable auto-delete", nil)), fmt.Sprintf(queue, "auto_delete", "'true'", "'false'")},
		{"type", script(anExchange, stepExchange("{x}", "fanout", "durable", nil)), fmt.Sprintf(exchange, "type", "'fanout'", "'direct'")},
		{"exchange durable", script(anExchange, stepExchange("{x}", "direct", "", nil)), fmt.Sprintf(exchange, "durable", "'false'", "'true'")},
		{"exchange auto-delete", script(anExchange, stepExchange("{x}", "direct", "durable auto-delete", nil)), fmt.Sprintf(exchange, "auto_delete", "'true'", "'false'")},
		{"internal", script(anExchange, stepExchange("{x}", "direct", "durable internal", nil)), fmt.Sprintf(exchange, "internal", "'true'", "'false'")},
		{"alternate changed", script(alternate("a"), alternate("b")), fmt.Sprintf(exchange, "alternate-exchange", "'b'", "'a'")},
		{"alternate added", script(anExchange, alternate("a")), fmt.Sprintf(exchange, "alternate-exchange", "the value 'a' of type 'longstr'", "none")},
		{"alternate left out", script(alternate("a"), anExchange), fmt.Sprintf(exchange, "alternate-exchange", "none", "the value 'a' of type 'longstr'")},
	})
}

func TestAMQPRefusesARedeclareWithOtherArguments(t *testing.T) {
	var refusals []refusal
	for _, tc := range []struct {
		argument, fieldType string
		value, other        any
		beside              amqp.Table
	}{
		{"x-message-ttl", "signedint", int32(60000), int32(70000), nil},
		{"x-expires", "long", int64(60000), int64(70000), nil},
		{"x-max-length", "short", int16(1), int16(2), nil},
		{"x-max-length-bytes", "signedint", int32(1), int32(2), nil},
		{"x-max-priority", "byte", int8(1), int8(2), nil},
		{"x-overflow", "longstr", "drop-head", "reject-publish", nil},
		{"x-single-active-consumer", "bool", false, true, nil},
		{"x-dead-letter-exchange", "longstr", "", "other", nil},
		{"x-dead-letter-routing-key", "longstr", "a", "b", amqp.Table{"x-dead-letter-exchange": ""}},
		{"x-delivery-limit", "signedint", int32(1), int32(2), amqp.Table{"x-queue-type": "quorum"}},
	} {
		with := func(value any) step {
			arguments := amqp.Table{tc.argument: value}
			maps.Copy(arguments, tc.beside)
			return stepQueue("{q}", "durable", arguments)
		}
		without, typed := stepQueue("{q}", "durable", tc.beside), fmt.Sprintf("the value '%v' of type '%s'", tc.value, tc.fieldType)
		start := "channel 406 50/10 PRECONDITION_FAILED - inequivalent arg '" + tc.argument + "' for queue '{q}' in vhost '/': received "
		refusals = append(refusals,
			refusal{tc.argument + " changed", script(with(tc.value), with(tc.other)), fmt.Sprintf("%s'%v' but current is '%v'", start, tc.other, tc.value)},
			refusal{tc.argument + " added", script(without, with(tc.value)), start + typed + " but current is none"},
			refusal{tc.argument + " left out", script(with(tc.value), without), start + "none but current is " + typed})
	}
	testRefusals(t, refusals)
}

func TestAMQPRefusesInvalidArguments(t *testing.T) {
	const failed = " PRECONDITION_FAILED - "
	refusals := []refusal{
		{"dead-letter key without an exchange", script(stepQueue("{q}", "durable", amqp.Table{"x-dead-letter-routing-key": "k"})),
			"channel 406 50/10" + failed + "invalid arg 'x-dead-letter-routing-key' for queue '{q}' in vhost '/': …"},
		{"x-dead-letter-exchange", script(stepQueue("{q}", "durable", amqp.Table{"x-dead-letter-exchange": 1})),
			"channel 406 50/10" + failed + "invalid type 'signedint' for arg 'x-dead-letter-exchange' in queue '{q}' in vhost '/'"},
		{"unknown exchange type", script(stepExchange("{x}", "no-such-type", "", nil)), "channel 406 40/10" + failed + "unknown exchange type 'no-such-type'"},
		{"alternate-exchange", script(stepExchange("{x}", "direct", "", amqp.Table{"alternate-exchange": 1})),
			"channel 406 40/10" + failed + "invalid type 'signedint' for arg 'alternate-exchange' in exchange '{x}' in vhost '/'"},
		{"x-match", script(aQueue, stepBind("{q}", "", "amq.match", amqp.Table{"x-match": "some"})),
			"channel 406 50/20" + failed + "Invalid x-match field value …"},
		{"x-match type", script(aQueue, stepBind("{q}", "", "amq.match", amqp.Table{"x-match": 1})),
			"channel 406 50/20" + failed + "Invalid x-match field type signedint (value 1); expected longstr"},
		{"x-priority", script(aQueue, stepConsume("{q}", "", "", amqp.Table{"x-priority": "high"})),
			"channel 406 60/20" + failed + "invalid arg 'x-priority' for queue '{q}' in vhost '/': …"},
	}
	for argument, values := range map[string][]any{
		"x-message-ttl":            {-1, "1000", 1.5, int64(315360000001)},
		"x-expires":                {0, -1, "1000"},
		"x-max-length":             {-1, "1"},
		"x-max-length-bytes":       {-1, "1"},
		"x-max-priority":           {-1, 256, "1"},
		"x-overflow":               {"sideways", 1},
		"x-single-active-consumer": {"yes"},
		"x-queue-type":             {"no-such-type"},
	} {
		for _, value := range values {
			refusals = append(refusals, refusal{fmt.Sprintf("%s %#v", argument, value), script(stepQueue("{q}", "durable", amqp.Table{argument: value})),
				"channel 406 50/10" + failed + "invalid arg '" + argument + "' for queue '{q}' in vhost '/': …"})
		}
	}
	testRefusals(t, refusals)
}

func TestAMQPEquivalentRedeclares(t *testing.T) {
	c := sharedBroker(t).amqp()
	for name, declares := range map[string][]amqp.Table{
		"integer widths": {
			{"x-max-length": int8(9)}, {"x-max-length": uint8(9)}, {"x-max-length": int16(9)}, {"x-max-length": uint16(9)},
			{"x-max-length": int32(9)}, {"x-max-length": uint32(9)}, {"x-max-length": int64(9)},
		},
		"x-consumer-timeout":   {{"x-consumer-timeout": 3600000}, {"x-consumer-timeout": 7200000}, nil},
		"unknown arguments":    {{"x-unknown": 1, "plain": "a"}, {"x-unknown": "two"}, nil},
		"classic, said or not": {nil, {"x-queue-type": "classic"}},
	} {
		t.Log(name)
		queue := c.declareQueue(declares[0], "m")
		for _, arguments := range declares {
			check(t, errorOf(c.QueueDeclare(queue, true, false, false, false, arguments)))
		}
		c.expectQueue(queue, "m")
	}
	check(t, c.ExchangeDeclare(c.declareExchange("direct", amqp.Table{"unknown": 1}), "direct", true, false, false, false, amqp.Table{"unknown": 2}))
}

func TestAMQPPassiveDeclareLooksOnlyAtTheName(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.queue("m")
	state, err := c.QueueDeclarePassive(queue, false, true, true, false, amqp.Table{"x-message-ttl": "invalid"})
	check(t, err)
	equal(t, "declare-ok", state, amqp.Queue{Name: queue, Messages: 1})
	check(t, c.ExchangeDeclarePassive(c.exchange("direct"), "no-such-type", false, true, true, false, amqp.Table{"alternate-exchange": 1}))
}

func TestAMQPAcceptsTheArgumentsThatFrameworksSend(t *testing.T) {
	t.Parallel()
	for name, arguments := range map[string]amqp.Table{
		"Spring":         {"x-queue-leader-locator": "client-local", "x-queue-mode": "lazy", "x-queue-version": 2},
		"older Spring":   {"x-queue-master-locator": "client-local", "x-ha-policy": "all"},
		"Celery control": {"x-expires": 60000, "x-message-ttl": 300000},
		"Celery tasks":   {"x-queue-type": "classic", "x-max-priority": 10, "x-max-length": 100, "x-max-length-bytes": int64(1) << 40},
		"MassTransit":    {"x-queue-type": "quorum", "x-quorum-initial-group-size": 1, "x-single-active-consumer": true, "x-consumer-timeout": int64(3600000)},
		"NServiceBus":    {"x-queue-type": "quorum", "x-delivery-limit": -1},
		"Symfony":        {"x-message-ttl": 60000, "x-expires": 70000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": ""},
		"delay ladder": {
			"x-queue-type": "quorum", "x-overflow": "reject-publish", "x-dead-letter-strategy": "at-least-once",
			"x-dead-letter-exchange": unique(), "x-message-ttl": endlessTTL,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			queue := c.declareQueue(arguments, "m")
			check(t, errorOf(c.QueueDeclare(queue, true, false, false, false, arguments)))
			c.startConsumer(queue, false, amqp.Table{"x-priority": 0, "x-cancel-on-ha-failover": true}).expect("m")
		})
	}
}
