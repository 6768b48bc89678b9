package conformance

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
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
	Body        string `json:"body"`
	Encoding    string `json:"encoding"`
	Receipt     string `json:"receipt"`
	Redelivered bool   `json:"redelivered"`
	Exchange    string `json:"exchange"`
	RoutingKey  string `json:"routing_key"`
	ContentType string `json:"content_type"`
}

func (b *broker) http() *httpClient {
	b.t.Helper()
	warrenOnly(b.t)
	client := &http.Client{Transport: &http.Transport{}, Timeout: patience}
	b.t.Cleanup(client.CloseIdleConnections)
	return &httpClient{b.t, client, "http://" + b.addresses["http"] + "/v1", "guest:guest"}
}

func (c *httpClient) tryPost(path, contentType string, body io.Reader) (httpReply, error) {
	request, err := http.NewRequest(http.MethodPost, c.base+path, body)
	if err != nil {
		return httpReply{}, err
	}
	if user, password, ok := strings.Cut(c.login, ":"); ok {
		request.SetBasicAuth(user, password)
	}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return httpReply{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return httpReply{response.StatusCode, response.Header, content}, err
}

func (c *httpClient) post(path, contentType, body string) httpReply {
	c.t.Helper()
	reply, err := c.tryPost(path, contentType, strings.NewReader(body))
	check(c.t, err)
	return reply
}

func (c *httpClient) decode(reply httpReply, status int, into any) {
	c.t.Helper()
	equal(c.t, "status of "+abridge(string(reply.body)), reply.status, status)
	mediaType, _, _ := strings.Cut(reply.header.Get("Content-Type"), ";")
	equal(c.t, "Content-Type", mediaType, "application/json")
	check(c.t, json.Unmarshal(reply.body, into))
}

// expectCount checks for a 200 whose body is an object with this one number.
func (c *httpClient) expectCount(reply httpReply, name string, count int) {
	c.t.Helper()
	var got map[string]int
	c.decode(reply, http.StatusOK, &got)
	equal(c.t, "reply", got, map[string]int{name: count})
}

// expectError returns the error's message.
func (c *httpClient) expectError(reply httpReply, status int) string {
	c.t.Helper()
	var failure struct{ Error, Message string }
	c.decode(reply, status, &failure)
	if failure.Error == "" || failure.Message == "" {
		c.t.Fatalf("an error needs a code and a cause: %s", reply.body)
	}
	return failure.Message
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
		if message.Encoding != "utf8" {
			equal(c.t, "encoding", message.Encoding, "base64")
			body, err := base64.StdEncoding.DecodeString(message.Body)
			check(c.t, err)
			received.Messages[i].Body = string(body)
		}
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

func (c *httpClient) postAck(queue string, messages ...httpMessage) httpReply {
	c.t.Helper()
	var receipts []string
	for _, message := range messages {
		receipts = append(receipts, message.Receipt)
	}
	body, err := json.Marshal(map[string][]string{"receipts": receipts})
	check(c.t, err)
	return c.post("/queues/"+queue+"/ack", "application/json", string(body))
}

func (c *httpClient) ack(queue string, messages ...httpMessage) {
	c.t.Helper()
	c.expectCount(c.postAck(queue, messages...), "acknowledged", len(messages))
}
