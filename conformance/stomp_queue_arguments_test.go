package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestSTOMPSubscribeHeadersBecomeQueueArguments(t *testing.T) {
	b := sharedBroker(t)
	c, observer, queue := b.stomp(), b.amqp(), b.queueName()
	c.subscribe("/queue/"+queue, "x-message-ttl", "134217728000", "x-expires", "600000", "x-max-length", "3", "x-max-length-bytes", "4",
		"x-max-priority", "5", "x-dead-letter-exchange", "dlx", "x-dead-letter-routing-key", "6", "x-queue-type", "classic", "x-unknown", "7")
	// A redeclare succeeds only with the same arguments, and with numbers as numbers.
	state, err := observer.QueueDeclare(queue, true, false, false, false, amqp.Table{
		"x-message-ttl": endlessTTL, "x-expires": 600000, "x-max-length": 3, "x-max-length-bytes": 4,
		"x-max-priority": 5, "x-dead-letter-exchange": "dlx", "x-dead-letter-routing-key": "6",
	})
	check(t, err)
	equal(t, "consumers", state.Consumers, 1)
}

func TestSTOMPSubscriptionQueueOverflowsAndDeadLetters(t *testing.T) {
	b := sharedBroker(t)
	c, observer, key := b.stomp(), b.amqp(), unique()
	deadExchange := observer.exchange("fanout")
	dead := observer.consume(observer.boundQueue(deadExchange, ""))
	c.subscribe("/topic/"+key, "ack", "client-individual", "prefetch-count", "1", "x-max-length", "1", "x-dead-letter-exchange", deadExchange)
	observer.publish("amq.topic", key, "held", "dropped", "kept")
	equal(t, "reason", dead.expect("dropped")[0].Headers["x-first-death-reason"], any("maxlen"))
	c.request("NACK", "", "id", c.expect("held")[0].headers["ack"], "requeue", "false")
	equal(t, "reason", dead.expect("held")[0].Headers["x-first-death-reason"], any("rejected"))
	c.expect("kept")
}

func TestSTOMPRefusesBadQueueArguments(t *testing.T) {
	t.Parallel()
	for name, queue := range map[string]func(b *broker) (name, maxLength string){
		"not a number":              func(b *broker) (string, string) { return b.queueName(), "many" },
		"negative":                  func(b *broker) (string, string) { return b.queueName(), "-1" },
		"unlike the existing queue": func(b *broker) (string, string) { return b.amqp().queue(), "1" },
	} {
		t.Run(name, func(t *testing.T) {
			b := sharedBroker(t)
			c := b.stomp()
			name, maxLength := queue(b)
			c.write(encodeSTOMP("SUBSCRIBE", "", "id", "0", "destination", "/queue/"+name, "x-max-length", maxLength, "receipt", "r"))
			c.expectError(c.read())
		})
	}
}
