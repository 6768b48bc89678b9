package core

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/warrenmq/warren/core/journal"
)

const (
	// The finest buckets span 1<<tickBits milliseconds, and each level's span
	// 1<<levelBits of the level below.
	tickBits  = 3
	levelBits = 6
	topLevel  = 9
	// turnSize is how many parcels move in one commit, at most.
	turnSize = 2048
)

// wheel is a vhost's index of the parcels that wait for their time: a hierarchy
// of buckets, each a queue that no client sees. So a waiting message costs disk,
// like any backlog, and there are at most some 130 buckets for each level.
//
// A parcel goes into the finest level that reaches its time. A coarse bucket is
// shared out among finer ones one span before it starts, and a finest one is
// released when it ends.
type wheel struct {
	vhost *VHost

	// moving is held while parcels are out of their bucket. It comes before all other locks.
	moving sync.Mutex
	// mu comes after the journal's lock, under which buckets are filled and deleted.
	mu      sync.Mutex
	buckets map[bucketID]*Queue
	timer   alarmClock
	turning bool
	// heldUntil is the last transaction with a parcel, which must not move before it is safe.
	heldUntil journal.Ticket
}

type bucketID struct {
	level int
	start int64
}

func spanOf(level int) int64 { return 1 << (tickBits + level*levelBits) }

func bucketFor(due, now int64) bucketID {
	level := 0
	for level < topLevel && due-now >= 2*spanOf(level+1) {
		level++
	}
	return bucketID{level, due &^ (spanOf(level) - 1)}
}

func (id bucketID) opensAt() int64 {
	if id.level == 0 {
		return id.start + spanOf(0)
	}
	return id.start - spanOf(id.level)
}

func (v *VHost) newBucket(id serial) *Queue {
	q := newQueue(v, id, QueueSpec{Name: "(delayed messages)", Durable: true}, plainRules)
	q.stirred = true // for good, since nobody is to see it
	return q
}

// file puts a parcel into its bucket.
func (wh *wheel) file(w *journal.Writer, p parked, atomic bool) {
	id := bucketFor(p.message.Time(), p.from)
	wh.mu.Lock()
	defer wh.mu.Unlock()
	if atomic {
		wh.heldUntil = w.Ticket()
	}
	q := wh.buckets[id]
	if q == nil {
		b := wh.vhost.broker
		q = wh.vhost.newBucket(b.newSerial())
		wh.buckets[id] = q
		w.Define(id.definition(q))
		w.Define(b.lastSerialDefinition())
		wh.timer.set(b, id.opensAt(), wh.turn)
	}
	var slot journal.Slot
	if p.message.Persistent() {
		slot = w.Reserve(p.message, 1)
	}
	q.mu.Lock()
	defer q.unlock()
	q.push(0, p.message, w, slot)
}

// turn empties the buckets that have opened. One goroutine does so, earliest
// first, so that messages keep the order of their times however late it runs.
func (wh *wheel) turn() {
	wh.mu.Lock()
	wh.timer.rang()
	busy := wh.turning
	wh.turning = true
	wh.mu.Unlock()
	if busy {
		return
	}
	c := wh.vhost.OwnClient()
	for id, q := wh.next(); q != nil && !c.broker.isClosing(); id, q = wh.next() {
		if wh.move(c, id, q) != nil {
			return
		}
	}
}

// next returns the open bucket that starts first. If there is none, it sets the
// timer and ends the turn.
func (wh *wheel) next() (first bucketID, q *Queue) {
	wh.mu.Lock()
	defer wh.mu.Unlock()
	now, wake := clock(), int64(never)
	for id, bucket := range wh.buckets {
		if opens := id.opensAt(); opens > now {
			wake = min(wake, opens)
		} else if q == nil || cmp.Or(cmp.Compare(id.start, first.start), first.level-id.level) < 0 {
			first, q = id, bucket
		}
	}
	if q == nil {
		wh.turning = false
		wh.timer.set(wh.vhost.broker, wake, wh.turn)
	}
	return first, q
}

// move takes some parcels out of a bucket, in the commit that puts them elsewhere.
func (wh *wheel) move(c *Client, id bucketID, q *Queue) error {
	wh.moving.Lock()
	defer wh.moving.Unlock()
	parcels, left, err := c.Fetch(q, turnSize)
	wh.mu.Lock()
	heldUntil := wh.heldUntil
	wh.mu.Unlock()
	if err := c.broker.journal.AwaitSafe(heldUntil); err != nil {
		return err
	}
	if id.level == 0 {
		slices.SortStableFunc(parcels, func(a, b Delivery) int { return cmp.Compare(a.Message.Time(), b.Message.Time()) })
	}
	for _, p := range parcels {
		if err := c.flushIfLarge(); err != nil {
			return err
		}
		if id.level == 0 {
			c.gather().unpark(wh.vhost, p.Message)
		} else {
			c.gather().repark(p.Message, id.opensAt())
		}
		c.Settle(p.Hold, Ack)
	}
	if c.Flush(); left == 0 || err != nil {
		wh.remove(id, q, err == nil)
	}
	return c.AwaitCredit()
}

func (wh *wheel) awaitMove() {
	wh.moving.Lock()
	defer wh.moving.Unlock()
}

// remove deletes a bucket, unless it has parcels again or some are on their way. One that is unreadable
// is only set aside until the next start.
func (wh *wheel) remove(id bucketID, q *Queue, readable bool) {
	w := wh.vhost.broker.journal.Begin()
	defer w.End()
	wh.mu.Lock()
	defer wh.mu.Unlock()
	if wh.buckets[id] != q {
		return
	}
	if readable {
		if _, err := q.end(w, DeleteConditions{IfEmpty: true, ifSettled: true}); err != nil {
			return
		}
		key, _ := id.definition(q)
		w.Define(key, nil)
	}
	delete(wh.buckets, id)
}

func (wh *wheel) dissolve(w *journal.Writer) {
	wh.mu.Lock()
	defer wh.mu.Unlock()
	wh.timer.stop()
	for id, q := range wh.buckets {
		_, _ = q.end(w, DeleteConditions{}) // without conditions it cannot be refused
		key, _ := id.definition(q)
		w.Define(key, nil)
	}
	clear(wh.buckets)
}

func (wh *wheel) appendBuckets(queues []*Queue) []*Queue {
	wh.mu.Lock()
	defer wh.mu.Unlock()
	return slices.AppendSeq(queues, maps.Values(wh.buckets))
}
