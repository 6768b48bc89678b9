package http

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"io"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
)

type messageJSON struct {
	Body     string `json:"body"`
	Encoding string `json:"encoding"`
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
		Body: alias.String(m.Body()), Encoding: "utf8", Persistent: m.Persistent(),
		Exchange: alias.String(m.Exchange()), RoutingKey: alias.String(m.Key()),
	}
	if !isText(m.Body()) {
		encoded.Body, encoded.Encoding = base64.StdEncoding.EncodeToString(m.Body()), "base64"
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
			encoded.Headers = encodeField(property.Field(value))
		default:
			if encoded.Properties == nil {
				encoded.Properties = map[string]any{}
			}
			encoded.Properties[property.String()] = encodeField(property.Field(value))
		}
	}
	return encoded
}

// isText rules out control characters, which would take six bytes each in JSON.
func isText(body []byte) bool {
	return utf8.Valid(body) && !slices.ContainsFunc(body, func(c byte) bool { return c < ' ' && c != '\t' && c != '\r' && c != '\n' })
}

// writeMessages encodes one message at a time, and so holds only one's text.
func writeMessages(w io.Writer, deliveries []core.Delivery, l *lease) error {
	out := bufio.NewWriterSize(w, 16<<10) // it keeps the first error for Flush
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_, _ = out.WriteString(`{"messages":[`)
	for i, d := range deliveries {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		encoded := encodeMessage(d.Message)
		encoded.leaseJSON = &leaseJSON{l.receipt(i), d.Redelivered}
		if err := encoder.Encode(encoded); err != nil {
			return err
		}
	}
	_, _ = out.WriteString("]}\n")
	return out.Flush()
}

func encodeField(f message.Field) any {
	switch f.Kind {
	case message.String:
		return alias.String(f.Value)
	case message.Bytes:
		return f.Value // as base64
	case message.Nested:
		object := map[string]any{}
		for member := range message.Table(f.Value).All() {
			if _, repeated := object[string(member.Name)]; !repeated {
				object[string(member.Name)] = encodeField(member)
			}
		}
		return object
	case message.Array:
		array := []any{}
		for element := range message.Table(f.Value).All() {
			array = append(array, encodeField(element))
		}
		return array
	}
	text, ok := f.AppendText(nil)
	if number, _ := f.Float(); !ok || math.IsNaN(number) || math.IsInf(number, 0) {
		return nil
	}
	return json.RawMessage(text)
}
