// Package exit gives errors the status with which the program ends.
package exit

import (
	"errors"
	"fmt"
)

// Status is part of the command line's interface: scripts depend on the numbers.
type Status int

// The statuses.
const (
	OK          Status = 0
	Failed      Status = 1
	Usage       Status = 2
	Unreachable Status = 3
	Refused     Status = 4
	NotFound    Status = 5
	Partial     Status = 6
	Unhealthy   Status = 7
	Unroutable  Status = 8
	TimedOut    Status = 9
	Interrupted Status = 130
	ClosedPipe  Status = 141
)

type failure struct {
	error
	status Status
}

func (f failure) Unwrap() error      { return f.error }
func (f failure) ExitStatus() Status { return f.status }

// Errorf is fmt.Errorf for an error that has this status.
func (s Status) Errorf(format string, args ...any) error {
	return failure{fmt.Errorf(format, args...), s}
}

// Of returns the status of the outermost error that has one.
func Of(err error) Status {
	var known interface{ ExitStatus() Status }
	switch {
	case err == nil:
		return OK
	case errors.As(err, &known):
		return known.ExitStatus()
	default:
		return Failed
	}
}
