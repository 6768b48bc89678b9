package core

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/address"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
)

// defaultExchangeName is what permissions call the default exchange.
const defaultExchangeName = "amq.default"

// The names that the broker chooses for queues that wait for replies start with these.
const (
	ReplyPrefix       = reservedPrefix + "gen-reply-"
	DirectReplyPrefix = reservedPrefix + "rabbitmq.reply-to."
)

// IsReplyQueue reports whether a name is one of those, which only a request can have given away.
func IsReplyQueue(name string) bool {
	return strings.HasPrefix(name, ReplyPrefix) || strings.HasPrefix(name, DirectReplyPrefix)
}

// CheckReplyQueue tells whoever knows such a name whether its queue is still there.
func (c *Client) CheckReplyQueue(name string) error {
	if !IsReplyQueue(name) || !c.vhost.hasQueue(alias.Bytes(name)) {
		return c.vhost.noQueue(name)
	}
	return nil
}

// check allows all to the broker's own clients, which have no principal.
func (c *Client) check(verb access.Verb, kind, name string) error {
	return c.vhost.check(c.principal.Load(), verb, kind, name)
}

func (v *VHost) check(by *access.Principal, verb access.Verb, kind, name string) error {
	if kind == "exchange" {
		name = cmp.Or(name, defaultExchangeName)
	}
	switch {
	case by == nil:
		return nil
	case name == EventExchange && kind == "exchange" && verb != access.Configure && (verb == access.Write || !by.User.HasTag(access.Administrator, access.Monitoring)):
		// It tells of every vhost and user.
		return refuse(Forbidden, "%v access to %s refused for user '%s': only the broker writes there, and reading needs the tag '%s'",
			verb, v.describe(kind, EventExchange), by.User.Name(), access.Monitoring)
	case by.May(verb, name):
		return nil
	}
	return refuse(Forbidden, "%v access to %s refused for user '%s'", verb, v.describe(kind, strings.Clone(name)), by.User.Name())
}

// checkQueue is check for a queue that may exist.
func (c *Client) checkQueue(verb access.Verb, name string, q *Queue) error {
	switch by := c.principal.Load(); {
	case by == nil, q != nil && q.spec.Private && q.owner == c:
		return nil
	default:
		return cmp.Or(c.vhost.checkReach(by, verb, name), c.check(verb, "queue", name))
	}
}

// checkReach keeps a user with topic permissions away from the sessions of others, without
// which they would mean nothing.
func (v *VHost) checkReach(by *access.Principal, verb access.Verb, queue string) error {
	if by != nil && isSubscriberName(queue) && isConfined(by) {
		return refuse(Forbidden, "%v access to %s refused for user '%s', who has topic permissions",
			verb, v.describe("queue", strings.Clone(queue)), by.User.Name())
	}
	return nil
}

func isConfined(by *access.Principal) bool {
	return by.Topics(access.Read, message.TopicExchange) != nil || by.Topics(access.Write, message.TopicExchange) != nil
}

// CheckConfigure refuses a client that may not declare a queue of that name.
func (c *Client) CheckConfigure(queue string) error { return c.check(access.Configure, "queue", queue) }

// checkSight lets a client look at a queue on which it has any permission.
func (c *Client) checkSight(name string, q *Queue) error {
	if c.checkQueue(access.Read, name, q) == nil || c.checkQueue(access.Write, name, q) == nil {
		return nil
	}
	return c.checkQueue(access.Configure, name, q)
}

// topicRule returns nil if the principal may use any key on the exchange, which need not exist.
func (v *VHost) topicRule(by *access.Principal, verb access.Verb, exchange string) *access.TopicRule {
	if e := v.exchanges[exchange]; by == nil || e != nil && !e.byTopic {
		return nil
	}
	return by.Topics(verb, exchange)
}

func (v *VHost) topicRefused(by *access.Principal, verb access.Verb, exchange string, key []byte) error {
	return refuse(Forbidden, "%v access to topic '%.300s' in %s refused for user '%s'", verb, key, v.describe("exchange", exchange), by.User.Name())
}

// allowsMessage takes a message's topic into account where MQTT could see it.
func allowsMessage(rule *access.TopicRule, m *message.Message, onTopics bool, scratch *[]byte) bool {
	if !onTopics {
		return rule.Allows(m.Key(), nil)
	}
	return rule.Allows(m.Key(), m.Topic(scratch))
}

// checkPublish needs the vhost's lock. The keys are the message's own, and those of its CC and BCC.
func (v *VHost) checkPublish(by *access.Principal, m *message.Message, keys [][]byte, scratch *[]byte) error {
	name := alias.String(m.Exchange())
	if err := v.check(by, access.Write, "exchange", name); err != nil {
		if name != "" || len(keys) > 1 || !IsReplyQueue(alias.String(m.Key())) || !by.May(access.Write, message.TopicExchange) {
			return err
		}
	}
	if name == "" {
		return v.checkReach(by, access.Write, alias.String(m.Key()))
	}
	e := v.exchanges[name]
	if e == nil || !e.byTopic {
		return nil
	}
	rule := by.Topics(access.Write, e.Name)
	for i := 0; rule != nil && i < len(keys); i++ {
		if i == 0 && !allowsMessage(rule, m, e == v.topics, scratch) || i > 0 && !v.allowsKey(rule, e.Name, keys[i]) {
			return v.topicRefused(by, access.Write, e.Name, keys[i])
		}
	}
	return nil
}

func (v *VHost) allowsKey(rule *access.TopicRule, exchange string, key []byte) bool {
	if exchange != message.TopicExchange {
		return rule.Allows(key, nil)
	}
	return rule.Allows(key, message.TopicOfKey(key, new([]byte)))
}

// CheckPublish refuses a message that Publish would refuse for want of a permission.
func (c *Client) CheckPublish(m *message.Message) error {
	r := newRun()
	defer r.recycle()
	if err := c.checkProperties(m); err != nil {
		return err
	}
	_, _, err := r.publishOrReply(c.vhost, published{message: m}, c.principal.Load())
	return err
}

// CheckTopic refuses a topic that the client's topic permissions do not let it write.
func (c *Client) CheckTopic(topic []byte) error {
	by := c.principal.Load()
	if rule := by.Topics(access.Write, message.TopicExchange); rule != nil {
		if key := message.AppendKey(nil, topic); !rule.Allows(key, topic) {
			return c.vhost.topicRefused(by, access.Write, message.TopicExchange, key)
		}
	}
	return nil
}

// checkReplyTo keeps a client from having a responder publish to an exchange, topic or
// session where it has no business itself. Any ordinary queue may be named, as in RabbitMQ.
func (c *Client) checkReplyTo(text []byte) error {
	by := c.principal.Load()
	to, ok := address.Parse(text)
	if !ok || len(to.Exchange) == 0 {
		return cmp.Or(c.vhost.checkReach(by, access.Write, alias.String(text)), c.vhost.checkReach(by, access.Write, alias.String(to.Key)))
	}
	exchange := string(to.Exchange)
	if err := c.check(access.Read, "exchange", exchange); err != nil && c.check(access.Write, "exchange", exchange) != nil {
		return err
	}
	c.vhost.mu.RLock()
	read, write := c.vhost.topicRule(by, access.Read, exchange), c.vhost.topicRule(by, access.Write, exchange)
	c.vhost.mu.RUnlock()
	for _, rule := range []*access.TopicRule{read, write} {
		if rule == nil || to.Kind == address.ReplyTopic && rule.Allows(message.AppendKey(nil, to.Key), to.Key) ||
			to.Kind != address.ReplyTopic && c.vhost.allowsKey(rule, exchange, to.Key) {
			return nil
		}
	}
	return c.vhost.topicRefused(by, access.Read, exchange, to.Key)
}

// checkReplyHeader is checkReplyTo for the header that gives MQTT a response topic.
func (c *Client) checkReplyHeader(headers message.Table) error {
	if by := c.principal.Load(); by == nil || !isConfined(by) {
		return nil
	}
	for f := range headers.All() {
		if string(f.Name) == address.ReplyTopicHeader {
			if err := c.checkReplyTo(address.Address{Kind: address.Topic, Key: f.Value}.Append(nil)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkForwarding is for a dead-letter exchange, an alternate exchange or the destination
// of a binding, into which messages go with nobody there to check their keys. It needs
// the vhost's lock. Key is nil unless all get that one.
func (c *Client) checkForwarding(exchange string, key []byte) error {
	by := c.principal.Load()
	if err := c.check(access.Write, "exchange", exchange); err != nil || exchange == "" {
		return cmp.Or(err, c.vhost.checkReach(by, access.Write, string(key)))
	}
	switch rule := c.vhost.topicRule(by, access.Write, exchange); {
	case rule == nil:
	case key == nil:
		return refuse(Forbidden, "user '%s' may write only some topics of %s, and cannot forward others there",
			by.User.Name(), c.vhost.describe("exchange", exchange))
	case !c.vhost.allowsKey(rule, exchange, key):
		return c.vhost.topicRefused(by, access.Write, exchange, key)
	}
	return nil
}

// checkInterest is for binding a key or filter. It needs the vhost's lock.
func (c *Client) checkInterest(exchange, key string, isFilter bool) error {
	by := c.principal.Load()
	if err := c.check(access.Read, "exchange", exchange); err != nil {
		return err
	}
	rule := c.vhost.topicRule(by, access.Read, exchange)
	if rule == nil {
		return nil
	}
	subject, filter := []byte(key), []byte(nil)
	if isFilter {
		subject, filter = message.AppendKey(nil, subject), subject
		subject = bytes.ReplaceAll(subject, []byte("+"), []byte("*"))
	}
	if !rule.Allows(subject, filter) {
		return c.vhost.topicRefused(by, access.Read, exchange, subject)
	}
	return nil
}

// CheckBinding refuses a binding for which the exchange, or a permission on it, is missing.
func (c *Client) CheckBinding(spec BindingSpec) error {
	c.vhost.mu.RLock()
	defer c.vhost.mu.RUnlock()
	_, err := c.vhost.findExchange(spec.Exchange)
	return cmp.Or(c.checkInterest(spec.Exchange, spec.Key, spec.Filter), err)
}
