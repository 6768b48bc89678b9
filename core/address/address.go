// Package address reads and writes the text that says where a message is to go. It
// is RabbitMQ's syntax for STOMP destinations, and in every protocol the form of a
// reply address, which is how any responder can answer any requester.
package address

import (
	"bytes"
	"encoding/base64"
	"net/url"

	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
)

// Kind is what an address names.
type Kind int

// The kinds of address.
const (
	// Queue is a queue that STOMP creates if need be.
	Queue Kind = iota + 1
	// ExistingQueue and ReplyQueue are never created.
	ExistingQueue
	ReplyQueue
	// TempQueue is a name that means something only within one STOMP connection.
	TempQueue
	// Topic is a routing key on the topic exchange.
	Topic
	// Exchange is a routing key, which may be empty, on any exchange.
	Exchange
	// ReplyTopic is a topic with its slashes.
	ReplyTopic
)

var prefixes = [...]string{
	Queue: "/queue/", ExistingQueue: "/amq/queue/", ReplyQueue: "/reply-queue/", TempQueue: "/temp-queue/",
	Topic: "/topic/", Exchange: "/exchange/", ReplyTopic: "/reply-topic",
}

// CorrelationHeader holds correlation data that is not short text.
const CorrelationHeader = "x-correlation-id"

// ReplyTopicHeader is how RabbitMQ shows a response topic, as a routing key.
const ReplyTopicHeader = "x-reply-to-topic"

const maxExchangeSize = 255

// Address is a destination. Its slices may point into the text that it was read from.
type Address struct {
	Kind          Kind
	Exchange, Key []byte
	// Correlation is what a ReplyTopic puts back on the reply, since a responder
	// would not think of copying CorrelationHeader.
	Correlation []byte
}

// Parse reports false for text that is no address. A bare name is a Queue.
func Parse(text []byte) (a Address, ok bool) {
	a.Kind = Queue
	for kind := Queue; kind <= ReplyTopic; kind++ {
		if rest, found := bytes.CutPrefix(text, alias.Bytes(prefixes[kind])); found {
			a.Kind, text = kind, rest
			break
		}
	}
	switch a.Kind {
	case ReplyTopic:
		return parseReplyTopic(text)
	case Topic:
		a.Exchange = alias.Bytes(message.TopicExchange)
	case Exchange:
		a.Exchange, text, _ = bytes.Cut(text, []byte("/"))
		a.Exchange = Unescape(a.Exchange)
	}
	a.Key = Unescape(text)
	return a, (len(a.Key) > 0 || len(a.Exchange) > 0 && a.Kind == Exchange) && bytes.IndexByte(text, '/') < 0 &&
		len(a.Key) <= message.MaxKeySize && len(a.Exchange) <= maxExchangeSize
}

func parseReplyTopic(text []byte) (Address, bool) {
	parameter, topic, _ := bytes.Cut(text, []byte("/"))
	encoded, found := bytes.CutPrefix(parameter, []byte(";"))
	correlation, err := base64.RawURLEncoding.AppendDecode(nil, encoded)
	return Address{ReplyTopic, alias.Bytes(message.TopicExchange), topic, correlation},
		(found || len(parameter) == 0) && err == nil && message.IsTopic(topic)
}

// Of returns where a message was published to.
func Of(m *message.Message) Address {
	a := Address{Kind: Exchange, Exchange: m.Exchange(), Key: m.Key()}
	switch string(a.Exchange) {
	case "":
		a.Kind = Queue
	case message.TopicExchange:
		a.Kind = Topic
	}
	return a
}

// Append is the reverse of Parse.
func (a Address) Append(dst []byte) []byte {
	dst = append(dst, prefixes[a.Kind]...)
	switch a.Kind {
	case ReplyTopic:
		if len(a.Correlation) > 0 {
			dst = base64.RawURLEncoding.AppendEncode(append(dst, ';'), a.Correlation)
		}
		return append(append(dst, '/'), a.Key...)
	case Exchange:
		if dst = appendName(dst, a.Exchange); len(a.Key) > 0 {
			dst = append(dst, '/')
		}
	}
	return appendName(dst, a.Key)
}

// Direct sends an envelope, which has its properties by now, to the address.
func (a Address) Direct(e *message.Envelope) {
	e.Exchange, e.Key, e.KeyIsTopic = a.Exchange, a.Key, a.Kind == ReplyTopic
	if len(a.Correlation) > 0 {
		e.Properties = e.Properties.With(message.Headers, e.Properties.Headers().Without(CorrelationHeader).
			Append(message.Field{Name: []byte(CorrelationHeader), Kind: message.Bytes, Value: a.Correlation}))
	}
}

func appendName(dst, name []byte) []byte {
	if bytes.IndexByte(name, '/') < 0 && bytes.IndexByte(name, '%') < 0 {
		return append(dst, name...)
	}
	return AppendEscaped(dst, name, func(c byte) bool { return c == '/' })
}

// AppendEscaped percent-encodes the percent sign, and the bytes that are special.
func AppendEscaped(dst, text []byte, special func(byte) bool) []byte {
	const digits = "0123456789ABCDEF"
	for _, c := range text {
		if c == '%' || special(c) {
			dst = append(dst, '%', digits[c>>4], digits[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// Unescape undoes AppendEscaped. Text with a percent sign that starts no escape
// stands for itself, as in RabbitMQ.
func Unescape(text []byte) []byte {
	if bytes.IndexByte(text, '%') < 0 {
		return text
	}
	if unescaped, err := url.PathUnescape(alias.String(text)); err == nil {
		return alias.Bytes(unescaped)
	}
	return text
}
