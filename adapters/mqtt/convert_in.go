package mqtt

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/address"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/protocols/mqtt"
)

const (
	// replyPrefix starts a topic that stands for another protocol's reply address.
	replyPrefix = "$reply/"
	// maxShortText is the longest correlation id that every protocol can carry.
	maxShortText      = 255
	maxPropertiesSize = 1 << 20
)

var transient = message.Properties{}.Append(message.DeliveryMode, []byte{1})

// newMessage makes the core's form of a message. A signed message names its session.
func (c *connection) newMessage(p *mqtt.Publish, signed bool) (*message.Message, error) {
	if !message.IsTopic(p.Topic) {
		return nil, c.topicFault(p.Topic)
	}
	if message.TooDeep(p.Topic) {
		return nil, mqtt.Errorf(mqtt.TopicNameInvalid, "the topic has more than %d levels, which is the limit", message.MaxDepth)
	}
	if len(p.Properties) > maxPropertiesSize {
		return nil, mqtt.Errorf(mqtt.PacketTooLarge, "the properties take %d bytes, and the limit is %d", len(p.Properties), maxPropertiesSize)
	}
	if err := c.env.CheckSize(uint64(len(p.Payload))); err != nil {
		return nil, mqtt.Errorf(mqtt.PacketTooLarge, "%v", err)
	}
	e := message.Envelope{Exchange: alias.Bytes(message.TopicExchange), Key: p.Topic, KeyIsTopic: true, Retain: p.Retain}
	if e.SetQoS(p.QoS); p.QoS == 0 {
		e.Properties = transient
	}
	to, isReply := bytes.CutPrefix(p.Topic, []byte(replyPrefix))
	if isReply {
		e.Exchange, e.Key, e.KeyIsTopic = nil, address.Unescape(to), false
		// A device that is held to its topics must not reach every queue this way.
		if err := c.client.CheckTopic(p.Topic); err != nil && !core.IsReplyQueue(alias.String(e.Key)) && !namesExchange(e.Key) {
			return nil, err
		}
	}
	if len(p.Properties) == 0 && !signed {
		return message.New(&e, p.Payload), nil
	}
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	if d.properties = append(d.properties[:0], e.Properties...); signed {
		d.properties = d.properties.Append(message.Origin, alias.Bytes(c.origin))
	}
	if err := d.decode(p, isReply); err != nil {
		return nil, err
	}
	e.Properties = d.properties
	return message.New(&e, p.Payload), nil
}

// namesExchange reports whether the core will check a reply address as a publish to an exchange.
func namesExchange(text []byte) bool {
	to, ok := address.Parse(text)
	return ok && len(to.Exchange) > 0
}

func (c *connection) topicFault(topic []byte) error {
	if err := mqtt.CheckText(topic); err != nil {
		return err
	}
	if len(topic) == 0 && c.session != nil {
		return mqtt.Errorf(mqtt.ProtocolError, "PUBLISH has no topic")
	}
	return mqtt.Errorf(mqtt.TopicNameInvalid, "the topic %.80q is empty, or holds a wildcard, a control character or a non-character", topic)
}

// decoder turns MQTT's properties into the core's, reusing its memory.
type decoder struct {
	properties message.Properties
	headers    message.Table
	verbatim   mqtt.Properties
	scratch    []byte
	user       []mqtt.Property
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func (d *decoder) decode(p *mqtt.Publish, isReply bool) error {
	d.headers, d.verbatim, d.user = d.headers[:0], d.verbatim[:0], d.user[:0]
	reply := address.Address{Kind: address.ReplyTopic}
	for property := range p.Properties.All() {
		switch property.ID {
		case mqtt.TopicAlias, mqtt.WillDelay:
			continue
		case mqtt.PayloadFormat:
			if property.Number == 1 && !utf8.Valid(p.Payload) {
				return mqtt.Errorf(mqtt.PayloadFormatInvalid, "the payload is marked as UTF-8, and is not")
			}
		case mqtt.MessageExpiry:
			d.setExpiry(property.Number)
		case mqtt.ContentType:
			d.properties = d.properties.Append(message.ContentType, property.Value)
		case mqtt.ResponseTopic:
			reply.Key = property.Value
		case mqtt.CorrelationData:
			// A reply gives back what its requester could carry, text or not.
			if value := property.Value; len(value) <= maxShortText && (isReply || isText(value)) {
				d.properties = d.properties.Append(message.CorrelationID, value)
			} else {
				reply.Correlation = value
				d.headers = d.headers.Append(message.Field{Name: []byte(address.CorrelationHeader), Kind: message.Bytes, Value: value})
			}
		case mqtt.UserProperty:
			d.user = append(d.user, property)
		}
		d.verbatim = append(d.verbatim, property.Raw...)
	}
	if reply.Key != nil {
		d.scratch = reply.Append(d.scratch[:0])
		d.properties = d.properties.Append(message.ReplyTo, d.scratch)
		d.scratch = message.AppendKey(d.scratch[:0], reply.Key)
		d.headers = d.headers.AppendString(address.ReplyTopicHeader, alias.String(d.scratch))
	}
	if d.addUserHeaders(); len(d.headers) > 0 {
		d.properties = d.properties.Append(message.Headers, d.headers)
	}
	if len(d.verbatim) > 0 {
		d.properties = d.properties.Append(message.Verbatim, d.verbatim)
	}
	return nil
}

func (d *decoder) setExpiry(seconds uint32) {
	d.scratch = strconv.AppendInt(d.scratch[:0], min(int64(seconds)*1000, core.MaxTTL), 10)
	d.properties = d.properties.Append(message.Expiration, d.scratch)
	d.scratch = binary.BigEndian.AppendUint64(d.scratch[:0], uint64(time.Now().Unix()))
	d.properties = d.properties.Append(message.Timestamp, d.scratch)
}

// addUserHeaders keeps the first of each name, since the other protocols' clients would keep the last.
func (d *decoder) addUserHeaders() {
	if len(d.user) == 0 {
		return
	}
	seen := make(map[string]bool, 8)
	for f := range d.headers.All() {
		seen[alias.String(f.Name)] = true
	}
	for _, property := range d.user {
		if name := alias.String(property.Name); !seen[name] {
			seen[name] = true
			d.headers = d.headers.Append(message.Field{Name: property.Name, Kind: message.String, Value: property.Value})
		}
	}
	clear(d.user) // or the pool would pin a read buffer
}

func isText(value []byte) bool {
	return utf8.Valid(value) && !bytes.ContainsFunc(value, unicode.IsControl)
}
