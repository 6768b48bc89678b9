package core

import (
	"math"
	"time"
)

// Times are milliseconds since 1970, which is also how they are stored.
const never = math.MaxInt64

// longestSleep bounds how late a step of the system clock can make a timer.
const longestSleep = time.Hour

func clock() int64 { return time.Now().UnixMilli() }

// after adds a duration that may be as large as a client likes.
func after(start, duration int64) int64 {
	if duration > never-start {
		return never
	}
	return start + duration
}

// alarmClock runs a function in the background at the earliest time asked of it,
// or before. Its owner's lock guards it.
type alarmClock struct {
	timer *time.Timer
	// at is zero when it is not set.
	at int64
}

func (a *alarmClock) needs(at int64) bool { return at != never && (a.at == 0 || at < a.at) }

// set needs the same ring every time. That function must call rang.
func (a *alarmClock) set(b *Broker, at int64, ring func()) {
	if !a.needs(at) {
		return
	}
	a.at = at
	wait := min(time.Until(time.UnixMilli(at)), longestSleep)
	if a.timer == nil {
		a.timer = time.AfterFunc(wait, func() { b.inBackground(ring) })
	} else {
		a.timer.Reset(wait)
	}
}

func (a *alarmClock) rang() { a.at = 0 }

func (a *alarmClock) stop() {
	if a.timer != nil {
		a.timer.Stop()
	}
}
