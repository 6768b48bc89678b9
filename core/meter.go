package core

import (
	"maps"
	"sync"
	"sync/atomic"
)

// Flow is something that happens to a message, and is counted.
type Flow int

// The flows. A queue's Published counts what has entered it, and a queue has none after Acked.
const (
	Published Flow = iota
	// Delivered and Got are for a subscriber and a Fetch that acknowledge.
	Delivered
	DeliveredNoAck
	Got
	GotNoAck
	GotEmpty
	Redelivered
	Acked
	// PublishedForConfirm had a ref, and Routed counts each queue that a message went to.
	PublishedForConfirm
	Routed
	// Dropped and Returned were unroutable.
	Dropped
	Returned
	// Confirmed is for adapters to count.
	Confirmed
	flows

	queueFlows = Acked + 1
)

// Traffic has a count for each flow.
type Traffic [flows]uint64

// Add adds other's counts.
func (t *Traffic) Add(other Traffic) {
	for flow, n := range other {
		t[flow] += n
	}
}

// Meter counts the traffic of a client, or of a part of one such as a channel. Any
// goroutine may use it. A nil one counts nothing.
type Meter struct {
	counts [flows]atomic.Uint64
	// totals is that of all clients of its protocol in its vhost.
	totals *Meter
}

// Add counts n messages.
func (m *Meter) Add(flow Flow, n int) {
	for ; m != nil && n > 0; m = m.totals {
		m.counts[flow].Add(uint64(n))
	}
}

// Traffic returns the counts so far.
func (m *Meter) Traffic() (t Traffic) {
	for flow := range t {
		t[flow] = m.counts[flow].Load()
	}
	return t
}

// Meter returns the one that counts what the client does at present.
func (c *Client) Meter() *Meter { return c.meter }

// NewMeter returns one for UseMeter.
func (c *Client) NewMeter() *Meter { return &Meter{totals: c.meter.totals} }

// UseMeter has m count what the client publishes from now on, and all that happens to
// the consumers and fetches that it begins.
func (c *Client) UseMeter(m *Meter) {
	if m != c.meter && c.run != nil {
		c.run.report(c)
	}
	c.meter = m
}

// CountReturn says that the unroutable message that was just published, in tx unless
// that is nil, goes back to its publisher.
func (c *Client) CountReturn(tx *Transaction) {
	r := c.run
	if tx != nil {
		r = tx.run
	}
	r.messages[len(r.messages)-1].returned = true
}

// report counts the clients' messages that the run has taken since the last call.
func (r *run) report(c *Client) {
	rest := r.messages[r.reported:]
	if r.reported = len(r.messages); len(rest) == 0 {
		return
	}
	var counts [flows]int
	var sizes sizeCounts
	for len(rest) > 0 {
		via, before := rest[0].via, counts
		for ; len(rest) > 0 && rest[0].via == via; rest = rest[1:] {
			if p := &rest[0]; via != nil {
				p.count(&counts)
				sizes.add(len(p.message.Body()))
			}
		}
		if via != nil {
			via.in.Add(uint64(counts[Published] - before[Published]))
			via.out.Add(uint64(counts[Routed] - before[Routed]))
		}
	}
	for flow, n := range counts {
		c.meter.Add(Flow(flow), n)
	}
	for i, n := range sizes {
		if n > 0 {
			c.broker.sizes[i].Add(n)
		}
	}
}

// Unconfirmed is set in the ref of a message whose publisher wants to hear only of a refusal.
const Unconfirmed uint64 = 1 << 63

func (p *published) count(counts *[flows]int) {
	counts[Published]++
	counts[Routed] += int(p.queues)
	if p.ref != 0 && p.ref&Unconfirmed == 0 {
		counts[PublishedForConfirm]++
	}
	if p.returned {
		counts[Returned]++
	} else if p.queues == 0 && !p.retains {
		counts[Dropped]++
	}
}

// count needs the queue's lock.
func (c *Consumer) count(flow Flow, n int) {
	c.queue.traffic[flow] += uint64(n)
	if n > 0 {
		c.queue.stir()
	}
	c.meter.Add(flow, n)
}

// deliveryCounts has one for each answer of a sink.
type deliveryCounts [Sent + 1]int

// countDeliveries goes by the answers, since with MQTT each message has its own QoS. A topic
// subscriber that fetches is a stream.
func (c *Consumer) countDeliveries(made *deliveryCounts) {
	flow, withAck, without := Delivered, made[Held], made[Consumed]+made[Sent]
	if c.fetching && !c.subscriber {
		flow = Got
	}
	if c.autoAck {
		withAck, without = 0, withAck+without
	}
	c.count(flow, withAck)
	c.count(flow+1, without)
}

// SizeBounds are the upper ends of the classes in which bodies are counted.
var SizeBounds = [...]int{100, 1e3, 1e4, 1e5, 1e6, 1e7, 5e7, 1e8}

// sizeCounts has a count for each class, one for the rest, and last the sum of the sizes.
type sizeCounts [len(SizeBounds) + 2]uint64

func (s *sizeCounts) add(size int) {
	class := 0
	for class < len(SizeBounds) && size > SizeBounds[class] {
		class++
	}
	s[class]++
	s[len(s)-1] += uint64(size)
}

// BodySizes returns how many published bodies fell into each class or past the last, and their sum.
func (b *Broker) BodySizes() (counts [len(SizeBounds) + 1]uint64, sum uint64) {
	for class := range counts {
		counts[class] = b.sizes[class].Load()
	}
	return counts, b.sizes[len(counts)].Load()
}

// meters has the totals of a vhost, by protocol.
type meters struct{ byProtocol sync.Map }

func (all *meters) of(protocol string) *Meter {
	m, known := all.byProtocol.Load(protocol)
	if !known {
		m, _ = all.byProtocol.LoadOrStore(protocol, new(Meter))
	}
	return m.(*Meter)
}

func (all *meters) addTo(sums map[string]Traffic) map[string]Traffic {
	for protocol, m := range all.byProtocol.Range {
		sum := sums[protocol.(string)]
		sum.Add(m.(*Meter).Traffic())
		sums[protocol.(string)] = sum
	}
	return sums
}

// Traffic returns the vhost's since the start, by protocol.
func (v *VHost) Traffic() map[string]Traffic { return v.meters.addTo(map[string]Traffic{}) }

// Traffic is VHost.Traffic for all, those that were deleted too.
func (b *Broker) Traffic() map[string]Traffic {
	b.mu.RLock()
	defer b.mu.RUnlock()
	sums := maps.Clone(b.formerTraffic)
	for _, v := range b.vhosts {
		v.meters.addTo(sums)
	}
	return sums
}
