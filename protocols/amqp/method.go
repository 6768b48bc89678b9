package amqp

import (
	"bytes"
	"encoding/binary"
)

const methodIDSize = 4

// Method is a pointer to one of this package's method structs.
type Method interface {
	ID() MethodID
	// fields visits the arguments in wire order, to decode or to encode them.
	// It passes reserved arguments as new values, which are zero and discarded.
	fields(c *codec)
}

type noFields struct{}

func (noFields) fields(*codec) {}

// PeekMethodID returns the ID in a method frame's payload, or zero if it is too short.
func PeekMethodID(payload []byte) MethodID {
	if len(payload) < methodIDSize {
		return 0
	}
	return MethodID(binary.BigEndian.Uint32(payload))
}

// ParseMethod parses a method frame's payload and validates its tables.
// The result shares no memory with payload.
func ParseMethod(payload []byte) (Method, error) {
	if len(payload) < methodIDSize {
		return nil, Errorf(FrameError, "method frame of %d bytes names no method", len(payload))
	}
	id := PeekMethodID(payload)
	known, ok := methods[id]
	if !ok {
		return nil, Errorf(NotImplemented, "unknown method %v", id)
	}
	m := known.blank()
	c := codec{buf: bytes.Clone(payload[methodIDSize:])}
	m.fields(&c)
	if !c.complete() {
		return nil, c.failure(id.String())
	}
	return m, nil
}

// AppendMethod appends m as a whole frame. It allocates; the methods that are
// sent for every message have an Append of their own, which does not.
func AppendMethod(dst []byte, channel uint16, m Method) []byte {
	c := codec{buf: beginMethod(dst, channel, m.ID()), encoding: true}
	m.fields(&c)
	return finishFrame(c.buf, len(dst))
}

// beginMethod starts a frame for finishFrame to complete.
func beginMethod(dst []byte, channel uint16, id MethodID) []byte {
	return binary.BigEndian.AppendUint32(appendHead(dst, FrameMethod, channel, 0), uint32(id))
}
