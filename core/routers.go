package core

import (
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
)

// router is an exchange type's index of its bindings. Many goroutines may route
// at once; add and remove run alone.
type router interface {
	add(*binding) error
	remove(*binding)
	// route tells r of the bindings that match.
	route(m *message.Message, r *run)
}

// exchangeTypes is the one place that knows them all.
var exchangeTypes = map[string]func() router{
	"direct":  func() router { return directRouter{} },
	"fanout":  func() router { return new(fanoutRouter) },
	"topic":   func() router { return newTopicRouter() },
	"headers": func() router { return new(headersRouter) },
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

func (d directRouter) route(m *message.Message, r *run) { r.matchAll(d[string(m.Key())]) }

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
	if !t.patterns.Empty() {
		for _, bindings := range t.patterns.Match(m.Key(), &r.matcher) {
			r.matchAll(*bindings)
		}
	}
	if t.filters.Empty() {
		return
	}
	if name := m.Topic(&r.topic); name != nil {
		for _, bindings := range t.filters.Match(name, &r.matcher) {
			r.matchAll(*bindings)
		}
	}
}
