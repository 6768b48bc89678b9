package http

import (
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/internal/ordered"
)

const (
	// resumeWindow is how long a client has to come back.
	resumeWindow = 2 * time.Minute
	// maxUnconfirmed bounds what a stream keeps of its events. It is more than the
	// buffers between the broker and a client hold.
	maxUnconfirmed = 16 << 20
	// All streams together keep eventBudget events, though each may keep minShare.
	eventBudget = 1 << 17
	minShare    = 128
	// eventCost is about what keeping an event costs, beside its message.
	eventCost = 128
)

// stream is a subscription that outlasts its request. A client acknowledges nothing, so
// events stay held for as long as it could come back and say that it has missed them.
type stream struct {
	// name is random, so that no event id from before a restart can be good.
	name   string
	holder holder

	// These are guarded by streams.mu. While a request has the stream, evict ends that
	// request and released is closed when it has let go.
	evict    func()
	released chan struct{}
	expiry   *time.Timer

	// The rest is that request's. Events are numbered from 1, and sent has those up to last.
	client   *core.Client
	inbox    *core.Queue
	sent     ordered.Deque[sentEvent]
	sentSize int
	last     uint64
}

type sentEvent struct {
	hold core.Hold
	size int
	at   time.Time
}

type streams struct {
	mu    sync.Mutex
	named map[string]*stream
}

func (st *stream) appendID(dst []byte, number uint64) []byte {
	return strconv.AppendUint(append(append(dst, st.name...), '.'), number, 10)
}

// Terms implements transport.Describer.
func (*stream) Terms() transport.Terms {
	return transport.Terms{Protocol: "HTTP events", Mechanism: "none"}
}

// Channels implements transport.Describer.
func (*stream) Channels() []transport.Channel { return nil }

// Subscriptions implements transport.Describer.
func (st *stream) Subscriptions() []transport.Subscription {
	return []transport.Subscription{{FilterSubscription: &transport.FilterSubscription{Filter: st.holder.subject, QoS: 1}}}
}

// share returns how many events one stream may keep.
func (all *streams) share() int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return max(eventBudget/max(len(all.named), 1), minShare)
}

// open begins a stream, which takes the client over.
func (all *streams) open(client *core.Client, by holder, evict func()) (*stream, error) {
	client.Label = new(transport.Listing)
	inbox, err := client.NewInbox("events-")
	if err == nil {
		_, err = client.Resubscribe(inbox, nil, &core.Subscription{Filter: by.subject, QoS: 1}, true)
	}
	st := &stream{name: rand.Text(), holder: by, evict: evict, released: make(chan struct{}), client: client, inbox: inbox}
	if err != nil {
		client.Close()
		return nil, err
	}
	client.Replay(st.inbox)
	all.mu.Lock()
	defer all.mu.Unlock()
	all.named[st.name] = st
	return st, nil
}

// resume returns nil if the events after that one cannot be had any more.
func (all *streams) resume(lastID string, by holder, user *access.User, evict func()) *stream {
	name, digits, _ := strings.Cut(lastID, ".")
	number, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return nil
	}
	st := all.claim(name, by, evict)
	if st != nil && (st.client.Renew(user) != nil || !st.rewind(number)) {
		all.release(st)
		return nil
	}
	return st
}

// claim evicts the request that has the stream: a client may be back before its old connection has failed.
func (all *streams) claim(name string, by holder, evict func()) *stream {
	all.mu.Lock()
	defer all.mu.Unlock()
	for st := all.named[name]; st != nil && st.holder == by; st = all.named[name] {
		if st.evict == nil {
			st.expiry.Stop()
			st.evict, st.released = evict, make(chan struct{})
			return st
		}
		st.evict()
		released := st.released
		all.mu.Unlock()
		<-released
		all.mu.Lock()
	}
	return nil
}

func (all *streams) release(st *stream) {
	st.client.Flush()
	st.client.Unregister()
	all.mu.Lock()
	defer all.mu.Unlock()
	close(st.released)
	released := st.released
	st.evict, st.expiry = nil, time.AfterFunc(resumeWindow, func() { all.expire(st, released) })
	if !st.client.Admitted() {
		all.end(st)
	}
}

// expire ends a stream, unless it has been claimed since that release.
func (all *streams) expire(st *stream, released chan struct{}) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.named[st.name] == st && st.released == released {
		all.end(st)
	}
}

// endUnless leaves out those that a request has.
func (all *streams) endUnless(stays func(*core.Client) bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, st := range all.named {
		if st.evict == nil && !stays(st.client) {
			all.end(st)
		}
	}
}

func (all *streams) end(st *stream) {
	st.expiry.Stop()
	st.client.Close()
	delete(all.named, st.name)
}

// rewind puts the events after that one back, to be sent again under the same numbers.
func (st *stream) rewind(number uint64) bool {
	if number > st.last || st.last-number > uint64(st.sent.Len()) {
		return false
	}
	kept := st.sent.Len() - int(st.last-number)
	for _, e := range st.sent.Items()[kept:] {
		st.client.Settle(e.hold, core.Requeue)
		st.sentSize -= e.size
	}
	st.sent.Truncate(kept)
	st.last = number
	return true
}

func (st *stream) keep(d core.Delivery, now time.Time) {
	e := sentEvent{d.Hold, d.Message.Size() + eventCost, now}
	st.sent.Push(e)
	st.sentSize += e.size
	st.last++
}

// forgetOld never lets go of a large event merely for its own size.
func (st *stream) forgetOld(now time.Time, share int) {
	for st.sent.Len() > 0 {
		e := st.sent.Front()
		if st.sent.Len() <= share && st.sentSize-e.size < maxUnconfirmed && now.Sub(e.at) < resumeWindow {
			return
		}
		st.client.Settle(e.hold, core.Ack)
		st.sentSize -= e.size
		st.sent.Drop(1)
	}
}
