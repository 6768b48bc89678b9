package bench

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"time"
)

// maxLanes bounds the counters that a window reads to find its slowest queue.
const maxLanes = 128

// signal wakes one waiter, and is remembered if there is none yet.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// await returns when ready does, asking again each time the signal is raised.
func (s signal) await(ctx context.Context, ready func() bool) error {
	for !ready() {
		select {
		case <-s:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// window follows one publisher's messages. Its counters move once for each batch.
type window struct {
	size    uint64
	backlog uint64 // how many more may be undelivered
	// confirming is set before any message is sent, and maxUnconfirmed before that.
	confirming     atomic.Bool
	maxUnconfirmed uint64

	sent      atomic.Uint64
	confirmed atomic.Uint64 // all messages before this one
	// lanes count deliveries by copy, so that the slowest queue of a fan-out holds
	// the window, not the average one. There are none when nothing consumes.
	lanes  []lane
	opened signal
}

type lane struct {
	copies    uint64 // how many queues of a route it counts
	delivered atomic.Uint64
}

func laneOf(copyIndex int) int { return copyIndex % maxLanes }

func newWindow(l Load, consumed bool) *window {
	w := &window{size: uint64(l.Window), backlog: uint64((l.Backlog + l.Publishers - 1) / l.Publishers), opened: newSignal()}
	if consumed {
		w.lanes = make([]lane, min(l.Fanout, maxLanes))
		for i := range l.Fanout {
			w.lanes[laneOf(i)].copies++
		}
	}
	return w
}

// passed returns how many messages are confirmed, and delivered but for slack.
func (w *window) passed(slack uint64) uint64 {
	n := uint64(math.MaxInt64)
	if w.confirming.Load() {
		n = w.confirmed.Load()
	}
	for i := range w.lanes {
		n = min(n, w.lanes[i].delivered.Load()/w.lanes[i].copies+slack)
	}
	return n
}

// room returns how many messages may be sent now.
func (w *window) room() uint64 {
	sent := w.sent.Load()
	limit := w.passed(w.backlog) + w.size
	if w.confirming.Load() && w.maxUnconfirmed > 0 {
		limit = min(limit, w.confirmed.Load()+w.maxUnconfirmed)
	}
	return max(limit, sent) - sent
}

func (w *window) hasRoom() bool { return w.room() > 0 }

func (w *window) settled() bool { return w.passed(0) >= w.sent.Load() }

// moved is called after raising a counter. A settled window has room, so this serves both waits.
func (w *window) moved() {
	if w.hasRoom() {
		w.opened.raise()
	}
}

// confirms tracks the answers to one publisher, which may come out of order.
type confirms struct {
	window *window
	clock  batchClock
	// sentAt is a ring with a slot for each place in the window. The publisher
	// writes a slot before it raises window.sent; an answer marks it as answered.
	sentAt  []time.Duration
	oldest  uint64
	latency histogram
}

const answered = -1

func (c *confirms) slot(n uint64) *time.Duration { return &c.sentAt[n%uint64(len(c.sentAt))] }

// Confirm implements client.Confirms.
func (c *confirms) Confirm(n uint64, multiple bool) error {
	sent := c.window.sent.Load()
	if c.sentAt == nil || n >= sent || !multiple && (n < c.oldest || *c.slot(n) == answered) {
		return fmt.Errorf("the broker confirmed message %d, which was not awaiting that", n)
	}
	first := n
	if multiple {
		first = c.oldest
	}
	for i := first; i <= n; i++ {
		if slot := c.slot(i); *slot != answered {
			c.latency.record(c.clock.now() - *slot)
			*slot = answered
		}
	}
	for c.oldest < sent && *c.slot(c.oldest) == answered {
		c.oldest++
	}
	return nil
}

// Committed implements client.Confirms.
func (c *confirms) Committed() error { return c.Confirm(c.window.sent.Load()-1, true) }

// Oldest implements client.Confirms.
func (c *confirms) Oldest() uint64 { return c.oldest }

// Flush implements client.Confirms.
func (c *confirms) Flush() {
	c.clock.reset()
	c.window.confirmed.Store(c.oldest)
	c.window.moved()
}

var processStart = time.Now()

// sinceStart is the monotonic clock that all of a run's times are on.
func sinceStart() time.Duration { return time.Since(processStart) }

// batchClock reads the clock at most once between resets.
type batchClock struct{ reading time.Duration }

func (c *batchClock) now() time.Duration {
	if c.reading == 0 {
		c.reading = sinceStart()
	}
	return c.reading
}

func (c *batchClock) reset() { c.reading = 0 }
