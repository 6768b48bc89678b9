package http

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/warrenmq/warren/core/message"
)

const maxBatch = 10_000

type batchMessage struct {
	target
	Body        string         `json:"body"`
	Encoding    string         `json:"encoding"`
	Persistent  *bool          `json:"persistent"`
	Retain      bool           `json:"retain"`
	ContentType *string        `json:"content_type"`
	Properties  map[string]any `json:"properties"`
	Headers     map[string]any `json:"headers"`
}

func (s *Server) publishBatch(r *request) error {
	if err := s.admit(r); err != nil {
		return err
	}
	// Base64 makes a body a third larger.
	body, err := r.readBody(max(s.env.MaxMessageSize+s.env.MaxMessageSize/2, maxSmallBody))
	if err != nil {
		return err
	}
	const want = `{"messages":[{"queue":"orders","body":"..."}]}`
	var batch struct {
		Messages []batchMessage `json:"messages"`
	}
	// Counting first takes no memory, where megabytes of empty objects would take gigabytes.
	var counted struct{ Messages []ignored }
	switch err := decodeJSON(body, &counted, want); {
	case err != nil:
		return err
	case counted.Messages == nil:
		return refusal(http.StatusBadRequest, "want JSON like %s", want)
	case len(counted.Messages) > maxBatch:
		return refusal(http.StatusRequestEntityTooLarge, "the batch has %d messages, and the limit is %d", len(counted.Messages), maxBatch)
	}
	if err := decodeJSON(body, &batch, want); err != nil {
		return err
	}
	messages := make([]outgoing, len(batch.Messages))
	for i := range messages {
		if messages[i], err = batch.Messages[i].decode(s.env.MaxMessageSize); err != nil {
			return inMessage(i, err)
		}
	}
	return r.commit(messages, true)
}

type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

func inMessage(index int, err error) error { return fmt.Errorf("messages[%d]: %w", index, err) }

func (b *batchMessage) decode(maxSize int) (_ outgoing, err error) {
	body := []byte(b.Body)
	switch b.Encoding {
	case "", "utf8":
	case "base64":
		if body, err = base64.StdEncoding.DecodeString(b.Body); err != nil {
			return outgoing{}, refusal(http.StatusBadRequest, "the body is not base64: %v", err)
		}
	default:
		return outgoing{}, refusal(http.StatusBadRequest, `the encoding must be "utf8" or "base64", not %.32q`, b.Encoding)
	}
	if len(body) > maxSize {
		return outgoing{}, refusal(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", maxSize)
	}
	e := message.Envelope{Persistent: *cmp.Or(b.Persistent, new(true)), Retain: b.Retain}
	if b.Retain && b.Topic == nil {
		return outgoing{}, refusal(http.StatusBadRequest, `only a message to a "topic" can be retained`)
	}
	if e.Properties, err = b.properties(); err != nil {
		return outgoing{}, err
	}
	return b.message(&e, body)
}

func (b *batchMessage) properties() (p message.Properties, err error) {
	if b.ContentType != nil {
		p = p.Append(message.ContentType, []byte(*b.ContentType))
		delete(b.Properties, message.ContentType.String())
	}
	for _, h := range propertyHeaders {
		name := h.property.String()
		switch value := b.Properties[name].(type) {
		case nil:
		case string, json.Number:
			if p, err = appendProperty(p, h.property, fmt.Sprint(value)); err != nil {
				return nil, err
			}
		default:
			return nil, refusal(http.StatusBadRequest, "the property %s must be text or a number", name)
		}
		delete(b.Properties, name)
	}
	for name := range b.Properties {
		return nil, refusal(http.StatusBadRequest, "there is no property %.64q: your own belong in \"headers\"", name)
	}
	headers, err := tableOf(b.Headers, 0)
	if len(headers) > 0 {
		p = p.Append(message.Headers, headers)
	}
	return p, err
}
