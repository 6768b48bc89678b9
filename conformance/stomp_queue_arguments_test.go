package conformance

import (
	"strings"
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

func TestSTOMPSendHeadersBecomeQueueArguments(t *testing.T) {
	b := sharedBroker(t)
	c, observer, queue := b.stomp(), b.amqp(), b.queueName()
	for _, body := range numbered(3) {
		c.request("SEND", body, "destination", "/queue/"+queue, "x-max-length", "2")
	}
	check(t, errorOf(observer.QueueDeclare(queue, true, false, false, false, amqp.Table{"x-max-length": 2})))
	observer.expectQueue(queue, "1", "2")
	b.stomp().refuse("x-max-length", "SEND", "destination", "/queue/"+queue, "x-max-length", "3")
}

// RabbitMQ wants every argument repeated.
func TestSTOMPQueueThatExistsNeedsOnlyTheArgumentsThatAreGiven(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	c, queue := b.stomp(), "/queue/"+b.amqp().declareQueue(amqp.Table{"x-max-length": 5, "x-message-ttl": 600000})
	c.publish(queue, "m")
	c.subscribe(queue, "x-max-length", "5")
	c.expect("m")
}

func TestSTOMPQueueFlags(t *testing.T) {
	t.Parallel()
	const queue, topic, exchange = "/queue/", "/topic/", "/exchange/amq.topic/"
	for name, tc := range map[string]struct {
		kind, flags string
		headers     []string
	}{
		"queue":                     {queue, "durable", nil},
		"queue that is auto-delete": {queue, "durable auto-delete", []string{"auto-delete", "true"}},
		"transient queue":           {queue, "auto-delete exclusive", []string{"durable", "false"}},
		"shared transient queue":    {queue, "", []string{"durable", "false", "exclusive", "false", "auto-delete", "false"}},
		"topic":                     {topic, "auto-delete", nil},
		"durable topic":             {topic, "durable", []string{"durable", "true", "auto-delete", "false"}},
		"persistent topic":          {topic, "durable", []string{"persistent", "true", "auto-delete", "false"}},
		"exchange":                  {exchange, "auto-delete exclusive", nil},
		"shared exchange":           {exchange, "auto-delete", []string{"exclusive", "false"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := sharedBroker(t)
			c, observer, name := b.stomp(), b.amqp(), b.queueName()
			if tc.kind != queue {
				tc.headers = append(tc.headers, "x-queue-name", name)
			}
			id := c.subscribe(tc.kind+name, tc.headers...)
			autoDelete := strings.Contains(tc.flags, "auto-delete")
			state, err := observer.sibling().QueueDeclare(name, strings.Contains(tc.flags, "durable"), autoDelete, false, false, nil)
			if strings.Contains(tc.flags, "exclusive") {
				equal(t, "reply code for another connection", replyCode(err), amqp.ResourceLocked)
			} else {
				check(t, err)
				equal(t, "consumers", state.Consumers, 1)
			}
			c.request("UNSUBSCRIBE", "", "id", id)
			eventually(t, "only an auto-delete queue is gone", func() bool { return observer.hasQueue(name) != autoDelete })
		})
	}
}

func TestSTOMPExclusiveQueueBelongsToItsConnection(t *testing.T) {
	b := sharedBroker(t)
	owner, observer, queue := b.stomp(), b.amqp(), b.queueName()
	owner.subscribe("/queue/"+queue, "exclusive", "true")
	b.stomp().refuse(queue, "SUBSCRIBE", "id", "0", "destination", "/amq/queue/"+queue)
	owner.drop()
	eventually(t, "the queue is gone", func() bool { return !observer.hasQueue(queue) })
}

func TestSTOMPSubscribeHeadersBecomeConsumerArguments(t *testing.T) {
	b := sharedBroker(t)
	low, high, queue := b.stomp(), b.stomp(), "/queue/"+b.queueName()
	low.subscribe(queue)
	high.subscribe(queue, "x-priority", "5", "ack", "client", "prefetch-count", "3")
	b.stomp().publish(queue, numbered(4)...)
	high.expect(numbered(3)...)
	low.expect("3")
}
