package core

import (
	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
)

// routing is a run's working memory for finding a message's queues.
type routing struct {
	// route lists the targets that were found, of which storedTargets keep
	// persistent messages. delaying lists the exchanges that hold the message back.
	route         []int32
	storedTargets int
	delaying      []*exchange
	// keys are the message's routing key and then those of its CC and BCC headers.
	keys [][]byte
	// routed is the message that the route was found for, if it would also be right
	// for another with the same address.
	routed    *message.Message
	byContent bool
	// current is the message that is being routed.
	current *message.Message
	// onTopics says that the route goes through the topic exchange.
	onTopics bool
	// taps are those of the exchanges on the route. trace is nil unless it is being explained.
	taps  []*Tap
	trace trace

	routes, matches int
	// pending are the exchanges to go through. reached holds those after the first.
	pending []*exchange
	reached map[*exchange]bool
	matcher topic.Matcher[roster[binding]]
	// topic and screened are scratch space.
	topic, screened []byte
}

func (r *routing) resetRouting() {
	r.beginRoute()
	r.trace = nil
	r.keys, r.pending = emptied(r.keys[:cap(r.keys)]), emptied(r.pending)
}

func (r *routing) beginRoute() {
	r.route, r.storedTargets, r.delaying = r.route[:0], 0, emptied(r.delaying)
	r.routed, r.current, r.byContent, r.onTopics = nil, nil, false, false
	r.taps = emptied(r.taps)
	r.routes++
	if len(r.reached) > 0 {
		clear(r.reached)
	}
}

// reaches counts an exchange that delays the message as a queue.
func (r *routing) reaches() int { return len(r.route) + len(r.delaying) }

// routingKeys appends a message's routing key, and those of its CC and BCC headers.
// It reports whether there is a BCC to hide.
func routingKeys(m *message.Message, keys [][]byte) (_ [][]byte, blind bool) {
	keys = append(keys, m.Key())
	headers := m.Properties().Headers()
	if !headers.MayHave("CC") {
		return keys, false
	}
	for f := range headers.All() {
		if f.Kind == message.Array && (string(f.Name) == "CC" || string(f.Name) == "BCC") {
			keys, blind = appendKeys(keys, f.Value), blind || string(f.Name) == "BCC"
		}
	}
	return keys, blind
}

func appendKeys(keys [][]byte, array message.Table) [][]byte {
	for key := range array.All() {
		if key.Kind == message.String {
			keys = append(keys, key.Value)
		}
	}
	return keys
}

func hideBCC(m *message.Message) *message.Message {
	e := m.Envelope()
	headers := e.Properties.Headers()
	if blind := headers.Get("BCC"); blind.Kind == message.Array {
		e.Properties = e.Properties.With(message.BlindKeys, blind.Value)
	}
	e.Properties = e.Properties.With(message.Headers, headers.Without("BCC"))
	return message.New(&e, m.Body())
}

var errTooDeep = refuse(Conflict, "a topic or key has more than %d levels, which is the limit", message.MaxDepth)

// publish routes a message from an exchange, and adds it to the run. It is by nobody
// if it is the broker's own.
func (r *run) publish(v *VHost, exchange []byte, p published, by *access.Principal) (queues int, err error) {
	m, external := p.message, by != nil
	keys, blind := routingKeys(m, r.keys[:0])
	// A run of like messages is routed once. It holds only what had arrived before
	// its first message was routed, so no client can tell.
	if len(keys) > 1 || r.routed == nil || !m.SameAddress(r.routed) {
		if err := r.findRoute(v, exchange, m, keys, by); err != nil {
			return 0, err
		}
		if external && len(keys) == 1 && !r.byContent {
			r.routed = m
		}
	}
	if p.blind, p.retains = blind, r.onTopics && m.Retain() && m.Topic(&r.topic) != nil; p.retains {
		r.stores, r.retains = true, true
	}
	if p.queues = int32(r.reaches()); external {
		p.via = r.pending[0]
	}
	r.add(p)
	return r.reaches(), nil
}

// findRoute goes through each exchange once, so that cycles end.
func (r *run) findRoute(v *VHost, exchange []byte, m *message.Message, keys [][]byte, by *access.Principal) error {
	r.beginRoute()
	r.keys, r.current = keys, m
	v.mu.RLock()
	defer v.mu.RUnlock()
	r.filtersSeen = min(r.filtersSeen, v.filtersAdded)
	external := by != nil
	if external {
		if err := v.checkPublish(by, m, keys, &r.topic); err != nil {
			return err
		}
	}
	first, err := v.entrance(exchange, external)
	if err != nil {
		return err
	}
	r.pending = append(emptied(r.pending), first)
	for i := 0; i < len(r.pending); i++ {
		e, before := r.pending[i], r.matches
		r.taps = append(r.taps, e.taps...)
		if r.byContent = r.byContent || e.delays; e.delays && delayOf(m) > 0 && r.trace == nil {
			r.delaying = append(r.delaying, e)
			continue
		}
		if external && e.byTopic && message.TooDeep(m.Key()) {
			return errTooDeep
		}
		if e == v.topics {
			if r.onTopics = true; external && isSystemKey(m.Key()) {
				return errSystemTopic
			}
		}
		if e.router.route(m, r); r.matches == before && e.hasAlternate {
			r.follow(v.exchanges[e.alternate])
		}
	}
	return nil
}

// entrance returns the exchange that a message starts from.
func (v *VHost) entrance(name []byte, external bool) (*exchange, error) {
	switch e := v.exchanges[string(name)]; {
	case e == nil:
		return nil, v.noExchange(string(name))
	case e.Internal && external:
		return nil, refuse(Forbidden, "cannot publish to internal %v", e)
	default:
		return e, nil
	}
}

func (r *run) follow(e *exchange) {
	if e == nil || e == r.pending[0] || r.reached[e] {
		return
	}
	if r.reached == nil {
		r.reached = map[*exchange]bool{}
	}
	r.reached[e], r.pending = true, append(r.pending, e)
}

func (r *run) matchAll(bindings []*binding) {
	for _, b := range bindings {
		r.matchBinding(b)
	}
}

func (r *run) matchBinding(b *binding) {
	before := r.matches
	switch q := b.to.queue; {
	case b.maker.Principal != nil && !b.admits(r.current, &r.screened):
	case q == nil:
		r.matches++
		r.follow(b.to.exchange)
	case !b.noLocal:
		r.match(q, b.lossy)
	default:
		if r.byContent = true; !q.IsOriginOf(r.current) {
			r.match(q, b.lossy)
		}
	}
	if r.trace != nil {
		r.trace[b] = r.matches > before
	}
}

func (r *run) match(q *Queue, lossy bool) {
	r.matches++
	i := r.target(q)
	t := &r.targets[i]
	if t.lastRoute == r.routes {
		t.lossy = t.lossy && lossy
		return
	}
	t.lastRoute, t.lossy = r.routes, lossy
	r.route = append(r.route, i)
	if q.stored {
		r.storedTargets++
	}
}
