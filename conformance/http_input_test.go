package conformance

import (
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestHTTPMistakesAreNamedInTheClientsTerms(t *testing.T) {
	warrenOnly(t)
	b, queue := sharedBroker(t), unique()
	c, one := b.http(), `{"queue":"`+queue+`"}`
	for _, mistake := range []struct {
		method, path, body string
		status             int
		cause              string
	}{
		{"POST", "/messages", `{"messages":[` + one + `,{"queue":"q","body":{"id":7}}]}`, 400, `messages[1]: want JSON like`},
		{"POST", "/messages", `{"messages":[{"queue":"q","body":7}]}`, 400, `"body" cannot be a JSON number`},
		{"POST", "/messages", "{\n\"messages\":[\n" + one + ",]}", 400, "line 3"},
		{"POST", "/messages", ``, 400, "empty"},
		{"POST", "/messages", `{"messages":[` + one + `],"messages":[]}`, 400, `"messages" once`},
		{"POST", "/messages", `{"messages":[{"queue":"q","headers":{"a":[0` + strings.Repeat(",0", 100<<10) + `]}}]}`, 413, "headers"},
		{"POST", "/messages", `{"messages":[{"queue":"q","headers":{"a":1},"headers":{"b":2}}]}`, 400, "only once"},
		{"POST", "/messages", `{"messages":[` + one + `,{"exchange":"` + queue + `"}]}`, 404, "messages[1]"},
		{"PUT", "/queues/" + queue, `{"arguments":{"x-mesage-ttl":1}}`, 400, "x-mesage-ttl"},
		{"POST", "/queues/" + queue + "/receive", "max=10", 400, "query"},
		{"GET", "/events/$share/g/a", "", 400, "$share/"},
		{"POST", "/requests/queues/" + queue, "", 504, "no queue"},
		// None of those has created it.
		{"GET", "/queues/" + queue, "", 404, queue},
	} {
		c.expectError(c.call(mistake.method, mistake.path, mistake.body), mistake.status, mistake.cause)
	}
	c.expectError(c.call("POST", "/topics/t", "", "Warren-Header-City", "Z\xfcrich"), http.StatusBadRequest, "UTF-8")
}

func TestHTTPWaitingPollMakesRoomOnlyForWhatItTakes(t *testing.T) {
	warrenOnly(t)
	b, queue := sharedBroker(t), unique()
	c := b.http()
	c.expectStatus(c.call("PUT", "/queues/"+queue, `{"arguments":{"x-max-length":2,"x-overflow":"reject-publish"}}`), http.StatusCreated)
	batch := func(n int) httpReply {
		return c.call("POST", "/messages", `{"messages":[`+strings.Repeat(`{"queue":"`+queue+`"},`, n-1)+`{"queue":"`+queue+`"}]}`)
	}
	poll := c.begin("/queues/"+queue+"/receive?wait=30", "")
	// Three fit only once the poll is waiting, and four never do.
	eventually(t, "room for three", func() bool {
		c.expectError(batch(4), http.StatusTooManyRequests, queue)
		return batch(3).status == http.StatusOK
	})
	equal(t, "messages", len(c.messages(poll())), 1)
}

func TestHTTPLargeBodiesArriveWholeInEitherEncoding(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	c, queue := b.http(), b.amqp().queue()
	bodies := []string{strings.Repeat("é\"€\n𝄞\\", 20_000), "\x00" + noise(100<<10, 2)}
	c.publish("/queues/"+queue+"/messages", bodies...)
	c.expect(queue, "max=2", bodies...)
}

func TestHTTPAnswerDoesNotPassACharacterSetOffAsCompression(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	b.http().expectHeaders(answerTo(b, amqp.Publishing{ContentEncoding: "UTF-8"}), "Content-Encoding", "", "Warren-Content-Encoding", "UTF-8")
}
