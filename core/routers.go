package core

import (
	"maps"
	"slices"

	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
)

// router is an exchange type's index of its bindings. Many goroutines may route
// at once; add and remove run alone.
type router interface {
	add(*binding) error
	remove(*binding)
	// route tells r of the bindings that match the message under r.keys.
	route(m *message.Message, r *run)
}

// exchangeTypes is the one place that knows them all.
var exchangeTypes = map[string]func(*arguments) router{
	"direct":            func(*arguments) router { return directRouter{} },
	"fanout":            func(*arguments) router { return new(fanoutRouter) },
	"topic":             func(*arguments) router { return newTopicRouter() },
	"headers":           newHeadersRouter,
	"x-consistent-hash": newHashRouter,
}

// ExchangeTypes returns their names in order.
func ExchangeTypes() []string {
	names := append(slices.Collect(maps.Keys(exchangeTypes)), delayedType)
	slices.Sort(names)
	return names
}

// IsExchangeType reports whether Warren routes in a way of that name.
func IsExchangeType(name string) bool { return name == delayedType || exchangeTypes[name] != nil }

// defaultRouter takes a key for the name of a queue. Nothing can be bound to it.
type defaultRouter struct{ vhost *VHost }

func (defaultRouter) add(*binding) error { return errDefaultExchange }
func (defaultRouter) remove(*binding)    {}

func (d defaultRouter) route(m *message.Message, r *run) {
	for i, key := range r.keys {
		// Only a publisher's own key has been checked against topic permissions.
		if q := d.vhost.queues[string(key)]; q != nil && (q.inbox == nil || i == 0 && len(m.Exchange()) == 0 && !m.Envelope().DeadLettered) {
			r.match(q, false)
		}
	}
}

type directRouter map[string]roster[binding]

func (d directRouter) add(b *binding) error {
	bindings := d[b.key]
	bindings.add(b, placeInRouter)
	d[b.key] = bindings
	return nil
}

func (d directRouter) remove(b *binding) {
	bindings := d[b.key]
	bindings.remove(b, placeInRouter)
	if d[b.key] = bindings; len(bindings) == 0 {
		delete(d, b.key)
	}
}

func (d directRouter) route(_ *message.Message, r *run) {
	for _, key := range r.keys {
		r.matchAll(d[string(key)])
	}
}

type fanoutRouter struct{ bindings roster[binding] }

func (f *fanoutRouter) add(b *binding) error {
	f.bindings.add(b, placeInRouter)
	return nil
}

func (f *fanoutRouter) remove(b *binding) { f.bindings.remove(b, placeInRouter) }

func (f *fanoutRouter) route(_ *message.Message, r *run) { r.matchAll(f.bindings) }

// topicRouter matches AMQP patterns against the routing key, and MQTT filters
// against the topic, so that a dot in a topic separates nothing for MQTT.
type topicRouter struct {
	patterns, filters *topic.Trie[roster[binding]]
}

func newTopicRouter() topicRouter {
	return topicRouter{topic.New[roster[binding]](topic.AMQP), topic.New[roster[binding]](topic.MQTT)}
}

func (t topicRouter) trieOf(b *binding) *topic.Trie[roster[binding]] {
	if b.filter {
		return t.filters
	}
	return t.patterns
}

func (t topicRouter) add(b *binding) error {
	t.trieOf(b).At(b.key).add(b, placeInRouter)
	return nil
}

func (t topicRouter) remove(b *binding) {
	bindings := t.trieOf(b).At(b.key)
	if bindings.remove(b, placeInRouter); len(*bindings) == 0 {
		t.trieOf(b).Delete(b.key)
	}
}

func (t topicRouter) route(m *message.Message, r *run) {
	for i, key := range r.keys {
		switch {
		case t.patterns.Empty():
		case i == 0 && m.HasTopic():
			r.matchEach(t.patterns.MatchTopic(key, &r.matcher))
		default:
			r.matchEach(t.patterns.Match(key, &r.matcher))
		}
		if t.filters.Empty() {
			continue
		}
		var name []byte
		if i == 0 {
			name = m.Topic(&r.topic)
		} else {
			name = message.TopicOfKey(key, &r.topic)
		}
		if name != nil {
			r.matchEach(t.filters.MatchTopic(name, &r.matcher))
		}
	}
}

func (r *run) matchEach(found []*roster[binding]) {
	for _, bindings := range found {
		r.matchAll(*bindings)
	}
}
