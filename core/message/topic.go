package message

import (
	"bytes"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// TopicExchange is where MQTT's topics, STOMP's /topic/ and HTTP's topics live.
const TopicExchange = "amq.topic"

// RetainHeader is how protocols without a flag for it set Envelope.Retain.
const RetainHeader = "x-mqtt-retain"

// AsksToRetain reports whether headers have RetainHeader set, in any type that can say so.
func AsksToRetain(headers Table) bool {
	text, _ := headers.Get(RetainHeader).AppendText(make([]byte, 0, 8))
	if len(text) == 0 {
		return false
	}
	set, _ := strconv.ParseBool(string(text)) // what is no boolean is not true
	return set
}

// AppendKey appends the routing key of a topic.
func AppendKey(dst, topic []byte) []byte { return appendReplacing(dst, topic, '/', '.') }

// Topic returns the topic that the message was published to or, failing that,
// its routing key with slashes for dots, which it builds in *scratch. It
// returns nil for a key that is no legal topic.
func (m *Message) Topic(scratch *[]byte) []byte {
	if m.HasTopic() {
		return m.Encoded()[m.keyEnd():m.propertiesStart]
	}
	return TopicOfKey(m.Key(), scratch)
}

// TopicOfKey is Topic for a bare routing key.
func TopicOfKey(key []byte, scratch *[]byte) []byte {
	if !IsTopic(key) {
		return nil
	}
	*scratch = appendReplacing((*scratch)[:0], key, '.', '/')
	return *scratch
}

// IsTopic reports whether name is a legal topic: UTF-8 that is not empty, fits
// MaxKeySize, and holds no wildcard. Nor may it hold a control character or a
// non-character, on which MQTT lets a subscriber hang up, and some do.
func IsTopic(name []byte) bool {
	for rest := name; len(rest) > 0; {
		r, size := rune(rest[0]), 1
		if r < ' ' || r >= 0x7f {
			r, size = utf8.DecodeRune(rest)
			if size == 1 || unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r) {
				return false
			}
		} else if r == '+' || r == '#' {
			return false
		}
		rest = rest[size:]
	}
	return len(name) > 0 && len(name) <= MaxKeySize
}

func appendReplacing(dst, text []byte, from, to byte) []byte {
	start := len(dst)
	dst = append(dst, text...)
	for i, c := range text {
		if c == from {
			dst[start+i] = to
		}
	}
	return dst
}

// MaxDepth is the most levels that a topic, filter or key may have on a topic exchange.
const MaxDepth = 256

// TooDeep counts both dots and slashes, since each separates levels for some protocol.
func TooDeep(name []byte) bool {
	return len(name) >= MaxDepth && bytes.Count(name, []byte("."))+bytes.Count(name, []byte("/")) >= MaxDepth
}
