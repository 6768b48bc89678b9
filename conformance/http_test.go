package conformance

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func endpoints(queue string) []string {
	return []string{"/queues/" + queue + "/messages", "/topics/" + queue, "/queues/" + queue + "/receive", "/queues/" + queue + "/ack"}
}

func TestHTTPNeedsAValidLogin(t *testing.T) {
	b := sharedBroker(t)
	c, observer := b.http(), b.amqp()
	queue := observer.queue("untouched")
	for _, c.login = range []string{"", "guest:wrong", "guest:", unique() + ":guest"} {
		for _, path := range endpoints(queue) {
			reply := c.post(path, "application/json", `{"receipts":[]}`)
			c.expectError(reply, http.StatusUnauthorized)
			scheme, _, _ := strings.Cut(reply.header.Get("WWW-Authenticate"), " ")
			equal(t, "challenge", strings.ToLower(scheme), "basic")
		}
	}
	observer.expectQueue(queue, "untouched")
}

func TestHTTPVhostDefaultsToTheRoot(t *testing.T) {
	b := sharedBroker(t)
	c, queue, unknown := b.http(), b.queueName(), unique()
	c.publish("/queues/"+queue+"/messages", "implied")
	c.publish("/queues/"+queue+"/messages?vhost=%2F", "named")
	for _, path := range endpoints(queue) {
		cause := c.expectError(c.post(path+"?vhost="+unknown, "application/json", `{"receipts":[]}`), http.StatusNotFound)
		equal(t, cause+" names the vhost", strings.Contains(cause, unknown), true)
	}
	c.expect(queue, "max=10&vhost=/", "implied", "named")
}

func TestHTTPPublishCreatesADurableQueue(t *testing.T) {
	b := sharedBroker(t)
	c, observer, queue := b.http(), b.amqp(), unique()+" é/%41?"
	path := "/queues/" + url.PathEscape(queue) + "/messages"
	// curl's default content type must not make the broker read the body as a form.
	const form = "application/x-www-form-urlencoded"
	c.expectCount(c.post(path, form, "persistent=false&vhost=x"), "routed", 1)
	c.expectCount(c.post(path+"?persistent=false", "", "transient"), "routed", 1)

	check(t, errorOf(observer.QueueDeclare(queue, true, false, false, false, nil)))
	got := observer.expectQueue(queue, "persistent=false&vhost=x", "transient")
	equal(t, "content types", []string{got[0].ContentType, got[1].ContentType}, []string{form, ""})
	equal(t, "persistent", []bool{got[0].DeliveryMode == amqp.Persistent, got[1].DeliveryMode == amqp.Persistent}, []bool{true, false})
}

func TestHTTPTopicPublishCountsTheQueuesReached(t *testing.T) {
	b := sharedBroker(t)
	c, observer, root := b.http(), b.amqp(), unique()
	path := "/topics/" + root + "/a%20b/c"
	c.expectCount(c.post(path, "", "unrouted"), "routed", 0)
	twice := observer.boundQueue("amq.topic", root+".#", root+".*.c")
	c.expectCount(c.post(path, "text/plain", "one"), "routed", 1)
	device := b.mqtt()
	device.subscribe(1, root+"/#")
	c.expectCount(c.post(path+"?persistent=false", "", "two"), "routed", 2)

	first := observer.expectQueue(twice, "one", "two")[0]
	equal(t, "key and content type", []string{first.RoutingKey, first.ContentType}, []string{root + ".a b.c", "text/plain"})
	equal(t, "delivery mode", first.DeliveryMode, amqp.Persistent)
	equal(t, "QoS", device.expect(root+"/a b/c", "two").Qos(), 0)
}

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
		{Body: "\xff", Encoding: "base64", Receipt: got[1].Receipt, RoutingKey: queue},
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

func TestHTTPReceiveFromAMissingQueue(t *testing.T) {
	b := sharedBroker(t)
	c, queue := b.http(), unique()
	cause := c.expectError(c.post("/queues/"+queue+"/receive", "", ""), http.StatusNotFound)
	equal(t, cause+" names the queue", strings.Contains(cause, queue), true)
	equal(t, "the queue exists", b.amqp().hasQueue(queue), false)
}

func TestHTTPLongPollEndsEmptyAfterItsWait(t *testing.T) {
	b := sharedBroker(t)
	c, queue, start := b.http(), b.amqp().queue(), time.Now()
	c.expect(queue, "wait=0.3")
	if waited := time.Since(start); waited < 300*time.Millisecond {
		t.Fatalf("answered after only %v", waited)
	}
}

func TestHTTPLongPollWakesOnPublish(t *testing.T) {
	b := sharedBroker(t)
	c, publisher := b.http(), b.amqp()
	queue := publisher.queue()
	var reply httpReply
	polled := make(chan error, 1)
	go func() {
		var err error
		// The wait outlasts the client's patience, so a poll that holds out for max fails.
		reply, err = c.tryPost("/queues/"+queue+"/receive?max=10&wait=25", "", nil)
		polled <- err
	}()
	c.expect(queue, "wait=0.2") // gives the first poll time to arrive
	publisher.publish("", queue, "m")
	check(t, await(t, "the long poll", polled))
	messages := c.messages(reply)
	equal(t, "messages", len(messages), 1)
	equal(t, "body", messages[0].Body, "m")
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
	held := c.expect(queue, "max=2&lease=2", "acknowledged", "abandoned")
	c.ack(queue, held[0])
	c.expectError(c.postAck(queue, held[0]), http.StatusConflict)
	c.expect(queue, "max=2&wait=15", "abandoned")
}

func TestHTTPBadRequests(t *testing.T) {
	b := sharedBroker(t)
	c, observer := b.http(), b.amqp()
	queue := observer.queue("untouched")
	for endpoint, parameters := range map[string][]string{
		"/queues/" + queue + "/receive?": {
			"max=0", "max=-1", "max=1001", "max=1.5", "max=x", "wait=-1", "wait=x", "wait=NaN", "wait=Inf", "lease=-1", "lease=x", "lease=NaN",
		},
		"/queues/" + queue + "/messages?": {"persistent=maybe"},
		"/topics/" + queue + "?":          {"persistent=maybe"},
	} {
		for _, parameter := range parameters {
			t.Log(endpoint + parameter)
			name, _, _ := strings.Cut(parameter, "=")
			cause := c.expectError(c.post(endpoint+parameter, "", ""), http.StatusBadRequest)
			equal(t, cause+" names "+name, strings.Contains(cause, name), true)
		}
	}
	for _, body := range []string{"not JSON", `{"receipts":"r"}`, `{"receipts":[1]}`} {
		c.expectError(c.post("/queues/"+queue+"/ack", "application/json", body), http.StatusBadRequest)
	}
	c.expectError(c.post("/unknown", "", ""), http.StatusNotFound)
	observer.expectQueue(queue, "untouched")
}

func TestHTTPRefusesAnOversizedBody(t *testing.T) {
	n := ownBroker(t, "--max-message-size", "64KiB")
	c, observer := n.http(), n.amqp()
	topic := unique()
	queue := observer.boundQueue("amq.topic", topic)
	largest := noise(64<<10, 1)
	for _, path := range []string{"/queues/" + queue + "/messages", "/topics/" + topic} {
		c.expectError(c.post(path, "", largest+"!"), http.StatusRequestEntityTooLarge)
		// Hiding the reader's type makes the request chunked, with no Content-Length to go by.
		reply, err := c.tryPost(path, "", io.MultiReader(strings.NewReader(largest+"!")))
		check(t, err)
		c.expectError(reply, http.StatusRequestEntityTooLarge)
		c.publish(path, largest)
	}
	observer.expectQueue(queue, largest, largest)
}
