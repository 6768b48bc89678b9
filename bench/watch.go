package bench

import (
	"fmt"
	"time"
)

const watchInterval = 100 * time.Millisecond

// tally is how far a stage has come.
type tally struct {
	connected, unsubscribed    int64
	sent, confirmed, delivered uint64
}

func (s *stage) tally() tally {
	n := tally{connected: s.connected.Load(), unsubscribed: s.unsubscribed.Load()}
	for _, w := range s.windows {
		n.sent += w.sent.Load()
		n.confirmed += w.confirmed.Load()
		for i := range w.lanes {
			n.delivered += w.lanes[i].delivered.Load()
		}
	}
	return n
}

func (s *stage) describe(n tally) string {
	if n.unsubscribed > 0 && n.delivered == 0 {
		return fmt.Sprintf("%d connections open, %d subscriptions to go", n.connected, n.unsubscribed)
	}
	if s.Operation != "" {
		return fmt.Sprintf("%d done", n.sent)
	}
	text := fmt.Sprintf("%d sent", n.sent)
	if s.windows[0].confirming.Load() {
		text += fmt.Sprintf(", %d confirmed", n.confirmed)
	}
	if s.windows[0].lanes != nil {
		text += fmt.Sprintf(", %d of %d delivered", n.delivered, n.sent*uint64(s.Fanout))
	}
	return text
}

// watch shows progress, and fails the stage when there is none.
func (s *stage) watch() {
	last, changed := s.tally(), time.Now()
	for sleep(s.ctx, watchInterval) == nil && s.leaving.Err() == nil {
		if n := s.tally(); n != last {
			last, changed = n, time.Now()
		} else if time.Since(changed) > s.timeout+s.quiet() {
			s.fail(fmt.Errorf("stalled for %v, or messages were lost: %s", s.timeout, s.describe(n)))
		}
		if s.progress.due() {
			s.progress.say(s.describe(last))
		}
	}
}

// quiet returns how long the load itself may make no progress.
func (l Load) quiet() time.Duration {
	if l.Idle {
		return l.Duration
	}
	return l.TTL + l.Delay
}
