package core

import "context"

// Alarm says that the broker takes no new messages for now.
type Alarm struct {
	Reason string
	// Lifted is done when the alarm is over.
	Lifted context.Context
	lift   context.CancelFunc
}

// RaiseAlarm makes adapters hold publishers back until the function that it returns is called.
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
