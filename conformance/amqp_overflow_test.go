package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAMQPOverflow(t *testing.T) {
	t.Parallel()
	bodies, allAcked, twoAcked := []string{"aa", "bb", "cc", "dd"}, []bool{true, true, true, true}, []bool{true, true, false, false}
	for name, tc := range map[string]struct {
		arguments  amqp.Table
		acked      []bool
		kept, dead []string
	}{
		"drop-head is the default":  {amqp.Table{"x-max-length": 2}, allAcked, bodies[2:], bodies[:2]},
		"drop-head by bytes":        {amqp.Table{"x-max-length-bytes": 5, "x-overflow": "drop-head"}, allAcked, bodies[2:], bodies[:2]},
		"bytes fit exactly":         {amqp.Table{"x-max-length-bytes": 6}, allAcked, bodies[1:], bodies[:1]},
		"larger than the queue":     {amqp.Table{"x-max-length-bytes": 1}, allAcked, nil, bodies},
		"length 0":                  {amqp.Table{"x-max-length": 0}, allAcked, nil, bodies},
		"the tighter limit":         {amqp.Table{"x-max-length": 3, "x-max-length-bytes": 2}, allAcked, bodies[3:], bodies[:3]},
		"reject-publish":            {amqp.Table{"x-max-length": 2, "x-overflow": "reject-publish"}, twoAcked, bodies[:2], nil},
		"reject-publish by bytes":   {amqp.Table{"x-max-length-bytes": 5, "x-overflow": "reject-publish"}, twoAcked, bodies[:2], nil},
		"reject-publish-dlx":        {amqp.Table{"x-max-length": 2, "x-overflow": "reject-publish-dlx"}, twoAcked, bodies[:2], bodies[2:]},
		"x-overflow without limits": {amqp.Table{"x-overflow": "reject-publish"}, allAcked, bodies, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			queue, dead := c.declareDying(tc.arguments)
			equal(t, "acked", c.verdicts("", queue, bodies...), tc.acked)
			c.expectQueue(queue, tc.kept...)
			for _, letter := range c.expectEventually(dead, tc.dead...) {
				equal(t, "reason", letter.Headers["x-first-death-reason"], any("maxlen"))
			}
		})
	}
}

func TestAMQPNacksComeAmongAcks(t *testing.T) {
	c := sharedBroker(t).amqp()
	full, open := c.declareQueue(amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}, "m"), c.queue()
	var confirms []*amqp.DeferredConfirmation
	for i, message := range persistent(numbered(60)...) {
		confirm, err := c.PublishWithDeferredConfirm("", []string{open, full, open}[i%3], false, false, message)
		check(t, err)
		confirms = append(confirms, confirm)
	}
	for i, confirm := range confirms {
		equal(t, "acked", confirm.Wait(), i%3 != 1)
	}
	equal(t, "messages accepted", c.inspect(open).Messages, 40)
	c.expectQueue(full, "m")
	c.publish("", full, "there is room again")
}

func TestAMQPOneFullQueueNacksWhatTheOthersKeep(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange, full := c.exchange("fanout"), c.declareQueue(amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	open := c.boundQueue(exchange, "")
	check(t, c.QueueBind(full, "", exchange, false, nil))
	equal(t, "acked", c.verdicts(exchange, "", "m"), []bool{false})
	c.expectEventually(open, "m")
}

func TestAMQPLengthLimitCountsOnlyReadyMessages(t *testing.T) {
	t.Parallel()
	// The held message comes back to a queue that is already full.
	for overflow, tc := range map[string]struct{ kept, dead []string }{
		"drop-head":      {[]string{"b"}, []string{"a"}},
		"reject-publish": {[]string{"a", "b"}, nil},
	} {
		t.Run(overflow, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			queue, dead := c.declareDying(amqp.Table{"x-max-length": 1, "x-max-length-bytes": 1, "x-overflow": overflow})
			c.publish("", queue, "a")
			held := c.get(queue)
			c.publish("", queue, "b")
			c.expectQueue(dead)
			check(t, held.Reject(true))
			c.expectEventually(dead, tc.dead...)
			c.expectEventually(queue, tc.kept...)
		})
	}
}

func TestAMQPLengthZeroStillFeedsAWaitingConsumer(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue := c.declareQueue(amqp.Table{"x-max-length": 0})
	consumer := c.consume(queue)
	c.publish("", queue, "m")
	consumer.expect("m")
}
