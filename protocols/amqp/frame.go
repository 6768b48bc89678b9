// Package amqp encodes and decodes AMQP 0-9-1 with RabbitMQ's extensions, for
// servers and clients alike. It parses from byte slices and appends to byte
// slices, and knows nothing of sockets or connection state.
//
// Every parse error but ErrIncomplete is an *Error with the reply code to send.
//
// Appending never fails. A short string (a name, key, tag, property or reply
// text) longer than MaxShortString bytes is cut to fit, at a character boundary,
// so that the frame stays well formed. Check first where that would lose data.
package amqp

import (
	"encoding/binary"
	"errors"
)

// ProtocolHeader opens a connection. A server also sends it to refuse another version.
const ProtocolHeader = "AMQP\x00\x00\x09\x01"

// FrameType is the first octet of a frame.
type FrameType uint8

// The frame types (section 4.2.3).
const (
	FrameMethod    FrameType = 1
	FrameHeader    FrameType = 2
	FrameBody      FrameType = 3
	FrameHeartbeat FrameType = 8
)

const (
	// FrameHeadSize is the size of the type, channel and length before a payload.
	FrameHeadSize = 7
	// FrameEnd is the octet after every payload.
	FrameEnd = 0xCE
	// FrameOverhead is how much larger a frame is than its payload.
	FrameOverhead = FrameHeadSize + 1
	// FrameMinSize is the smallest frame-max that peers may agree on.
	FrameMinSize = 4096
	// MaxShortString is the length of the longest short string.
	MaxShortString = 255
)

// ErrIncomplete says that a buffer ends before the frame does. It is never wrapped.
var ErrIncomplete = errors.New("amqp: incomplete frame")

// Frame is one frame. Payload aliases the buffer that it was parsed from.
type Frame struct {
	Type    FrameType
	Channel uint16
	Payload []byte
}

// ParseFrame parses the frame at the start of buf and returns its size.
// With ErrIncomplete, size is how long buf must be, as far as is known yet.
// As in connection.tune, frameMax counts FrameOverhead, and zero means no limit.
func ParseFrame(buf []byte, frameMax int) (f Frame, size int, err error) {
	if len(buf) > 0 && buf[0]-1 >= byte(FrameBody) && buf[0] != byte(FrameHeartbeat) {
		return Frame{}, 0, Errorf(FrameError, "unknown frame type %d", buf[0])
	}
	if len(buf) < FrameHeadSize {
		return Frame{}, FrameOverhead, ErrIncomplete
	}
	declared := int64(binary.BigEndian.Uint32(buf[3:])) + FrameOverhead
	size = int(declared)
	if frameMax > 0 && declared > int64(frameMax) || int64(size) != declared {
		return Frame{}, 0, Errorf(FrameError, "frame of %d bytes exceeds the limit of %d", declared, frameMax)
	}
	if len(buf) < size {
		return Frame{}, size, ErrIncomplete
	}
	end := size - 1
	if buf[end] != FrameEnd {
		return Frame{}, 0, Errorf(FrameError, "frame ends with 0x%02X instead of 0xCE", buf[end])
	}
	return Frame{FrameType(buf[0]), binary.BigEndian.Uint16(buf[1:]), buf[FrameHeadSize:end:end]}, size, nil
}

// AppendHeartbeat appends a heartbeat frame.
func AppendHeartbeat(dst []byte) []byte {
	return AppendFrameEnd(appendHead(dst, FrameHeartbeat, 0, 0))
}

// AppendBody appends body in as few frames of at most frameMax bytes as it
// needs, which is none if it is empty. A frameMax of zero means no limit.
func AppendBody(dst []byte, channel uint16, body []byte, frameMax int) []byte {
	for len(body) > 0 {
		n := len(body)
		if frameMax > FrameOverhead {
			n = min(n, frameMax-FrameOverhead)
		}
		dst = AppendFrameEnd(append(AppendBodyHead(dst, channel, n), body[:n]...))
		body = body[n:]
	}
	return dst
}

// AppendBodyHead appends the head of a body frame with a payload of size bytes.
// The caller follows it with the payload, which need not be copied, and FrameEnd.
func AppendBodyHead(dst []byte, channel uint16, size int) []byte {
	return appendHead(dst, FrameBody, channel, size)
}

// AppendFrameEnd appends the octet that ends a frame.
func AppendFrameEnd(dst []byte) []byte {
	return append(dst, FrameEnd)
}

func appendHead(dst []byte, t FrameType, channel uint16, size int) []byte {
	return append(dst, byte(t), byte(channel>>8), byte(channel), byte(size>>24), byte(size>>16), byte(size>>8), byte(size))
}

// finishFrame sets the length of the frame that begins at dst[start] and ends it.
func finishFrame(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start+3:], uint32(len(dst)-start-FrameHeadSize))
	return AppendFrameEnd(dst)
}
