package message

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strconv"
)

// Property names one of a message's properties. The numbers are stored.
type Property byte

// Values are text unless noted.
const (
	ContentType Property = iota + 1
	ContentEncoding
	Headers      // a Table
	DeliveryMode // one byte, as the publisher gave it; Message.Persistent is what counts
	Priority     // one byte
	CorrelationID
	ReplyTo
	Expiration // milliseconds, in decimal
	MessageID
	Timestamp // seconds since 1970, in eight bytes, big-endian
	Type
	UserID
	AppID
	ClusterID
)

// These are for the broker's own use. All leaves them out, so that no consumer sees them.
const (
	// BlindKeys is the array that was the BCC header, kept for dead-lettering.
	BlindKeys Property = firstHidden + iota
	// Origin names the publisher's session, for subscriptions that leave out their own.
	Origin
	// Verbatim is the properties as an MQTT publisher encoded them, for MQTT to get back.
	Verbatim
	// SubscriptionIDs has four bytes for each, big-endian, on a copy that was made for one subscriber.
	SubscriptionIDs
	// RecentDeaths is how many entries of x-death, as a uvarint, are later than an operator's move.
	RecentDeaths

	firstHidden = 128
)

var propertyNames = [...]string{
	ContentType: "content_type", ContentEncoding: "content_encoding", Headers: "headers", DeliveryMode: "delivery_mode",
	Priority: "priority", CorrelationID: "correlation_id", ReplyTo: "reply_to", Expiration: "expiration",
	MessageID: "message_id", Timestamp: "timestamp", Type: "type", UserID: "user_id", AppID: "app_id", ClusterID: "cluster_id",
}

func (p Property) String() string { return propertyNames[p] }

// Field gives a property's value its type.
func (p Property) Field(value []byte) Field {
	switch p {
	case Headers:
		return Field{Kind: Nested, Value: value}
	case DeliveryMode, Priority:
		return Field{Kind: Uint8, Value: value}
	case Timestamp:
		return Field{Kind: Time, Value: value}
	default:
		return Field{Kind: String, Value: value}
	}
}

// Properties is a sequence of (property u8, size uvarint, value). An empty
// value is not the same as an absent one.
type Properties []byte

// Append adds a property.
func (p Properties) Append(name Property, value []byte) Properties {
	return appendSized(append(p, byte(name)), value)
}

// AppendText is Append for a protocol that gives numbers too as text. Its error is to
// follow the property's name.
func (p Properties) AppendText(name Property, text []byte) (Properties, error) {
	var width int
	switch name {
	case Priority:
		width = 1
	case Timestamp:
		width = 8
	default:
		return p.Append(name, text), nil
	}
	number, err := strconv.ParseUint(string(text), 10, 8*width)
	if err != nil {
		return p, fmt.Errorf("must be a whole number of at most %d bits, not %.32q", 8*width, text)
	}
	return p.Append(name, binary.BigEndian.AppendUint64(make([]byte, 0, 8), number)[8-width:]), nil
}

// Without returns a copy that lacks those properties.
func (p Properties) Without(names ...Property) Properties { return p.copyWithout(0, names...) }

func (p Properties) copyWithout(spare int, names ...Property) Properties {
	rest := make(Properties, 0, len(p)+spare)
	for other, value := range p.each(true) {
		if !slices.Contains(names, other) {
			rest = rest.Append(other, value)
		}
	}
	return rest
}

// With returns a copy in which a property has that value.
func (p Properties) With(name Property, value []byte) Properties {
	return p.copyWithout(1+binary.MaxVarintLen32+len(value), name).Append(name, value)
}

// All yields the properties in the order in which they were added.
func (p Properties) All() iter.Seq2[Property, []byte] { return p.each(false) }

func (p Properties) each(hidden bool) iter.Seq2[Property, []byte] {
	return func(yield func(Property, []byte) bool) {
		for rest := p; len(rest) > 0; {
			name := Property(rest[0])
			var value []byte
			value, rest = cutSized(rest[1:])
			if (hidden || name < firstHidden) && !yield(name, value) {
				return
			}
		}
	}
}

// Get looks a property up.
func (p Properties) Get(name Property) (value []byte, found bool) {
	for candidate, value := range p.each(true) {
		if candidate == name {
			return value, true
		}
	}
	return nil, false
}

// Headers returns the application's own headers, which may be none.
func (p Properties) Headers() Table {
	headers, _ := p.Get(Headers)
	return headers
}

func appendSized[T ~string | ~[]byte](dst []byte, value T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

// cutSized trusts its input, which was built by appendSized and, if it was
// stored, has passed its checksum.
func cutSized(data []byte) (value, rest []byte) {
	size, start := uint64(data[0]), 1
	if size >= 0x80 { // nearly all sizes take one byte
		size, start = binary.Uvarint(data)
	}
	end := start + int(size)
	return data[start:end:end], data[end:]
}
