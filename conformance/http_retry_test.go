package conformance

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// expectOnce posts with an Idempotency-Key, and returns the body of the answer, which must be 200.
func (c *httpClient) expectOnce(key, path, body string, replayed bool) string {
	c.t.Helper()
	reply := c.call(http.MethodPost, path, body, "Idempotency-Key", key)
	c.expectStatus(reply, http.StatusOK)
	c.expectHeaders(reply, "Idempotent-Replayed", map[bool]string{true: "true"}[replayed])
	return string(reply.body)
}

func TestHTTPRetryGetsTheFirstAnswerEvenAfterARestart(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		c := n.http()
		queue := c.boundQueue("bound")
		requests := texts{
			"/queues/" + queue + "/messages":                  "first",
			"/topics/bound":                                   "first",
			"/topics/unbound":                                 "first",
			"/exchanges/amq.topic/messages?routing_key=bound": "first",
			"/replies?to=" + queue:                            "first",
			"/messages":                                       batchOf(batchItem(queue, "first"), `{"topic":"unbound","body":"m"}`),
		}
		answers := texts{}
		for path, body := range requests {
			answers[path] = c.expectOnce(path, path, body, false)
		}
		held := c.receive(queue, "max=10")
		equal(t, "messages", len(held), len(requests)-1)
		c.ack(queue, held...)
		c.bind(http.MethodPut, queue, "unbound")

		for _, then := range []func(){restart, func() {}} {
			for path, body := range requests {
				equal(t, "answer from "+path, c.expectOnce(path, path, body, true), answers[path])
				c.expectError(c.call(http.MethodPost, path, strings.Replace(body, "first", "other", 1), "Idempotency-Key", path), http.StatusUnprocessableEntity)
			}
			c.expect(queue, "")
			then()
			c = n.http()
		}
	})
}

func TestHTTPKeyIsForOneRequestOnly(t *testing.T) {
	c, key := sharedBroker(t).http(), unique()+strings.Repeat("k", 255-len(unique()))
	queue, other := c.boundQueue(), c.boundQueue()
	path := "/queues/" + queue + "/messages"
	c.expectOnce(key, path, "m", false)
	for _, request := range [][]string{
		{"/queues/" + other + "/messages"}, {path + "?persistent=false"},
		{path, "Content-Type", "text/plain"}, {path, "Warren-Priority", "1"}, {path, "Warren-Header-H", "v"},
	} {
		t.Log(request)
		c.expectError(c.call(http.MethodPost, request[0], "m", append(request[1:], "Idempotency-Key", key)...), http.StatusUnprocessableEntity)
	}
	// What a client or proxy adds to each attempt does not make it another request.
	retry := c.call(http.MethodPost, path, "m", "Idempotency-Key", key, "User-Agent", "another", "Traceparent", "00-1")
	c.expectHeaders(retry, "Idempotent-Replayed", "true")
	c.expectOnce(unique(), path, "m", false)
	c.expect(queue, "max=10", "m", "m")
	c.expect(other, "")
}

func TestHTTPRefusedRequestDoesNotUseUpItsKey(t *testing.T) {
	b := sharedBroker(t)
	c, observer, key := b.http(), b.amqp(), unique()
	queue := observer.declareQueue(amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}, "in the way")
	path := "/queues/" + queue + "/messages"
	c.expectError(c.call(http.MethodPost, "/exchanges/"+unique()+"/messages", "m", "Idempotency-Key", key), http.StatusNotFound)
	c.expectError(c.call(http.MethodPost, path, "m", "Idempotency-Key", key), http.StatusTooManyRequests)
	observer.expectQueue(queue, "in the way")
	c.expectOnce(key, path, "m", false)
	c.expectOnce(key, path, "m", true) // although the queue is full again
	observer.expectQueue(queue, "m")
}

func TestHTTPConcurrentRetriesPublishOnce(t *testing.T) {
	c := sharedBroker(t).http()
	queue := c.boundQueue()
	for _, body := range numbered(10) {
		var answers []func() httpReply
		for range 8 {
			answers = append(answers, c.begin("/queues/"+queue+"/messages", body, "Idempotency-Key", queue+body))
		}
		replays := 0
		for _, answer := range answers {
			reply := answer()
			c.expectCount(reply, "routed", 1)
			replays += len(reply.header.Values("Idempotent-Replayed"))
		}
		equal(t, "replays", replays, len(answers)-1)
	}
	c.expect(queue, "max=100", numbered(10)...)
}

func TestHTTPBatchesInFlightAtACrashAreWholeAndSafeToRetry(t *testing.T) {
	const count, awaited = 48, 8
	n := ownBroker(t)
	c, keys := n.http(), numbered(count)
	left, right := c.boundQueue(), c.boundQueue()
	batch := func(key string) string { return batchOf(batchItem(left, key), batchItem(right, key)) }
	answered := make(chan string, count)
	for _, key := range keys {
		go func(c *httpClient) {
			if reply, err := c.tryCall(http.MethodPost, "/messages", strings.NewReader(batch(key)), "Idempotency-Key", key); err != nil || reply.status != http.StatusOK {
				key = ""
			}
			answered <- key
		}(c)
	}
	confirmed := map[string]bool{}
	for i := range count {
		if confirmed[await(t, "an answer", answered)] = true; i == awaited {
			n.kill()
		}
	}
	n.start()

	c = n.http()
	observer := n.amqp()
	stored := drainBodies(observer, left)
	t.Logf("%d of %d batches were stored", len(stored), count)
	equal(t, "the other halves", drainBodies(observer, right), stored)
	var retried []string
	for _, key := range keys {
		if slices.Contains(stored, key) {
			c.expectOnce(key, "/messages", batch(key), true)
		} else {
			equal(t, "batch "+key+" was confirmed and lost", confirmed[key], false)
			c.expectOnce(key, "/messages", batch(key), false)
			retried = append(retried, key)
		}
	}
	c.expect(left, "max=100", retried...)
	c.expect(right, "max=100", retried...)
}
