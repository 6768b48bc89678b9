package conformance

import (
	"io"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAMQPRefusesWhatIsMissing(t *testing.T) {
	const (
		noQueue    = " NOT_FOUND - no queue '{q}' in vhost '/'"
		noExchange = " NOT_FOUND - no exchange '{x}' in vhost '/'"
		noLast     = " NOT_FOUND - no previously declared queue"
	)
	testRefusals(t, []refusal{
		{"passive queue", script(stepQueue("{q}", "passive", nil)), "channel 404 50/10" + noQueue},
		{"passive queue, no-wait", script(stepQueue("{q}", "passive no-wait", nil)), "channel 404 50/10" + noQueue},
		{"passive exchange", script(stepExchange("{x}", "direct", "passive", nil)), "channel 404 40/10" + noExchange},
		{"bind a queue", script(anExchange, stepBind("{q}", "k", "{x}", nil)), "channel 404 50/20" + noQueue},
		{"bind to an exchange", script(aQueue, stepBind("{q}", "k", "{x}", nil)), "channel 404 50/20" + noExchange},
		{"bind with neither", script(stepBind("{q}", "k", "{x}", nil)), "channel 404 50/20" + noExchange},
		{"bind from a source", script(stepBindExchange("amq.direct", "{x}")), "channel 404 40/30" + noExchange},
		{"bind a destination", script(stepBindExchange("{x}", "amq.direct")), "channel 404 40/30" + noExchange},
		{"purge", script(stepPurge("{q}")), "channel 404 50/30" + noQueue},
		{"get", script(stepGet("{q}")), "channel 404 60/70" + noQueue},
		{"consume", script(stepConsume("{q}", "", "", nil)), "channel 404 60/20" + noQueue},
		{"publish", script(stepPublish("{x}", amqp.Publishing{})), "channel 404 60/40" + noExchange},
		{"empty name, passive", script(aQueue, stepQueue("", "passive", nil)), "channel 404 50/10 NOT_FOUND - no queue '' in vhost '/'"},
		{"empty name, bind", script(stepBind("", "k", "amq.direct", nil)), "channel 404 50/20" + noLast},
		{"empty name, purge", script(stepPurge("")), "channel 404 50/30" + noLast},
		{"empty name, delete", script(stepDeleteQueue("", false, false)), "channel 404 50/40" + noLast},
		{"empty name, consume", script(stepConsume("", "", "", nil)), "channel 404 60/20" + noLast},
		{"empty name, get", script(stepGet("")), "channel 404 60/70" + noLast},
	})
}

func TestAMQPRefusesWhatIsReserved(t *testing.T) {
	const onDefault = " ACCESS_REFUSED - operation not permitted on the default exchange"
	testRefusals(t, []refusal{
		{"queue name", script(stepQueue("amq.{q}", "durable", nil)),
			"channel 403 50/10 ACCESS_REFUSED - queue name 'amq.{q}' contains reserved prefix 'amq.*'"},
		{"exchange name", script(stepExchange("amq.{x}", "direct", "", nil)),
			"channel 403 40/10 ACCESS_REFUSED - exchange name 'amq.{x}' contains reserved prefix 'amq.*'"},
		{"delete a predeclared exchange", script(stepDeleteExchange("amq.match", true)),
			"channel 403 40/20 ACCESS_REFUSED - deletion of system exchange 'amq.match' in vhost '/' not allowed"},
		{"delete a missing amq. exchange", script(stepDeleteExchange("amq.{x}", false)),
			"channel 403 40/20 ACCESS_REFUSED - deletion of system exchange 'amq.{x}' in vhost '/' not allowed"},
		{"declare the default", script(stepExchange("", "direct", "durable", nil)), "channel 403 40/10" + onDefault},
		{"passive declare of the default", script(stepExchange("", "direct", "passive", nil)), "channel 403 40/10" + onDefault},
		{"delete the default", script(stepDeleteExchange("", false)), "channel 403 40/20" + onDefault},
		{"bind to the default", script(aQueue, stepBind("{q}", "k", "", nil)), "channel 403 50/20" + onDefault},
		{"unbind from the default", script(aQueue, stepUnbind("{q}", "")), "channel 403 50/50" + onDefault},
		{"the default as source", script(anExchange, stepBindExchange("{x}", "")), "channel 403 40/30" + onDefault},
		{"the default as destination", script(anExchange, stepBindExchange("", "{x}")), "channel 403 40/30" + onDefault},
		{"publish to an internal exchange", script(stepExchange("{x}", "fanout", "internal", nil), stepPublish("{x}", amqp.Publishing{})),
			"channel 403 60/40 ACCESS_REFUSED - cannot publish to internal exchange '{x}' in vhost '/'"},
	})
}

func TestAMQPRefusesWhatIsInUse(t *testing.T) {
	const (
		locked = " RESOURCE_LOCKED - cannot obtain exclusive access to locked queue '{q}' in vhost '/'. It could be originally " +
			"declared on another connection or the exclusive property value does not match that of the original declaration."
		exclusiveUse = "channel 403 60/20 ACCESS_REFUSED - queue '{q}' in vhost '/' in exclusive use"
	)
	exclusive, consumer, soleConsumer := stepQueue("{q}", "exclusive", nil), stepConsume("{q}", "", "", nil), stepConsume("{q}", "", "exclusive", nil)
	theirs := byStranger(exclusive)
	testRefusals(t, []refusal{
		{"queue if-empty", script(aQueue, aMessage, stepDeleteQueue("{q}", false, true)),
			"channel 406 50/40 PRECONDITION_FAILED - queue '{q}' in vhost '/' not empty"},
		{"queue if-unused", script(aQueue, consumer, stepDeleteQueue("{q}", true, false)),
			"channel 406 50/40 PRECONDITION_FAILED - queue '{q}' in vhost '/' in use"},
		{"exchange if-unused", script(aQueue, anExchange, stepBind("{q}", "k", "{x}", nil), stepDeleteExchange("{x}", true)),
			"channel 406 40/20 PRECONDITION_FAILED - exchange '{x}' in vhost '/' in use"},
		{"exclusive queue, declare", script(theirs, exclusive), "channel 405 50/10" + locked},
		{"exclusive queue, passive", script(theirs, stepQueue("{q}", "passive", nil)), "channel 405 50/10" + locked},
		{"exclusive queue, bind", script(theirs, stepBind("{q}", "k", "amq.direct", nil)), "channel 405 50/20" + locked},
		{"exclusive queue, purge", script(theirs, stepPurge("{q}")), "channel 405 50/30" + locked},
		{"exclusive queue, delete", script(theirs, stepDeleteQueue("{q}", false, false)), "channel 405 50/40" + locked},
		{"exclusive queue, consume", script(theirs, consumer), "channel 405 60/20" + locked},
		{"exclusive queue, get", script(theirs, stepGet("{q}")), "channel 405 60/70" + locked},
		{"redeclare as exclusive", script(aQueue, stepQueue("{q}", "durable exclusive", nil)), "channel 405 50/10" + locked},
		{"redeclare as shared", script(exclusive, stepQueue("{q}", "", nil)), "channel 405 50/10" + locked},
		{"join an exclusive consumer", script(aQueue, byStranger(soleConsumer), consumer), exclusiveUse},
		{"exclude a running consumer", script(aQueue, byStranger(consumer), soleConsumer), exclusiveUse},
		{"exclusive and single active", script(stepQueue("{q}", "durable", amqp.Table{"x-single-active-consumer": true}), soleConsumer), exclusiveUse},
		{"reused consumer tag", script(aQueue, stepConsume("{q}", "tag", "", nil), stepConsume("{q}", "tag", "", nil)),
			"connection 530 60/20 NOT_ALLOWED - attempt to reuse consumer tag 'tag'"},
	})
}

func TestAMQPRefusesBadMessages(t *testing.T) {
	const failed = "channel 406 60/40 PRECONDITION_FAILED - "
	publish := func(message amqp.Publishing) []step { return script(aQueue, stepPublish("", message)) }
	testRefusals(t, []refusal{
		{"another's user_id", publish(amqp.Publishing{UserId: "other"}), failed + "user_id property set to 'other' but authenticated user was 'guest'"},
		{"expiration in words", publish(amqp.Publishing{Expiration: "soon"}), failed + "invalid expiration 'soon': …"},
		{"expiration with a fraction", publish(amqp.Publishing{Expiration: "1.5"}), failed + "invalid expiration '1.5': …"},
		{"negative expiration", publish(amqp.Publishing{Expiration: "-1"}), failed + "invalid expiration '-1': …"},
		{"expiration past ten years", publish(amqp.Publishing{Expiration: "315360000001"}), failed + "invalid expiration '315360000001': …"},
		{"CC that is no array", publish(amqp.Publishing{Headers: amqp.Table{"CC": "k"}}), failed + "invalid message: …"},
		{"BCC that is no array", publish(amqp.Publishing{Headers: amqp.Table{"BCC": int32(1)}}), failed + "invalid message: …"},
		{"oversized", script(func(s *scene) error { return stepPublish("", amqp.Publishing{Body: make([]byte, maxMessageSize+1)})(s) }),
			failed + "message size 16777217 is larger than configured max size 16777216"},
		{"immediate", script(func(s *scene) error { return s.Publish("", s.q, false, true, amqp.Publishing{}) }),
			"connection 540 60/40 NOT_IMPLEMENTED - immediate=true"},
	})
}

func TestAMQPRefusesMisuseOfAChannel(t *testing.T) {
	const unknownTag = " PRECONDITION_FAILED - unknown delivery tag "
	tx, confirm := func(s *scene) error { return s.Tx() }, func(s *scene) error { return s.Confirm(false) }
	qosBySize := func(s *scene) error { // amqp091-go will not send this
		return errorOf(io.WriteString(s.tap, amqpFrame(frameMethod, 2, basicQos+long(1024)+short(1)+"\x00")))
	}
	testRefusals(t, []refusal{
		{"ack an unknown tag", script(stepAck(99, false)), "channel 406 60/80" + unknownTag + "99"},
		{"ack up to an unknown tag", script(aQueue, aMessage, stepGet("{q}"), stepAck(99, true)), "channel 406 60/80" + unknownTag + "99"},
		{"ack tag 0 alone", script(stepAck(0, false)), "channel 406 60/80" + unknownTag + "0"},
		{"ack twice", script(aQueue, aMessage, stepGet("{q}"), stepAck(1, false), stepAck(1, false)), "channel 406 60/80" + unknownTag + "1"},
		{"ack twice in a transaction", script(aQueue, aMessage, tx, stepGet("{q}"), stepAck(1, false), stepAck(1, false)), "channel 406 60/80" + unknownTag + "1"},
		{"reject an unknown tag", script(func(s *scene) error { return s.Reject(99, true) }), "channel 406 60/90" + unknownTag + "99"},
		{"nack an unknown tag", script(func(s *scene) error { return s.Nack(99, false, true) }), "channel 406 60/120" + unknownTag + "99"},
		{"tx after confirm", script(confirm, tx), "channel 406 90/10 PRECONDITION_FAILED - cannot switch from confirm to tx mode"},
		{"confirm after tx", script(tx, confirm), "channel 406 85/10 PRECONDITION_FAILED - cannot switch from tx to confirm mode"},
		{"commit without select", script(func(s *scene) error { return s.TxCommit() }), "channel 406 90/20 PRECONDITION_FAILED - channel is not transactional"},
		{"rollback without select", script(func(s *scene) error { return s.TxRollback() }), "channel 406 90/30 PRECONDITION_FAILED - channel is not transactional"},
		{"missing exchange in a transaction", script(tx, stepPublish("{x}", amqp.Publishing{})), "channel 404 60/40 NOT_FOUND - no exchange '{x}' in vhost '/'"},
		{"commit to a full queue", script(stepQueue("{q}", "durable", amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"}),
			tx, stepPublish("", amqp.Publishing{}), func(s *scene) error { return s.TxCommit() }), "channel 406 90/20 PRECONDITION_FAILED - partial tx completion…"},
		{"prefetch_size", script(qosBySize), "connection 540 60/10 NOT_IMPLEMENTED - prefetch_size!=0 (1024)"},
		{"recover without requeue", script(func(s *scene) error { return s.Recover(false) }), "connection 540 60/110 NOT_IMPLEMENTED - requeue=false"}, //nolint:staticcheck // deprecated, but the broker still answers it
		{"flow off", script(func(s *scene) error { return s.Flow(false) }), "connection 540 20/20 NOT_IMPLEMENTED - active=false"},
	})
}
