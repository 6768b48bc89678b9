package core

import "github.com/warrenmq/warren/core/message"

// Hold is a consumer's claim on a delivered message. It must be settled exactly
// once, and outlives the consumer's cancellation.
type Hold struct {
	Consumer *Consumer
	// Seq is the message's position in its queue, which never changes.
	Seq uint64
}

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
)

// Sink is where a consumer's messages go. Its methods are called under the
// queue's lock, from any goroutine: they must not block or call the core.
type Sink interface {
	// Begin opens a run of offers, which End closes. False declines the whole
	// run, and End is not called.
	Begin(*Consumer) bool
	Offer(Delivery) Answer
	End()
	// Cancelled says that the queue has dropped the consumer, and why.
	Cancelled(cause error)
}

// ConsumeOptions configure a consumer.
type ConsumeOptions struct {
	// Prefetch limits the holds that the consumer has at once. Zero is no limit.
	Prefetch int
	// Exclusive makes it the queue's only consumer.
	Exclusive bool
}

// Consumer is a subscription to a queue.
type Consumer struct {
	queue *Queue
	sink  Sink
	ConsumeOptions
	// fetching marks a Fetch that waits, which does not count as a subscriber.
	fetching bool

	// These are guarded by queue.mu.
	attached, started bool
	held              int
	inQueue           int
	previous, next    *Consumer // in queue.willing, or nil
}

func placeOfConsumer(c *Consumer) *int { return &c.inQueue }

// Consume adds a consumer to a queue. It gets nothing until Resume, so that the
// adapter can answer its client first.
func (c *Client) Consume(q *Queue, options ConsumeOptions, sink Sink) (*Consumer, error) {
	c.Flush()
	consumer := &Consumer{queue: q, sink: sink, ConsumeOptions: options}
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.admit(options.Exclusive); err != nil {
		return nil, err
	}
	q.attach(consumer)
	return consumer, nil
}

func (q *Queue) admit(exclusive bool) error {
	if len(q.consumers) > 0 && (exclusive || q.consumers[0].Exclusive) {
		return refuse(Forbidden, "%v in exclusive use", q)
	}
	return q.fault
}

// Resume starts offers, at first and after the sink has declined. It may read
// from disk, and must be called with no lock held that the sink takes.
func (c *Consumer) Resume() {
	q := c.queue
	q.mu.Lock()
	c.started = true
	q.enlist(c)
	q.serveAndUnlock()
}

// Cancel removes a consumer, whose sink hears nothing once Cancel has returned.
// Its holds remain to be settled.
func (c *Client) Cancel(consumer *Consumer) {
	c.Flush()
	q := consumer.queue
	q.mu.Lock()
	unused := q.detach(consumer) && q.spec.AutoDelete && q.subscribers() == 0
	q.mu.Unlock()
	if !unused {
		return
	}
	// The only refusal is that another consumer has come since.
	_ = c.alter(func(ch *change) (err error) {
		if ch.queues[q.spec.Name] == q {
			_, err = ch.deleteQueue(q, DeleteConditions{IfUnused: true})
		}
		return err
	})
}

func (q *Queue) subscribers() int { return len(q.consumers) - q.fetchers }

func (q *Queue) attach(c *Consumer) {
	c.attached = true
	q.consumers.add(c, placeOfConsumer)
	if c.fetching {
		q.fetchers++
	}
}

// detach reports whether the consumer was attached.
func (q *Queue) detach(c *Consumer) bool {
	if !c.attached {
		return false
	}
	c.attached = false
	q.consumers.remove(c, placeOfConsumer)
	q.delist(c)
	if c.fetching {
		q.fetchers--
	}
	return true
}

// fail drops every consumer, and refuses new ones.
func (q *Queue) fail(cause error) {
	q.fault = cause
	for len(q.consumers) > 0 {
		c := q.consumers[0]
		q.detach(c)
		c.sink.Cancelled(cause)
	}
}
