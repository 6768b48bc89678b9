package core

import (
	"cmp"
	"context"
)

// fetchBytes is the size past which a Fetch takes no further message.
const fetchBytes = 8 << 20

// Fetch takes up to limit messages that are ready, as holds, and returns how
// many are left.
func (c *Client) Fetch(q *Queue, limit int) (deliveries []Delivery, left int, err error) {
	return c.fetch(q, limit, false, false)
}

// FetchNoAck is Fetch for a client that will not acknowledge. The holds are the adapter's to settle.
func (c *Client) FetchNoAck(q *Queue, limit int) (deliveries []Delivery, left int, err error) {
	return c.fetch(q, limit, true, false)
}

func (c *Client) fetch(q *Queue, limit int, autoAck, willWait bool) (deliveries []Delivery, left int, err error) {
	c.Flush()
	f := c.newFetcher(q, limit)
	f.consumer.autoAck = f.consumer.autoAck || autoAck
	q.mu.Lock()
	err = cmp.Or(f.consumer.vet(), q.fault)
	for err == nil {
		_, starved := q.serve(&f.consumer, limit, clock())
		if starved == nil {
			break
		}
		if len(q.dead) > 0 {
			// A long stretch of expired messages must not gather in memory.
			q.unlock()
			q.vhost.bury(q)
			q.mu.Lock()
		} else if loading := q.loading; loading != nil {
			q.unlock()
			<-loading
			q.mu.Lock()
		} else {
			q.load(starved)
		}
		err = q.fault
	}
	if left = q.ready; err == nil && !willWait {
		f.countIfEmpty()
	}
	// Consumers that found a read in progress are waiting for this.
	q.serveAndUnlock()
	c.broker.relieve(0)
	if len(f.deliveries) > 0 {
		err = nil
	}
	return f.handOver(), left, err
}

// Await is Fetch, but if no message is ready it waits for one until ctx ends,
// taking its turn with the queue's consumers.
func (c *Client) Await(ctx context.Context, q *Queue, limit int) ([]Delivery, error) {
	deliveries, _, err := c.fetch(q, limit, false, ctx.Err() == nil)
	if len(deliveries) > 0 || err != nil || ctx.Err() != nil {
		return deliveries, err
	}
	f := c.newFetcher(q, limit)
	f.woken = make(chan struct{}, 1)
	q.mu.Lock()
	if err := cmp.Or(f.consumer.vet(), q.fault); err != nil {
		q.mu.Unlock()
		return nil, err
	}
	q.attach(&f.consumer)
	q.mu.Unlock()
	f.consumer.Resume()
	select {
	case <-f.woken:
	case <-ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.detach(&f.consumer); len(f.deliveries) == 0 {
		f.countIfEmpty()
		return nil, q.fault
	}
	return f.handOver(), nil
}

// fetcher is a consumer that collects one answer.
type fetcher struct {
	consumer    Consumer
	deliveries  []Delivery
	limit, size int
	woken       chan struct{}
}

func (c *Client) newFetcher(q *Queue, limit int) *fetcher {
	f := &fetcher{limit: limit}
	f.consumer = Consumer{queue: q, client: c, meter: c.meter, subscriber: c.subscribesThrough(q), sink: f, prefetch: limit, fetching: true}
	f.consumer.autoAck = f.consumer.subscriber // a stream's client acknowledges nothing
	return f
}

func (f *fetcher) countIfEmpty() {
	if len(f.deliveries) == 0 && !f.consumer.subscriber {
		f.consumer.count(GotEmpty, 1)
	}
}

// handOver lets go of the messages: their holds keep the fetcher alive.
func (f *fetcher) handOver() (deliveries []Delivery) {
	deliveries, f.deliveries = f.deliveries, nil
	return deliveries
}

func (f *fetcher) hasRoom() bool { return len(f.deliveries) < f.limit && f.size < fetchBytes }

func (f *fetcher) Begin(*Consumer) bool { return f.hasRoom() }

func (f *fetcher) Offer(d Delivery) Answer {
	if !f.hasRoom() {
		return Declined
	}
	f.deliveries = append(f.deliveries, d)
	f.size += d.Message.Size()
	return Held
}

func (f *fetcher) End() {
	if len(f.deliveries) > 0 {
		f.wake()
	}
}

func (f *fetcher) Cancelled(error) { f.wake() }

func (f *fetcher) wake() {
	select {
	case f.woken <- struct{}{}:
	default:
	}
}
