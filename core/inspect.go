package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/warrenmq/warren/core/message"
)

// These describe the model to operators. They check no permission, count as no use
// of a queue, and are in no particular order.

// QueueLoad is what a queue holds, and what has gone through it since the start.
type QueueLoad struct {
	Ready, Unacked, Consumers int
	Traffic                   Traffic
}

// QueueInfo describes a queue.
type QueueInfo struct {
	QueueSpec
	QueueLoad
	Policies
	VHost string
	// Type is "classic" or "quorum", which Warren treats alike.
	Type string
	// Role is "session" or "share" for a queue that topic subscribers have, or else empty.
	Role string
	// Owner is the client of an exclusive queue.
	Owner *Client
	// The bytes are those of bodies, and Memory is what the queue has of the budget.
	ReadyBytes, UnackedBytes, Memory int64
	// DeliveryLimit is negative if there is none.
	DeliveryLimit int64
	// Fault says why the queue serves nobody.
	Fault error
}

// Queues returns the vhost's.
func (v *VHost) Queues() []*Queue {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return slices.AppendSeq(make([]*Queue, 0, len(v.queues)), maps.Values(v.queues))
}

// DeclaredQueues returns those that anybody could declare again: none that is exclusive,
// or that the broker has named.
func (v *VHost) DeclaredQueues() (all []QueueSpec) {
	for _, q := range v.Queues() {
		if !q.spec.Exclusive && checkNewName("queue", q.spec.Name) == nil {
			all = append(all, q.spec)
		}
	}
	return all
}

// Queue looks one up.
func (v *VHost) Queue(name string) (*Queue, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if q := v.queues[name]; q != nil {
		return q, nil
	}
	return nil, v.noQueue(name)
}

// VHost returns the queue's.
func (q *Queue) VHost() *VHost { return q.vhost }

// Load is the part of Info that is quick enough to sample.
func (q *Queue) Load() QueueLoad {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.currentLoad()
}

func (q *Queue) currentLoad() QueueLoad {
	load := QueueLoad{Ready: q.ready, Consumers: q.subscribers()}
	for i := range q.lanes {
		load.Unacked += q.lanes[i].taken.Len() - len(q.lanes[i].requeued)
	}
	copy(load.Traffic[:], q.traffic[:])
	return load
}

// Info reads the queue's index from disk, the first time after a start.
func (q *Queue) Info() QueueInfo {
	q.measure()
	q.mu.Lock()
	defer q.mu.Unlock()
	return QueueInfo{
		QueueSpec: q.spec, QueueLoad: q.currentLoad(), Policies: q.rules.policies, VHost: q.vhost.name, Type: q.kind(),
		Role: [...]string{roleInbox: "session", roleShare: "share"}[q.spec.role], Owner: q.owner,
		ReadyBytes: q.readyBytes, UnackedBytes: q.heldBytes, Memory: q.resident, DeliveryLimit: q.rules.deliveryLimit, Fault: q.fault,
	}
}

func (q *Queue) kind() string {
	if q.spec.Arguments.Text(typeArgument) == quorumType {
		return quorumType
	}
	return classicType
}

// ConsumerInfo describes a subscriber of a queue.
type ConsumerInfo struct {
	ConsumeOptions
	Queue  *Queue
	Client *Client
	Meter  *Meter
	Held   int
	// Active is false while another is the single active consumer.
	Active, SingleActive bool
	// Timeout is in milliseconds, and not positive if there is none.
	Timeout int64
}

// Consumers returns the queue's, in order of arrival.
func (q *Queue) Consumers() (all []ConsumerInfo) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, c := range slices.SortedFunc(slices.Values(q.consumers), func(a, b *Consumer) int { return cmp.Compare(a.arrival, b.arrival) }) {
		if !c.fetching {
			all = append(all, c.info())
		}
	}
	return all
}

// Consumers returns the client's. Any goroutine may call it.
func (c *Client) Consumers() (all []ConsumerInfo) {
	for _, consumer := range c.consumers.all() {
		if !consumer.fetching {
			consumer.queue.mu.Lock()
			all = append(all, consumer.info())
			consumer.queue.mu.Unlock()
		}
	}
	return all
}

func (c *Consumer) info() ConsumerInfo {
	q := c.queue
	info := ConsumerInfo{
		ConsumeOptions: c.about(), Queue: q, Client: c.client, Meter: c.meter, Held: c.held,
		Active: !q.rules.singleActive || q.active == c, SingleActive: q.rules.singleActive, Timeout: c.timeout(),
	}
	info.Prefetch, info.AutoAck, info.Exclusive = c.prefetch, c.autoAck, c.exclusive
	return info
}

// ExchangeInfo describes an exchange. The default one has an empty name.
type ExchangeInfo struct {
	ExchangeSpec
	VHost string
	// Policy is nil if none applies.
	Policy *Policy
	// In counts what clients have published to it since the start, and Out the queues that got that.
	In, Out uint64
	// BuiltIn says that every vhost has it, or every default vhost.
	BuiltIn bool
	// Identity is comparable, and tells it from an earlier exchange of its name.
	Identity any
}

// Exchanges returns the vhost's.
func (v *VHost) Exchanges() (all []ExchangeInfo) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	for _, e := range v.exchanges {
		all = append(all, e.info())
	}
	return all
}

// Exchange looks one up.
func (v *VHost) Exchange(name string) (ExchangeInfo, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if e := v.exchanges[name]; e != nil {
		return e.info(), nil
	}
	return ExchangeInfo{}, v.noExchange(name)
}

func (e *exchange) info() ExchangeInfo {
	return ExchangeInfo{e.ExchangeSpec, e.vhost.name, e.policy, e.in.Load(), e.out.Load(), e.id == 0, e}
}

// BindingInfo describes a binding. Its arguments are sorted.
type BindingInfo struct {
	BindingSpec
	VHost, Destination string
	ToExchange         bool
	// Durable says that both ends survive a restart, and Subscription that a topic subscriber made it.
	Durable, Subscription bool
}

func (b *binding) info() BindingInfo {
	info := BindingInfo{
		BindingSpec: BindingSpec{b.source.Name, b.key, b.filter, message.Table(b.arguments)},
		VHost:       b.source.vhost.name, ToExchange: b.to.queue == nil, Durable: b.durable(), Subscription: b.subscribes(),
	}
	if info.ToExchange {
		info.Destination = b.to.exchange.Name
	} else {
		info.Destination = b.to.queue.spec.Name
	}
	return info
}

// Bindings returns the vhost's. The default exchange has none.
func (v *VHost) Bindings() (all []BindingInfo) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	for _, e := range v.exchanges {
		all = e.appendBindings(all)
	}
	return all
}

func (e *exchange) appendBindings(all []BindingInfo) []BindingInfo {
	for _, b := range e.bindings {
		all = append(all, b.info())
	}
	return all
}

// BindingsOf returns those of which an exchange is the source, and the destination.
func (v *VHost) BindingsOf(exchange string) (from, to []BindingInfo, err error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	e := v.exchanges[exchange]
	if e == nil {
		return nil, nil, v.noExchange(exchange)
	}
	return e.appendBindings(nil), describeBindings(e.inbound), nil
}

// Bindings returns those to the queue.
func (q *Queue) Bindings() []BindingInfo {
	q.vhost.mu.RLock()
	defer q.vhost.mu.RUnlock()
	return describeBindings(q.bindings)
}

func describeBindings(bindings []*binding) (all []BindingInfo) {
	for _, b := range bindings {
		all = append(all, b.info())
	}
	return all
}

// Subscriptions returns those of a session's queue, the shared ones too.
func (q *Queue) Subscriptions() (all []Subscription) {
	q.vhost.mu.RLock()
	defer q.vhost.mu.RUnlock()
	return q.subscriptions()
}

// Memory returns what the queues have in memory, and their budget.
func (b *Broker) Memory() (used, budget int64) { return b.pager.used.Load(), b.pager.budget }
