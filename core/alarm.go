package core

import (
	"context"

	"github.com/warrenmq/warren/core/message"
)

// Alarm says that the broker takes no new messages for now.
type Alarm struct {
	Reason string
	// Lifted is done when the alarm is over.
	Lifted context.Context
	lift   context.CancelFunc
}

// RaiseAlarm makes adapters hold publishers back until the function that it returns is called.
// It takes the place of any earlier one, which must still be lifted.
func (b *Broker) RaiseAlarm(reason string) (lift func()) {
	a := &Alarm{Reason: reason}
	a.Lifted, a.lift = context.WithCancel(context.Background())
	b.alarm.Store(a)
	headers := func() message.Table { return message.Table{}.AppendString("reason", reason) }
	b.Emit(AlarmSet, headers)
	return func() {
		b.alarm.CompareAndSwap(a, nil)
		a.lift()
		b.Emit(AlarmCleared, headers)
	}
}

// Alarm returns the alarm in force, or nil.
func (b *Broker) Alarm() *Alarm { return b.alarm.Load() }

// Warning says that an alarm is coming, and which queues may be the cause.
type Warning struct {
	Reason     string
	Unconsumed []Backlog
}

// Warn sets the warning or, with nil, ends it.
func (b *Broker) Warn(w *Warning) { b.warning.Store(w) }

// Warning returns the warning in force, or nil.
func (b *Broker) Warning() *Warning { return b.warning.Load() }
