package core

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// MaxNameSize is the longest name of a queue or exchange, in bytes.
const MaxNameSize = 255

const reservedPrefix = "amq."

var predeclared = []ExchangeSpec{
	{Name: "amq.direct", Type: "direct", Durable: true},
	{Name: "amq.fanout", Type: "fanout", Durable: true},
	{Name: message.TopicExchange, Type: "topic", Durable: true},
	{Name: "amq.headers", Type: "headers", Durable: true},
	{Name: "amq.match", Type: "headers", Durable: true},
}

func builtInto(vhost string) []ExchangeSpec {
	if vhost == DefaultVHost {
		return append(slices.Clip(predeclared), eventExchange)
	}
	return predeclared
}

// VHost is a namespace of exchanges and queues. Nothing crosses from one to another.
type VHost struct {
	broker    *Broker
	name      string
	createdAt journal.Ticket
	settings  atomic.Pointer[VHostSettings]
	// ended says that it was deleted. It is set under mu and the journal's lock.
	ended  atomic.Bool
	meters meters
	// connections is guarded by online.mu.
	connections int

	wheel    wheel
	burying  sync.Mutex
	topics   *exchange
	retained retained
	sessions sessions
	requests requests
	// stalled counts the messages that its inboxes had no room for.
	stalled atomic.Uint64

	// mu guards the topology: the maps, and every exchange's and queue's
	// bindings. Routing shares it.
	mu        sync.RWMutex
	exchanges map[string]*exchange
	queues    map[string]*Queue
	policies  map[policyID]*Policy
	// filters counts the bindings that are topic filters, and filtersAdded all that ever were.
	filters      int
	filtersAdded uint64
	// changedAt is the ticket of the last durable change. A client that finds
	// another's change already made must wait for it too.
	changedAt journal.Ticket
}

func newVHost(b *Broker, name string, id serial) *VHost {
	v := &VHost{broker: b, name: name, exchanges: map[string]*exchange{}, queues: map[string]*Queue{}}
	v.wheel.vhost, v.wheel.buckets = v, map[bucketID]*Queue{}
	v.policies = map[policyID]*Policy{}
	v.settings.Store(new(VHostSettings))
	v.exchanges[""] = &exchange{Type: "direct", Durable: true, vhost: v, router: defaultRouter{v}}
	for _, spec := range builtInto(name) {
		v.exchanges[spec.Name], _ = newExchange(v, spec) // they have no arguments to be wrong
	}
	v.topics, v.sessions.named = v.exchanges[message.TopicExchange], map[string]*Session{}
	v.retained.init(v, id)
	v.requests.dedupeWindow = newDedupeWindow(id.lane(idempotencyKeys), requestRules)
	return v
}

// OwnClient returns one for the broker's own work, such as dead-lettering. All is allowed to it.
func (v *VHost) OwnClient() *Client {
	return &Client{broker: v.broker, vhost: v, account: journal.Account{Patient: true}}
}

// ClientFor is OwnClient for what a user may do by virtue of a tag. Events name the user.
func (v *VHost) ClientFor(user *access.User) *Client {
	return &Client{broker: v.broker, vhost: v, user: user}
}

func (v *VHost) String() string { return "vhost '" + v.name + "'" }

func (v *VHost) describe(kind, name string) string {
	return fmt.Sprintf("%s '%s' in vhost '%s'", kind, name, v.name)
}

// change is one step of change to a vhost's topology: under its lock, and in one commit.
type change struct {
	*VHost
	client *Client
	writer *journal.Writer
	// durable says that the answer speaks of stored state, even if nothing was
	// written.
	durable bool
}

// write returns the journal, which stays locked to the end of the change.
func (ch *change) write() *journal.Writer {
	if ch.writer == nil {
		ch.writer = ch.broker.journal.Begin()
	}
	return ch.writer
}

func (ch *change) define(key string, value []byte) {
	ch.write().Define(key, value)
	ch.noteDurable()
}

// undefine takes what a definition method returns, and deletes that definition.
func (ch *change) undefine(key string, _ []byte) { ch.define(key, nil) }

func (ch *change) noteDurable() { ch.durable, ch.changedAt = true, ch.write().Ticket() }

// alter runs a change on the client's behalf, after all that it did before.
func (c *Client) alter(step func(*change) error) error {
	c.Flush()
	ch := change{VHost: c.vhost, client: c}
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if ch.ended.Load() {
		return ch.gone()
	}
	err := step(&ch)
	if ch.writer != nil {
		ch.writer.End()
	}
	if ch.durable {
		c.dependOn(ch.changedAt)
	}
	return err
}

func checkNewName(kind, name string) error {
	switch {
	case len(name) > MaxNameSize:
		return refuse(Conflict, "%s name is %d bytes long, and the limit is %d", kind, len(name), MaxNameSize)
	case !utf8.ValidString(name):
		return refuse(Conflict, "%s name %q is not UTF-8", kind, name)
	case strings.HasPrefix(name, reservedPrefix):
		return refuse(Forbidden, "%s name '%s' contains reserved prefix '%s*'", kind, name, reservedPrefix)
	case kind == "queue" && isSubscriberName(name):
		return refuse(Forbidden, "queue name '%s' is reserved for an MQTT session or shared subscription, which does not exist", name)
	}
	return nil
}
