package core

import "math"

// served says why serving a consumer stopped.
type served int

const (
	servedTurn    served = iota // its turn is over, or the queue is empty
	servedFull                  // it takes no more for now
	servedStarved               // the next message is on disk
)

// serveAndUnlock delivers all that can be delivered. It reads from disk at most
// once on the caller's goroutine, which makes a connection that resumes many
// consumers pace the reading, and leaves any more to a goroutine of its own.
func (q *Queue) serveAndUnlock() {
	if !q.needsLoad() {
		q.unlock()
		return
	}
	q.load()
	more := q.needsLoad()
	q.unlock()
	b := q.vhost.broker
	b.relieve()
	if more {
		b.pumps.Go(func() {
			q.mu.Lock()
			q.serveAndUnlock()
		})
	}
}

// needsLoad delivers from memory, and reports whether a consumer is left waiting
// for a read from disk that nobody has started.
func (q *Queue) needsLoad() bool { return q.dispatch() == servedStarved && q.paged.loading == nil }

// dispatch serves the willing consumers in turn.
func (q *Queue) dispatch() served {
	for q.willing != nil && q.ready() > 0 {
		c, turn := q.willing, 1
		if c.next == c {
			turn = math.MaxInt
		}
		switch q.serve(c, turn) {
		case servedTurn:
			q.willing = c.next
		case servedFull:
			q.delist(c)
		case servedStarved:
			return servedStarved
		}
	}
	return servedTurn
}

func (q *Queue) serve(c *Consumer, turn int) served {
	if !c.sink.Begin(c) {
		return servedFull
	}
	defer c.sink.End()
	for ; turn > 0 && q.ready() > 0; turn-- {
		e := q.peek()
		if e == nil {
			return servedStarved
		}
		answer := c.sink.Offer(Delivery{Hold{c, e.seq}, e.message, e.seq < q.sentBelow, e.disk != notOnDisk})
		if answer == Declined {
			return servedFull
		}
		q.pop(*e, answer == Held)
		if answer == Held {
			if c.held++; !c.hasCredit() {
				return servedFull
			}
		}
	}
	return servedTurn
}

func (c *Consumer) hasCredit() bool { return c.Prefetch == 0 || c.held < c.Prefetch }

// enlist gives a consumer that can take a message the last place in the ring.
func (q *Queue) enlist(c *Consumer) {
	switch {
	case c.next != nil || !c.attached || !c.started || !c.hasCredit():
	case q.willing == nil:
		c.previous, c.next, q.willing = c, c, c
	default:
		c.previous, c.next = q.willing.previous, q.willing
		c.previous.next, c.next.previous = c, c
	}
}

func (q *Queue) delist(c *Consumer) {
	switch {
	case c.next == nil:
		return
	case c.next == c:
		q.willing = nil
	case q.willing == c:
		q.willing = c.next
	}
	c.previous.next, c.next.previous = c.next, c.previous
	c.previous, c.next = nil, nil
}
