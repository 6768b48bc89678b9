package conformance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const directReplyTo = "amq.rabbitmq.reply-to"

// askDirectly starts a reply consumer and sends a request. It returns the address that a server sees.
func askDirectly(c *amqpClient) (replies *amqpConsumer, address string) {
	c.t.Helper()
	replies, queue := c.startConsumer(directReplyTo, true, nil), c.queue()
	c.send("", queue, amqp.Publishing{ReplyTo: directReplyTo, Body: []byte("request")})
	address = c.expectQueue(queue, "request")[0].ReplyTo
	equal(c.t, address+" is a direct reply address", strings.HasPrefix(address, directReplyTo+"."), true)
	return replies, address
}

func TestAMQPDirectReplyReachesTheChannelThatAsked(t *testing.T) {
	b := sharedBroker(t)
	client, server := b.amqp(), b.amqp()
	first, firstAddress := askDirectly(client)
	second, secondAddress := askDirectly(client.sibling())
	server.publish("", secondAddress, "second")
	server.send("", firstAddress, amqp.Publishing{CorrelationId: "id", Body: []byte("first")})
	equal(t, "mandatory reply returned", server.isReturned("", firstAddress, "again"), false)
	reply := first.expect("first", "again")[0]
	equal(t, "exchange, key and correlation id", []string{reply.Exchange, reply.RoutingKey, reply.CorrelationId}, []string{"", firstAddress, "id"})
	second.expect("second")
}

func TestAMQPDirectReplyAddressLastsAsLongAsItsConsumer(t *testing.T) {
	b := sharedBroker(t)
	client, server := b.amqp(), b.amqp()
	replies, address := askDirectly(client)
	equal(t, "passive declare-ok", server.inspect(address), amqp.Queue{Name: address, Consumers: 1})
	check(t, client.Cancel(replies.tag, false))
	equal(t, "the address exists", server.hasQueue(address), false)

	replies, renewed := askDirectly(client)
	server.publish("", address, "too late")
	server.publish("", renewed, "in time")
	replies.expect("in time")
}

// Spring AMQP uses direct reply-to only if the passive declare succeeds.
func TestAMQPDirectReplyQueueCanBeDeclared(t *testing.T) {
	c := sharedBroker(t).amqp()
	want := amqp.Queue{Name: directReplyTo, Consumers: 1}
	equal(t, "passive declare-ok", c.inspect(directReplyTo), want)
	got, err := c.QueueDeclare(directReplyTo, false, false, false, false, nil)
	check(t, err)
	equal(t, "declare-ok", got, want)
}

func TestAMQPDirectReplyRefusals(t *testing.T) {
	const noConsumer = "channel 406 60/40 PRECONDITION_FAILED - fast reply consumer does not exist"
	listen, ask := stepConsume(directReplyTo, "", "no-ack", nil), stepPublish("", amqp.Publishing{ReplyTo: directReplyTo})
	testRefusals(t, []refusal{
		{"with acknowledgements", script(stepConsume(directReplyTo, "", "", nil)), "channel 406 60/20 PRECONDITION_FAILED - reply consumer cannot acknowledge"},
		{"second consumer", script(listen, listen), "channel 406 60/20 PRECONDITION_FAILED - reply consumer already set"},
		{"no consumer", script(ask), noConsumer},
		{"consumer on another channel", script(func(s *scene) error { s.sibling().startConsumer(directReplyTo, true, nil); return nil }, ask), noConsumer},
		{"get", script(stepGet(directReplyTo)), "channel 404 60/70 NOT_FOUND - no queue 'amq.rabbitmq.reply-to' in vhost '/'"},
	})
}
