package core

import (
	"sync"
	"sync/atomic"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/internal/ordered"
)

// Client is one connection's handle on a vhost. One goroutine uses it at a time.
//
// Publish and Settle only gather work, so that a connection can take each
// queue's lock once for all that it has read. Flush carries it out, as does
// every other operation before its own, so the order of calls is kept.
//
// No operation waits for the disk. To learn when its effects are safe, use
// WhenSafe or Sync.
type Client struct {
	// Label is the adapter's, for whoever has Broker.Clients. It is set before Register.
	Label Label

	broker *Broker
	vhost  *VHost
	// user and principal are nil for the broker's own clients.
	user      *access.User
	principal atomic.Pointer[access.Principal]
	presence
	owned roster[Queue] // guarded by vhost.mu
	// inbox is the queue of its topic subscriptions, if it has one.
	inbox     *Queue
	consumers clientConsumers
	// meter is nil for the broker's own clients.
	meter *Meter

	run     *run
	refused []Refusal
	// burials is the list of a client that is burying.
	burials *[]*Queue

	// ticket is the batch that makes all that the client has done safe.
	ticket    journal.Ticket
	account   journal.Account
	overdrawn bool

	waiting waiters
}

// Label is what makes a client a connection.
type Label interface {
	// Place names one of its channels or, for zero, the connection. It takes no lock.
	Place(channel uint16) string
}

// User returns who the client logged in as.
func (c *Client) User() *access.User { return c.user }

// Identify gives {client_id} its value in the client's topic permissions.
func (c *Client) Identify(clientID string) {
	c.principal.Store(&access.Principal{User: c.user, VHost: c.vhost.name, ClientID: clientID})
}

// VHost returns the name of the client's vhost.
func (c *Client) VHost() string { return c.vhost.name }

// Home returns the client's vhost, which a later one of the same name is not.
func (c *Client) Home() *VHost { return c.vhost }

// Flush carries out the publishes and settlements gathered so far.
func (c *Client) Flush() {
	if r := c.run; r != nil {
		c.run = nil
		r.carryOut(c)
		r.recycle()
	}
}

// AwaitCredit flushes, and then blocks while the client has published more than
// the disk has taken. A connection calls it before it reads on.
func (c *Client) AwaitCredit() error {
	c.Flush()
	if c.overdrawn {
		c.overdrawn = false
		if c.broker.journal.AwaitStarted(c.account.Ticket) != nil {
			return errStorage
		}
	}
	return nil
}

func (c *Client) dependOn(ticket journal.Ticket) { c.ticket = max(c.ticket, ticket) }

// WhenSafe flushes, and calls done once all that the client has done so far is
// safe, and never if that fails. Calls come in order, either at once or from
// the committer's goroutine: done must not block or call the core.
func (c *Client) WhenSafe(done func()) {
	c.Flush()
	j := c.broker.journal
	if c.waiting.add(j, c.ticket, done) && !j.Watch(c.ticket, &c.waiting) {
		c.waiting.Safe(c.ticket)
	}
}

// Sync flushes, and blocks until all that the client has done is safe and every
// WhenSafe function has run.
func (c *Client) Sync() error {
	c.Flush()
	if c.broker.journal.AwaitSafe(c.ticket) != nil {
		return errStorage
	}
	c.waiting.Safe(c.ticket)
	return nil
}

// Close flushes, and deletes the client's exclusive queues. The adapter has
// cancelled its consumers. Holds can still be settled, with Settle.
func (c *Client) Close() {
	c.Flush()
	c.Unregister()
	c.vhost.mu.RLock()
	owns := len(c.owned) > 0
	c.vhost.mu.RUnlock()
	if !owns {
		return
	}
	// Without conditions, deleting cannot be refused.
	_ = c.alter(func(ch *change) (err error) {
		for len(c.owned) > 0 && err == nil {
			_, err = ch.deleteQueue(c.owned[0], DeleteConditions{})
		}
		return err
	})
}

// waiters are a client's WhenSafe functions, in order.
type waiters struct {
	mu      sync.Mutex
	pending ordered.Deque[waiter]
}

type waiter struct {
	ticket journal.Ticket
	done   func()
}

// add runs done if nothing stands before it, and otherwise queues it. It reports
// whether the ticket needs watching.
func (w *waiters) add(j *journal.Journal, ticket journal.Ticket, done func()) (watch bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	pending := w.pending.Items()
	if len(pending) == 0 && j.IsSafe(ticket) {
		done()
		return false
	}
	watch = len(pending) == 0 || pending[len(pending)-1].ticket != ticket
	w.pending.Push(waiter{ticket, done})
	return watch
}

// Safe implements journal.Watcher.
func (w *waiters) Safe(through journal.Ticket) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.pending.Len() > 0 && w.pending.Front().ticket <= through {
		w.pending.Front().done()
		w.pending.Drop(1)
	}
}
