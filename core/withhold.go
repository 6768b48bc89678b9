package core

import (
	"slices"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

// A wildcard never brings what its user may not read. The queues of topic subscribers are
// screened at delivery, which also covers retained messages and a right that is taken away
// while messages wait. Any other queue may have many readers, so its bindings are screened.

// maker is who made a binding on a topic exchange.
type maker struct {
	*access.Principal
	// then is what that user could read at the time, which holds once the user has gone.
	then *access.TopicRule
}

func (m maker) widerThan(other maker) bool {
	return m.Principal != nil && m.then == nil && other.then != nil && m.User.ID() != other.User.ID()
}

func (b *binding) admits(m *message.Message, scratch *[]byte) bool {
	rule := b.maker.then
	if b.maker.Admitted() {
		rule = b.maker.Topics(access.Read, b.source.Name)
	}
	return rule == nil || allowsMessage(rule, m, b.source == b.source.vhost.topics, scratch)
}

// vet sets what a consumer may have, by its user's present rights. It needs the queue's
// lock, and returns why it may have nothing.
func (c *Consumer) vet() (err error) {
	q, by := c.queue, c.client.principal.Load()
	if !c.subscriber {
		err = c.client.checkQueue(access.Read, q.spec.Name, q)
	} else if err = c.client.check(access.Read, "exchange", message.TopicExchange); by != nil {
		c.rule = by.Topics(access.Read, message.TopicExchange)
	}
	c.barred = err != nil
	return err
}

// mayRead is true of a message that was sent to the queue itself, and so has no topic.
func mayRead(rule *access.TopicRule, m *message.Message) bool {
	return rule == nil || len(m.Exchange()) == 0 || allowsMessage(rule, m, true, new([]byte))
}

// memberMayRead gives the benefit of the doubt to a token's user, whose rights a restart has lost.
func memberMayRead(member *access.Principal, m *message.Message) bool {
	if member == nil || member.User.FromToken() && member.User.Account() == access.Deleted {
		return true
	}
	return member.May(access.Read, message.TopicExchange) && mayRead(member.Topics(access.Read, message.TopicExchange), m)
}

// withhold deals with a front message that a consumer may not read. It reports whether the
// consumer must wait, until another member of its group has taken the message.
func (q *Queue) withhold(c *Consumer, l *lane, e *entry) (waits bool) {
	for _, member := range q.inbox.members {
		if memberMayRead(member, e.message) {
			q.vhost.broker.online.shunning.Store(q, true)
			if !slices.Contains(q.inbox.shunned, c) {
				q.inbox.shunned = append(q.inbox.shunned, c)
			}
			return true
		}
	}
	q.kill(l, e, Withheld)
	return false
}

// forgive gives those consumers another turn.
func (q *Queue) forgive() {
	if q.inbox != nil && q.inbox.shunned != nil {
		for _, c := range q.inbox.shunned {
			q.enlist(c)
		}
		q.inbox.shunned = nil
		q.vhost.broker.online.shunning.Delete(q)
	}
}
