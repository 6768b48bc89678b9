package stomp

import (
	"errors"
	"fmt"
)

// ErrIncomplete means that more bytes are needed. It is never wrapped.
var ErrIncomplete = errors.New("incomplete STOMP frame")

// The kinds of ParseError, for errors.Is. The stream cannot be read past any of them.
var (
	ErrMalformed      = errors.New("malformed frame")
	ErrInvalidEscape  = errors.New("undefined escape")
	ErrHeadTooLarge   = errors.New("headers too large")
	ErrTooManyHeaders = errors.New("too many headers")
	ErrBodyTooLarge   = errors.New("body too large")
)

// ParseError says why a frame was refused.
type ParseError struct {
	Kind  error  // one of the kinds above
	Cause string // safe to log: it holds no unquoted input
}

func (e *ParseError) Error() string { return e.Kind.Error() + ": " + e.Cause }

// Unwrap returns the error's kind.
func (e *ParseError) Unwrap() error { return e.Kind }

func refuse(kind error, format string, args ...any) error {
	return &ParseError{kind, fmt.Sprintf(format, args...)}
}
