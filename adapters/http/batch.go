package http

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/jsontext"
)

const (
	maxBatch = 10_000
	// maxObjectSize limits the text of headers and properties, which grows manyfold when decoded.
	maxObjectSize = 128 << 10
)

type batchMessage struct {
	target
	Body        string  `json:"body"`
	Encoding    string  `json:"encoding"`
	Persistent  *bool   `json:"persistent"`
	Retain      bool    `json:"retain"`
	ContentType *string `json:"content_type"`
	Properties  object  `json:"properties"`
	Headers     object  `json:"headers"`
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
	batch := struct {
		Messages batchList `json:"messages"`
	}{batchList{maxSize: s.env.MaxMessageSize}}
	const want = `{"messages":[{"queue":"orders","body":"..."}]}`
	if err := decodeJSON(body, &batch, want); err != nil {
		return err
	} else if batch.Messages.decoded == nil {
		return refusal(http.StatusBadRequest, "want JSON like %s", want)
	}
	return r.commit(batch.Messages.decoded, true)
}

// batchList decodes one message at a time, so that it can stop at the limit and say which is wrong.
type batchList struct {
	maxSize int
	decoded []outgoing
}

func (l *batchList) UnmarshalJSON(text []byte) error {
	decoder := jsontext.NewDecoder(text, true)
	if opening, _ := decoder.Token(); opening != json.Delim('[') || l.decoded != nil {
		return refusal(http.StatusBadRequest, `give "messages" once, as an array`)
	}
	for l.decoded = []outgoing{}; decoder.More(); {
		if len(l.decoded) == maxBatch {
			return refusal(http.StatusRequestEntityTooLarge, "the batch has more than %d messages, which is the limit", maxBatch)
		}
		var given batchMessage
		var m outgoing
		err := wantJSON(jsontext.Explain(decoder.Decode(&given), nil), `{"queue":"orders","body":"..."}`)
		if err == nil {
			m, err = given.decode(l.maxSize)
		}
		if err != nil {
			return inMessage(len(l.decoded), err)
		}
		l.decoded = append(l.decoded, m)
	}
	return nil
}

type object map[string]any

func (o *object) UnmarshalJSON(text []byte) error {
	if *o != nil {
		return refusal(http.StatusBadRequest, "give headers, properties or arguments only once")
	}
	if len(text) > maxObjectSize {
		return refusal(http.StatusRequestEntityTooLarge, "headers or properties take %d bytes, and the limit is %d", len(text), maxObjectSize)
	}
	return jsontext.Unmarshal(text, (*map[string]any)(o), true)
}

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
	if err := b.complete(&e); err != nil {
		return outgoing{}, err
	}
	return outgoing{message.New(&e, body), b.Queue != nil}, nil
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
	headers, err := tableOf(b.Headers)
	if len(headers) > 0 {
		p = p.Append(message.Headers, headers)
	}
	return p, err
}
