package core

import (
	"encoding/binary"
	"slices"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// Tailor returns a message that says how it is to be sent, for Place.
func Tailor(m *message.Message, qos byte, retain bool, ids ...uint32) *message.Message {
	var encoded []byte
	for _, id := range ids {
		if id != 0 {
			encoded = binary.BigEndian.AppendUint32(encoded, id)
		}
	}
	if qos >= m.QoS() && retain == m.Retain() && encoded == nil {
		return m
	}
	e := m.Envelope()
	e.SetQoS(min(m.QoS(), qos))
	if e.Retain = retain; encoded != nil {
		e.Properties = e.Properties.With(message.SubscriptionIDs, encoded)
	}
	return message.New(&e, m.Body())
}

// Place puts a tailored message into an inbox at the next Flush, ahead of what has been
// routed there and not yet sent.
func (c *Client) Place(inbox *Queue, tailored *message.Message) {
	r := c.gather()
	r.beginRoute()
	r.match(inbox, false)
	r.add(published{message: tailored, forced: true})
	shares := r.targets[r.route[0]].messages
	shares[len(shares)-1].tailored = true
}

// splice says where in the live lane the tailored messages from a position on belong. So
// the two lanes have one order, in which they are also sent again [MQTT-4.6.0-1].
type splice struct{ from, at uint64 }

// The core's own notes. An adapter's start with a letter.
const (
	fenceNote  = "\x00"
	spliceNote = "\x01"
)

// spliceAt comes before a message is pushed into the tailored lane.
func (q *Queue) spliceAt(at uint64, w *journal.Writer, slot journal.Slot) {
	in, l := q.inbox, &q.lanes[tailoredLane]
	if n := len(in.splices); n == 0 || in.splices[n-1].at != at {
		spent := 0
		for spent+1 < n && in.splices[spent+1].from <= l.oldest() {
			spent++
		}
		in.splices, in.spliced = append(slices.Delete(in.splices, 0, spent), splice{l.nextSeq, at}), true
	}
	if slot != 0 && in.spliced {
		var value []byte
		for _, s := range in.splices {
			value = binary.AppendUvarint(binary.AppendUvarint(value, s.from), s.at)
		}
		in.spliced = false
		q.writeNote(w, spliceNote, value)
	}
}

// restoreNote also keeps the positions that a note speaks of from being used again.
func (q *Queue) restoreNote(name string, value []byte) {
	live, tailored := &q.lanes[liveLane], &q.lanes[tailoredLane]
	if q.inbox.setNote(name, value); name == fenceNote {
		live.nextSeq = max(live.nextSeq, binary.BigEndian.Uint64(value))
	}
	for name == spliceNote && len(value) > 0 {
		from, at, rest := cutPosition(value)
		q.inbox.splices, value = append(q.inbox.splices, splice{uint64(from), at}), rest
		live.nextSeq, tailored.nextSeq = max(live.nextSeq, at), max(tailored.nextSeq, uint64(from))
	}
}

// holdsBack reports whether one lane of an inbox must let the other go first, or a replay.
func (q *Queue) holdsBack(l *lane) bool {
	live, tailored := &q.lanes[liveLane], &q.lanes[tailoredLane]
	if tailored.ready() == 0 {
		return q.dueReplay() != nil
	}
	var at uint64
	for _, s := range q.inbox.splices {
		if s.from > tailored.next() {
			break
		}
		at = s.at
	}
	liveFirst := live.ready() > 0 && live.next() < at
	return liveFirst == (l == tailored)
}
