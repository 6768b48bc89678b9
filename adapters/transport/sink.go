package transport

import (
	"slices"

	"github.com/warrenmq/warren/core"
)

// Subscriber is a protocol's side of a consumer. It is called under a queue's
// lock, from any goroutine, and must not block or call the core.
type Subscriber interface {
	// Encode appends a delivery to out, with the connection locked. It answers
	// Held if the client will acknowledge it and Consumed if not. If it answers
	// Declined, resuming the consumer is up to it.
	Encode(out *Output, d core.Delivery) core.Answer
	// Cancelled says that the queue has dropped the consumer. The connection is
	// not locked.
	Cancelled(cause error)
}

// Sink returns a sink that delivers through s for as long as the output has room.
func (c *Conn) Sink(s Subscriber) core.Sink { return &sink{conn: c, Subscriber: s} }

type sink struct {
	Subscriber
	conn *Conn
	// stalled is the consumer to resume, while the sink is in conn.stalled.
	stalled *core.Consumer
}

func (s *sink) Begin(consumer *core.Consumer) bool {
	c := s.conn
	c.mu.Lock()
	if c.broken || s.stall(consumer) {
		c.mu.Unlock()
		return false
	}
	c.prepare()
	return true
}

func (s *sink) Offer(d core.Delivery) core.Answer {
	if s.stall(d.Consumer) {
		return core.Declined
	}
	out := &s.conn.out
	borrowed := len(out.borrowed)
	answer := s.encode(out, d)
	if len(out.borrowed) > borrowed {
		out.borrowed[borrowed].owner = d.Message
	}
	if answer == core.Consumed && d.OnDisk {
		// A stored message is consumed when it is written, not before.
		out.AckWhenWritten(d.Hold)
		return core.Sent
	} else if answer == core.Consumed {
		out.consumed++
	}
	return answer
}

func (s *sink) End() { s.conn.send() }

// stall reports whether the sink must wait, and if so has the writer resume the
// consumer later. One that is waiting already does not jump the line.
func (s *sink) stall(consumer *core.Consumer) bool {
	if size := s.conn.out.size(); size < deliveryLimit && s.stalled == nil || size < readBackLimit && consumer.ReadBack() {
		return false
	}
	if s.stalled == nil {
		s.stalled = consumer
		s.conn.pruneStalled()
		s.conn.stalled.Push(s)
	}
	return true
}

// pruneStalled forgets cancelled consumers whenever the list has doubled, or a
// client that does not read could grow it without end.
func (c *Conn) pruneStalled() {
	if c.stalled.Len() > 2*c.stalledAlive {
		c.stalledAlive = len(slices.DeleteFunc(c.stalled.Items(), func(s *sink) bool { return s.stalled.Cancelled() }))
		c.stalled.Truncate(c.stalledAlive)
	}
}

// resumeStalled gives sinks their turn until the output is full again. It is
// called with the connection locked, and unlocks it meanwhile.
func (c *Conn) resumeStalled() {
	for c.stalled.Len() > 0 && c.out.size() < deliveryLimit {
		s := *c.stalled.Front()
		c.stalled.Drop(1)
		consumer := s.stalled
		s.stalled = nil
		c.mu.Unlock()
		consumer.Resume()
		c.mu.Lock()
	}
}
