package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const (
	maxReceive   = 1000
	waitSeconds  = "20"
	leaseSeconds = "300"
	maxErrorText = 200
	jsonType     = "application/json"
)

// httpConn is one connection, on which requests can be pipelined.
type httpConn struct {
	*conn
	endpoint Endpoint
	reader   *bufio.Reader
	body     bytes.Buffer
}

func dialHTTP(ctx context.Context, e Endpoint) (*httpConn, error) {
	socket, err := dial(ctx, e)
	if err != nil {
		return nil, err
	}
	c := &httpConn{conn: socket, endpoint: e}
	c.reader = bufio.NewReader(c)
	return c, nil
}

// Read feeds the response parser, sending and flushing first as the other protocols do.
func (c *httpConn) Read(p []byte) (int, error) {
	if len(c.in) == 0 {
		if err := c.fill(0); err != nil {
			return 0, err
		}
	}
	n := copy(p, c.in)
	c.in = c.in[n:]
	return n, nil
}

// appendRequest takes a target that is escaped, and more headers as whole lines.
func (c *httpConn) appendRequest(dst []byte, method, target, contentType, headers string, body []byte) []byte {
	e := c.endpoint
	login := base64.StdEncoding.EncodeToString([]byte(e.User + ":" + e.Password))
	return append(fmt.Appendf(dst,
		"%s %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Basic %s\r\nContent-Type: %s\r\n%sContent-Length: %d\r\n\r\n",
		method, target, e.Address, login, contentType, headers, len(body)), body...)
}

func (c *httpConn) target(path string, query url.Values) string {
	if c.endpoint.VHost != "/" {
		query.Set("vhost", c.endpoint.VHost)
	}
	return (&url.URL{Path: "/v1/" + path, RawQuery: query.Encode()}).RequestURI()
}

// response reads a response and returns its body, which is valid until the next.
func (c *httpConn) response() ([]byte, error) {
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	c.body.Reset()
	if _, err := io.Copy(&c.body, response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusUnauthorized {
		return nil, fmt.Errorf("HTTP login as %q failed: %q", c.endpoint.User, response.Status)
	}
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("the broker answered %q %q", response.Status, bytes.TrimSpace(c.body.Next(maxErrorText)))
	}
	return c.body.Bytes(), nil
}

func (c *httpConn) Leave() { _ = c.socket.Close() }

type httpPublisher struct {
	*httpConn
	options PublishOptions
}

func dialHTTPPublisher(ctx context.Context, e Endpoint, o PublishOptions) (Publisher, error) {
	c, err := dialHTTP(ctx, e)
	return &httpPublisher{c, o}, err
}

func (p *httpPublisher) Template() Template {
	o := p.options
	key, path := o.Key, "queues/"+o.Key+"/messages"
	if o.Exchange == TopicExchange {
		key = topicOf(o.Key)
		path = "topics/" + key
	}
	var headers strings.Builder
	for name, value := range o.headers {
		fmt.Fprintf(&headers, "Warren-Header-%s: %s\r\n", name, value)
	}
	t := newTemplate(p.appendRequest(nil, http.MethodPost, p.target(path, url.Values{}), "application/octet-stream", headers.String(), o.Body), key, o, 0)
	t.Confirmed = true
	return t
}

func (p *httpPublisher) Listen(confirms Confirms) error {
	p.stream(confirms.Flush)
	for {
		if _, err := p.response(); err != nil {
			return err
		}
		if err := confirms.Confirm(confirms.Oldest(), false); err != nil {
			return err
		}
	}
}

// httpConsumer long-polls one queue. The API has no automatic acknowledgement,
// so each batch is acknowledged whether or not the load is safe.
type httpConsumer struct {
	*httpConn
	queuePath string
	batch     int
}

func dialHTTPConsumer(ctx context.Context, e Endpoint, o ConsumeOptions) (Consumer, error) {
	c, err := dialHTTP(ctx, e)
	return &httpConsumer{httpConn: c, queuePath: "queues/" + o.Sources[0], batch: min(o.Prefetch, maxReceive)}, err
}

func (c *httpConsumer) Consume(sink Sink) error {
	c.stream(func() {})
	sink.Subscribed()
	query := url.Values{"max": {strconv.Itoa(c.batch)}, "wait": {waitSeconds}, "lease": {leaseSeconds}}
	receive := c.appendRequest(nil, http.MethodPost, c.target(c.queuePath+"/receive", query), jsonType, "", nil)
	for {
		c.out = append(c.out, receive...)
		receipts, err := c.receive(sink)
		if err == nil && len(receipts) > 0 {
			err = c.acknowledge(receipts)
		}
		if err != nil {
			return err
		}
		// Only now may the run end, or Leave would cut off the acknowledgement.
		sink.Flush()
	}
}

func (c *httpConsumer) receive(sink Sink) (receipts []string, err error) {
	text, err := c.response()
	if err != nil || len(text) == 0 {
		return nil, err
	}
	var answer struct {
		Messages []struct{ Body, Encoding, Receipt string }
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return nil, fmt.Errorf("the answer to receive is malformed: %w", err)
	}
	for _, m := range answer.Messages {
		body := []byte(m.Body)
		if m.Encoding == "base64" {
			if body, err = base64.StdEncoding.AppendDecode(nil, body); err != nil {
				return nil, fmt.Errorf("damaged message: %w", err)
			}
		}
		if err := sink.Message(0, body); err != nil {
			return nil, err
		}
		receipts = append(receipts, m.Receipt)
	}
	return receipts, nil
}

func (c *httpConsumer) acknowledge(receipts []string) error {
	body, err := json.Marshal(map[string][]string{"receipts": receipts})
	if err != nil {
		return err
	}
	c.out = c.appendRequest(c.out, http.MethodPost, c.target(c.queuePath+"/ack", url.Values{}), jsonType, "", body)
	_, err = c.response()
	return err
}
