package core

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/ordered"
)

// role marks a queue that the broker has made for topic subscriptions. It is stored.
type role byte

const (
	roleNone role = iota
	// roleInbox holds all that one subscriber gets.
	roleInbox
	// roleShare holds the messages on which the members of a group take turns.
	roleShare
)

// The lanes of an inbox: what was routed to it, and the copies that were made for it.
const (
	liveLane = iota
	tailoredLane
)

// The names of such queues, which no client can declare.
const (
	sessionPrefix = "mqtt-session-"
	sharePrefix   = "mqtt-share-"
)

const (
	// lossyLimit bounds what a queue with a role holds of messages that may be dropped.
	// It is above the default memory budget, so that paging paces a publisher first.
	lossyLimit = 64 << 20
	lossyStep  = 64 << 10
)

// inbox is what a queue with a role has beyond others.
type inbox struct {
	// These are guarded by Queue.mu. lossy sums the steps, which are in order.
	lossy   int
	steps   ordered.Deque[lossyRun]
	replays replays // changes need the journal's lock too
	splices []splice
	// spliced says that the store does not have the last of them.
	spliced bool
	// replaying says that somebody is reading for the first replay.
	replaying bool

	// notes are guarded by the journal's lock.
	notes map[string][]byte

	// members has the inboxes in a group, each with its user, and shunned the
	// consumers that may not read the front message. Queue.mu guards both.
	members map[*Queue]*access.Principal
	shunned []*Consumer
	// reliable counts the members above QoS 0.
	reliable int
	// foreign counts the bindings that no subscription has made.
	foreign atomic.Int32

	// These are guarded by VHost.mu. Memberships are the groups that an inbox is in.
	memberships map[*Queue]Subscription
	session     *Session
}

// lossyRun is the size of some messages that may be dropped, and the position of the last.
type lossyRun struct {
	size int
	last uint64
}

func isSubscriberName(queue string) bool {
	return strings.HasPrefix(queue, sessionPrefix) || strings.HasPrefix(queue, sharePrefix)
}

func boundedName(prefix, name string) string {
	if len(prefix)+len(name) > MaxNameSize {
		return fmt.Sprintf("%ssha256:%x", prefix, sha256.Sum256([]byte(name)))
	}
	return prefix + name
}

// NewInbox makes an exclusive queue for Resubscribe. Its name starts with prefix.
func (c *Client) NewInbox(prefix string) (*Queue, error) {
	return c.createInbox(QueueSpec{Name: reservedPrefix + prefix + rand.Text(), Exclusive: true}, nil)
}

func (c *Client) createInbox(spec QueueSpec, s *Session) (*Queue, error) {
	spec.role = roleInbox
	err := c.alter(func(ch *change) (err error) {
		if c.inbox, err = ch.createQueue(spec, plainRules); err == nil {
			c.inbox.inbox.session = s
		}
		return err
	})
	return c.inbox, err
}

// subscribesThrough trusts an adapter to consume only the groups that its client has joined.
func (c *Client) subscribesThrough(q *Queue) bool {
	return c.inbox != nil && (q == c.inbox || q.spec.role == roleShare)
}

// closeInbox follows the deletion of a queue that has a role.
func (ch *change) closeInbox(q *Queue) {
	in := q.inbox
	for share := range in.memberships {
		ch.leave(q, share)
	}
	for filter := range in.replays.byFilter {
		ch.cancelReplays(q, filter)
	}
	for name := range in.notes {
		ch.define(noteKey(q.id, name), nil)
	}
	in.notes = nil
	if in.session != nil && q.stored {
		ch.broker.inBackground(in.session.tend)
	}
}

// IsOriginOf reports whether a message says that it came from this inbox's session.
func (q *Queue) IsOriginOf(m *message.Message) bool {
	origin, _ := m.Properties().Get(message.Origin)
	return string(origin) == q.spec.Name
}

// OnlySubscribes reports whether a message that was published to the topic exchange can
// have reached an inbox in no other way than by a subscription that matches its topic.
func (q *Queue) OnlySubscribes(m *message.Message) bool {
	_, blind := m.Properties().Get(message.BlindKeys)
	return q.inbox.foreign.Load() == 0 && !blind && !m.Properties().Headers().Get("CC").Present()
}

// mayDrop reports whether a queue with a role will send a message at QoS 0.
func (q *Queue) mayDrop(m *message.Message, s share) bool {
	return !s.tailored && (s.lossy || !m.Persistent() || q.spec.role == roleShare && q.inbox.reliable == 0)
}

// admitLossy drops a message that may be dropped, if too many such are waiting.
func (q *Queue) admitLossy(m *message.Message) bool {
	in, live := q.inbox, &q.lanes[liveLane]
	if q.ready == 0 && in.lossy > 0 {
		in.lossy = 0
		in.steps.Truncate(0)
	}
	// The many queues that keep up have next to nothing waiting, and keep no account.
	if q.ready < lossyStep/entryCost && q.readyBytes < lossyStep && q.resident < lossyStep {
		return true
	}
	for from := live.undeliveredFrom(); in.steps.Len() > 0 && in.steps.Front().last < from; in.steps.Drop(1) {
		in.lossy -= in.steps.Front().size
	}
	if in.lossy >= lossyLimit {
		q.vhost.stalled.Add(1)
		q.vhost.broker.CountDrop(Stalled, 1)
		return false
	}
	if steps := in.steps.Items(); len(steps) == 0 || steps[len(steps)-1].size >= lossyStep {
		in.steps.Push(lossyRun{})
	}
	step, size := &in.steps.Items()[in.steps.Len()-1], m.Size()+entryCost
	step.size, step.last, in.lossy = step.size+size, live.nextSeq, in.lossy+size
	return true
}

// Fence keeps the positions below one from being used again after a restart, as those of
// transient messages otherwise are. It is for a note that speaks of them.
func (c *Client) Fence(inbox *Queue, position uint64) {
	c.Note(inbox, fenceNote, binary.BigEndian.AppendUint64(nil, position))
}

// Positions returns the range of Hold.Seq in which the messages lie that were routed
// to an inbox and are not settled.
func (q *Queue) Positions() (from, to uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	live := &q.lanes[liveLane]
	return live.oldest(), live.nextSeq
}
