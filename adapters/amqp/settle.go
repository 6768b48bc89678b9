package amqp

import (
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/amqp"
)

func refusal(requeue bool) core.Outcome {
	if requeue {
		return core.Requeue
	}
	return core.Reject
}

func (ch *channel) settle(tag uint64, multiple bool, outcome core.Outcome) error {
	if tag == 0 && multiple {
		ch.settleAll(outcome)
		return nil
	}
	var known bool
	ch.conn.Guarded(func() { known = ch.unacked.Settle(ch.client, tag, multiple, outcome) })
	if !known {
		return amqp.Errorf(amqp.PreconditionFailed, "unknown delivery tag %d", tag)
	}
	ch.noteRelief()
	return nil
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

func (ch *channel) recover(m *amqp.BasicRecover) error {
	if !m.Requeue {
		return amqp.Errorf(amqp.NotImplemented, "requeue=false")
	}
	ch.settleAll(core.Requeue)
	return ch.reply(&amqp.BasicRecoverOk{})
}
