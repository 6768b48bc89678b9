package amqp

import (
	"strings"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/amqp"
)

// replyTo is the pseudo-queue of direct reply-to. To consume it makes a real
// queue for the channel, whose name then replaces it in the channel's requests.
const replyTo = "amq.rabbitmq.reply-to"

func isReplyQueue(name string) bool {
	return name == replyTo || strings.HasPrefix(name, core.DirectReplyPrefix)
}

func (ch *channel) declareReplies(c *consumer) (*core.Queue, error) {
	switch {
	case !c.noAck:
		return nil, amqp.Errorf(amqp.PreconditionFailed, "reply consumer cannot acknowledge")
	case ch.replies != nil:
		return nil, amqp.Errorf(amqp.PreconditionFailed, "reply consumer already set")
	}
	ch.replies = c
	return ch.client.DeclareQueue(core.QueueSpec{Prefix: core.DirectReplyPrefix, Exclusive: true, AutoDelete: true, Private: true})
}

func (ch *channel) directReplies(p *amqp.Properties) error {
	switch {
	case p.ReplyTo != replyTo:
	case ch.replies == nil:
		return amqp.Errorf(amqp.PreconditionFailed, "fast reply consumer does not exist")
	default:
		p.ReplyTo = ch.replies.queue.Name()
	}
	return nil
}

// checkReplyQueue lets anybody declare a reply queue, which is how a responder asks
// whether the requester is still there, and Spring whether the feature is.
func (ch *channel) checkReplyQueue(name string) error {
	if name == replyTo {
		return nil
	}
	return ch.client.CheckReplyQueue(name)
}
