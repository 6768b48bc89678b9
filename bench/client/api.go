package client

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
)

// apiPublisher has a template of just a key and a body, since a body in base64 cannot be patched.
type apiPublisher struct {
	httpPublisher
	// head and tail are what comes before the key and after the payload.
	head, tail []byte
	requests   []byte
}

const apiPayloadField = `","payload":"`

func dialAPIPublisher(ctx context.Context, e Endpoint, o PublishOptions) (Publisher, error) {
	c, err := dialHTTP(ctx, e)
	if err != nil {
		return nil, err
	}
	properties := map[string]any{"headers": maps.Collect(o.headers)}
	if o.Safe {
		properties["delivery_mode"] = 2
	}
	text, err := json.Marshal(properties)
	p := &apiPublisher{httpPublisher: httpPublisher{c, o}, tail: fmt.Appendf(nil, `","payload_encoding":"base64","properties":%s}`, text)}
	rest := p.appendRest(nil, p.Template().Frame)
	target := fmt.Sprintf("/api/exchanges/%s/%s/publish", url.PathEscape(e.VHost), cmp.Or(o.Exchange, "amq.default"))
	request := c.appendRequest(nil, http.MethodPost, target, jsonType, "", append([]byte(`{"routing_key":"`), rest...))
	p.head = request[:len(request)-len(rest)]
	return p, err
}

func (p *apiPublisher) Template() Template {
	t := newTemplate(append([]byte(p.options.Key), p.options.Body...), p.options.Key, p.options, 0)
	t.Confirmed = true
	return t
}

// appendRest appends what follows the head of a request.
func (p *apiPublisher) appendRest(dst, frame []byte) []byte {
	key, body := frame[:len(p.options.Key)], frame[len(p.options.Key):]
	dst = append(append(dst, key...), apiPayloadField...)
	return append(base64.StdEncoding.AppendEncode(dst, body), p.tail...)
}

func (p *apiPublisher) Send(frames []byte) error {
	p.requests = p.requests[:0]
	for frame := range slices.Chunk(frames, len(p.options.Key)+len(p.options.Body)) {
		p.requests = p.appendRest(append(p.requests, p.head...), frame)
	}
	return p.httpPublisher.Send(p.requests)
}

// Lister lists queues through the management API.
type Lister struct{ conn *httpConn }

// DialLister connects a Lister.
func DialLister(ctx context.Context, e Endpoint) (Lister, error) {
	c, err := dialHTTP(ctx, e)
	return Lister{c}, err
}

// Queues returns the JSON of all the vhost's queues, which is valid until the next call.
func (l Lister) Queues() ([]byte, error) {
	c := l.conn
	c.out = c.appendRequest(c.out, http.MethodGet, "/api/queues/"+url.PathEscape(c.endpoint.VHost), jsonType, "", nil)
	return c.response()
}
