package mqtt

import (
	"slices"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
)

// subscriptions is a session's own copy of them, by which it finds out how to send a
// message that was routed to it. Changes need the connection's lock.
type subscriptions struct {
	filters *topic.Trie[filter]
	byQoS   [3]int32
	// particular counts what makes it matter which filter matches, beside the QoS.
	particular, noLocal int32
	// changed lists the filters that have a history, all of which ends at historyEnd.
	changed    []string
	historyEnd uint64
	// forgetAt is the length at which changed is looked through in any case.
	forgetAt int
	// unsubscribed says that messages may still arrive that no filter matches.
	unsubscribed bool
	groups       map[string]*source // by "$share/group/filter"
}

type filter struct {
	core.Subscription
	active  bool
	history history
}

// grant is how a message is to be sent.
type grant struct {
	qos    byte
	retain bool
	ids    []uint32
	// unwanted says that its subscription has been ended.
	unwanted bool
}

func (s *subscriptions) at(text string) *filter {
	if s.filters == nil {
		s.filters = topic.New[filter](topic.MQTT)
	}
	return s.filters.At(text)
}

func (s *subscriptions) current(text string) *core.Subscription {
	if s.filters != nil {
		if f := s.filters.Get(text); f != nil && f.active {
			return new(f.Subscription)
		}
	}
	return nil
}

// setFilter ends a subscription if its replacement is nil.
func (s *subscriptions) setFilter(text string, replacement *core.Subscription) {
	f := s.at(text)
	if s.count(f, -1); replacement != nil {
		f.Subscription = *replacement
	}
	f.active = replacement != nil
	s.count(f, 1)
	s.tidy(text, f)
}

func (s *subscriptions) count(f *filter, change int32) {
	if !f.active {
		return
	}
	if s.byQoS[f.QoS] += change; f.NoLocal {
		s.noLocal += change
	}
	if f.KeepRetain || f.ID != 0 {
		s.particular += change
	}
}

func (s *subscriptions) tidy(text string, f *filter) {
	if !f.active && len(f.history) == 0 {
		s.filters.Delete(text)
	}
}

// commonQoS reports whether all that was routed by a filter is sent alike, and at what QoS.
func (s *subscriptions) commonQoS() (qos byte, ok bool) {
	total := s.byQoS[0] + s.byQoS[1] + s.byQoS[2]
	i := slices.Index(s.byQoS[:], total)
	return byte(i), i >= 0 && total > 0 && s.particular == 0 && len(s.changed) == 0 && !s.unsubscribed
}

// grantFor takes the highest QoS, and every id, of the filters that match [MQTT-3.3.4-2].
// A message that came in some other way keeps its own QoS.
func (c *connection) grantFor(d *core.Delivery, name []byte, w *workspace) grant {
	m := d.Message
	onTopics := string(m.Exchange()) == message.TopicExchange
	if qos, ok := c.commonQoS(); ok && onTopics {
		return grant{qos: min(qos, m.QoS())}
	}
	if c.filters == nil {
		return grant{qos: m.QoS()}
	}
	g, matched := grant{ids: w.ids[:0]}, false
	for _, f := range c.filters.MatchTopic(name, &w.matcher) {
		qos := f.qosAt(d.Seq)
		// What may have been sent must be finished [MQTT-3.10.4-3].
		if qos == unsubscribed || !f.active && !d.Redelivered || f.NoLocal && c.inbox.IsOriginOf(m) {
			continue
		}
		g.qos, g.retain, matched = max(g.qos, qos), g.retain || f.KeepRetain && m.Retain(), true
		if f.ID != 0 {
			g.ids = append(g.ids, f.ID)
		}
	}
	if w.ids = g.ids; !matched || g.qos > m.QoS() {
		g.qos = m.QoS()
	}
	g.unwanted = !matched && onTopics && !d.Redelivered && c.inbox.OnlySubscribes(m)
	return g
}
