package mqtt

import (
	"bytes"
	"strconv"
	"time"

	"github.com/warrenmq/warren/core/address"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/protocols/mqtt"
)

// encoder is the reverse of decoder. It leaves out what MQTT cannot carry.
type encoder struct {
	properties        mqtt.Properties
	name, text, value []byte
}

func (e *encoder) encode(m *message.Message) {
	e.properties = e.properties[:0]
	verbatim, fromMQTT := m.Properties().Get(message.Verbatim)
	if !fromMQTT {
		e.translate(m)
		return
	}
	for property := range mqtt.Properties(verbatim).All() {
		if property.ID != mqtt.MessageExpiry {
			e.properties = append(e.properties, property.Raw...)
		} else if _, expires := m.Properties().Get(message.Expiration); expires { // a dead letter does not
			e.addExpiry(m, int64(property.Number)*1000)
		}
	}
}

// addExpiry counts a lifetime in milliseconds down by the time that has passed [MQTT-3.3.2-6].
func (e *encoder) addExpiry(m *message.Message, lifetime int64) {
	left := max(lifetime-max(time.Now().UnixMilli()-m.Time(), 0), 0)
	e.properties = e.properties.AppendNumber(mqtt.MessageExpiry, uint32((left+999)/1000))
}

func (e *encoder) translate(m *message.Message) {
	var correlation, replyTo, replyKey []byte
	var headers message.Table
	for name, value := range m.Properties().All() {
		switch name {
		case message.ContentType:
			e.value = mqtt.AppendText(e.value[:0], value)
			e.add(mqtt.ContentType, e.value)
		case message.Expiration:
			lifetime, _ := strconv.ParseInt(alias.String(value), 10, 64) // it was checked when it was published
			e.addExpiry(m, lifetime)
		case message.CorrelationID:
			correlation = value
		case message.ReplyTo:
			replyTo = value
		case message.Headers:
			headers = value
		}
	}
	for f := range headers.All() {
		switch isText := f.Kind == message.String || f.Kind == message.Bytes; {
		case isText && string(f.Name) == address.CorrelationHeader:
			correlation = f.Value
		case isText && string(f.Name) == address.ReplyTopicHeader:
			replyKey = f.Value
		default:
			e.addUser(f)
		}
	}
	if correlation != nil {
		e.add(mqtt.CorrelationData, correlation)
	}
	if topic := message.TopicOfKey(replyKey, &e.value); topic != nil {
		e.add(mqtt.ResponseTopic, topic)
	} else if len(replyTo) > 0 {
		e.add(mqtt.ResponseTopic, e.responseTopic(replyTo))
	}
}

func (e *encoder) add(id mqtt.PropertyID, value []byte) {
	if len(value) <= mqtt.MaxStringLength {
		e.properties = e.properties.AppendBytes(id, value)
	}
}

func (e *encoder) addUser(f message.Field) {
	var expressible bool
	if e.text, expressible = f.AppendText(e.text[:0]); !expressible && f.Kind != message.Void {
		return
	}
	e.name, e.value = mqtt.AppendText(e.name[:0], f.Name), mqtt.AppendText(e.value[:0], e.text)
	if max(len(e.name), len(e.value)) <= mqtt.MaxStringLength {
		e.properties = e.properties.AppendUser(e.name, e.value)
	}
}

// responseTopic returns a topic on which a reply reaches an address.
func (e *encoder) responseTopic(replyTo []byte) []byte {
	switch to, ok := address.Parse(replyTo); {
	case ok && to.Kind == address.ReplyTopic:
		return to.Key
	case ok && to.Kind == address.Topic && bytes.IndexByte(to.Key, '/') < 0:
		if topic := message.TopicOfKey(to.Key, &e.value); topic != nil {
			return topic
		}
	}
	e.value = address.AppendEscaped(append(e.value[:0], replyPrefix...), replyTo, func(c byte) bool {
		return c < ' ' || c > '~' || c == '/' || c == '+' || c == '#'
	})
	return e.value
}
