package conformance

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAMQPRefusesAWrongPassword(t *testing.T) {
	sharedBroker(t).rawAMQPLogin("wrong", "/", 0).expectConnectionClose(amqp.AccessRefused)
}

func TestAMQPRefusesAnUnknownUser(t *testing.T) {
	_, err := sharedBroker(t).dialAMQP(unique()+":guest", amqp.Config{})
	equal(t, "reply code", replyCode(err), amqp.AccessRefused)
}

func TestAMQPRefusesAnUnknownVhost(t *testing.T) {
	sharedBroker(t).rawAMQPLogin("guest", unique(), 0).expectConnectionClose(amqp.NotAllowed)
}

func TestAMQPAnnouncesItsCapabilities(t *testing.T) {
	capabilities, _ := sharedBroker(t).amqp().conn.Properties["capabilities"].(amqp.Table)
	for _, name := range []string{
		"publisher_confirms", "exchange_exchange_bindings", "basic.nack", "consumer_cancel_notify", "connection.blocked",
		"consumer_priorities", "authentication_failure_close", "per_consumer_qos", "direct_reply_to",
	} {
		equal(t, name, capabilities[name], any(true))
	}
}

func TestAMQPProductIsWarren(t *testing.T) {
	warrenOnly(t)
	equal(t, "product", sharedBroker(t).amqp().conn.Properties["product"], any("Warren"))
}

func TestAMQPHeartbeatsKeepAnIdleConnectionOpen(t *testing.T) {
	c := sharedBroker(t).rawAMQP(1)
	// Long enough for the broker to give up on a client whose heartbeats it did not count.
	for start := time.Now(); time.Since(start) < 4*time.Second; {
		kind, _ := c.read()
		equal(t, "frame type", kind, frameHeartbeat)
		c.write(amqpFrame(frameHeartbeat, 0, ""))
	}
	c.write(amqpFrame(frameMethod, 2, channelOpen+shortstr("")))
	c.expect(channelOpenOk)
}

func TestAMQPClosesASilentConnectionAndRequeuesItsMessages(t *testing.T) {
	b := sharedBroker(t)
	observer := b.amqp()
	queue := observer.queue("held")
	silent := b.rawAMQP(1)
	silent.write(amqpFrame(frameMethod, 1, basicGet+short(0)+shortstr(queue)+"\x00"))
	silent.expect(basicGetOk)
	silent.awaitClose()
	equal(t, "redelivered", observer.consume(queue).expect("held")[0].Redelivered, true)
}

func TestAMQPChannelsCountTheirOwnDeliveryTags(t *testing.T) {
	first := sharedBroker(t).amqp()
	queue := first.queue(numbered(40)...)
	var channels []*amqpClient
	for range 20 {
		channels = append(channels, first.sibling())
	}
	for tag := range uint64(2) {
		for _, c := range channels {
			delivery := c.get(queue)
			equal(t, "delivery tag", delivery.DeliveryTag, tag+1)
			check(t, delivery.Ack(false))
		}
	}
	for _, c := range channels {
		check(t, c.Close())
	}
	first.sibling().expectQueue(queue)
}

// saslLogin is a mechanism with its one response.
type saslLogin struct{ mechanism, response string }

func (l saslLogin) Mechanism() string { return l.mechanism }
func (l saslLogin) Response() string  { return l.response }

func TestAMQPLoginMechanisms(t *testing.T) {
	b := sharedBroker(t)
	// AMQPLAIN's response is a field table without its length.
	table := shortstr("LOGIN") + "S" + longstr("guest") + shortstr("PASSWORD") + "S"
	for login, code := range map[saslLogin]int{
		{"PLAIN", "\x00guest\x00guest"}:        0,
		{"AMQPLAIN", table + longstr("guest")}: 0,
		{"AMQPLAIN", table + longstr("wrong")}: amqp.AccessRefused,
		{"ANONYMOUS", ""}:                      0,
	} {
		_, err := b.dialAMQP("unused:unused", amqp.Config{SASL: []amqp.Authentication{login}})
		equal(t, "reply to "+abridge(login), replyCode(err), code)
	}
}

func TestAMQPUpdateSecretLeavesTheConnectionUsable(t *testing.T) {
	c := sharedBroker(t).amqp()
	check(t, c.conn.UpdateSecret("guest", "renewed"))
	c.expectQueue(c.queue("m"), "m")
}

func TestAMQPAnswersAccessRequestAndFlowOn(t *testing.T) {
	c := sharedBroker(t).rawAMQP(0)
	c.write(amqpFrame(frameMethod, 1, accessRequest+shortstr("/data")+"\x1e"))
	equal(t, "ticket", c.expect(accessRequestOk), short(1))
	c.write(amqpFrame(frameMethod, 1, channelFlow+"\x01"))
	equal(t, "active", c.expect(channelFlowOk), "\x01")
}
