package transport

import (
	"context"
	"fmt"

	"github.com/warrenmq/warren/core"
)

// Admit comes before each publish. During an alarm it ends the handler's run, and
// blocks until the alarm is over; so those who only consume go on, and can make
// room. A handler that is an Announcer tells its client.
func (c *Conn) Admit(h Handler) error {
	for alarm := c.env.Broker.Alarm(); alarm != nil; alarm = c.env.Broker.Alarm() {
		if err := c.block(h, alarm); err != nil {
			return err
		}
	}
	return nil
}

// Announcer is a Handler whose protocol can say that a client is blocked.
type Announcer interface {
	// Announce is called with the alarm, and with nil when it is over.
	Announce(*core.Alarm)
}

func (c *Conn) block(h Handler, alarm *core.Alarm) error {
	if err := h.EndRun(); err != nil {
		return err
	}
	announcer, announces := h.(Announcer)
	if announces {
		announcer.Announce(alarm)
	}
	defer context.AfterFunc(alarm.Lifted, func() { c.Guarded(c.progress.Broadcast) })()
	c.Guarded(func() {
		// A heartbeat that cannot be sent is the only sign of a client that has gone.
		for alarm.Lifted.Err() == nil && c.interrupted.Load() == nil && !c.broken {
			c.progress.Wait()
		}
	})
	if alarm.Lifted.Err() == nil {
		return fmt.Errorf("gone while blocked: %s", alarm.Reason)
	}
	if announces {
		announcer.Announce(nil)
	}
	return nil
}
