package bench

import (
	"testing"
	"time"
)

func TestSlowestCopyHoldsTheWindow(t *testing.T) {
	w := newWindow(Load{Publishers: 1, Window: 10, Fanout: 2}, true)
	w.sent.Store(10)
	w.lanes[0].delivered.Store(10)
	w.lanes[1].delivered.Store(3)
	if w.room() != 3 || w.settled() {
		t.Errorf("room %d, settled %v", w.room(), w.settled())
	}
}

func TestConfirmsOutOfOrder(t *testing.T) {
	w := newWindow(Load{Publishers: 1, Window: 4}, false)
	w.confirming.Store(true)
	w.sent.Store(4)
	c := confirms{window: w, sentAt: make([]time.Duration, 4)}
	for i, step := range []struct {
		n        uint64
		multiple bool
		refused  bool
		room     uint64
	}{
		{n: 2},
		{n: 2, refused: true},
		{n: 4, refused: true},
		{n: 1, multiple: true, room: 3},
		{n: 0, refused: true, room: 3},
		{n: 3, room: 4},
	} {
		err := c.Confirm(step.n, step.multiple)
		c.Flush()
		if (err != nil) != step.refused || w.room() != step.room {
			t.Errorf("step %d: room %d, error %v", i, w.room(), err)
		}
	}
}
