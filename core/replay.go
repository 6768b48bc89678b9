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
	number    int64
	cancelled bool

	// The rest belongs to whoever has set inbox.replaying. The spans follow the one
	// that is being read, which ends at spanEnd.
	spans   spans
	spanEnd uint64
	filter  *topic.Trie[bool]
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
	if pending := q.inbox.replays; len(pending) > 0 {
		p.number = pending[len(pending)-1].number + 1
	}
	p.at, q.inbox.replays = q.lanes[liveLane].nextSeq, append(q.inbox.replays, p)
	if q.stored {
		ch.define(p.definition(q))
	}
}

func (ch *change) cancelReplays(q *Queue, condemned func(*replay) bool) {
	ch.write()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.inbox.replays = slices.DeleteFunc(q.inbox.replays, func(p *replay) bool {
		if p.cancelled = condemned(p); p.cancelled && q.stored {
			ch.undefine(p.definition(q))
		}
		return p.cancelled
	})
}

// waitsForTailored reports whether l is the live lane of an inbox, and must let
// retained messages go first.
func (q *Queue) waitsForTailored(l *lane) bool {
	return l == &q.lanes[liveLane] && len(l.requeued) == 0 && (q.lanes[tailoredLane].ready() > 0 || q.dueReplay() != nil)
}

// dueReplay returns the first replay, if all that came before it has been delivered.
func (q *Queue) dueReplay() *replay {
	if len(q.inbox.replays) == 0 {
		return nil
	}
	if p, live := q.inbox.replays[0], &q.lanes[liveLane]; len(live.requeued) == 0 && (live.ready() == 0 || live.undeliveredFrom() >= p.at) {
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

func (q *Queue) replayInTurn() {
	turns := q.vhost.broker.pumpTurns
	turns <- struct{}{}
	defer func() { <-turns }()
	q.replay()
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
		copies, next, size := p.read(q, next, room)
		room -= size
		q.takeCopies(p, copies, next)
		q.mu.Lock()
	}
	q.inbox.replaying = false
	q.serveAndUnlock()
	b.relieve()
}

// read tailors messages from the position next on, until it has read about limit bytes.
func (p *replay) read(q *Queue, next uint64, limit int) (copies []*message.Message, _ uint64, size int) {
	rt, b := &q.vhost.retained, q.vhost.broker
	if p.filter == nil {
		p.filter, p.spans, p.spanEnd = topic.New[bool](topic.MQTT), rt.find(p.Filter, next, p.below), next
		p.filter.At(p.Filter)
	}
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
			if len(p.filter.MatchTopic(m.Topic(&scratch), &matcher)) > 0 && deadline(m, none) > now && (!p.NoLocal || !q.IsOriginOf(m)) {
				copies = append(copies, Tailor(m, p.QoS, true, p.ID))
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
	if !p.cancelled && !q.deleted {
		for _, m := range copies {
			var slot journal.Slot
			if q.stored && m.Persistent() {
				slot = w.Reserve(m, 1)
			}
			if slot != 0 && m.ExactlyOnce() {
				q.lanes[tailoredLane].closeGate(q.journal(), w.Ticket())
				gated = true
			}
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
	done := next == p.below
	if p.next = next; q.stored {
		key, value := p.definition(q)
		if done {
			value = nil
		}
		w.Define(key, value)
	}
	if in := q.inbox; done {
		if in.replays[0], in.replays = nil, in.replays[1:]; len(in.replays) == 0 {
			in.replays = nil
		}
	}
}
