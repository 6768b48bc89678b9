package core

import (
	"math"
	"slices"
	"sync"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// A run is flushed early at these sizes, which bound its memory and how long it
// holds the journal.
const (
	maxRunPlacements = 1 << 17
	maxRunBytes      = 4 << 20
)

// run is the work that a client has gathered since its last Flush, sorted by
// queue. All that it stores is one commit. Runs are pooled, so an idle client has none.
type run struct {
	now      int64
	messages []published
	targets  []target
	targetOf map[*Queue]int32
	parked   []parked

	settlements []Settlement
	// handovers are queues whose single active consumer was cancelled.
	handovers []*Queue
	records   []record
	notes     []note
	// definitions are stored with the rest, and mean nothing to the run.
	definitions []journal.Definition
	request     *Request
	extraction  *extraction
	tappings    []tapping
	// reported is how many of the messages have been counted.
	reported int

	placements, bytes int
	// stores says that the run must hold the journal while it changes queues.
	stores bool
	// expiring says that some message has an expiration.
	expiring bool
	// atomic marks a transaction.
	atomic bool
	// retains says that some message is to be retained. filtersSeen is the least
	// VHost.filtersAdded with which any was routed.
	retains     bool
	filtersSeen uint64

	routing
}

type published struct {
	message *message.Message
	// ref is how the publisher knows the message, should a queue refuse it.
	ref uint64
	// stores is how many queues store it. Their slots count up from nextSlot.
	stores    int
	nextSlot  journal.Slot
	refusedBy *Queue
	// via is the exchange that a client has published it to, and queues how many it reached.
	via      *exchange
	queues   int32
	returned bool
	// A message that is forced goes into a full queue all the same, and one that is moved is no duplicate either.
	forced, moved bool
	// blind says that it has a BCC header, which its queues must not get.
	blind   bool
	retains bool
}

// share is one of a run's messages, as one of its targets gets it.
type share struct {
	index int32
	// lossy says that only subscriptions at QoS 0 matched.
	lossy, tailored bool
}

// target is a queue that the run changes, and must serve.
type target struct {
	queue    *Queue
	messages []share
	// lastRoute keeps a queue that matches twice from getting two copies.
	lastRoute int
	// lossy is for the shares of that route.
	lossy, gated bool
}

var runs = sync.Pool{New: func() any { return &run{targetOf: map[*Queue]int32{}} }}

func newRun() *run {
	r := runs.Get().(*run)
	r.now, r.filtersSeen = clock(), math.MaxUint64
	return r
}

func (c *Client) gather() *run {
	if c.run == nil {
		c.run = newRun()
	}
	return c.run
}

func (c *Client) flushIfLarge() error {
	if r := c.run; r != nil && (r.placements >= maxRunPlacements || r.bytes >= maxRunBytes) {
		return c.AwaitCredit()
	}
	return nil
}

func (r *run) recycle() {
	for i := range r.targets {
		delete(r.targetOf, r.targets[i].queue)
		r.targets[i] = target{messages: r.targets[i].messages[:0]}
	}
	r.resetRouting()
	*r = run{
		messages: emptied(r.messages), targets: r.targets[:0], targetOf: r.targetOf, parked: emptied(r.parked),
		settlements: emptied(r.settlements), records: emptied(r.records), notes: emptied(r.notes), routing: r.routing,
	}
	runs.Put(r)
}

func emptied[T any](items []T) []T {
	clear(items)
	return items[:0]
}

// target returns the index of a queue's target, which it adds if need be.
func (r *run) target(q *Queue) int32 {
	i, known := r.targetOf[q]
	if !known {
		i = int32(len(r.targets))
		r.targetOf[q] = i
		// A target that was recycled brings its list with it.
		r.targets = slices.Grow(r.targets, 1)[:i+1]
		r.targets[i].queue = q
	}
	return i
}

// add sends a message along the current route.
func (r *run) add(p published) {
	for _, e := range r.delaying {
		r.parkDelayed(e, p.message)
	}
	if p.blind {
		p.message = hideBCC(p.message)
	}
	r.noteTaps(p.message)
	for _, i := range r.route {
		t := &r.targets[i]
		t.messages = append(t.messages, share{index: int32(len(r.messages)), lossy: t.lossy})
	}
	r.placements += len(r.route)
	r.bytes += p.message.Size()
	if p.message.Persistent() && r.storedTargets > 0 {
		p.stores, r.stores = r.storedTargets, true
	}
	if !r.expiring {
		_, r.expiring = p.message.Properties().Get(message.Expiration)
	}
	r.messages = append(r.messages, p)
}

func (r *run) carryOut(c *Client) {
	r.report(c)
	for i := range r.tappings {
		r.tappings[i].show()
	}
	if r.stores {
		r.store(c)
	} else if r.settle(); len(r.records) > 0 {
		w := c.broker.journal.Begin()
		r.writeRecords(w)
		c.dependOn(w.End())
	}
	var gated []*Queue
	for i := range r.targets {
		t := &r.targets[i]
		if t.gated {
			gated = append(gated, t.queue)
		}
		t.queue.mu.Lock()
		if !r.stores && len(t.messages) > 0 {
			r.enqueue(t, nil)
		}
		c.serveAndUnlock(t.queue, r.now)
	}
	if len(gated) > 0 {
		c.broker.serveWhenSafe(c.ticket, gated, r.now)
	}
	for i := range r.messages {
		if p := &r.messages[i]; p.refusedBy != nil && p.ref != 0 {
			c.refused = append(c.refused, Refusal{p.ref, p.refusedBy})
		}
	}
	c.broker.relieve(r.bytes + r.placements*entryCost)
}

// store changes queues under the journal's lock, so that the journal has each
// message once, with all of its queues, before anything else can be said of it.
func (r *run) store(c *Client) {
	v := c.vhost
	if r.retains {
		v.mu.RLock()
		defer v.mu.RUnlock()
		r.reachNewSubscribers(v)
	}
	w := c.broker.journal.Begin()
	if v.ended.Load() {
		w.End()
		return
	}
	before := w.Bytes()
	if r.extraction != nil {
		r.extraction.carryOut(r, w)
	}
	r.settle()
	r.writeRecords(w)
	for i := range r.messages {
		if p := &r.messages[i]; p.retains {
			p.nextSlot = v.retained.keep(w, p.message, p.message.Topic(&r.topic), p.stores)
		} else if p.stores > 0 {
			p.nextSlot = w.Reserve(p.message, p.stores)
		}
	}
	for i := range r.targets {
		if t := &r.targets[i]; len(t.messages) > 0 {
			t.queue.mu.Lock()
			r.enqueue(t, w)
			t.queue.unlock()
		}
	}
	for _, p := range r.parked {
		v.wheel.file(w, p, r.atomic)
	}
	r.writeNotes(w)
	if r.request != nil {
		v.requests.record(w, r.request, r.now)
	}
	for _, d := range r.definitions {
		w.Define(d.Key, d.Value)
	}
	c.overdrawn = w.Spend(&c.account, w.Bytes()-before)
	c.dependOn(w.End())
}

func (r *run) writeRecords(w *journal.Writer) {
	for i := range r.records {
		r.records[i].write(w)
	}
}

// serveAndUnlock is Queue.serveAndUnlock as of a given time, for a client that may
// be burying already.
func (c *Client) serveAndUnlock(q *Queue, now int64) {
	switch {
	case !q.advanceAndUnlock(now):
	case c.burials != nil:
		*c.burials = append(*c.burials, q)
	default:
		c.dependOn(q.vhost.bury(q))
	}
}

// watcherFunc adapts a function to journal.Watcher.
type watcherFunc func()

func (f watcherFunc) Safe(journal.Ticket) { f() }

// serveWhenSafe serves queues again once their gates have opened.
func (b *Broker) serveWhenSafe(ticket journal.Ticket, queues []*Queue, now int64) {
	serve := watcherFunc(func() {
		b.inBackground(func() {
			for _, q := range queues {
				q.mu.Lock()
				q.vhost.OwnClient().serveAndUnlock(q, now)
			}
		})
	})
	if !b.journal.Watch(ticket, serve) {
		serve()
	}
}
