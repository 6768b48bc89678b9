// Package mqtt is the MQTT 3.1.1 wire codec, for servers and clients.
//
// ParseFrame cuts one packet from a byte slice, and the Decode function for the
// frame's type turns it into a struct. Each struct's Append method does the
// reverse. A Frame and a Publish alias the input and are valid only while it is
// unchanged; every other packet owns its memory.
//
// Decoding checks all that can be known from one packet. For speed, appending a
// PUBLISH checks only its topic's length, so a topic of unknown origin should first
// pass ValidateTopic. Section numbers are those of the OASIS standard.
package mqtt

import "strconv"

// Type is a control packet type (2.2.1).
type Type byte

// The control packet types.
const (
	TypeConnect Type = iota + 1
	TypeConnack
	TypePublish
	TypePuback
	TypePubrec
	TypePubrel
	TypePubcomp
	TypeSubscribe
	TypeSuback
	TypeUnsubscribe
	TypeUnsuback
	TypePingreq
	TypePingresp
	TypeDisconnect
)

const (
	// MaxRemainingLength is the longest packet body that MQTT can express (2.2.3).
	MaxRemainingLength = 1<<28 - 1

	// MaxControlLength limits the body of every packet but PUBLISH. The longest
	// possible CONNECT fits, and a list of tiny filters, which grows twentyfold
	// when decoded, stays small.
	MaxControlLength = 512 << 10

	// MaxStringLength is the limit for a topic, filter or CONNECT field (1.5.3).
	MaxStringLength = 1<<16 - 1

	// MaxPublishOverhead is the most that a PUBLISH body holds besides its payload.
	MaxPublishOverhead = 2 + MaxStringLength + 2

	maxLengthBytes = 4
	anyLength      = -1
)

// shapes holds the required flags (2.2.2) and body length of each type.
var shapes = [16]struct {
	name   string
	flags  byte
	length int
}{
	TypeConnect:     {"CONNECT", 0, anyLength},
	TypeConnack:     {"CONNACK", 0, 2},
	TypePublish:     {"PUBLISH", 0, anyLength},
	TypePuback:      {"PUBACK", 0, 2},
	TypePubrec:      {"PUBREC", 0, 2},
	TypePubrel:      {"PUBREL", 2, 2},
	TypePubcomp:     {"PUBCOMP", 0, 2},
	TypeSubscribe:   {"SUBSCRIBE", 2, anyLength},
	TypeSuback:      {"SUBACK", 0, anyLength},
	TypeUnsubscribe: {"UNSUBSCRIBE", 2, anyLength},
	TypeUnsuback:    {"UNSUBACK", 0, 2},
	TypePingreq:     {"PINGREQ", 0, 0},
	TypePingresp:    {"PINGRESP", 0, 0},
	TypeDisconnect:  {"DISCONNECT", 0, 0},
}

// String returns the type's name in the standard.
func (t Type) String() string {
	if !t.known() {
		return "packet type " + strconv.Itoa(int(t))
	}
	return shapes[t].name
}

func (t Type) known() bool { return TypeConnect <= t && t <= TypeDisconnect }

func (t Type) firstByte() byte { return byte(t)<<4 | shapes[t].flags }

// Frame is one whole packet whose body has not been decoded. PINGREQ, PINGRESP
// and DISCONNECT have no body, so their frames need no decoding.
type Frame struct {
	Type  Type
	Flags byte   // the low four bits of the first byte
	Body  []byte // the variable header and payload; aliases the input
}

// ParseFrame returns the packet at the start of b and its size in bytes.
//
// If b holds only part of it, the error is ErrIncomplete and size is the length
// that b must reach for another call to make progress: the whole packet's, once
// the fixed header is in. A body declared longer than maxBody is refused as soon
// as the fixed header is in.
func ParseFrame(b []byte, maxBody int) (f Frame, size int, err error) {
	if len(b) == 0 {
		return Frame{}, 2, ErrIncomplete
	}
	t, flags := Type(b[0]>>4), b[0]&0x0f
	if !t.known() {
		return Frame{}, 0, malformed(t, "the type is reserved")
	}
	if t != TypePublish {
		if flags != shapes[t].flags {
			return Frame{}, 0, malformed(t, "reserved flags are %04b, not %04b", flags, shapes[t].flags)
		}
		maxBody = min(maxBody, MaxControlLength)
	}
	length, head, err := parseLength(t, b)
	if err != nil {
		return Frame{}, head, err
	}
	if want := shapes[t].length; want != anyLength && length != want {
		return Frame{}, 0, malformed(t, "remaining length is %d, not %d", length, want)
	}
	if length > maxBody {
		return Frame{}, 0, tooLarge(t, "remaining length", length, maxBody)
	}
	size = head + length
	if len(b) < size {
		return Frame{}, size, ErrIncomplete
	}
	return Frame{Type: t, Flags: flags, Body: b[head:size:size]}, size, nil
}

// parseLength reads the remaining length (2.2.3) and the size of the fixed header.
func parseLength(t Type, b []byte) (length, head int, err error) {
	for i := 1; i <= maxLengthBytes; i++ {
		if i == len(b) {
			return 0, i + 1, ErrIncomplete
		}
		length |= int(b[i]&0x7f) << (7 * (i - 1))
		if b[i] == 0 && i > 1 {
			return 0, 0, malformed(t, "remaining length is padded")
		}
		if b[i] < 0x80 {
			return length, i + 1, nil
		}
	}
	return 0, 0, malformed(t, "remaining length takes more than four bytes")
}
