package mqtt

import (
	"encoding/binary"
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
	// formers lists the filters that have one. They are looked through at forgetAt.
	formers  []string
	forgetAt int
	groups   map[string]*source // by "$share/group/filter"
}

type filter struct {
	core.Subscription
	active bool
	former former
}

// former is a subscription that was ended or lowered while messages were waiting under
// it. They keep their QoS: a client that is owed a PUBREL and gets the message at QoS 1
// instead would take it twice, and drop the next one with that packet id.
type former struct {
	qos   byte
	below uint64
}

// grant is how a message is to be sent.
type grant struct {
	qos    byte
	retain bool
	ids    []uint32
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
	if !f.active && f.former.below == 0 {
		s.filters.Delete(text)
	}
}

func (s *subscriptions) remember(text string, was former) {
	f := s.at(text)
	if f.former.below == 0 {
		s.formers = append(s.formers, text)
	}
	f.former = was
}

// outlive comes before a subscription is ended or lowered.
func (c *connection) outlive(old *core.Subscription) {
	from, to := c.inbox.Positions()
	if from >= to {
		return
	}
	was := former{old.QoS, to}
	if earlier := c.filters.Get(old.Filter).former; earlier.below > from {
		was.qos = max(was.qos, earlier.qos)
	}
	c.conn.Guarded(func() { c.remember(old.Filter, was) })
	c.client.Note(c.inbox, string(noteFormer)+old.Filter, binary.BigEndian.AppendUint64([]byte{was.qos}, was.below))
	if len(c.formers) > c.forgetAt {
		c.forgetFormer()
	}
}

// forgetFormer drops the former subscriptions whose messages have all gone.
func (c *connection) forgetFormer() {
	from, _ := c.inbox.Positions()
	var forgotten []string
	c.conn.Guarded(func() {
		c.formers = slices.DeleteFunc(c.formers, func(text string) bool {
			f := c.filters.Get(text)
			if f.former.below > from {
				return false
			}
			f.former, forgotten = former{}, append(forgotten, text)
			c.tidy(text, f)
			return true
		})
	})
	c.forgetAt = 2 * len(c.formers)
	for _, text := range forgotten {
		c.client.Note(c.inbox, string(noteFormer)+text, nil)
	}
}

// commonQoS reports whether all that was routed by a filter is sent alike, and at what QoS.
func (s *subscriptions) commonQoS() (qos byte, ok bool) {
	total := s.byQoS[0] + s.byQoS[1] + s.byQoS[2]
	i := slices.Index(s.byQoS[:], total)
	return byte(i), i >= 0 && total > 0 && s.particular == 0 && len(s.formers) == 0
}

// grantFor takes the highest QoS, and every id, of the filters that match [MQTT-3.3.4-2].
// A message that none matches was sent to the queue itself, and keeps its own QoS.
func (c *connection) grantFor(d *core.Delivery, name []byte, w *workspace) grant {
	m := d.Message
	if qos, ok := c.commonQoS(); ok && string(m.Exchange()) == message.TopicExchange {
		return grant{qos: min(qos, m.QoS())}
	}
	if c.filters == nil {
		return grant{qos: m.QoS()}
	}
	g, matched := grant{ids: w.ids[:0]}, false
	for _, f := range c.filters.MatchTopic(name, &w.matcher) {
		if f.NoLocal && c.inbox.IsOriginOf(m) {
			continue
		}
		if d.Seq < f.former.below {
			g.qos, matched = max(g.qos, f.former.qos), true
		}
		if f.active {
			g.qos, g.retain, matched = max(g.qos, f.QoS), g.retain || f.KeepRetain && m.Retain(), true
			if f.ID != 0 {
				g.ids = append(g.ids, f.ID)
			}
		}
	}
	if w.ids = g.ids; !matched || g.qos > m.QoS() {
		g.qos = m.QoS()
	}
	return g
}
