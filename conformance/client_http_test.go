package conformance

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"
)

// httpClient calls the messaging API under /v1.
type httpClient struct {
	t      *testing.T
	client *http.Client
	base   string
	login  string // "user:password", or empty to send none
}

type httpReply struct {
	status int
	header http.Header
	body   []byte
}

type httpMessage struct {
	Body        string         `json:"body"`
	Encoding    string         `json:"encoding"`
	Receipt     string         `json:"receipt"`
	Redelivered bool           `json:"redelivered"`
	Persistent  bool           `json:"persistent"`
	Retained    bool           `json:"retained"`
	Exchange    string         `json:"exchange"`
	RoutingKey  string         `json:"routing_key"`
	Topic       string         `json:"topic"`
	ContentType string         `json:"content_type"`
	Headers     map[string]any `json:"headers"`
	Properties  map[string]any `json:"properties"`
}

// decoded returns the message with its body as it was published.
func (m httpMessage) decoded(t *testing.T) httpMessage {
	t.Helper()
	if m.Encoding != "utf8" {
		equal(t, "encoding", m.Encoding, "base64")
		body, err := base64.StdEncoding.DecodeString(m.Body)
		check(t, err)
		m.Body = string(body)
	}
	return m
}

func encodeJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	check(t, err)
	return string(text)
}

// decodeJSON insists on UTF-8, and keeps every digit of a number.
func decodeJSON(t *testing.T, text string, into any) {
	t.Helper()
	if !utf8.ValidString(text) || !json.Valid([]byte(text)) {
		t.Fatalf("not JSON: %s", abridge(text))
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	check(t, decoder.Decode(into))
}

func (b *broker) http() *httpClient {
	b.t.Helper()
	warrenOnly(b.t)
	client := &http.Client{Transport: &http.Transport{}, Timeout: patience}
	b.t.Cleanup(client.CloseIdleConnections)
	return &httpClient{b.t, client, "http://" + b.addresses["http"] + "/v1", "guest:guest"}
}

// open takes headers as alternating names and values, and leaves out those that are empty.
func (c *httpClient) open(method, path string, body io.Reader, headers ...string) (*http.Response, error) {
	request, err := http.NewRequest(method, c.base+path, body)
	if err != nil {
		return nil, err
	}
	if user, password, ok := strings.Cut(c.login, ":"); ok {
		request.SetBasicAuth(user, password)
	}
	for i := 0; i < len(headers); i += 2 {
		if headers[i+1] != "" {
			request.Header.Add(headers[i], headers[i+1])
		}
	}
	request.Host = request.Header.Get("Host")
	return c.client.Do(request)
}

func (c *httpClient) tryCall(method, path string, body io.Reader, headers ...string) (httpReply, error) {
	response, err := c.open(method, path, body, headers...)
	if err != nil {
		return httpReply{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return httpReply{response.StatusCode, response.Header, content}, err
}

func (c *httpClient) tryPost(path, contentType string, body io.Reader) (httpReply, error) {
	return c.tryCall(http.MethodPost, path, body, "Content-Type", contentType)
}

func (c *httpClient) call(method, path, body string, headers ...string) httpReply {
	c.t.Helper()
	reply, err := c.tryCall(method, path, strings.NewReader(body), headers...)
	check(c.t, err)
	return reply
}

func (c *httpClient) post(path, contentType, body string) httpReply {
	c.t.Helper()
	return c.call(http.MethodPost, path, body, "Content-Type", contentType)
}

// begin starts a POST, and returns what waits for its answer.
func (c *httpClient) begin(path, body string, headers ...string) func() httpReply {
	var reply httpReply
	done := make(chan error, 1)
	go func() {
		var err error
		reply, err = c.tryCall(http.MethodPost, path, strings.NewReader(body), headers...)
		done <- err
	}()
	return func() httpReply {
		c.t.Helper()
		check(c.t, await(c.t, "the answer to "+path, done))
		return reply
	}
}

// rawPost sends a POST on a connection whose answer the caller may leave unread.
func (b *broker) rawPost(path string) *socket {
	b.t.Helper()
	request, err := http.NewRequest(http.MethodPost, b.http().base+path, nil)
	check(b.t, err)
	request.SetBasicAuth("guest", "guest")
	s := b.dial("http")
	check(b.t, request.Write(s.conn))
	return s
}

func (c *httpClient) expectStatus(reply httpReply, status int) {
	c.t.Helper()
	if reply.status != status {
		c.t.Fatalf("got status %d with %s, want %d", reply.status, abridge(string(reply.body)), status)
	}
}

// expectHeaders takes alternating names and values. An empty value means no such header.
func (c *httpClient) expectHeaders(reply httpReply, headers ...string) {
	c.t.Helper()
	for i := 0; i < len(headers); i += 2 {
		equal(c.t, headers[i], reply.header.Get(headers[i]), headers[i+1])
	}
}

func (c *httpClient) decode(reply httpReply, status int, into any) {
	c.t.Helper()
	c.expectStatus(reply, status)
	mediaType, _, _ := strings.Cut(reply.header.Get("Content-Type"), ";")
	equal(c.t, "Content-Type", mediaType, "application/json")
	decodeJSON(c.t, string(reply.body), into)
}

// expectCount checks for a 200 whose body is an object with this one number.
func (c *httpClient) expectCount(reply httpReply, name string, count int) {
	c.t.Helper()
	var got map[string]int
	c.decode(reply, http.StatusOK, &got)
	equal(c.t, "reply", got, map[string]int{name: count})
}

// expectError checks for an error in the one shape, whose message has each of these texts.
func (c *httpClient) expectError(reply httpReply, status int, causes ...string) {
	c.t.Helper()
	var failure struct{ Error, Message string }
	c.decode(reply, status, &failure)
	if failure.Error == "" || failure.Message == "" {
		c.t.Fatalf("an error needs a code and a cause: %s", reply.body)
	}
	expectMention(c.t, failure.Message, causes...)
}

// trySend posts one message after another, and returns how many were answered with 200.
func (c *httpClient) trySend(path string, bodies ...string) (int, error) {
	for i, body := range bodies {
		reply, err := c.tryPost(path, "", strings.NewReader(body))
		if err != nil {
			return i, err
		}
		if reply.status != http.StatusOK {
			return i, fmt.Errorf("status %d: %s", reply.status, reply.body)
		}
	}
	return len(bodies), nil
}

func (c *httpClient) publish(path string, bodies ...string) {
	c.t.Helper()
	check(c.t, errorOf(c.trySend(path, bodies...)))
}

// messages reads the reply to a receive, and decodes the bodies that are in base64.
func (c *httpClient) messages(reply httpReply) []httpMessage {
	c.t.Helper()
	var received struct{ Messages []httpMessage }
	c.decode(reply, http.StatusOK, &received)
	if received.Messages == nil {
		c.t.Fatalf("messages must be an array, even when empty: %s", reply.body)
	}
	for i, message := range received.Messages {
		received.Messages[i] = message.decoded(c.t)
	}
	return received.Messages
}

func (c *httpClient) receive(queue, query string) []httpMessage {
	c.t.Helper()
	return c.messages(c.post("/queues/"+queue+"/receive?"+query, "", ""))
}

// expect makes one receive, which must return exactly these messages.
func (c *httpClient) expect(queue, query string, want ...string) []httpMessage {
	c.t.Helper()
	messages := c.receive(queue, query)
	var got []string
	for _, message := range messages {
		got = append(got, message.Body)
	}
	equal(c.t, "received bodies", got, want)
	return messages
}

// settle posts the messages' receipts to ack, nack or extend, which may have a query.
func (c *httpClient) settle(queue, action string, messages ...httpMessage) httpReply {
	c.t.Helper()
	var receipts []string
	for _, message := range messages {
		receipts = append(receipts, message.Receipt)
	}
	return c.post("/queues/"+queue+"/"+action, "application/json", encodeJSON(c.t, map[string][]string{"receipts": receipts}))
}

func (c *httpClient) postAck(queue string, messages ...httpMessage) httpReply {
	c.t.Helper()
	return c.settle(queue, "ack", messages...)
}

func (c *httpClient) ack(queue string, messages ...httpMessage) {
	c.t.Helper()
	c.expectCount(c.postAck(queue, messages...), "acknowledged", len(messages))
}

// bind binds a queue to an MQTT topic filter with PUT, or unbinds it with DELETE.
func (c *httpClient) bind(method, queue, filter string) {
	c.t.Helper()
	c.expectStatus(c.call(method, "/queues/"+queue+"/topics/"+topicPath(filter), ""), http.StatusNoContent)
}

// boundQueue creates a queue that is bound to these topic filters.
func (c *httpClient) boundQueue(filters ...string) string {
	c.t.Helper()
	queue := unique()
	c.expectStatus(c.call(http.MethodPut, "/queues/"+queue, ""), http.StatusCreated)
	for _, filter := range filters {
		c.bind(http.MethodPut, queue, filter)
	}
	return queue
}

// take waits for one message.
func (c *httpClient) take(queue string) httpMessage {
	c.t.Helper()
	messages := c.receive(queue, "wait=15")
	equal(c.t, "messages received", len(messages), 1)
	return messages[0]
}

// topicPath escapes a topic or filter, but for its slashes.
func topicPath(topic string) string { return (&url.URL{Path: topic}).EscapedPath() }
