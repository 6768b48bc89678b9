package http

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"unicode/utf8"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
)

// messageJSON is written by a messageWriter, which fills in the body.
type messageJSON struct {
	Body     struct{} `json:"body,omitzero"`
	Encoding string   `json:"encoding"`
	*leaseJSON
	Retained    bool   `json:"retained,omitempty"`
	Persistent  bool   `json:"persistent"`
	Exchange    string `json:"exchange"`
	RoutingKey  string `json:"routing_key"`
	Topic       string `json:"topic,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	// Properties holds the rest, by their names in AMQP.
	Properties map[string]any `json:"properties,omitempty"`
	Headers    any            `json:"headers,omitempty"`
}

// leaseJSON is the part that an event does not have.
type leaseJSON struct {
	Receipt     string `json:"receipt"`
	Redelivered bool   `json:"redelivered"`
}

func encodeMessage(m *message.Message) messageJSON {
	encoded := messageJSON{
		Encoding: "utf8", Persistent: m.Persistent(),
		Exchange: alias.String(m.Exchange()), RoutingKey: alias.String(m.Key()),
	}
	if !message.IsText(m.Body()) {
		encoded.Encoding = "base64"
	}
	if encoded.Exchange == message.TopicExchange {
		encoded.Topic = alias.String(m.Topic(new([]byte)))
	}
	for property, value := range m.Properties().All() {
		switch property {
		case message.DeliveryMode:
		case message.ContentType:
			encoded.ContentType = alias.String(value)
		case message.Headers:
			encoded.Headers = property.Field(value).JSON()
		default:
			if encoded.Properties == nil {
				encoded.Properties = map[string]any{}
			}
			encoded.Properties[property.String()] = property.Field(value).JSON()
		}
	}
	return encoded
}

// bodyPiece is how much of a body is encoded at a time. Base64 needs a multiple of three.
const bodyPiece = 3 << 12

// messageWriter writes messages as JSON, so that a slow client costs no copy of a body.
type messageWriter struct {
	// out keeps the first error for Flush.
	out     *bufio.Writer
	scratch bytes.Buffer
	encoder *json.Encoder
}

func newMessageWriter(w io.Writer, messages int) *messageWriter {
	mw := &messageWriter{out: bufio.NewWriterSize(w, min(1+messages, 64)<<9)}
	mw.encoder = json.NewEncoder(&mw.scratch)
	mw.encoder.SetEscapeHTML(false)
	return mw
}

// encode returns a value's text, and a newline, until it is called again.
func (w *messageWriter) encode(value any) []byte {
	w.scratch.Reset()
	_ = w.encoder.Encode(value) // Field.JSON makes nothing that could fail
	return w.scratch.Bytes()
}

func (w *messageWriter) write(rest *messageJSON, body []byte) {
	_, err := w.out.WriteString(`{"body":"`)
	for len(body) > 0 && err == nil {
		n := min(len(body), bodyPiece)
		if rest.Encoding == "base64" {
			w.scratch.Reset()
			w.scratch.Grow(base64.StdEncoding.EncodedLen(n))
			_, err = w.out.Write(base64.StdEncoding.AppendEncode(w.scratch.AvailableBuffer(), body[:n]))
		} else {
			for n < len(body) && !utf8.RuneStart(body[n]) {
				n++
			}
			quoted := w.encode(alias.String(body[:n]))
			_, err = w.out.Write(quoted[1 : len(quoted)-2])
		}
		body = body[n:]
	}
	_, _ = w.out.WriteString(`",`)
	_, _ = w.out.Write(w.encode(rest)[1:])
}

func writeMessages(to io.Writer, deliveries []core.Delivery, l *lease) error {
	w := newMessageWriter(to, len(deliveries))
	_, _ = w.out.WriteString(`{"messages":[`)
	for i, d := range deliveries {
		if i > 0 {
			_ = w.out.WriteByte(',')
		}
		encoded := encodeMessage(d.Message)
		encoded.leaseJSON = &leaseJSON{l.receipt(i), d.Redelivered}
		w.write(&encoded, d.Message.Body())
	}
	_, _ = w.out.WriteString("]}\n")
	return w.out.Flush()
}
