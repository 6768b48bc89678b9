package core

import (
	"maps"
	"slices"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
)

// Subscription is an inbox's interest in a topic filter.
type Subscription struct {
	// Group, unless it is empty, names those who take turns on the filter's messages.
	Group, Filter string
	// QoS is the highest that is wanted. At 0, messages may be dropped.
	QoS byte
	// NoLocal leaves out the messages that have the inbox as their origin.
	NoLocal bool
	// KeepRetain and ID mean something only to the adapter.
	KeepRetain bool
	ID         uint32
}

func (s *Subscription) binding(q *Queue) bindingID {
	return bindingID{to: destination{queue: q}, key: s.Filter, filter: true, arguments: string(s.options())}
}

func (s *Subscription) shareName() string { return boundedName(sharePrefix, s.Group+"/"+s.Filter) }

// Resubscribe replaces a subscription with another to the same group and filter, with
// no moment between at which a message or a crash could find neither. Either may be
// nil. A replacement can ask for the retained messages; see Replay. For one that has
// a group it returns the queue that the members are to consume.
func (c *Client) Resubscribe(inbox *Queue, old, replacement *Subscription, retained bool) (share *Queue, err error) {
	err = c.alter(func(ch *change) error {
		if ch.queues[inbox.spec.Name] != inbox {
			return ch.noQueue(inbox.spec.Name)
		}
		ch.durable = inbox.stored
		if replacement != nil {
			if err := ch.checkSubscription(inbox, old, replacement); err != nil {
				return err
			}
		}
		switch {
		case replacement != nil && replacement.Group != "":
			share, err = ch.join(inbox, replacement)
		case old != nil && old.Group != "":
			ch.leave(inbox, ch.queues[old.shareName()])
		default:
			ch.refilter(inbox, old, replacement, retained)
		}
		return err
	})
	return share, err
}

// checkSubscription leaves nothing that could fail once the old one has gone.
func (ch *change) checkSubscription(inbox *Queue, old, s *Subscription) error {
	if message.TooDeep(alias.Bytes(s.Filter)) {
		return errTooDeep
	}
	if err := ch.client.checkInterest(message.TopicExchange, s.Filter, true); err != nil || old != nil {
		return err
	}
	return checkLimit(len(inbox.bindings)+len(inbox.inbox.memberships), ch.broker.limits.Subscriptions, "the session", "subscriptions")
}

func (ch *change) refilter(q *Queue, old, replacement *Subscription, retained bool) {
	if old != nil {
		if b := ch.topics.bindings[old.binding(q)]; b != nil && (replacement == nil || *replacement != *old) {
			ch.unbind(b)
		}
		if replacement == nil || retained {
			ch.cancelReplays(q, old.Filter)
		}
	}
	if replacement != nil {
		_ = ch.bind(ch.topics, replacement.binding(q), maker{}) // checkSubscription has passed it
		if retained {
			ch.addReplay(q, *replacement)
		}
	}
}

func (ch *change) join(q *Queue, s *Subscription) (share *Queue, err error) {
	if share = ch.queues[s.shareName()]; share == nil {
		if share, err = ch.createQueue(QueueSpec{Name: s.shareName(), Durable: true, role: roleShare}, plainRules); err != nil {
			return nil, err
		}
	}
	_ = ch.bind(ch.topics, (&Subscription{Filter: s.Filter, QoS: 2}).binding(share), maker{}) // likewise
	if q.enrol(share, *s, ch.client.principal.Load()); q.stored {
		ch.define(s.membership(q, share))
	}
	return share, nil
}

func (q *Queue) enrol(share *Queue, s Subscription, by *access.Principal) {
	if q.inbox.memberships == nil {
		q.inbox.memberships = map[*Queue]Subscription{}
	}
	old := q.inbox.memberships[share]
	q.inbox.memberships[share] = s
	share.mu.Lock()
	defer share.mu.Unlock()
	if share.inbox.members == nil {
		share.inbox.members = map[*Queue]*access.Principal{}
	}
	share.inbox.reliable += int(min(s.QoS, 1)) - int(min(old.QoS, 1))
	share.inbox.members[q] = by
	share.forgive() // the member's consumer will serve it
}

// leave deletes a group's queue with its last member.
func (ch *change) leave(q, share *Queue) {
	s, member := q.inbox.memberships[share]
	if !member {
		return
	}
	if delete(q.inbox.memberships, share); q.stored {
		ch.undefine(s.membership(q, share))
	}
	share.mu.Lock()
	delete(share.inbox.members, q)
	share.inbox.reliable -= int(min(s.QoS, 1))
	last, awaited := len(share.inbox.members) == 0, share.inbox.shunned != nil
	share.forgive()
	share.mu.Unlock()
	if last && ch.queues[share.spec.Name] == share {
		_, _ = ch.deleteQueue(share, DeleteConditions{}) // without conditions it cannot be refused
	} else if awaited {
		ch.broker.inBackground(share.lockAndServe)
	}
}

// Subscriptions lists those of an inbox. The caller joins each group again, which
// gives it the queue, and makes a new one for any that was deleted.
func (c *Client) Subscriptions(inbox *Queue) (all []Subscription) {
	_ = c.alter(func(ch *change) error {
		all = inbox.subscriptions()
		for share := range inbox.inbox.memberships {
			if ch.queues[share.spec.Name] != share {
				ch.leave(inbox, share)
			}
		}
		return nil
	})
	return all
}

func (q *Queue) subscriptions() (all []Subscription) {
	if q.spec.role != roleInbox {
		return nil
	}
	for _, b := range q.bindings {
		if b.subscribes() {
			s := fields(b.arguments).subscription()
			s.Filter = b.key
			all = append(all, s)
		}
	}
	return slices.AppendSeq(all, maps.Values(q.inbox.memberships))
}
