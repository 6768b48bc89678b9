package transport

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// A client that is quiet for dozeAfter is waited for by a new goroutine. The stack of the
// old one has grown, and Go would never shrink it below twice the size of a new one.
const dozeAfter = 500 * time.Millisecond

var errQuiet = errors.New("the client is quiet")

// awaitInput sets the deadline of the next read, and reports whether missing it is only a reason to doze.
func (c *Conn) awaitInput() (mayDoze bool) {
	if !c.established || c.blockedBy != nil {
		return false
	}
	patience := dozeAfter
	if c.readTimeout > 0 {
		patience = min(patience, c.readTimeout)
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(patience))
	return patience != c.readTimeout
}

// prepareToDoze gives the client the rest of its time.
func (c *Conn) prepareToDoze() {
	var deadline time.Time
	if c.readTimeout > 0 {
		deadline = time.Now().Add(c.readTimeout - dozeAfter)
	}
	_ = c.socket.SetReadDeadline(deadline)
}

// doze returns nil once the read loop has something to do. It must need little stack.
func (c *Conn) doze() error {
	// Checked after the deadline is set, which could undo that of a Wake.
	if c.woken.Load() {
		return nil
	}
	err := c.raw.Read(hasInput)
	if c.woken.Load() && errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	}
	return err
}

// hasInput is true also of a failure, after which a read finds the end.
func hasInput(fd uintptr) bool {
	var first [1]byte
	_, _, err := syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK)
	return err != syscall.EAGAIN
}
