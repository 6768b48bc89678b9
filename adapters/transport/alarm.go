package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/warrenmq/warren/core"
)

// blockedInput is how much is read from a blocked client. That is how one is noticed that
// has sent a little and hung up.
const blockedInput = 16 << 10

// ErrBlocked is for Receive to return, with the length of the frames before the publish.
// It is called again from that frame on when the alarm is over.
var ErrBlocked = errors.New("publishers are blocked")

// Admit comes before a publish has any effect. Those who only consume go on during an
// alarm, and can make room.
func (c *Conn) Admit() error {
	if c.begun {
		c.begun = false
	} else if c.blockedBy = c.env.Broker.Alarm(); c.blockedBy != nil {
		return ErrBlocked
	}
	return nil
}

// AdmitEarly is for a publish that has not all arrived, which the next Admit then lets
// through. Blocked with a large message in memory, it could keep up the very alarm.
func (c *Conn) AdmitEarly(arrived int) (err error) {
	if arrived >= blockedInput {
		err = c.Admit()
		c.begun = err == nil
	}
	return err
}

// Announcer is a Handler whose protocol can say that a client is blocked.
type Announcer interface {
	// Announce is called with the alarm, and with nil when it is over.
	Announce(*core.Alarm)
}

func announce(h Handler, alarm *core.Alarm) {
	if announcer, ok := h.(Announcer); ok {
		announcer.Announce(alarm)
	}
}

// block keeps only the input that has yet to be handled, and stops the clock on the client's silence.
func (c *Conn) block(h Handler, in *input) {
	rest := bytes.Clone(in.data)
	in.release()
	in.data, in.size = rest, 0
	c.blocked.Store(true)
	announce(h, c.blockedBy)
	_ = c.socket.SetReadDeadline(time.Time{})
	c.stopWaiting = context.AfterFunc(c.blockedBy.Lifted, func() {
		c.Guarded(func() {
			c.Wake()
			c.progress.Broadcast()
		})
	})
}

// awaitLift returns at once while there is room for more input.
func (c *Conn) awaitLift(in *input) (err error) {
	c.Guarded(func() {
		// A heartbeat that cannot be sent is then the only sign of a client that has gone.
		for len(in.data) >= blockedInput && c.blockedBy.Lifted.Err() == nil && c.interrupted.Load() == nil && !c.broken {
			c.progress.Wait()
		}
		if c.broken {
			err = c.goneWhileBlocked()
		}
	})
	return err
}

func (c *Conn) goneWhileBlocked() error {
	return fmt.Errorf("gone while blocked, so what it published since was not taken: %s", c.blockedBy.Reason)
}

// unblock reports whether the alarm has just turned out to be over.
func (c *Conn) unblock(h Handler) bool {
	if c.blockedBy == nil || c.blockedBy.Lifted.Err() == nil {
		return false
	}
	c.blockedBy = nil
	c.blocked.Store(false)
	announce(h, nil)
	return true
}
