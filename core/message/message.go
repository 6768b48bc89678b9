// Package message is the protocol-neutral message. Every adapter converts to
// and from this form only, and it is also the form that is stored.
package message

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
)

// MaxKeySize is the longest routing key or topic, in bytes.
const MaxKeySize = math.MaxUint16

// The encoded form is a fixed header and then its variable parts:
//
//	flags u8 | exchange size u8 | key size u16 | properties size u32 | time i64
//	exchange | key | topic (if flagged; as long as the key) | properties | body
const headerSize = 16

const (
	flagPersistent = 1 << iota
	flagTopic
	flagDeadLettered
	flagRetried
	flagExactlyOnce
	flagRetain
)

// Envelope is everything in a message but its body.
type Envelope struct {
	// Exchange has at most 255 bytes.
	Exchange []byte
	// Key is the routing key, of at most MaxKeySize bytes.
	Key []byte
	// KeyIsTopic says that Key is a legal topic, with slashes. The message keeps it
	// as it is, and derives its routing key from it.
	KeyIsTopic bool
	Persistent bool
	// ExactlyOnce holds a persistent message back until it is safe.
	ExactlyOnce bool
	// Retain makes it the message that later subscribers to its topic get first.
	Retain     bool
	Properties Properties

	// The rest is the broker's to set.

	// Time is when the message entered its queues, in milliseconds since 1970.
	Time int64
	// DeadLettered says that the x-death header is the broker's own, and Retried
	// says so of x-delivery-count.
	DeadLettered, Retried bool
}

func (e *Envelope) size() int {
	size := headerSize + len(e.Exchange) + len(e.Key) + len(e.Properties)
	if e.KeyIsTopic {
		size += len(e.Key)
	}
	return size
}

func (e *Envelope) appendTo(dst []byte) []byte {
	flags := flagIf(e.Persistent, flagPersistent) | flagIf(e.KeyIsTopic, flagTopic) |
		flagIf(e.DeadLettered, flagDeadLettered) | flagIf(e.Retried, flagRetried) |
		flagIf(e.ExactlyOnce, flagExactlyOnce) | flagIf(e.Retain, flagRetain)
	dst = append(dst, flags, byte(len(e.Exchange)))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(len(e.Key)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(e.Properties)))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(e.Time))
	dst = append(dst, e.Exchange...)
	if e.KeyIsTopic {
		dst = AppendKey(dst, e.Key)
	}
	dst = append(dst, e.Key...)
	return append(dst, e.Properties...)
}

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

// New makes a message from copies of its parts.
func New(e *Envelope, body []byte) *Message {
	return seal(append(e.appendTo(newBlock(e.size()+len(body))), body...))
}

var errTruncated = errors.New("message is shorter than its header says")

// Decode makes a message from a copy of what Encoded returned.
func Decode(encoded []byte) (*Message, error) {
	if len(encoded) >= headerSize {
		if m := seal(append(newBlock(len(encoded)), encoded...)); m != nil {
			return m, nil
		}
	}
	return nil, errTruncated
}

// Envelope returns what New would need, with Body, to make the message again.
func (m *Message) Envelope() Envelope {
	return Envelope{
		Exchange: m.Exchange(), Key: m.Encoded()[int(m.propertiesStart)-m.keySize() : m.propertiesStart],
		KeyIsTopic: m.HasTopic(), Persistent: m.Persistent(), ExactlyOnce: m.ExactlyOnce(), Retain: m.Retain(), Properties: m.Properties(),
		Time: m.Time(), DeadLettered: m.header[0]&flagDeadLettered != 0, Retried: m.Retried(),
	}
}

// WithHeaders returns a copy of the message with other headers.
func (m *Message) WithHeaders(headers Table) *Message {
	e := m.Envelope()
	e.Properties = e.Properties.With(Headers, headers)
	return New(&e, m.Body())
}

// Time returns Envelope.Time.
func (m *Message) Time() int64 { return int64(binary.LittleEndian.Uint64(m.header[8:])) }

// Stamp sets Envelope.Time. It is the one change allowed, and only before the
// message is shared.
func (m *Message) Stamp(time int64) { binary.LittleEndian.PutUint64(m.header[8:], uint64(time)) }

// Retried returns Envelope.Retried.
func (m *Message) Retried() bool { return m.header[0]&flagRetried != 0 }

// Size is the length of the stored form.
func (m *Message) Size() int { return int(m.end) }

// Persistent reports whether durable queues must keep the message across a restart.
func (m *Message) Persistent() bool { return m.header[0]&flagPersistent != 0 }

// ExactlyOnce returns Envelope.ExactlyOnce.
func (m *Message) ExactlyOnce() bool { return m.header[0]&flagExactlyOnce != 0 }

// QoS is 0 for a transient message, 1 for a persistent one, and 2 for exactly once.
func (m *Message) QoS() byte { return flagIf(m.Persistent(), 1) + flagIf(m.ExactlyOnce(), 1) }

// SetQoS is the reverse of Message.QoS.
func (e *Envelope) SetQoS(qos byte) { e.Persistent, e.ExactlyOnce = qos > 0, qos > 1 }

// Retain returns Envelope.Retain.
func (m *Message) Retain() bool { return m.header[0]&flagRetain != 0 }

// HasTopic returns Envelope.KeyIsTopic.
func (m *Message) HasTopic() bool { return m.header[0]&flagTopic != 0 }

// Exchange returns the name of the exchange that the message was published to.
func (m *Message) Exchange() []byte { return m.Encoded()[headerSize:m.keyStart()] }

// Key returns the routing key.
func (m *Message) Key() []byte { return m.Encoded()[m.keyStart():m.keyEnd()] }

// SameAddress reports whether two messages have the same exchange, key and topic.
func (m *Message) SameAddress(other *Message) bool {
	return m.header[1] == other.header[1] && m.keySize() == other.keySize() &&
		bytes.Equal(m.Encoded()[headerSize:m.propertiesStart], other.Encoded()[headerSize:other.propertiesStart])
}

// Properties returns the message's properties.
func (m *Message) Properties() Properties { return m.Encoded()[m.propertiesStart:m.bodyStart] }

// Body returns the payload.
func (m *Message) Body() []byte { return m.Encoded()[m.bodyStart:] }

// Hold counts one more queue that keeps the message in memory, and reports
// whether it is the first. With Release it lets a shared body be charged once.
func (m *Message) Hold() (first bool) { return m.holders.Add(1) == 1 }

// Release undoes a Hold, and reports whether it was the last.
func (m *Message) Release() (last bool) { return m.holders.Add(-1) == 0 }

func (m *Message) keySize() int  { return int(binary.LittleEndian.Uint16(m.header[2:])) }
func (m *Message) keyStart() int { return headerSize + int(m.header[1]) }
func (m *Message) keyEnd() int   { return m.keyStart() + m.keySize() }
