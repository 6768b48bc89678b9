package conformance

import (
	"net/http"
	"net/url"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestHTTPQueueIsCreatedFoundAndDeleted(t *testing.T) {
	b := sharedBroker(t)
	c, observer, name := b.http(), b.amqp(), unique()+"/é #"
	path := "/queues/" + url.PathEscape(name)
	expectState := func(reply httpReply, status, messages, consumers int) {
		t.Helper()
		var got amqp.Queue // its fields have the same names
		c.decode(reply, status, &got)
		equal(t, "queue", got, amqp.Queue{Name: name, Messages: messages, Consumers: consumers})
	}
	const arguments = `{"arguments":{"x-message-ttl":600000,"x-max-length":3}}`
	expectState(c.call(http.MethodPut, path, arguments), http.StatusCreated, 0, 0)
	check(t, errorOf(observer.QueueDeclare(name, true, false, false, false, amqp.Table{"x-message-ttl": 600000, "x-max-length": 3})))
	c.publish(path+"/messages", numbered(4)...)
	for _, body := range []string{arguments, `{"arguments":{"x-max-length":3}}`, "{}", ""} {
		expectState(c.call(http.MethodPut, path, body), http.StatusOK, 3, 0)
	}
	check(t, observer.Qos(1, 0, false))
	observer.consume(name).expect("1")
	expectState(c.call(http.MethodGet, path, ""), http.StatusOK, 2, 1)

	c.expectStatus(c.call(http.MethodDelete, path, ""), http.StatusNoContent)
	c.expectError(c.call(http.MethodGet, path, ""), http.StatusNotFound, name)
	expectState(c.call(http.MethodPut, path, ""), http.StatusCreated, 0, 0)
}

func TestHTTPQueueGetsWhatItsTopicFiltersMatch(t *testing.T) {
	c, root := sharedBroker(t).http(), unique()
	queue := c.boundQueue(root+"/+/t", root+"/all/#", root+"/all/#", root+"/*")
	publish := func(want ...string) {
		t.Helper()
		for _, topic := range []string{"/a/t", "/a/b/t", "/a.b/t", "//t", "/all", "/all/t", "/word", "/*"} {
			c.publish("/topics/"+root+topic, topic)
		}
		for _, message := range c.expect(queue, "max=10", want...) {
			equal(t, "topic", message.Topic, root+message.Body)
			equal(t, "exchange and key", []string{message.Exchange, message.RoutingKey}, []string{"amq.topic", routingKey(message.Topic)})
		}
	}
	publish("/a/t", "/a.b/t", "//t", "/all", "/all/t", "/*")
	c.bind(http.MethodDelete, queue, root+"/all/#")
	c.bind(http.MethodDelete, queue, root+"/*")
	publish("/a/t", "/a.b/t", "//t", "/all/t")
}

func TestHTTPPollLearnsThatItsQueueIsDeleted(t *testing.T) {
	c := sharedBroker(t).http()
	queue := c.boundQueue()
	answer := c.begin("/queues/"+queue+"/receive?wait=300", "")
	c.expect(queue, "wait=0.2") // gives the first poll time to arrive
	c.expectStatus(c.call(http.MethodDelete, "/queues/"+queue, ""), http.StatusNoContent)
	c.expectError(answer(), http.StatusNotFound, queue)
}

func TestHTTPVhostsShareNothing(t *testing.T) {
	c := ownBroker(t, "--vhosts", "other").http()
	streams := map[string]*eventSource{"/": c.events("t"), "other": c.events("t?vhost=other")}
	for vhost := range streams {
		c.expectCount(c.call(http.MethodPost, "/queues/q/messages?vhost="+vhost, vhost, "Idempotency-Key", "k"), "routed", 1)
		c.expectCount(c.post("/topics/t?retain=true&vhost="+vhost, "", vhost), "routed", 1)
	}
	for vhost, stream := range streams {
		stream.expect(vhost)
	}
	c.expectError(c.postAck("q", c.expect("q", "max=10&vhost=other", "other")...), http.StatusConflict)
	c.expect("q", "max=10", "/")
	c.events("t", "Last-Event-ID", streams["other"].lastID).expectReset().expect("/")
}
