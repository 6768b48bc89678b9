package core

import (
	"crypto/rand"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/journal"
)

// DefaultVHost is the vhost of clients that name none.
const DefaultVHost = "/"

// Options configure a Broker.
type Options struct {
	// QueueMemory is the budget, in bytes, for messages that queues keep in memory.
	QueueMemory int64
	Limits      Limits
	// VerifyToken is access.Directory's.
	VerifyToken func(token string) (*access.User, error)
	// NoGuest leaves the default user out of a new broker.
	NoGuest bool
	Log     *slog.Logger
}

// Limits bound what clients can create. Zero is no limit.
type Limits struct {
	Connections int
	// Queues is for each vhost, and also limits its exchanges.
	Queues int
	// Subscriptions limits the bindings to a queue or exchange, the groups of a session and
	// the consumers of a client.
	Subscriptions int
}

func checkLimit(have, limit int, holder any, what string) error {
	if limit > 0 && have >= limit {
		return refuse(Full, "%v has %d %s, which is the limit", holder, limit, what)
	}
	return nil
}

// Broker is the root of the model.
type Broker struct {
	store      journal.Store
	journal    *journal.Journal
	log        *slog.Logger
	pager      pager
	drops      [dropReasons]atomic.Uint64
	alarm      atomic.Pointer[Alarm]
	stopping   atomic.Bool
	lastSerial atomic.Uint64
	limits     Limits
	users      *access.Directory
	online     online
	warning    atomic.Pointer[Warning]
	events     events
	stirred    stirred
	sizes      [len(sizeCounts{})]atomic.Uint64

	// pumpTurns bounds how many queues read from disk in the background at once.
	pumpTurns chan struct{}

	// background counts the goroutines that read from disk or answer a timer. None
	// starts once closing is set.
	background sync.WaitGroup
	starting   sync.Mutex
	closing    bool

	// mu also keeps changes to users in order.
	mu         sync.RWMutex
	vhosts     map[string]*VHost
	parameters map[string]string
	// formerTraffic is that of the vhosts that were deleted.
	formerTraffic map[string]Traffic
}

// Open recovers a broker from store. An empty store gets the default vhost and user.
func Open(store journal.Store, o Options) (*Broker, error) {
	b := &Broker{store: store, log: o.Log, vhosts: map[string]*VHost{}, limits: o.Limits, users: access.NewDirectory()}
	b.users.VerifyToken, b.parameters, b.formerTraffic = o.VerifyToken, map[string]string{}, map[string]Traffic{}
	b.online.clients, b.online.usage = map[*access.User]roster[Client]{}, map[access.ID]usage{}
	b.pager.budget, b.pumpTurns = o.QueueMemory, make(chan struct{}, runtime.GOMAXPROCS(0))
	if err := b.recover(); err != nil {
		return nil, err
	}
	b.journal = journal.Start(store)
	w := b.journal.Begin()
	if b.users.Secret == nil {
		b.addVHost(w, DefaultVHost)
		if !o.NoGuest {
			b.setAccount(w, access.Guest, newGuest(DefaultVHost))
		}
		b.users.Secret = []byte(rand.Text())
		w.Define(secretDefinition(b.users.Secret))
	}
	// From here on a crash must not pass for a clean stop.
	w.Define(cleanStopKey, nil)
	if b.journal.AwaitSafe(w.End()) != nil {
		return nil, b.journal.Close()
	}
	b.resume()
	return b, nil
}

func (b *Broker) inBackground(work func()) {
	b.starting.Lock()
	defer b.starting.Unlock()
	if !b.closing {
		b.background.Go(work)
	}
}

func (b *Broker) isClosing() bool {
	b.starting.Lock()
	defer b.starting.Unlock()
	return b.closing
}

func (b *Broker) newSerial() serial { return serial(b.lastSerial.Add(1)) }

// Failed is closed when the broker can store nothing more. Close says why.
func (b *Broker) Failed() <-chan struct{} { return b.journal.Ended() }

// BeginStop says that consumers are about to be cut off through no fault of their
// messages, so that what they hold does not count as having come back.
func (b *Broker) BeginStop() { b.stopping.Store(true) }

// Close commits what is waiting. Every client must have been closed.
func (b *Broker) Close() error {
	b.starting.Lock()
	b.closing = true
	b.starting.Unlock()
	b.background.Wait()
	queues := b.queues()
	for _, q := range queues {
		q.timer.stop()
	}
	for _, v := range b.VHosts() {
		v.wheel.timer.stop()
		v.retained.timer.stop()
		v.sessions.stopTimers()
	}
	sent := encodeCleanStop(queues)
	w := b.journal.Begin()
	w.Define(cleanStopKey, sent)
	w.End()
	return b.journal.Close()
}

func (b *Broker) awaitSafe(ticket journal.Ticket) error {
	if b.journal.AwaitSafe(ticket) != nil {
		return errStorage
	}
	return nil
}

// Connect opens a client on a vhost. Its traffic is counted under the name of its
// protocol. The caller must Close it.
func (b *Broker) Connect(user *access.User, vhost, protocol string) (*Client, error) {
	v, err := b.VHost(vhost)
	if err != nil {
		return nil, err
	}
	c := &Client{broker: b, vhost: v, user: user, meter: &Meter{totals: v.meters.of(protocol)}}
	c.Identify("")
	if err := c.checkAdmitted(); err != nil {
		return nil, err
	}
	return c, nil
}

func (b *Broker) queues() []*Queue {
	b.mu.RLock()
	defer b.mu.RUnlock()
	var queues []*Queue
	for _, v := range b.vhosts {
		queues = v.wheel.appendBuckets(append(queues, v.Queues()...))
	}
	return queues
}
