// Package mqtt is the wire codec of MQTT 3.1, 3.1.1 and 5.0.
//
// ParseFrame cuts one packet from a byte slice, and the Decode function for the
// frame's type turns it into a struct. Each struct's Append method does the
// reverse. A Frame and a Publish alias the input and are valid only while it is
// unchanged; every other packet owns its memory.
//
// Decoding checks all that can be known from one packet, apart from topics and the
// syntax of filters. Appending trusts its caller: packet identifiers are not zero,
// and no field is longer than MaxStringLength. Section and statement numbers are
// those of the OASIS standard for 5.0 unless they say otherwise.
package mqtt

import "strconv"

// Version is the protocol level of a CONNECT (3.1.2.2).
type Version byte

// The supported versions.
const (
	V31  Version = 3
	V311 Version = 4
	V5   Version = 5
)

// String returns the version as the standards write it.
func (v Version) String() string {
	switch v {
	case V31:
		return "3.1"
	case V311:
		return "3.1.1"
	case V5:
		return "5.0"
	}
	return "level " + strconv.Itoa(int(v))
}

// Type is a control packet type (2.1.2).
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
	TypeAuth // only in V5
)

const (
	// MaxPacketSize is the largest packet that MQTT can express (2.1.4).
	MaxPacketSize = maxFixedHeader + maxVarint

	// MaxControlLength limits the body of every packet but PUBLISH. The longest
	// CONNECT of 3.1.1 fits, and a list of tiny filters, which grows twentyfold
	// when decoded, stays small.
	MaxControlLength = 512 << 10

	// MaxStringLength is the limit for a topic, a filter or any other field (1.5.4).
	MaxStringLength = 1<<16 - 1

	// MaxPublishOverhead is the most that a PUBLISH below V5 holds besides its payload.
	MaxPublishOverhead = maxFixedHeader + 2 + MaxStringLength + 2

	maxFixedHeader = 1 + maxVarintBytes
	anyLength      = -1
)

// shapes holds the required flags (2.1.3) and body lengths of each type.
var shapes = [16]struct {
	name             string
	flags            byte
	length3, length5 int
}{
	TypeConnect:     {"CONNECT", 0, anyLength, anyLength},
	TypeConnack:     {"CONNACK", 0, 2, anyLength},
	TypePublish:     {"PUBLISH", 0, anyLength, anyLength},
	TypePuback:      {"PUBACK", 0, 2, anyLength},
	TypePubrec:      {"PUBREC", 0, 2, anyLength},
	TypePubrel:      {"PUBREL", 2, 2, anyLength},
	TypePubcomp:     {"PUBCOMP", 0, 2, anyLength},
	TypeSubscribe:   {"SUBSCRIBE", 2, anyLength, anyLength},
	TypeSuback:      {"SUBACK", 0, anyLength, anyLength},
	TypeUnsubscribe: {"UNSUBSCRIBE", 2, anyLength, anyLength},
	TypeUnsuback:    {"UNSUBACK", 0, 2, anyLength},
	TypePingreq:     {"PINGREQ", 0, 0, 0},
	TypePingresp:    {"PINGRESP", 0, 0, 0},
	TypeDisconnect:  {"DISCONNECT", 0, 0, anyLength},
	TypeAuth:        {"AUTH", 0, anyLength, anyLength},
}

// String returns the type's name in the standard.
func (t Type) String() string {
	if t < TypeConnect || t > TypeAuth {
		return "packet type " + strconv.Itoa(int(t))
	}
	return shapes[t].name
}

func (t Type) firstByte() byte { return byte(t)<<4 | shapes[t].flags }

// Frame is one whole packet whose body has not been decoded. PINGREQ and PINGRESP
// have no body, so their frames need no decoding.
type Frame struct {
	Type    Type
	Flags   byte    // the low four bits of the first byte
	Version Version // as given to ParseFrame
	Body    []byte  // the variable header and payload; aliases the input
}

// ParseFrame returns the packet at the start of b and its size in bytes. The
// version is 0 before CONNECT.
//
// If b holds only part of it, the error is ErrIncomplete and size is the length
// that b must reach for another call to make progress: the whole packet's, once
// the fixed header is in. That is also when a packet is refused for its size.
// maxPacket counts the fixed header, and limits PUBLISH or, in V5, every packet.
func ParseFrame(b []byte, v Version, maxPacket int) (f Frame, size int, err error) {
	if len(b) == 0 {
		return Frame{}, 2, ErrIncomplete
	}
	t, flags := Type(b[0]>>4), b[0]&0x0f
	if t != TypePublish {
		if err := checkFirstByte(t, flags, v); err != nil {
			return Frame{}, 0, err
		}
	}
	length, width := readVarint(b[1:])
	switch {
	case width == 0:
		return Frame{}, len(b) + 1, ErrIncomplete
	case width < 0:
		return Frame{}, 0, malformed(t, "remaining length is padded or takes more than four bytes")
	case t != TypePublish:
		if err := checkControlLength(t, length, v); err != nil {
			return Frame{}, 0, err
		}
	}
	size = 1 + width + length
	if size > maxPacket && (t == TypePublish || v == V5) {
		return Frame{}, 0, tooLarge(t, "the packet", size, maxPacket)
	}
	if len(b) < size {
		return Frame{}, size, ErrIncomplete
	}
	return Frame{Type: t, Flags: flags, Version: v, Body: b[1+width : size : size]}, size, nil
}

func checkFirstByte(t Type, flags byte, v Version) error {
	if t == 0 || t == TypeAuth && v != V5 {
		return malformed(0, "packet type %d is reserved", t)
	}
	want := shapes[t].flags
	// 3.1 sends the packets that have flags at QoS 1, and so marks their resends.
	resent := v == V31 && want != 0 && flags == want|flagDup
	if flags != want && !resent {
		return malformed(t, "reserved flags are %04b, not %04b", flags, want) // [MQTT-2.1.3-1]
	}
	return nil
}

func checkControlLength(t Type, length int, v Version) error {
	want := shapes[t].length3
	if v == V5 {
		want = shapes[t].length5
	}
	switch {
	case want != anyLength && length != want:
		return malformed(t, "remaining length is %d, not %d", length, want)
	case length > MaxControlLength:
		return tooLarge(t, "remaining length", length, MaxControlLength)
	}
	return nil
}
