package mqtt

import (
	"errors"
	"fmt"
)

// ErrIncomplete means that more bytes are needed. It is never wrapped.
var ErrIncomplete = errors.New("incomplete MQTT packet")

// The kinds of Error, for errors.Is. Each ends the connection (4.8), but a server
// first answers ErrUnsupportedVersion with RefusedProtocolVersion [MQTT-3.1.2-2].
var (
	ErrMalformed          = errors.New("malformed packet")
	ErrTooLarge           = errors.New("packet too large")
	ErrUnsupportedVersion = errors.New("unsupported protocol version")
	ErrInvalidTopic       = errors.New("invalid topic name")
	ErrInvalidFilter      = errors.New("invalid topic filter")
)

// Error says why a packet, topic or filter was refused.
type Error struct {
	Kind   error  // one of the kinds above
	Packet Type   // zero for a topic or filter checked alone
	Cause  string // safe to log: it holds no unquoted input
}

func (e *Error) Error() string {
	if e.Packet.known() {
		return fmt.Sprintf("%v: %v: %s", e.Packet, e.Kind, e.Cause)
	}
	return fmt.Sprintf("%v: %s", e.Kind, e.Cause)
}

// Unwrap returns the error's kind.
func (e *Error) Unwrap() error { return e.Kind }

func malformed(t Type, format string, args ...any) error {
	return &Error{ErrMalformed, t, fmt.Sprintf(format, args...)}
}

func tooLarge(t Type, what string, size, limit int) error {
	return &Error{ErrTooLarge, t, fmt.Sprintf("%s is %d bytes, over the limit of %d", what, size, limit)}
}

func zeroID(t Type) error {
	return malformed(t, "packet identifier is zero") // [MQTT-2.3.1-1]
}
