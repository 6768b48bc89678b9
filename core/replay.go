package core

import (
	"slices"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/core/topic"
)

// replayBytes is about how much an inbox gets at a time.
const replayBytes = 128 << 10

// replay brings a new subscription its retained messages. It copies some into the
// inbox whenever the last have gone, so a slow reader costs only this record.
type replay struct {
	Subscription
	// at is the position in the live lane at which the subscription began. What
	// comes before that is delivered first, and what comes after it waits.
	at uint64
	// It has yet to read the retained messages with next <= seq < below, which the
	// store has once the batch written is safe.
	next, below uint64
	written     journal.Ticket
	// number orders an inbox's replays.
	number int64
	ended  bool
	// catchUp leaves out the persistent messages, which the inbox has had.
	catchUp bool

	// The rest belongs to whoever has set inbox.replaying. The spans follow the one
	// that is being read, which ends at spanEnd.
	spans   spans
	spanEnd uint64
	filter  *topic.Trie[bool]
}

// replays are those of an inbox. The first in order has not ended.
type replays struct {
	order    []*replay
	byFilter map[string][]*replay
}

func (all *replays) add(p *replay) {
	if n := len(all.order); n > 0 {
		p.number = max(p.number, all.order[n-1].number+1)
	} else {
		all.byFilter = map[string][]*replay{}
	}
	all.order, all.byFilter[p.Filter] = append(all.order, p), append(all.byFilter[p.Filter], p)
}

// end takes the first replay of its filter.
func (all *replays) end(p *replay) {
	if p.ended, all.byFilter[p.Filter] = true, all.byFilter[p.Filter][1:]; len(all.byFilter[p.Filter]) == 0 {
		delete(all.byFilter, p.Filter)
	}
	for len(all.order) > 0 && all.order[0].ended {
		all.order[0], all.order = nil, all.order[1:]
	}
	if len(all.order) == 0 {
		*all = replays{}
	} else if len(all.order) > 4*len(all.byFilter)+64 {
		all.order = slices.DeleteFunc(all.order, func(p *replay) bool { return p.ended })
	}
}

// addReplay comes after the binding, with the vhost still locked, so that each
// retained message is either below or routed to the inbox.
func (ch *change) addReplay(q *Queue, s Subscription) {
	rt := &ch.retained
	rt.mu.RLock()
	p, empty := &replay{Subscription: s, below: rt.nextSeq, written: rt.changedAt}, rt.count == 0
	rt.mu.RUnlock()
	if empty {
		return
	}
	ch.write()
	q.mu.Lock()
	defer q.mu.Unlock()
	p.at = q.lanes[liveLane].nextSeq
	if q.inbox.replays.add(p); q.stored {
		ch.define(p.definition(q))
	}
}

func (ch *change) cancelReplays(q *Queue, filter string) {
	ch.write()
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, p := range q.inbox.replays.byFilter[filter] {
		if q.inbox.replays.end(p); q.stored {
			ch.undefine(p.definition(q))
		}
	}
}

// resumeReplays follows a restart. What was retained since a replay began may have replaced
// a message that it had yet to bring, and have been lost from the inbox for being transient.
func (q *Queue) resumeReplays() {
	all, end := &q.inbox.replays, q.vhost.retained.nextSeq
	for _, p := range slices.Clone(all.order) {
		if same := all.byFilter[p.Filter]; same[len(same)-1] == p && p.below < end {
			all.add(&replay{Subscription: p.Subscription, at: q.lanes[liveLane].nextSeq, next: p.below, below: end, catchUp: true})
		}
	}
}

// dueReplay returns the first replay, if all that came before it has been delivered.
func (q *Queue) dueReplay() *replay {
	if len(q.inbox.replays.order) == 0 {
		return nil
	}
	if p, live := q.inbox.replays.order[0], &q.lanes[liveLane]; live.ready() == 0 || live.next() >= p.at {
		return p
	}
	return nil
}

// beginReplay reports whether the caller is to call replay.
func (q *Queue) beginReplay() bool {
	if q.dueReplay() == nil || q.inbox.replaying || q.lanes[tailoredLane].ready() > 0 {
		return false
	}
	q.inbox.replaying = true
	return true
}

// Replay follows the subscriptions that were made together. It takes their first
// retained messages at once, before the client can replace any of them.
func (c *Client) Replay(inbox *Queue) {
	inbox.mu.Lock()
	begun := inbox.beginReplay()
	inbox.mu.Unlock()
	if begun {
		inbox.replay()
	} else {
		inbox.lockAndServe()
	}
}

func (q *Queue) replay() {
	b := q.vhost.broker
	q.mu.Lock()
	for room, p := replayBytes, q.dueReplay(); room > 0 && p != nil; p = q.dueReplay() {
		next := p.next
		q.mu.Unlock()
		if b.journal.AwaitSafe(p.written) != nil {
			return // the broker is stopping
		}
		if p.filter == nil {
			var searched int
			p.filter, p.spanEnd = topic.New[bool](topic.MQTT), next
			p.filter.At(p.Filter)
			p.spans, searched = q.vhost.retained.find(p.Filter, next, p.below)
			room -= searched
		}
		b.pumpTurns <- struct{}{}
		copies, next, size := p.read(q, next, max(room, minReadAhead))
		q.takeCopies(p, copies, next)
		b.relieve(0)
		<-b.pumpTurns
		room -= size
		q.mu.Lock()
	}
	q.inbox.replaying = false
	q.serveAndUnlock()
}

// read tailors messages from the position next on, until it has read about limit bytes.
func (p *replay) read(q *Queue, next uint64, limit int) (copies []*message.Message, _ uint64, size int) {
	rt, b := &q.vhost.retained, q.vhost.broker
	var matcher topic.Matcher[bool]
	var scratch []byte
	for now := clock(); size < limit && (next < p.spanEnd || len(p.spans) > 0); {
		if next == p.spanEnd {
			next, p.spanEnd = p.spans.cut(next)
		}
		items, err := b.store.Read(rt.id.lane(retainedBodies), next, p.spanEnd, limit-size)
		if err != nil {
			b.log.Error("a retained message cannot be read", "vhost", q.vhost.name, "position", next, "error", err)
			next++
		} else if len(items) == 0 {
			next = p.spanEnd
		}
		for _, item := range items {
			m := item.Message
			next, size = item.Seq+1, size+m.Size()+entryCost
			wanted := deadline(m, none) > now && (!p.NoLocal || !q.IsOriginOf(m)) && (!p.catchUp || !m.Persistent())
			if wanted && len(p.filter.MatchTopic(m.Topic(&scratch), &matcher)) > 0 {
				copies = append(copies, rt.tailor(item, &p.Subscription))
			}
		}
	}
	if next == p.spanEnd && len(p.spans) == 0 {
		next = p.below
	}
	return copies, next, size
}

// takeCopies stores copies in the commit that moves their replay past them.
func (q *Queue) takeCopies(p *replay, copies []*message.Message, next uint64) {
	w := q.journal().Begin()
	q.mu.Lock()
	gated := false
	if !p.ended && !q.deleted {
		for _, m := range copies {
			var slot journal.Slot
			if q.stored && m.Persistent() {
				slot = w.Reserve(m, 1)
			}
			if slot != 0 && m.ExactlyOnce() {
				q.lanes[tailoredLane].closeGate(q.journal(), w.Ticket())
				gated = true
			}
			q.spliceAt(p.at, w, slot)
			q.push(tailoredLane, m, w, slot)
			q.mayExpire = q.mayExpire || q.deadlineOf(m) != never
		}
		q.moveReplay(w, p, next)
	}
	q.unlock()
	if ticket := w.End(); gated {
		q.vhost.broker.serveWhenSafe(ticket, []*Queue{q}, 0)
	}
}

func (q *Queue) moveReplay(w *journal.Writer, p *replay, next uint64) {
	if p.next = next; next == p.below {
		q.inbox.replays.end(p)
	}
	if q.stored {
		key, value := p.definition(q)
		if p.ended {
			value = nil
		}
		w.Define(key, value)
	}
}
