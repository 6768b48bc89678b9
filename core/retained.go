package core

import (
	"cmp"
	"encoding/binary"
	"runtime"
	"slices"
	"sync"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/internal/shared"
)

// The lanes under a vhost's own serial. A retained message has the same position in
// the first two, so that a start reads the topics and none of the bodies.
const (
	retainedBodies = iota
	retainedTopics
	idempotencyKeys
)

const (
	// sweepPause is the least time between two searches for expired messages, which
	// look at all of them. None is delivered late meanwhile.
	sweepPause = 5_000
	// sweepShare stretches that, to so many times as long as a search takes.
	sweepShare = 50
	// A search lets go of its locks after so many topics and levels.
	searchStride = 2048
	longSearch   = 16 * searchStride
	// largeRetained is the size from which subscribers share a tailored copy.
	largeRetained = 64 << 10
	// spanGap is how many unwanted positions are cheaper to read than to skip.
	spanGap = 8
)

// retained is the last message of each topic that has asked to keep one. They are
// all on disk, in the order of their arrival.
type retained struct {
	vhost *VHost
	id    serial

	// Changes need the journal's lock too.
	mu      sync.RWMutex
	topics  *topic.Trie[retainedEntry]
	count   int
	nextSeq uint64
	// changedAt is the batch that must be safe before the store agrees with topics.
	changedAt  journal.Ticket
	timer      alarmClock
	sweepAfter int64

	// searching is held by a search that has turned out long, so that there is one at a time.
	searching sync.Mutex
	copies    shared.Values[retainedCopy, message.Message]
}

type retainedCopy struct {
	seq uint64
	id  uint32
	qos byte
}

func (rt *retained) tailor(item journal.Item, s *Subscription) *message.Message {
	if item.Message.Size() < largeRetained {
		return Tailor(item.Message, s.QoS, true, s.ID)
	}
	m, _ := rt.copies.Get(retainedCopy{item.Seq, s.ID, s.QoS}, func() (*message.Message, error) {
		return Tailor(item.Message, s.QoS, true, s.ID), nil
	})
	return m
}

type retainedEntry struct {
	seq uint64
	// slot is the body's. The topic has the next one.
	slot     journal.Slot
	deadline int64
}

func (rt *retained) init(v *VHost, id serial) {
	rt.vhost, rt.id, rt.topics = v, id, topic.New[retainedEntry](topic.MQTT)
}

func (rt *retained) size() int {
	rt.mu.RLock()
	defer rt.mu.RUnlock()
	return rt.count
}

// keep replaces a topic's message, or removes it if the new one is empty. It is
// Writer.Reserve for that many queues as well, so that the message is stored once.
func (rt *retained) keep(w *journal.Writer, m *message.Message, name []byte, queues int) (first journal.Slot) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.changedAt = w.Ticket()
	entry := rt.topics.Get(alias.String(name))
	if entry != nil {
		rt.erase(w, entry)
	}
	if len(m.Body()) == 0 {
		rt.topics.Delete(alias.String(name))
		return w.Reserve(m, queues)
	}
	if entry == nil {
		entry = rt.topics.At(alias.String(name))
	}
	first = w.Reserve(m, queues+1)
	*entry = retainedEntry{rt.nextSeq, first + journal.Slot(queues), deadline(m, none)}
	label := message.New(&message.Envelope{Time: entry.deadline}, name)
	w.Place(entry.slot, journal.Placement{Message: m, Lane: rt.id.lane(retainedBodies), Seq: entry.seq})
	w.Place(w.Reserve(label, 1), journal.Placement{Message: label, Lane: rt.id.lane(retainedTopics), Seq: entry.seq})
	rt.nextSeq++
	rt.count++
	rt.sweepBy(entry.deadline)
	return first
}

func (rt *retained) erase(w *journal.Writer, e *retainedEntry) {
	w.Remove(rt.id.lane(retainedBodies), e.seq, e.slot)
	w.Remove(rt.id.lane(retainedTopics), e.seq, e.slot+min(e.slot, 1))
	rt.count--
}

func (rt *retained) sweepBy(deadline int64) {
	if at := max(deadline, rt.sweepAfter); rt.timer.needs(at) {
		rt.timer.set(rt.vhost.broker, at, rt.sweep)
	}
}

// sweep also starts the timer, after a recovery.
func (rt *retained) sweep() {
	b := rt.vhost.broker
	w := b.journal.Begin()
	rt.mu.Lock()
	rt.timer.rang()
	began, next := clock(), int64(never)
	rt.sweepAfter = began + sweepPause
	rt.topics.DeleteFunc(func(e *retainedEntry) bool {
		if e.deadline > began {
			next = min(next, e.deadline)
			return false
		}
		rt.erase(w, e)
		b.CountDrop(Expired, 1)
		return true
	}, everyStride(func() {
		rt.mu.Unlock()
		w.End()
		runtime.Gosched()
		w = b.journal.Begin()
		rt.mu.Lock()
	}))
	rt.sweepAfter = max(rt.sweepAfter, began+sweepShare*(clock()-began))
	rt.sweepBy(next)
	rt.mu.Unlock()
	w.End()
}

func everyStride(pause func()) (step func()) {
	steps := 0
	return func() {
		if steps++; steps%searchStride == 0 {
			pause()
		}
	}
}

func (rt *retained) recover(store journal.Store) error {
	rt.nextSeq = store.Backlog(rt.id.lane(retainedBodies)).Next
	return readLane(store, rt.id.lane(retainedTopics), func(label journal.Item) {
		*rt.topics.At(alias.String(label.Message.Body())) = retainedEntry{seq: label.Seq, deadline: label.Message.Time()}
		rt.count++
	})
}

// spans are ranges of positions, each as its distance from the last and its length.
// That is a few bytes for a million messages, or at worst a fraction of one for each.
type spans []byte

// positions returns in order those with from <= seq < below that a filter matches, and about
// how many topics it has looked at.
func (rt *retained) positions(filter string, from, below uint64) (positions []uint64, searched int) {
	rt.mu.RLock()
	rt.topics.Select(filter, func(e *retainedEntry) {
		if from <= e.seq && e.seq < below {
			positions = append(positions, e.seq)
		}
	}, everyStride(func() {
		rt.mu.RUnlock()
		if searched += searchStride; searched == longSearch {
			rt.searching.Lock()
		}
		rt.mu.RLock()
	}))
	rt.mu.RUnlock()
	if searched >= longSearch {
		defer rt.searching.Unlock()
	}
	slices.Sort(positions)
	return positions, searched
}

// closeTogether returns how many of the first positions are worth reading at once.
func closeTogether(positions []uint64, gap uint64) (n int) {
	for n = 1; n < len(positions) && positions[n]-positions[n-1] <= gap; {
		n++
	}
	return n
}

// find is positions, as spans that are counted from the position from.
func (rt *retained) find(filter string, from, below uint64) (found spans, searched int) {
	positions, searched := rt.positions(filter, from, below)
	for len(positions) > 0 {
		n := closeTogether(positions, spanGap)
		end := positions[n-1] + 1
		found = binary.AppendUvarint(binary.AppendUvarint(found, positions[0]-from), end-positions[0])
		from, positions = end, positions[n:]
	}
	return found, searched
}

// cut takes the first span, given where the last one ended.
func (s *spans) cut(lastEnd uint64) (from, to uint64) {
	gap, n := binary.Uvarint(*s)
	length, m := binary.Uvarint((*s)[n:])
	*s = (*s)[n+m:]
	return lastEnd + gap, lastEnd + gap + length
}

// reachNewSubscribers routes retained messages again if a subscription has been made
// since they were routed. It has not seen them in the store, and would miss them
// altogether. The vhost stays locked until they are stored.
func (r *run) reachNewSubscribers(v *VHost) {
	if r.filtersSeen == v.filtersAdded {
		return
	}
	for i := range r.messages {
		p := &r.messages[i]
		if !p.retains {
			continue
		}
		r.beginRoute()
		r.current = p.message
		r.matchEach(v.topics.router.(topicRouter).filters.MatchTopic(p.message.Topic(&r.topic), &r.matcher))
		for _, target := range r.route {
			t := &r.targets[target]
			at, found := slices.BinarySearchFunc(t.messages, int32(i), func(s share, index int32) int { return cmp.Compare(s.index, index) })
			if found || t.queue.spec.role != roleInbox {
				continue
			}
			t.messages = slices.Insert(t.messages, at, share{index: int32(i), lossy: t.lossy})
			if t.queue.stored && p.message.Persistent() {
				p.stores++
			}
		}
	}
}
