package core

import "context"

// Alarm says that the broker takes no new messages for now.
type Alarm struct {
	Reason string
	// Lifted is done when the alarm is over.
	Lifted context.Context
	lift   context.CancelFunc
}

// RaiseAlarm makes publishers wait until the function that it returns is called.
// There is one alarm at a time.
func (b *Broker) RaiseAlarm(reason string) (lift func()) {
	a := &Alarm{Reason: reason}
	a.Lifted, a.lift = context.WithCancel(context.Background())
	b.alarm.Store(a)
	return func() {
		b.alarm.Store(nil)
		a.lift()
	}
}

// Alarm returns the alarm in force, or nil.
func (b *Broker) Alarm() *Alarm { return b.alarm.Load() }

// Blocked returns the alarm in force if the client has published since the last
// call, and otherwise nil. So those who only consume go on, and can make room.
func (c *Client) Blocked() *Alarm {
	if !c.published {
		return nil
	}
	c.published = false
	return c.broker.Alarm()
}
