package core

import (
	"cmp"
	"slices"
)

// audience is a queue's consumers, and whose turn it is.
type audience struct {
	consumers roster[Consumer]
	fetchers  int // how many of them are fetching
	arrivals  uint64
	// monopolized says that a subscriber is exclusive. That shuts out no Fetch.
	monopolized bool
	// willing has a ring for each priority, highest first, of the consumers that
	// may take a message. Each is held at the one whose turn it is.
	willing []*Consumer
	// active is the one subscriber that is served, where the rules want only one.
	// While handingOver the last one's messages may still be on their way back.
	active      *Consumer
	handingOver bool
}

func placeOfConsumer(c *Consumer) *int { return &c.inQueue }

func (a *audience) subscribers() int { return len(a.consumers) - a.fetchers }

func (q *Queue) admit(exclusive bool) error {
	if q.monopolized || exclusive && (q.rules.singleActive || q.subscribers() > 0) {
		return refuse(Forbidden, "%v in exclusive use", q)
	}
	return q.fault
}

func (q *Queue) attach(c *Consumer) {
	q.arrivals++
	c.arrival = q.arrivals
	q.consumers.add(c, placeOfConsumer)
	if c.fetching {
		q.fetchers++
	}
	c.client.consumers.add(c)
	_ = c.vet() // again, now that a change of rights would find it
	q.monopolized = q.monopolized || c.exclusive
	c.emit(ConsumerCreated)
	q.activate()
}

// detach reports whether the consumer was attached.
func (q *Queue) detach(c *Consumer) bool {
	if c.detached.Swap(true) {
		return false
	}
	q.consumers.remove(c, placeOfConsumer)
	c.client.consumers.remove(c)
	q.delist(c)
	if c.fetching {
		q.fetchers--
	}
	q.monopolized = q.monopolized && !c.exclusive
	if c == q.active {
		q.active, q.handingOver = nil, true
	}
	c.endWatchIfDone()
	c.emit(ConsumerDeleted)
	q.touch()
	return true
}

// activate picks the single active consumer, if one is wanted: the first to come
// of those with the highest priority.
func (q *Queue) activate() {
	if !q.rules.singleActive || q.active != nil || q.handingOver {
		return
	}
	for _, c := range q.consumers {
		if !c.fetching && (q.active == nil || cmp.Or(cmp.Compare(q.active.priority, c.priority), cmp.Compare(c.arrival, q.active.arrival)) < 0) {
			q.active = c
		}
	}
	if q.active != nil {
		q.enlist(q.active)
	}
}

// fail drops every consumer, and refuses new ones.
func (q *Queue) fail(cause error) {
	q.fault = cause
	for len(q.consumers) > 0 {
		c := q.consumers[0]
		q.detach(c)
		c.sink.Cancelled(cause)
	}
	q.handingOver = false
}

// appetite returns how many messages the willing consumers have credit for, up to most.
func (a *audience) appetite(most int) (n int) {
	for _, c := range a.consumers {
		switch {
		case c.next == nil:
		case c.autoAck:
			return most
		default:
			n += cmp.Or(c.prefetch, maxPrefetch) - c.held
		}
	}
	return min(n, most)
}

func (a *audience) ringOf(c *Consumer) (index int, found bool) {
	for index < len(a.willing) && a.willing[index].priority > c.priority {
		index++
	}
	return index, index < len(a.willing) && a.willing[index].priority == c.priority
}

// enlist gives a consumer that can take a message the last place in its ring.
func (q *Queue) enlist(c *Consumer) {
	if c.next != nil || c.Cancelled() || c.barred || !c.started || !c.hasCredit() || q.rules.singleActive && c != q.active && !c.fetching {
		return
	}
	if i, found := q.ringOf(c); found {
		c.previous, c.next = q.willing[i].previous, q.willing[i]
		c.previous.next, c.next.previous = c, c
	} else {
		c.previous, c.next, q.willing = c, c, slices.Insert(q.willing, i, c)
	}
}

func (a *audience) delist(c *Consumer) {
	if c.next == nil {
		return
	}
	if i, _ := a.ringOf(c); c.next == c {
		a.willing = slices.Delete(a.willing, i, i+1)
	} else if a.willing[i] == c {
		a.willing[i] = c.next
	}
	c.previous.next, c.next.previous = c.next, c.previous
	c.previous, c.next = nil, nil
}
