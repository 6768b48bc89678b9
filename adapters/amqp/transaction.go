package amqp

import (
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/protocols/amqp"
)

// transaction is what a channel has done since its last commit or rollback.
type transaction struct {
	core.Transaction
	// returned are the mandatory messages that reached no queue.
	returned []*message.Message
	// The deliveries stay unacknowledged until the commit. tags has their order.
	outcomes map[uint64]core.Outcome
	tags     []uint64
	// through is the tag up to which all are settled.
	through uint64
}

func (tx *transaction) settles(tag uint64) bool {
	if tx == nil {
		return false
	}
	_, found := tx.outcomes[tag]
	return found
}

var errNotTransactional = amqp.Errorf(amqp.PreconditionFailed, "channel is not transactional")

func (ch *channel) selectTransactions() error {
	if ch.confirming {
		return amqp.Errorf(amqp.PreconditionFailed, "cannot switch from confirm to tx mode")
	}
	if ch.tx == nil {
		ch.conn.Guarded(func() { ch.tx, ch.transactional = new(transaction), true })
	}
	return ch.reply(&amqp.TxSelectOk{})
}

func (ch *channel) publishAtCommit(m *message.Message) error {
	tx := ch.tx
	if err := core.CheckTransacted(ch.transacted, m.Size()); err != nil {
		return err
	}
	ch.transacted -= tx.Size()
	queues, err := ch.client.PublishIn(&tx.Transaction, m)
	ch.transacted += tx.Size()
	if err != nil {
		return err
	}
	if ch.uncommitted.Add(1); queues == 0 && ch.wantsBack(m) {
		ch.client.CountReturn(&tx.Transaction)
		tx.returned = append(tx.returned, m)
	}
	return nil
}

func (ch *channel) settleAtCommit(tag uint64, multiple bool, outcome core.Outcome) error {
	tx, tags, known := ch.tx, []uint64{tag}, true
	ch.conn.Guarded(func() {
		last := ch.lastTag
		if tag != 0 || !multiple {
			last, known = tag, ch.unacked.Get(tag) != nil && !tx.settles(tag)
		}
		if multiple && known {
			tags, tx.through = ch.unacked.Between(tx.through, last), last
		}
	})
	if !known {
		return unknownTag(tag)
	}
	if tx.outcomes == nil {
		tx.outcomes = map[uint64]core.Outcome{}
	}
	for _, tag := range tags {
		if !tx.settles(tag) {
			tx.outcomes[tag], tx.tags = outcome, append(tx.tags, tag)
		}
	}
	ch.uncommittedAcks.Store(int32(len(tx.tags)))
	return nil
}

func (ch *channel) commit() error {
	tx := ch.tx
	if tx == nil {
		return errNotTransactional
	}
	ch.replaceTransaction(new(transaction))
	settlements := make([]core.Settlement, len(tx.tags))
	ch.conn.Guarded(func() {
		for i, tag := range tx.tags {
			settlements[i] = core.Settlement{Hold: *ch.unacked.Get(tag), Outcome: tx.outcomes[tag]}
		}
	})
	if err := ch.client.Commit(&tx.Transaction, settlements); err != nil {
		return amqp.Errorf(amqp.PreconditionFailed, "partial tx completion was avoided: %v", err) // closing the channel requeues them
	}
	ch.conn.Guarded(func() {
		for _, tag := range tx.tags {
			ch.unacked.Remove(tag)
		}
	})
	for _, m := range tx.returned {
		ch.giveBack(m)
	}
	ch.noteRelief()
	return ch.replyWhenSafe(nil, false, &amqp.TxCommitOk{})
}

func (ch *channel) rollback() error {
	if ch.tx == nil {
		return errNotTransactional
	}
	ch.replaceTransaction(new(transaction))
	return ch.reply(&amqp.TxRollbackOk{})
}

func (ch *channel) replaceTransaction(next *transaction) {
	if ch.tx != nil {
		ch.transacted -= ch.tx.Size()
	}
	ch.tx = next
	ch.uncommitted.Store(0)
	ch.uncommittedAcks.Store(0)
}
