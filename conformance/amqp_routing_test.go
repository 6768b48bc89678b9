package conformance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAMQPPredeclaredExchanges(t *testing.T) {
	c := sharedBroker(t).amqp()
	for name, kind := range map[string]string{
		"amq.direct": "direct", "amq.fanout": "fanout", "amq.topic": "topic", "amq.headers": "headers", "amq.match": "headers",
	} {
		check(t, c.ExchangeDeclarePassive(name, kind, true, false, false, false, nil))
		// Declaring an existing exchange succeeds only if its type and durability are the same.
		check(t, c.ExchangeDeclare(name, kind, true, false, false, false, nil))
	}
}

func TestAMQPDefaultExchangeRoutesByQueueName(t *testing.T) {
	c := sharedBroker(t).amqp()
	named, other := c.queue(), c.queue()
	c.publish("", named, "m")
	delivery := c.expectQueue(named, "m")[0]
	equal(t, "exchange and key", []string{delivery.Exchange, delivery.RoutingKey}, []string{"", named})
	c.expectQueue(other)
}

func TestAMQPDirectExchangeMatchesWholeKeys(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange := c.exchange("direct")
	one, two, literal := c.boundQueue(exchange, "a"), c.boundQueue(exchange, "a", "b"), c.boundQueue(exchange, "#", "")
	for _, key := range []string{"a", "b", "A", "a.b", "#", ""} {
		c.publish(exchange, key, key)
	}
	equal(t, "exchange", c.expectQueue(one, "a")[0].Exchange, exchange)
	c.expectQueue(two, "a", "b")
	c.expectQueue(literal, "#", "")
}

func TestAMQPFanoutExchangeGivesEachQueueOneCopy(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange := c.exchange("fanout")
	once, twice, unbound := c.boundQueue(exchange, ""), c.boundQueue(exchange, "a", "b"), c.queue()
	c.publish(exchange, "anything", "m")
	c.expectQueue(once, "m")
	c.expectQueue(twice, "m")
	c.expectQueue(unbound)
}

func TestAMQPTopicExchangePatterns(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange := c.exchange("topic")
	keys := []string{"", "a", "b", "a.b", "a.b.c", "a.b.c.d", "a.c", "a..c", "a.", ".a", "ab", "a/b", "a.*"}
	matches := map[string][]string{
		"":        {""},
		"a.b":     {"a.b"},
		"a/b":     {"a/b"},
		"a*":      nil,
		"a.+":     nil,
		"#":       keys,
		"#.#.#.#": keys,
		"*":       {"a", "b", "ab", "a/b"},
		"*.#":     keys[1:],
		"*.*":     {"a.b", "a.c", "a.", ".a", "a.*"},
		"a.*":     {"a.b", "a.c", "a.", "a.*"},
		"a.#":     {"a", "a.b", "a.b.c", "a.b.c.d", "a.c", "a..c", "a.", "a.*"},
		"#.a":     {"a", ".a"},
		"a.*.c":   {"a.b.c", "a..c"},
		"a.#.c":   {"a.b.c", "a.c", "a..c"},
		"#.b.#":   {"b", "a.b", "a.b.c", "a.b.c.d"},
		"a.*.c.#": {"a.b.c", "a.b.c.d", "a..c"},
	}
	queues := map[string]string{}
	for pattern := range matches {
		queues[pattern] = c.boundQueue(exchange, pattern)
	}
	overlapping := c.boundQueue(exchange, "a.b", "*.b", "#.b")
	for _, key := range keys {
		c.publish(exchange, key, key)
	}
	for pattern, want := range matches {
		t.Logf("pattern %q", pattern)
		c.expectQueue(queues[pattern], want...)
	}
	c.expectQueue(overlapping, "b", "a.b")
}

// A matcher that backtracks would not finish this in any time.
func TestAMQPTopicPatternWithManyHashesIsMatchedPromptly(t *testing.T) {
	warrenOnly(t)
	c := sharedBroker(t).amqp()
	exchange := c.exchange("topic")
	queue := c.boundQueue(exchange, strings.Repeat("#.a.", 30)+"z")
	c.publish(exchange, strings.Repeat("a.", 100)+"y", "miss")
	c.publish(exchange, strings.Repeat("a.", 100)+"z", "hit")
	c.expectQueue(queue, "hit")
}

func TestAMQPHeadersExchange(t *testing.T) {
	t.Parallel()
	messages := []amqp.Publishing{
		{Body: []byte("both"), Headers: amqp.Table{"a": "x", "n": int32(1), "extra": true, "x-k": "v"}},
		{Body: []byte("a"), Headers: amqp.Table{"a": "x"}},
		{Body: []byte("n"), Headers: amqp.Table{"a": "other", "n": int32(1)}},
		{Body: []byte("text"), Headers: amqp.Table{"n": "1", "x-k": "v"}},
		{Body: []byte("none")},
	}
	for name, tc := range map[string]struct {
		binding amqp.Table
		want    []string
	}{
		"all":                    {amqp.Table{"x-match": "all", "a": "x", "n": int32(1)}, []string{"both"}},
		"all is the default":     {amqp.Table{"a": "x", "n": int32(1)}, []string{"both"}},
		"any":                    {amqp.Table{"x-match": "any", "a": "x", "n": int32(1)}, []string{"both", "a", "n"}},
		"all of nothing":         {amqp.Table{"x-match": "all"}, []string{"both", "a", "n", "text", "none"}},
		"any of nothing":         {amqp.Table{"x-match": "any"}, nil},
		"x- names are ignored":   {amqp.Table{"a": "x", "x-other": "y"}, []string{"both", "a"}},
		"any ignores x- names":   {amqp.Table{"x-match": "any", "a": "x", "x-k": "v"}, []string{"both", "a"}},
		"all-with-x":             {amqp.Table{"x-match": "all-with-x", "a": "x", "x-k": "v"}, []string{"both"}},
		"any-with-x":             {amqp.Table{"x-match": "any-with-x", "a": "x", "x-k": "v"}, []string{"both", "a", "text"}},
		"void asks for presence": {amqp.Table{"n": nil}, []string{"both", "n", "text"}},
		"integer widths":         {amqp.Table{"n": int64(1)}, []string{"both", "n"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			exchange, queue := c.exchange("headers"), c.queue()
			check(t, c.QueueBind(queue, "ignored", exchange, false, tc.binding))
			c.send(exchange, "key", messages...)
			c.expectQueue(queue, tc.want...)
		})
	}
}

func TestAMQPUnbindRemovesOnlyThatBinding(t *testing.T) {
	c := sharedBroker(t).amqp()
	for _, kind := range []string{"direct", "topic"} {
		exchange := c.exchange(kind)
		// Binding twice makes one binding, which one unbind removes.
		queue, other := c.boundQueue(exchange, "a", "a", "a.b"), c.boundQueue(exchange, "a")
		check(t, c.QueueUnbind(queue, "a", exchange, nil))
		check(t, c.QueueUnbind(queue, "never.bound", exchange, nil))
		c.publish(exchange, "a", "a")
		c.publish(exchange, "a.b", "a.b")
		c.expectQueue(queue, "a.b")
		c.expectQueue(other, "a")
	}
}

func TestAMQPUnbindTellsBindingsApartByTheirArguments(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange, queue := c.exchange("headers"), c.queue()
	removed, kept := amqp.Table{"a": "1", "b": "2", "c": "3"}, amqp.Table{"a": "2"}
	check(t, c.QueueBind(queue, "", exchange, false, removed))
	check(t, c.QueueBind(queue, "", exchange, false, kept))
	check(t, c.QueueUnbind(queue, "", exchange, removed))
	c.send(exchange, "", amqp.Publishing{Headers: removed}, amqp.Publishing{Headers: kept, Body: []byte("kept")})
	c.expectQueue(queue, "kept")
}

func TestAMQPDeletingAnExchangeRemovesItsBindings(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange := c.exchange("fanout")
	queue := c.boundQueue(exchange, "")
	c.publish(exchange, "", "before")
	equal(t, "delete if unused", replyCode(c.sibling().ExchangeDelete(exchange, true, false)), amqp.PreconditionFailed)
	check(t, c.ExchangeDelete(exchange, false, false))
	check(t, c.ExchangeDelete(exchange, false, false))
	check(t, c.ExchangeDeclare(exchange, "topic", true, false, false, false, nil))
	c.publish(exchange, "", "after")
	c.expectQueue(queue, "before")
}
