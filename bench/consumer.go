package bench

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/warrenmq/warren/bench/check"
)

// consumer checks what one connection receives, and tells the windows once for each batch.
type consumer struct {
	stage   *stage
	checker *check.Checker
	queues  []int // by source
	timed   bool
	clock   batchClock
	latency histogram
	failure error

	// Sources that count towards the same lane share a slot.
	slotOf  []int    // by source
	laneOf  []int    // by slot
	pending []uint64 // deliveries not yet told, by publisher and then slot
	touched []int    // the indexes of pending that are not zero
}

func newConsumer(s *stage, index int) *consumer {
	c := &consumer{stage: s, queues: s.queuesOf(index), timed: !s.Fill && s.Size >= check.TimedSize}
	routes, slots := make([]int, len(c.queues)), map[int]int{}
	for source, q := range c.queues {
		routes[source] = q / s.Fanout
		lane := laneOf(q % s.Fanout)
		if _, ok := slots[lane]; !ok {
			slots[lane] = len(c.laneOf)
			c.laneOf = append(c.laneOf, lane)
		}
		c.slotOf = append(c.slotOf, slots[lane])
	}
	c.checker = check.New(s.plan, routes)
	c.pending = make([]uint64, s.Publishers*len(c.laneOf))
	return c
}

// Subscribed implements client.Sink.
func (c *consumer) Subscribed() {
	if c.stage.unsubscribed.Add(-1) == 0 {
		c.stage.subscribed.raise()
	}
}

// Message implements client.Sink.
func (c *consumer) Message(source int, body []byte) error {
	publisher, err := c.checker.Check(source, body)
	if err != nil {
		c.failure = fmt.Errorf("%s: %w", c.stage.queue(c.queues[source]), err)
		return c.failure
	}
	if c.timed {
		c.latency.record(check.Age(body, c.clock.now()))
	}
	i := publisher*len(c.laneOf) + c.slotOf[source]
	if c.pending[i] == 0 {
		c.touched = append(c.touched, i)
	}
	c.pending[i]++
	return nil
}

// Flush implements client.Sink.
func (c *consumer) Flush() {
	c.clock.reset()
	for _, i := range c.touched {
		w := c.stage.windows[i/len(c.laneOf)]
		w.lanes[c.laneOf[i%len(c.laneOf)]].delivered.Add(c.pending[i])
		c.pending[i] = 0
		w.moved()
	}
	c.touched = c.touched[:0]
	c.stage.backlog.hold(c.stage)
}

// backlog keeps a lone consumer behind the publishers until the first of them has finished.
type backlog struct {
	ctx      context.Context
	released atomic.Bool
	changed  signal
}

func (b *backlog) grew() { b.changed.raise() }

func (b *backlog) release() {
	b.released.Store(true)
	b.changed.raise()
}

func (b *backlog) hold(s *stage) {
	if s.Backlog == 0 || s.unsubscribed.Load() > 0 {
		return
	}
	// If the stage ends meanwhile, the consumer's next read says so.
	_ = b.changed.await(b.ctx, func() bool {
		n := s.tally()
		return b.released.Load() || n.sent >= n.delivered+uint64(s.Backlog)
	})
}
