package management

import (
	"encoding/base64"
	"unicode/utf8"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

// messageJSON is RabbitMQ's form of a message, with a few fields more.
type messageJSON struct {
	ID          string         `json:"id,omitempty"`
	Exchange    string         `json:"exchange"`
	RoutingKey  string         `json:"routing_key"`
	Topic       string         `json:"topic,omitempty"`
	Redelivered bool           `json:"redelivered"`
	Persistent  bool           `json:"persistent"`
	Time        int64          `json:"time"`
	Properties  map[string]any `json:"properties"`
	Size        int            `json:"payload_bytes"`
	Payload     string         `json:"payload"`
	Encoding    string         `json:"payload_encoding"`
}

func describeMessage(g core.Glimpse) messageJSON {
	m := g.Message
	described := messageJSON{
		ID: g.ID, Exchange: string(m.Exchange()), RoutingKey: string(m.Key()), Redelivered: g.Redelivered,
		Persistent: m.Persistent(), Time: m.Time(), Properties: map[string]any{}, Size: g.BodySize,
	}
	if described.Exchange == message.TopicExchange {
		described.Topic = string(m.Topic(new([]byte)))
	}
	for property, value := range m.Properties().All() {
		described.Properties[property.String()] = property.Field(value).JSON()
	}
	// Text stays text where it was cut within a character.
	text := m.Body()
	for cut := 0; len(m.Body()) < g.BodySize && cut < utf8.UTFMax-1 && !utf8.Valid(text); cut++ {
		text = text[:len(text)-1]
	}
	if described.Payload, described.Encoding = string(text), "string"; !utf8.Valid(text) {
		described.Payload, described.Encoding = base64.StdEncoding.EncodeToString(m.Body()), "base64"
	}
	return described
}

// addressJSON is what a route depends on. Topic takes the place of the key, as for MQTT.
type addressJSON struct {
	RoutingKey *string `json:"routing_key"`
	Topic      *string `json:"topic"`
	Properties table   `json:"properties"`
}

const maxKeySize = 255

var errLongKey = badRequest("routing_key is longer than %d bytes", maxKeySize)

// envelope ignores properties that it does not know, as RabbitMQ does.
func (a *addressJSON) envelope(exchange string) (e message.Envelope, err error) {
	switch {
	case len(exchange) > core.MaxNameSize:
		return e, errNotFound
	case (a.Topic == nil) == (a.RoutingKey == nil):
		return e, badRequest("give routing_key or topic")
	case a.Topic != nil && !message.IsTopic([]byte(*a.Topic)):
		return e, badRequest("%.300q is not a topic: that is not empty, and has no + or #", *a.Topic)
	case a.Topic != nil:
		e.Key, e.KeyIsTopic = []byte(*a.Topic), true
	case len(*a.RoutingKey) > maxKeySize:
		return e, errLongKey
	default:
		e.Key = []byte(*a.RoutingKey)
	}
	e.Exchange = []byte(exchange)
	for property := message.ContentType; property <= message.ClusterID; property++ {
		if f := message.Table(a.Properties).Get(property.String()); f.Present() && f.Kind != message.Void {
			if err := setProperty(&e, property, f); err != nil {
				return e, err
			}
		}
	}
	return e, nil
}

func setProperty(e *message.Envelope, property message.Property, f message.Field) (err error) {
	text, isText := f.AppendText(nil)
	switch {
	case property == message.Headers && f.Kind == message.Nested:
		e.Properties, e.Retain = e.Properties.Append(property, f.Value), message.AsksToRetain(f.Value)
	case property == message.Headers || !isText:
		return badRequest("the property %v has the wrong type", property)
	case property == message.DeliveryMode && string(text) != "1" && string(text) != "2":
		return badRequest("delivery_mode must be 1 or 2")
	case property == message.DeliveryMode:
		e.Properties, e.Persistent = e.Properties.Append(property, []byte{text[0] - '0'}), text[0] == '2'
	default:
		if e.Properties, err = e.Properties.AppendText(property, text); err != nil {
			return badRequest("the property %v %v", property, err)
		}
	}
	return nil
}
