package conformance

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestHTTPRequestIsTransientAndExpiresWithItsTimeout(t *testing.T) {
	b := sharedBroker(t)
	c, worker, topic := b.http(), b.amqp(), unique()
	queue := worker.boundQueue("amq.topic", topic)
	consumer := worker.consume(queue)
	for _, tc := range []struct {
		path, header, expiration string
		persistent               bool
	}{
		{"/queues/" + queue, "", "30000", false},
		{"/topics/" + topic + "?timeout=5m&persistent=true", "", "300000", true},
		{"/exchanges/amq.topic?timeout=40&routing_key=" + topic, "90000", "90000", false},
	} {
		answer := c.begin("/requests"+tc.path, "request", "Warren-Expiration", tc.header, "Warren-Header-H", "v")
		request := consumer.expect("request")[0]
		equal(t, "expiration, persistence, header and correlation",
			[]any{request.Expiration, request.DeliveryMode == amqp.Persistent, request.Headers["h"], request.CorrelationId != ""},
			[]any{tc.expiration, tc.persistent, "v", true})
		worker.send("", request.ReplyTo, amqp.Publishing{CorrelationId: request.CorrelationId, Body: []byte(tc.path)})
		equal(t, "reply", string(answer().body), tc.path)
	}
}

// answerTo returns the answer to a request to which an AMQP worker sends this reply.
func answerTo(b *broker, reply amqp.Publishing) httpReply {
	b.t.Helper()
	c, worker := b.http(), b.amqp()
	queue := worker.queue()
	answer := c.begin("/requests/queues/"+queue, "request", "Warren-Correlation-Id", "correlation")
	request := worker.consume(queue).next()
	reply.CorrelationId = request.CorrelationId
	worker.send("", request.ReplyTo, reply)
	got := answer()
	c.expectStatus(got, http.StatusOK)
	equal(b.t, "body", string(got.body), string(reply.Body))
	return got
}

func TestHTTPAnswerHasTheReplysPropertiesAndHeaders(t *testing.T) {
	b := sharedBroker(t)
	c, message := b.http(), everyProperty()
	message.Headers, message.Body = amqp.Table{"Case": "é\r\n", "n": 7}, []byte(noise(100<<10, 1))
	reply := answerTo(b, message)
	c.expectHeaders(reply, "Content-Type", "text/plain", "Content-Encoding", "identity", "Warren-Correlation-Id", "correlation",
		"Warren-Reply-To", "replies", "Warren-Expiration", "600000", "Warren-Priority", "3", "Warren-Message-Id", "id-1",
		"Warren-Timestamp", "1700000000", "Warren-Type", "greeting", "Warren-User-Id", "guest", "Warren-App-Id", "app")
	var headers map[string]any
	decodeJSON(t, reply.header.Get("Warren-Headers"), &headers)
	equal(t, "headers", headers, map[string]any{"Case": "é\r\n", "n": json.Number("7")})
}

func TestHTTPReplyCannotForgeOrBreakTheAnswer(t *testing.T) {
	b := sharedBroker(t)
	const forged = "a\x00\x7f\r\nInjected: 1\r\n\r\n"
	reply := answerTo(b, amqp.Publishing{ContentType: forged, Type: forged, Headers: amqp.Table{forged: forged}, Body: []byte("body")})
	b.http().expectHeaders(reply, "Injected", "")

	// A browser would run a page in the broker's origin.
	if mediaType := answerTo(b, amqp.Publishing{Body: []byte("<html>")}).header.Get("Content-Type"); mediaType != "" {
		equal(t, "Content-Type of a reply that has none", mediaType, "application/octet-stream")
	}
}

func TestHTTPConcurrentRequestsGetTheirOwnReplies(t *testing.T) {
	b := sharedBroker(t)
	c, bodies := b.http(), numbered(10)
	worker := &httpParty{client: c, queue: c.boundQueue()}
	var answers []func() httpReply
	var requests []envelope
	for _, body := range bodies {
		answers = append(answers, c.begin("/requests/queues/"+worker.queue, body, "Warren-Correlation-Id", "the same"))
		requests = append(requests, worker.take())
	}
	for _, request := range slices.Backward(requests) {
		worker.answer(request, request.body)
	}
	for i, answer := range answers {
		equal(t, "reply", string(answer().body), bodies[i])
	}
}

func TestHTTPRequestWithoutAReplyTimesOut(t *testing.T) {
	b := sharedBroker(t)
	c, worker, start := b.http(), b.amqp(), time.Now()
	queue := worker.queue()
	c.expectError(c.call(http.MethodPost, "/requests/queues/"+queue+"?timeout=300ms", "m", "Warren-Expiration", "600000"), http.StatusGatewayTimeout)
	notBefore(t, start, 300)
	address := worker.get(queue).ReplyTo
	eventually(t, "the reply address is gone", func() bool { return !worker.hasQueue(address) })
	c.expectCount(c.post("/replies?to="+url.QueryEscape(address), "", "late"), "routed", 0)

	// The timeout outlasts the client's patience.
	for _, path := range []string{"/topics/" + unique(), "/exchanges/" + worker.exchange("fanout")} {
		c.expectError(c.post("/requests"+path+"?timeout=300", "", "m"), http.StatusGatewayTimeout)
	}
}

func TestHTTPRequestWhoseClientLeavesGivesUpItsAddress(t *testing.T) {
	b := sharedBroker(t)
	worker := b.amqp()
	queue := worker.queue()
	client := b.rawPost("/requests/queues/" + queue + "?timeout=300")
	address := worker.consume(queue).next().ReplyTo
	equal(t, "the reply address exists", worker.hasQueue(address), true)
	client.drop()
	eventually(t, "the reply address is gone", func() bool { return !worker.hasQueue(address) })
}
