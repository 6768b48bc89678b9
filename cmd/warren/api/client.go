// Package api is the command line's client for a broker's HTTP APIs, /api and /v1.
package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/warrenmq/warren/cmd/warren/exit"
)

// Client makes calls to one broker. With neither User nor Token it sends no credentials.
type Client struct {
	// URL has no credentials and no slash at its end. Errors show it.
	URL                   string
	User, Password, Token string
	// Timeout is how long an answer may take to begin.
	Timeout time.Duration
	// Transport is used directly, so that no redirect can take a password elsewhere.
	Transport http.RoundTripper
}

// NewTransport returns a Transport for a Client.
func NewTransport(config *tls.Config) http.RoundTripper {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config
	return transport
}

// Path joins segments, each of which may hold any name: Path("api", "queues", vhost, name).
func Path(segments ...string) string {
	var path strings.Builder
	for _, segment := range segments {
		if segment == "." || segment == ".." { // a proxy would resolve them
			path.WriteString("/" + strings.Repeat("%2E", len(segment)))
		} else {
			path.WriteString("/" + url.PathEscape(segment))
		}
	}
	return path.String()
}

// Request is one call.
type Request struct {
	Method string // GET if empty
	Path   string // from Path
	Query  url.Values
	Header http.Header
	// Body is sent as it is if it is an io.Reader, and otherwise as JSON.
	Body any
	// Slow exempts the call from the client's Timeout.
	Slow bool
}

// Get decodes what is at a path.
func (c *Client) Get(ctx context.Context, path string, into any) error {
	_, err := c.Call(ctx, Request{Path: path}, into)
	return err
}

// Names returns the names in a list.
func (c *Client) Names(ctx context.Context, path string) (names []string, err error) {
	var items []struct{ Name string }
	_, err = c.Call(ctx, Request{Path: path, Query: url.Values{"columns": {"name"}}}, &items)
	for _, item := range items {
		names = append(names, item.Name)
	}
	return names, err
}

// Call decodes the answer's JSON, unless into is nil, and returns its HTTP status.
func (c *Client) Call(ctx context.Context, r Request, into any) (status int, err error) {
	answer, err := c.Open(ctx, r)
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err == nil && into != nil {
		if err = Decode(body, into); err != nil {
			err = fmt.Errorf("%s does not answer as a broker does: check --url (%w)", c.URL, err)
		}
	}
	return answer.StatusCode, err
}

// Decode keeps every digit of a number whose type is not known.
func Decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// Open returns a successful answer, whose body the caller must close. Any other is an *Error.
// Failures to connect and to read have the status exit.Unreachable.
func (c *Client) Open(ctx context.Context, r Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	request, err := c.newRequest(ctx, &r)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	if !r.Slow {
		defer time.AfterFunc(c.Timeout, func() {
			cancel(exit.Unreachable.Errorf("%s has not answered in %v: check the broker, or raise --request-timeout", c.URL, c.Timeout))
		}).Stop()
	}
	answer, err := c.Transport.RoundTrip(request)
	if err != nil {
		defer cancel(nil)
		return nil, causeOr(ctx, c.unreachable(err))
	}
	answer.Body = &answerBody{answer.Body, c, ctx, cancel}
	if answer.StatusCode >= http.StatusMultipleChoices {
		defer answer.Body.Close()
		return nil, c.refusal(answer)
	}
	return answer, nil
}

func (c *Client) newRequest(ctx context.Context, r *Request) (*http.Request, error) {
	// A path with a hole would name another call, such as the one for all queues.
	if strings.Contains(r.Path+"/", "//") {
		return nil, exit.Usage.Errorf("a name cannot be empty")
	}
	body, isReader := r.Body.(io.Reader)
	if !isReader && r.Body != nil {
		text, err := json.Marshal(r.Body)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(text)
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, c.URL+r.Path, body)
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = r.Query.Encode()
	request.Header.Set("User-Agent", "warren")
	if !isReader && r.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(request.Header, r.Header)
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	} else if c.User != "" {
		request.SetBasicAuth(c.User, c.Password)
	}
	return request, nil
}

// causeOr prefers the reason for which a call was stopped to the error that stopping it made.
func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// answerBody explains errors in reading, and ends the request's context.
type answerBody struct {
	io.ReadCloser
	client *Client
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (b *answerBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = causeOr(b.ctx, exit.Unreachable.Errorf("lost the connection to %s: %w", b.client.URL, err))
	}
	return n, err
}

func (b *answerBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
