package core

import (
	"cmp"
	"math"
	"sync/atomic"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

// Hold is a consumer's claim on a delivered message. It must be settled exactly
// once, and outlives the consumer's cancellation.
type Hold struct {
	Consumer *Consumer
	// Seq is the message's position in its lane of the queue, which never changes.
	Seq  uint64
	lane uint16
}

// Fetched reports whether the message was taken by Fetch, and not by a subscriber.
func (h Hold) Fetched() bool { return h.Consumer.fetching }

// Tailored reports whether the message is a copy that Tailor made for an inbox.
func (h Hold) Tailored() bool { return h.lane == tailoredLane && h.Consumer.queue.inbox != nil }

// Delivery is a message on offer to a consumer.
type Delivery struct {
	Hold
	Message *message.Message
	// Redelivered says that the message may have been delivered before.
	Redelivered bool
	// OnDisk says that the store has the message, which rules out Consumed.
	OnDisk bool
}

// Answer is a Sink's answer to an offer.
type Answer int

// The answers to an offer.
const (
	// Declined leaves the message in the queue, and stops offers until Resume.
	Declined Answer = iota
	// Held takes the message, and promises to settle its Hold.
	Held
	// Consumed takes the message for good.
	Consumed
	// Sent is Held for a message that the client will not acknowledge.
	Sent
)

// Sink is where a consumer's messages go. Its methods are called under the
// queue's lock, from any goroutine: they must not block, or call the core other
// than Consumer.ReadBack.
type Sink interface {
	// Begin opens a run of offers, which End closes. False declines the whole
	// run, and End is not called.
	Begin(*Consumer) bool
	Offer(Delivery) Answer
	End()
	// Cancelled says that the queue serves the consumer no more, and why. After an
	// *AckTimeout, cancelling it and requeuing what it holds is up to the adapter.
	Cancelled(cause error)
}

// maxPrefetch bounds the memory of a consumer that asks for no limit and never acknowledges.
const maxPrefetch = 1<<16 - 1

// ConsumeOptions configure a consumer.
type ConsumeOptions struct {
	// Prefetch limits the holds that the consumer has at once. Zero stands for maxPrefetch.
	Prefetch int
	// AutoAck says that the client acknowledges nothing, so that neither Prefetch
	// nor a timeout applies.
	AutoAck bool
	// Exclusive makes it the queue's only consumer.
	Exclusive bool
	// Channel and Tag are what operators know it by.
	Channel uint16
	Tag     string
	// Arguments may have x-priority and x-consumer-timeout.
	Arguments message.Table
}

// Consumer is a subscription to a queue.
type Consumer struct {
	queue  *Queue
	client *Client
	sink   Sink
	meter  *Meter
	// details has its tag and arguments, and is nil without either.
	details            *ConsumeOptions
	priority           int64
	autoAck, exclusive bool
	// fetching marks a Fetch, which does not count as a subscriber.
	fetching bool
	// subscriber says that the queue is one of its client's topic subscriptions.
	subscriber bool

	detached atomic.Bool

	// These are guarded by queue.mu.
	started bool
	// barred says that it may read nothing for now, and rule which topics it otherwise may.
	barred         bool
	rule           *access.TopicRule
	prefetch, held int
	overdue        *ackWatch
	arrival        uint64
	inQueue        int
	inClient       int       // guarded by client.consumers
	previous, next *Consumer // in a ring of queue.willing, or nil
}

// Consume adds a consumer to a queue. It gets nothing until Resume, so that the
// adapter can answer its client first.
func (c *Client) Consume(q *Queue, options ConsumeOptions, sink Sink) (*Consumer, error) {
	c.Flush()
	a := arguments{table: options.Arguments}
	if len(a.table) > 0 {
		a.subject = q.String()
	}
	consumer := &Consumer{
		queue: q, client: c, meter: c.meter, subscriber: c.subscribesThrough(q), sink: sink, prefetch: options.Prefetch, autoAck: options.AutoAck, exclusive: options.Exclusive,
		priority: a.number("x-priority", math.MinInt64, math.MaxInt64, 0),
	}
	if a.atLeast(timeoutArgument, 0); options.Tag != "" || len(options.Arguments) > 0 {
		consumer.details = new(options)
	}
	if a.err == nil && !consumer.subscriber { // whose subscriptions have been counted
		a.err = checkLimit(c.consumers.count(), c.broker.limits.Subscriptions, "the connection", "consumers")
	}
	if a.err != nil {
		return nil, a.err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	// A session that may not read can still publish, and keeps its messages for later.
	if err := consumer.vet(); err != nil && !consumer.subscriber {
		return nil, err
	}
	if err := q.admit(options.Exclusive); err != nil {
		return nil, err
	}
	consumer.setTimeout()
	q.attach(consumer)
	return consumer, nil
}

func (c *Consumer) about() ConsumeOptions {
	if c.details == nil {
		return ConsumeOptions{}
	}
	return *c.details
}

// Resume starts offers, at first and after the sink has declined. It may read
// from disk, and must be called with no lock held that the sink takes.
func (c *Consumer) Resume() {
	q := c.queue
	q.mu.Lock()
	c.started = c.overdue == nil || !c.overdue.missed
	q.enlist(c)
	q.serveAndUnlock()
}

// SetPrefetch changes the limit of a consumer that is running. It is called like Resume.
func (c *Consumer) SetPrefetch(prefetch int) {
	q := c.queue
	q.mu.Lock()
	c.prefetch = prefetch
	q.delist(c)
	q.enlist(c)
	q.serveAndUnlock()
}

// Cancelled reports whether the consumer has left its queue. It takes no lock.
func (c *Consumer) Cancelled() bool { return c.detached.Load() }

// ReadBack reports whether the next message has just been read from disk, so that
// declining it may waste that read. Only a Sink may call it, from Begin or Offer.
func (c *Consumer) ReadBack() bool {
	index := c.queue.front()
	return index >= 0 && c.queue.lanes[index].head.Len() > 0
}

func (c *Consumer) hasCredit() bool { return c.held < cmp.Or(c.prefetch, maxPrefetch) || c.autoAck }

func (c *Consumer) take(hold Hold) {
	if c.held++; c.overdue != nil {
		c.watch(hold)
	}
}

func (c *Consumer) give(hold Hold) {
	if c.held--; c.overdue != nil {
		delete(c.overdue.since, hold)
		c.endWatchIfDone()
	}
}

// Cancel removes consumers, which are offered nothing once it has returned. Their
// holds remain to be settled, and can still time out. Those that are settled by the
// next Flush are back in place before a single active consumer's successor starts.
func (c *Client) Cancel(consumers ...*Consumer) {
	c.Flush()
	var unused, handingOver []*Queue
	for _, consumer := range consumers {
		q := consumer.queue
		q.mu.Lock()
		if consumer == q.active {
			handingOver = append(handingOver, q)
		}
		if q.detach(consumer) && q.spec.AutoDelete && q.subscribers() == 0 {
			unused = append(unused, q)
		}
		q.mu.Unlock()
	}
	for _, q := range unused {
		c.discard(q, DeleteConditions{IfUnused: true})
	}
	if len(handingOver) > 0 {
		r := c.gather()
		r.handovers = append(r.handovers, handingOver...)
	}
}
