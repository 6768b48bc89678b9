package core

import (
	"crypto/sha256"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/ordered"
)

const dedupeHeader = "x-deduplication-header"

// dedupeKey is a hash, so that a key's cost does not depend on its length.
type dedupeKey [16]byte

// dedupeKeyOf goes by a value's text where it has one, so that 7 from AMQP and
// "7" from STOMP are the same.
func dedupeKeyOf(m *message.Message) (key dedupeKey, found bool) {
	f := m.Properties().Headers().Get(dedupeHeader)
	if !f.Present() || f.Kind == message.Void {
		return key, false
	}
	text, ok := f.AppendText(make([]byte, 0, 64))
	if !ok {
		text = f.Value
	}
	sum := sha256.Sum256(text)
	return dedupeKey(sum[:]), true
}

// dedupeWindow holds the last keys that a queue admitted. Those of stored
// messages are themselves stored, as the messages of a lane of their own.
type dedupeWindow struct {
	lane   journal.Lane
	rules  *rules
	latest map[dedupeKey]sighting
	order  ordered.Deque[sighted]
	// The store may still have keys from erasedBelow up to the window's start.
	nextSeq, erasedBelow uint64
}

type sighting struct {
	seq    uint64
	stored bool
}

type sighted struct {
	key dedupeKey
	seq uint64
	at  int64
}

func newDedupeWindow(lane journal.Lane, r *rules) *dedupeWindow {
	return &dedupeWindow{lane: lane, rules: r, latest: map[dedupeKey]sighting{}}
}

// has does not take a message that will be stored for a duplicate of one that was
// not, since a crash would then lose both.
func (d *dedupeWindow) has(key dedupeKey, stored bool, now int64) bool {
	for d.rules.dedupeTTL != none && d.order.Len() > 0 && after(d.order.Front().at, d.rules.dedupeTTL) < now {
		d.forgetOldest()
	}
	last, found := d.latest[key]
	return found && (last.stored || !stored)
}

// add stores a key with whatever else the caller wants to find under it.
func (d *dedupeWindow) add(key dedupeKey, with []byte, stored bool, now int64, w *journal.Writer) {
	if stored {
		m := message.New(&message.Envelope{Time: now}, append(key[:], with...))
		w.Place(w.Reserve(m, 1), journal.Placement{Message: m, Lane: d.lane, Seq: d.nextSeq})
	}
	d.remember(sighted{key, d.nextSeq, now}, stored)
}

func (d *dedupeWindow) remember(s sighted, stored bool) {
	d.latest[s.key], d.nextSeq = sighting{s.seq, stored}, s.seq+1
	if d.order.Push(s); int64(d.order.Len()) > d.rules.dedupeWindow {
		d.forgetOldest()
	}
}

func (d *dedupeWindow) forgetOldest() {
	if oldest := d.order.Front(); d.latest[oldest.key].seq == oldest.seq {
		delete(d.latest, oldest.key)
	}
	d.order.Drop(1)
}

func (d *dedupeWindow) eraseForgotten(w *journal.Writer) {
	start := d.nextSeq
	if d.order.Len() > 0 {
		start = d.order.Front().seq
	}
	if d.erasedBelow < start {
		w.RemoveRange(d.lane, d.erasedBelow, start, true)
		d.erasedBelow = start
	}
}

func (d *dedupeWindow) recover(store journal.Store) error {
	err := readLane(store, d.lane, func(item journal.Item) {
		d.remember(sighted{dedupeKey(item.Message.Body()), item.Seq, item.Message.Time()}, true)
	})
	d.nextSeq = store.Backlog(d.lane).Next
	return err
}
