package core

import (
	"cmp"
	"slices"

	"github.com/warrenmq/warren/core/message"
)

// maxMisses bounds how many bindings that do not match an explanation shows for each exchange.
const maxMisses = 50

// Explanation is the route that a message would take.
type Explanation struct {
	// Hops are the exchanges that it would go through, the first one first.
	Hops   []Hop
	Queues []string
	// Retained says that it would become its topic's retained message.
	Retained bool
	// Refusal says why the client could not publish it, or is nil.
	Refusal error
}

// Hop is what one exchange would do with a message.
type Hop struct {
	ExchangeInfo
	// Matched are the bindings that it would follow. Withheld match too, but their maker
	// may not read its topic.
	Matched, Withheld []BindingInfo
	// Missed are the first few of the others, and Misses counts them all.
	Missed []BindingInfo
	Misses int
	// Alternate names the exchange that would get it, since nothing matched.
	Alternate *string
	// Delay is how many milliseconds it would wait here. The route goes on as it would now.
	Delay int64
}

// trace has the bindings that a route has met, and whether each let the message through.
type trace map[*binding]bool

// Explain routes a message, and publishes nothing.
func (c *Client) Explain(m *message.Message) (x Explanation, err error) {
	x.Refusal = c.CheckPublish(m)
	m, _ = c.vhost.directReply(m)
	r := newRun()
	defer r.recycle()
	r.trace = trace{}
	keys, _ := routingKeys(m, nil)
	if err := r.findRoute(c.vhost, m.Exchange(), m, keys, nil); err != nil {
		return x, err
	}
	for _, i := range r.route {
		x.Queues = append(x.Queues, r.targets[i].queue.spec.Name)
	}
	slices.Sort(x.Queues)
	x.Retained = r.onTopics && m.Retain() && m.Topic(&r.topic) != nil
	c.vhost.mu.RLock()
	defer c.vhost.mu.RUnlock()
	for _, e := range r.pending {
		x.Hops = append(x.Hops, r.explainHop(e, m))
	}
	return x, nil
}

func (r *run) explainHop(e *exchange, m *message.Message) Hop {
	hop := Hop{ExchangeInfo: e.info()}
	for _, b := range e.bindings {
		switch passed, met := r.trace[b]; {
		case passed:
			hop.Matched = append(hop.Matched, b.info())
		case met:
			hop.Withheld = append(hop.Withheld, b.info())
		default:
			hop.Missed = append(hop.Missed, b.info())
		}
	}
	if e.Name == "" {
		for _, key := range r.keys {
			if q := e.vhost.queues[string(key)]; q != nil && slices.ContainsFunc(r.route, func(i int32) bool { return r.targets[i].queue == q }) {
				hop.Matched = append(hop.Matched, BindingInfo{Key: q.spec.Name, VHost: hop.VHost, Destination: q.spec.Name})
			}
		}
	}
	for _, bindings := range [][]BindingInfo{hop.Matched, hop.Withheld, hop.Missed} {
		slices.SortFunc(bindings, func(a, b BindingInfo) int {
			return cmp.Or(cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.Key, b.Key))
		})
	}
	hop.Misses, hop.Missed = len(hop.Missed), hop.Missed[:min(len(hop.Missed), maxMisses)]
	if len(hop.Matched) == 0 && e.hasAlternate {
		hop.Alternate = new(e.alternate)
	}
	if e.delays {
		hop.Delay = max(delayOf(m), 0)
	}
	return hop
}
