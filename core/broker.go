package core

import (
	"crypto/rand"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/warrenmq/warren/core/journal"
)

// DefaultVHost is the vhost of clients that name none.
const DefaultVHost = "/"

// Options configure a Broker.
type Options struct {
	// QueueMemory is the budget, in bytes, for messages that queues keep in memory.
	QueueMemory int64
	Log         *slog.Logger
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
	// secret signs tokens.
	secret []byte

	// pumpTurns bounds how many queues read from disk in the background at once.
	pumpTurns chan struct{}

	// background counts the goroutines that read from disk or answer a timer. None
	// starts once closing is set.
	background sync.WaitGroup
	starting   sync.Mutex
	closing    bool

	mu     sync.RWMutex
	vhosts map[string]*VHost
	users  map[string]*User
}

// Open recovers a broker from store. An empty store gets the default vhost and user.
func Open(store journal.Store, o Options) (*Broker, error) {
	b := &Broker{store: store, log: o.Log, vhosts: map[string]*VHost{}, users: map[string]*User{}}
	b.pager.budget, b.pumpTurns = o.QueueMemory, make(chan struct{}, runtime.GOMAXPROCS(0))
	if err := b.recover(); err != nil {
		return nil, err
	}
	b.journal = journal.Start(store)
	w := b.journal.Begin()
	if len(b.vhosts) == 0 {
		b.addVHost(w, DefaultVHost)
		guest := newGuest()
		b.users[guest.name] = guest
		w.Define(guest.definition())
		b.secret = []byte(rand.Text())
		w.Define(b.secretDefinition())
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
	for _, v := range b.vhosts {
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

// AddVHost creates a vhost, unless it exists, and returns when it is safe.
func (b *Broker) AddVHost(name string) error {
	b.mu.Lock()
	if b.vhosts[name] == nil {
		w := b.journal.Begin()
		b.addVHost(w, name)
		w.End()
	}
	ticket := b.vhosts[name].createdAt
	b.mu.Unlock()
	return b.journal.AwaitSafe(ticket)
}

func (b *Broker) addVHost(w *journal.Writer, name string) {
	v := newVHost(b, name, b.newSerial())
	b.vhosts[name], v.createdAt = v, w.Ticket()
	w.Define(v.definition())
	w.Define(b.lastSerialDefinition())
}

// VHosts returns the names of all vhosts.
func (b *Broker) VHosts() []string {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return slices.Collect(maps.Keys(b.vhosts))
}

// Connect opens a client on a vhost. The caller must Close it.
func (b *Broker) Connect(user *User, vhost string) (*Client, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	v := b.vhosts[vhost]
	if v == nil {
		return nil, refuse(NotFound, "vhost %s not found", vhost)
	}
	return &Client{broker: b, vhost: v, user: user}, nil
}

func (b *Broker) queues() []*Queue {
	b.mu.RLock()
	defer b.mu.RUnlock()
	var queues []*Queue
	for _, v := range b.vhosts {
		v.mu.RLock()
		queues = slices.AppendSeq(slices.Grow(queues, len(v.queues)), maps.Values(v.queues))
		v.mu.RUnlock()
		queues = v.wheel.appendBuckets(queues)
	}
	return queues
}
