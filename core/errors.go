package core

import (
	"errors"
	"fmt"
)

// Reason classifies a refusal, so that each protocol can answer in its own way.
type Reason int

// The reasons for which the core refuses.
const (
	// NotFound is a missing vhost, exchange or queue.
	NotFound Reason = iota + 1
	// Forbidden is a bad login, or something that is not this client's to do.
	Forbidden
	// Locked is another connection's exclusive queue.
	Locked
	// Conflict is a request that does not fit what exists, or a bad argument.
	Conflict
	// Full is a queue that takes no more messages, or any other limit that has been reached.
	Full
	// Reused is an idempotency key that another request has had.
	Reused
	// Unavailable is a failure of the broker's own.
	Unavailable
)

// Error is what every core operation returns when it refuses. The texts are
// RabbitMQ's, since some clients look into them.
type Error struct {
	Reason Reason
	Text   string
}

func (e *Error) Error() string { return e.Text }

// IsNotFound reports whether err is a refusal for something that does not exist.
func IsNotFound(err error) bool { return ReasonOf(err) == NotFound }

// IsForbidden reports whether err is a refusal for want of a right.
func IsForbidden(err error) bool { return ReasonOf(err) == Forbidden }

// ReasonOf returns zero for an error that is no refusal of the core's.
func ReasonOf(err error) Reason {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Reason
	}
	return 0
}

func refuse(reason Reason, format string, args ...any) error {
	return &Error{reason, fmt.Sprintf(format, args...)}
}

// inequivalent is the refusal of a declaration that differs from the first one.
func inequivalent(what, attribute string, received, current any) error {
	return refuse(Conflict, "inequivalent arg '%s' for %s: received '%v' but current is '%v'", attribute, what, received, current)
}

var errStorage = refuse(Unavailable, "the broker's storage has stopped")
