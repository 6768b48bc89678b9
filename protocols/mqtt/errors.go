package mqtt

import (
	"errors"
	"fmt"
)

// ErrIncomplete means that more bytes are needed. It is never wrapped.
var ErrIncomplete = errors.New("incomplete MQTT packet")

// Error says why a packet was refused. Its Reason is the one that MQTT 5
// prescribes (4.13), whatever the version in use.
type Error struct {
	Reason Reason
	Packet Type   // zero if the error is not from decoding a packet
	Cause  string // safe to log: it holds no unquoted input
}

func (e *Error) Error() string {
	if e.Packet != 0 {
		return fmt.Sprintf("%v: %v: %s", e.Packet, e.Reason, e.Cause)
	}
	return fmt.Sprintf("%v: %s", e.Reason, e.Cause)
}

// Errorf returns an *Error with a formatted cause.
func Errorf(reason Reason, format string, args ...any) error {
	return refuse(reason, 0, format, args...)
}

func refuse(reason Reason, t Type, format string, args ...any) error {
	return &Error{reason, t, fmt.Sprintf(format, args...)}
}

// malformed is for a packet that cannot be parsed.
func malformed(t Type, format string, args ...any) error {
	return refuse(MalformedPacket, t, format, args...)
}

// violation is for a packet that parses but holds something that is not allowed.
func violation(t Type, format string, args ...any) error {
	return refuse(ProtocolError, t, format, args...)
}

func tooLarge(t Type, what string, size, limit int) error {
	return refuse(PacketTooLarge, t, "%s is %d bytes, over the limit of %d", what, size, limit)
}
