package amqp

import (
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/amqp"
)

// refusal returns how, or else Reject. As in RabbitMQ 4.3, basic.reject is a
// failure and basic.nack is not.
func refusal(requeue bool, how core.Outcome) core.Outcome {
	if requeue {
		return how
	}
	return core.Reject
}

func (ch *channel) settle(tag uint64, multiple bool, outcome core.Outcome) error {
	if ch.tx != nil {
		return ch.settleAtCommit(tag, multiple, outcome)
	}
	if tag == 0 && multiple {
		ch.settleAll(outcome)
		return nil
	}
	var known bool
	ch.conn.Guarded(func() { known = ch.unacked.Settle(ch.client, tag, multiple, outcome) })
	if !known {
		return unknownTag(tag)
	}
	ch.noteRelief()
	return nil
}

func unknownTag(tag uint64) error {
	return amqp.Errorf(amqp.PreconditionFailed, "unknown delivery tag %d", tag)
}

func (ch *channel) settleAll(outcome core.Outcome) {
	ch.conn.Guarded(func() { ch.unacked.SettleAll(ch.client, outcome) })
	ch.noteRelief()
}

// noteRelief reads channelPrefetch without the lock: only this goroutine sets it.
func (ch *channel) noteRelief() {
	if last := len(ch.relieved) - 1; ch.channelPrefetch > 0 && (last < 0 || ch.relieved[last] != ch) {
		ch.relieved = append(ch.relieved, ch)
	}
}

func (ch *channel) recover(requeue, noWait bool) error {
	if !requeue {
		return amqp.Errorf(amqp.NotImplemented, "requeue=false")
	}
	ch.conn.Guarded(func() {
		for _, tag := range ch.unacked.Between(0, ch.lastTag) {
			if !ch.tx.settles(tag) {
				ch.unacked.Settle(ch.client, tag, false, core.Return)
			}
		}
	})
	ch.noteRelief()
	return ch.replyUnless(noWait, &amqp.BasicRecoverOk{})
}

// abandon ends the channels' consumers, and then requeues what they hold, so that
// none of them is handed it again.
func (c *connection) abandon(channels ...*channel) {
	var consumers []*core.Consumer
	for _, ch := range channels {
		consumers = ch.appendConsumers(consumers)
	}
	c.client.Cancel(consumers...)
	for _, ch := range channels {
		c.conn.Guarded(func() { ch.consumers, ch.starved = nil, nil })
		ch.settleAll(core.Requeue)
		ch.replaceTransaction(nil)
		ch.replies = nil
	}
}

// closeOverdue closes the channels of the consumers that have timed out.
func (c *connection) closeOverdue() error {
	var overdue []*consumer
	c.conn.Guarded(func() { overdue, c.overdue = c.overdue, nil })
	for _, late := range overdue {
		if ch := late.channel; c.channels[ch.number] == ch && !ch.closing {
			c.method = 0
			err := ch.abort(amqp.Errorf(amqp.PreconditionFailed,
				"delivery acknowledgement on channel %d timed out. Timeout value used: %d ms", ch.number, late.timeout.Milliseconds))
			if err != nil {
				return err
			}
		}
	}
	return nil
}
