package mqtt

import (
	"encoding/binary"
	"slices"

	"github.com/warrenmq/warren/core"
)

// history is the QoS that a filter had when the messages came that are still in the inbox.
// They keep it: a client that is owed a PUBREL and gets the message at QoS 1 instead would
// take it twice, and drop the next one with that packet id. It is also the stored form:
// for each period the QoS, and then the position at which it ended, big-endian.
type history []byte

const (
	periodSize = 9
	// maxPeriods bounds a history. Later changes apply to the messages since its end too.
	maxPeriods = 64
	// maxHistories bounds how many filters have one, likewise.
	maxHistories = 4096
	// unsubscribed stands for a QoS.
	unsubscribed = 0xff
)

func endOf(period []byte) uint64 { return binary.BigEndian.Uint64(period[1:]) }

// from drops the periods that ended by that position.
func (h history) from(position uint64) history {
	for len(h) > 0 && endOf(h) <= position {
		h = h[periodSize:]
	}
	return h
}

func qosOf(s *core.Subscription) byte {
	if s == nil {
		return unsubscribed
	}
	return s.QoS
}

func (f *filter) qosAt(position uint64) byte {
	if h := f.history.from(position); len(h) > 0 {
		return h[0]
	} else if f.active {
		return f.QoS
	}
	return unsubscribed
}

func (s *subscriptions) remember(text string, h history) {
	f := s.at(text)
	if len(f.history) == 0 {
		s.changed = append(s.changed, text)
	}
	f.history, s.historyEnd = h, max(s.historyEnd, endOf(h[len(h)-periodSize:]))
}

// endPeriod comes before a filter's subscription changes. Either may be nil.
func (c *connection) endPeriod(text string, old, replacement *core.Subscription) {
	from, to := c.inbox.Positions()
	if from >= to || len(c.changed) >= maxHistories || qosOf(old) == qosOf(replacement) {
		return
	}
	var h history
	c.conn.Guarded(func() {
		if h = c.at(text).history.from(from); len(h.from(to-1)) == 0 && len(h) < maxPeriods*periodSize {
			h = binary.BigEndian.AppendUint64(append(slices.Clone(h), qosOf(old)), to)
		}
		c.remember(text, h)
	})
	c.client.Fence(c.inbox, to)
	c.client.Note(c.inbox, string(noteHistory)+text, h)
}

// forgetHistory drops the histories whose messages have all gone.
func (c *connection) forgetHistory() {
	if len(c.changed) == 0 {
		return
	}
	from, _ := c.inbox.Positions()
	if from < c.historyEnd && len(c.changed) <= c.forgetAt {
		return
	}
	var forgotten []string
	c.conn.Guarded(func() {
		c.changed = slices.DeleteFunc(c.changed, func(text string) bool {
			f := c.filters.Get(text)
			if len(f.history.from(from)) > 0 {
				return false
			}
			f.history, forgotten = nil, append(forgotten, text)
			c.tidy(text, f)
			return true
		})
	})
	c.forgetAt = 2 * len(c.changed)
	for _, text := range forgotten {
		c.client.Note(c.inbox, string(noteHistory)+text, nil)
	}
}
