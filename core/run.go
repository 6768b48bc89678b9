package core

import (
	"slices"
	"sync"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
)

// run is the work that a client has gathered since its last Flush, sorted by
// queue. Runs are pooled, so an idle client has none.
type run struct {
	messages    []published
	targets     []target
	targetOf    map[*Queue]int32
	placements  int
	stored      bool // some message goes to disk
	settlements []Settlement

	// route lists the targets of the message routed, of which storedTargets
	// keep persistent messages.
	route           []int32
	routed          *message.Message
	routedByContent bool
	storedTargets   int
	routes          int

	matcher topic.Matcher[roster[binding]]
	topic   []byte
}

type published struct {
	message *message.Message
	// stores is how many queues store it. Their slots count up from nextSlot.
	stores   int
	nextSlot journal.Slot
}

type target struct {
	queue    *Queue
	messages []int32
	// lastRoute keeps a queue that matches twice from getting two copies.
	lastRoute int
}

var runs = sync.Pool{New: func() any { return &run{targetOf: map[*Queue]int32{}} }}

func (c *Client) gather() *run {
	if c.run == nil {
		c.run = runs.Get().(*run)
	}
	return c.run
}

func (r *run) recycle() {
	for i := range r.targets {
		delete(r.targetOf, r.targets[i].queue)
		r.targets[i] = target{messages: r.targets[i].messages[:0]}
	}
	clear(r.messages)
	clear(r.settlements)
	r.messages, r.targets, r.settlements = r.messages[:0], r.targets[:0], r.settlements[:0]
	r.placements, r.stored, r.routed = 0, false, nil
	runs.Put(r)
}

func (r *run) beginRoute() {
	r.route, r.routed, r.routedByContent, r.storedTargets = r.route[:0], nil, false, 0
	r.routes++
}

func (r *run) matchAll(bindings []*binding) {
	for _, b := range bindings {
		r.match(b.queue)
	}
}

func (r *run) match(q *Queue) {
	i, known := r.targetOf[q]
	if !known {
		i = int32(len(r.targets))
		r.targetOf[q] = i
		// A target that was recycled brings its list with it.
		r.targets = slices.Grow(r.targets, 1)[:i+1]
		r.targets[i].queue = q
	}
	if t := &r.targets[i]; t.lastRoute != r.routes {
		t.lastRoute = r.routes
		r.route = append(r.route, i)
		if q.stored {
			r.storedTargets++
		}
	}
}

// add sends a message along the current route.
func (r *run) add(m *message.Message) {
	for _, i := range r.route {
		t := &r.targets[i]
		t.messages = append(t.messages, int32(len(r.messages)))
	}
	r.placements += len(r.route)
	p := published{message: m}
	if m.Persistent() && r.storedTargets > 0 {
		p.stores, r.stored = r.storedTargets, true
	}
	r.messages = append(r.messages, p)
}

func (r *run) carryOut(c *Client) {
	if r.stored {
		r.store(c)
	}
	for i := range r.targets {
		t := &r.targets[i]
		t.queue.mu.Lock()
		if !r.stored {
			r.enqueue(t, nil)
		}
		t.queue.serveAndUnlock()
	}
	if len(r.targets) > 0 {
		c.broker.relieve()
	}
	// Settling after publishing keeps a worker's reply ahead of its
	// acknowledgement, so that a crash between them loses nothing.
	c.dependOn(Settle(r.settlements))
}

// store enqueues under the journal's lock, so that the journal has each message
// once, with all of its queues, before anything else can be said of it.
func (r *run) store(c *Client) {
	w := c.broker.journal.Begin()
	before := w.Bytes()
	for i := range r.messages {
		if p := &r.messages[i]; p.stores > 0 {
			p.nextSlot = w.Reserve(p.message, p.stores)
		}
	}
	for i := range r.targets {
		t := &r.targets[i]
		t.queue.mu.Lock()
		r.enqueue(t, w)
		t.queue.unlock()
	}
	c.spend(w, w.Bytes()-before)
	c.dependOn(w.End())
}

func (r *run) enqueue(t *target, w *journal.Writer) {
	q := t.queue
	if q.deleted {
		return
	}
	q.tail.Reserve(len(t.messages))
	for _, i := range t.messages {
		p := &r.messages[i]
		var slot journal.Slot
		if q.stored && p.stores > 0 {
			slot = p.nextSlot
			p.nextSlot++
		}
		q.push(p.message, w, slot)
	}
}
