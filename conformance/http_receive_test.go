package conformance

import (
	"net/http"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestHTTPReceiveDescribesEachMessage(t *testing.T) {
	b := sharedBroker(t)
	c, publisher := b.http(), b.amqp()
	exchange := publisher.exchange("fanout")
	queue := publisher.boundQueue(exchange, "")
	publisher.send(exchange, "a.b", amqp.Publishing{ContentType: "text/plain", Body: []byte("é")})
	publisher.publish("", queue, "\xff")

	got := c.expect(queue, "max=2", "é", "\xff")
	c.ack(queue, got...)
	equal(t, "messages", got, []httpMessage{
		{Body: "é", Encoding: "utf8", Receipt: got[0].Receipt, Exchange: exchange, RoutingKey: "a.b", ContentType: "text/plain"},
		{Body: "\xff", Encoding: "base64", Persistent: true, Receipt: got[1].Receipt, RoutingKey: queue},
	})
}

func TestHTTPReceiveTakesUpToMax(t *testing.T) {
	b := sharedBroker(t)
	c, bodies := b.http(), numbered(1006)
	queue := b.amqp().queue(bodies...)
	c.expect(queue, "", bodies[0])
	c.expect(queue, "max=3", bodies[1:4]...)
	c.ack(queue, c.expect(queue, "max=1000", bodies[4:1004]...)...)
	c.expect(queue, "max=1000", bodies[1004:]...)
	c.expect(queue, "max=1000")
}

func TestHTTPLongPollEndsEmptyAfterItsWait(t *testing.T) {
	b := sharedBroker(t)
	c, queue, start := b.http(), b.amqp().queue(), time.Now()
	c.expect(queue, "wait=0.3")
	if waited := time.Since(start); waited < 300*time.Millisecond {
		t.Fatalf("answered after only %v", waited)
	}
}

func TestHTTPLeaseThatRunsOutPutsTheMessageBack(t *testing.T) {
	b := sharedBroker(t)
	c, queue, start := b.http(), b.amqp().queue("long", "short"), time.Now()
	long := c.expect(queue, "", "long")[0]
	expired := c.expect(queue, "lease=0.3", "short")[0]
	again := c.expect(queue, "max=10&wait=15", "short")[0]
	if held := time.Since(start); held < 300*time.Millisecond {
		t.Fatalf("the lease ended after only %v", held)
	}
	equal(t, "redelivered", []bool{expired.Redelivered, again.Redelivered}, []bool{false, true})
	c.expectError(c.postAck(queue, expired), http.StatusConflict)
	c.ack(queue, long, again)
}

func TestHTTPAckEndsTheLeaseForGood(t *testing.T) {
	b := sharedBroker(t)
	c, queue := b.http(), b.amqp().queue("acknowledged", "abandoned")
	held := c.expect(queue, "max=2&lease=1", "acknowledged", "abandoned")
	c.ack(queue, held[0])
	c.expectError(c.postAck(queue, held[0]), http.StatusConflict)
	c.expect(queue, "max=2&wait=15", "abandoned")
}

func TestHTTPLongPollWakesOnPublish(t *testing.T) {
	b := sharedBroker(t)
	c, publisher := b.http(), b.amqp()
	queue := publisher.queue()
	// The wait outlasts the client's patience, so a poll that holds out for max fails.
	answer := c.begin("/queues/"+queue+"/receive?max=10&wait=2m", "")
	c.expect(queue, "wait=0.2") // gives the first poll time to arrive
	publisher.publish("", queue, "m")
	messages := c.messages(answer())
	equal(t, "messages", len(messages), 1)
	equal(t, "body", messages[0].Body, "m")
}

func TestHTTPPollWhoseClientLeavesTakesNothing(t *testing.T) {
	b := sharedBroker(t)
	publisher := b.amqp()
	queue := publisher.queue()
	poll := b.rawPost("/queues/" + queue + "/receive?wait=300&lease=600")
	// To the broker this is a client that has left, and the client can still see the poll end.
	poll.closeWrite()
	poll.awaitClose()
	publisher.publish("", queue, "m")
	equal(t, "redelivered", b.http().expect(queue, "", "m")[0].Redelivered, false)
}

func TestHTTPAnswerEndsAt8MiBAndGoesBackIfItsClientLeaves(t *testing.T) {
	b := sharedBroker(t)
	observer, body := b.amqp(), strings.Repeat("x", 3<<20)
	queue := observer.queue(body, body, body, "left")
	poll := b.rawPost("/queues/" + queue + "/receive?max=10&lease=600")
	poll.renew()
	check(t, errorOf(poll.reader.ReadString('{'))) // the rest is more than the sockets can hold
	equal(t, "messages left", observer.inspect(queue).Messages, 1)
	poll.drop()
	observer.awaitReady(queue, 4)
	check(t, errorOf(observer.QueueDelete(queue, false, false, false)))
}

func TestHTTPNackPutsBackDelaysOrDeadLetters(t *testing.T) {
	b := sharedBroker(t)
	c, observer := b.http(), b.amqp()
	queue, dead := observer.declareDying(nil)
	observer.publish("", queue, "0", "1", "dead", "much later", "soon", "behind")
	held := c.expect(queue, "max=5", "0", "1", "dead", "much later", "soon")
	c.expectCount(c.settle(queue, "nack?requeue=false", held[2]), "nacked", 1)
	c.expectCount(c.settle(queue, "nack?delay=600", held[3]), "nacked", 1)
	c.expectCount(c.settle(queue, "nack", held[1], held[0]), "nacked", 2)
	again := c.expect(queue, "max=10", "0", "1", "behind")
	equal(t, "redelivered", []bool{again[0].Redelivered, again[2].Redelivered}, []bool{true, false})
	equal(t, "reason", observer.expectEventually(dead, "dead")[0].Headers["x-first-death-reason"], any("rejected"))

	start := time.Now()
	c.expectCount(c.settle(queue, "nack?delay=300ms", held[4]), "nacked", 1)
	c.expect(queue, "max=10&wait=15", "soon")
	notBefore(t, start, 300)

	plain := observer.queue("dropped")
	c.expectCount(c.settle(plain, "nack?requeue=false", c.take(plain)), "nacked", 1)
	c.expect(plain, "")
}

func TestHTTPExtendMovesOnlyThoseLeases(t *testing.T) {
	b := sharedBroker(t)
	c, queue := b.http(), b.amqp().queue("extended", "lapsed")
	held := c.expect(queue, "max=2&lease=1.5", "extended", "lapsed")
	c.expectCount(c.settle(queue, "extend?lease=10m", held[0]), "extended", 1)
	c.expect(queue, "max=2&wait=15", "lapsed")

	start := time.Now()
	c.expectCount(c.settle(queue, "extend?lease=0.2", held[0]), "extended", 1)
	c.expect(queue, "max=2&wait=15", "extended")
	notBefore(t, start, 200)
}

func TestHTTPStaleReceiptsAreListedAndTheOthersApplied(t *testing.T) {
	b := sharedBroker(t)
	c, observer := b.http(), b.amqp()
	for action, back := range map[string][]string{"ack": nil, "nack": {"good"}, "extend?lease=1ms": {"good"}} {
		queue, other := observer.queue("used", "good"), observer.queue("foreign")
		held, foreign := c.expect(queue, "max=2", "used", "good"), c.take(other)
		c.ack(queue, held[0])
		reply := c.settle(queue, action, held[0], held[1], foreign, httpMessage{Receipt: "invented"})
		c.expectError(reply, http.StatusConflict)
		var failure struct{ Stale []string }
		c.decode(reply, http.StatusConflict, &failure)
		equal(t, "stale after "+action, failure.Stale, []string{held[0].Receipt, foreign.Receipt, "invented"})
		observer.expectEventually(queue, back...)
		c.expectError(c.postAck(queue, held[1]), http.StatusConflict)
		c.ack(other, foreign)
	}
}

func TestHTTPNackAndBindingsSurviveARestart(t *testing.T) {
	forEachRestart(t, func(_ *testing.T, n *node, restart func()) {
		c := n.http()
		queue, dead := n.amqp().declareDying(nil)
		c.bind(http.MethodPut, queue, "a.b/+")
		c.bind(http.MethodPut, queue, "unbound")
		c.bind(http.MethodDelete, queue, "unbound")
		c.publish("/topics/a.b/c", "dead", "delayed", "back")
		held := c.expect(queue, "max=3", "dead", "delayed", "back")
		for i, action := range []string{"nack?requeue=false", "nack?delay=600", "nack"} {
			c.expectCount(c.settle(queue, action, held[i]), "nacked", 1)
		}
		restart()

		c = n.http()
		for _, topic := range []string{"unbound", "a/b/c", "a.b/c"} {
			c.publish("/topics/"+topic, topic)
		}
		c.expect(queue, "max=10", "back", "a.b/c")
		c.expect(dead, "max=10", "dead")
	})
}
