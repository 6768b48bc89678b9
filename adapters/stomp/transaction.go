package stomp

import (
	"fmt"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/protocols/stomp"
)

const (
	maxTransactions = 1024
	// acknowledgementSize is what one counts for in a transaction's size.
	acknowledgementSize = 32
)

// transaction is what has been done under its name. Deliveries stay unacknowledged until the commit.
type transaction struct {
	core.Transaction
	acknowledgements []acknowledgement
}

func (tx *transaction) size() int { return tx.Size() + len(tx.acknowledgements)*acknowledgementSize }

func (c *connection) begin(f *stomp.Frame) error {
	name, err := requireHeader(f, "transaction")
	switch {
	case err != nil:
		return err
	case c.transactions[string(name)] != nil:
		return fmt.Errorf("the transaction %.64q has already begun", name)
	case len(c.transactions) == maxTransactions:
		return fmt.Errorf("the connection has %d open transactions, which is the limit", maxTransactions)
	case c.transactions == nil:
		c.transactions = map[string]*transaction{}
	}
	c.transactions[string(name)] = new(transaction)
	return nil
}

func (c *connection) transactionOf(f *stomp.Frame) (*transaction, error) {
	name, err := requireHeader(f, "transaction")
	tx := c.transactions[string(name)]
	if err == nil && tx == nil {
		err = fmt.Errorf("there is no transaction %.64q", name)
	}
	return tx, err
}

// extend keeps account of what add puts into a frame's transaction.
func (c *connection) extend(f *stomp.Frame, size int, add func(*transaction) error) error {
	tx, err := c.transactionOf(f)
	if err == nil {
		err = core.CheckTransacted(c.transacted, size)
	}
	if err != nil {
		return err
	}
	before := tx.size()
	err = add(tx)
	c.transacted += tx.size() - before
	return err
}

func (c *connection) sendAtCommit(f *stomp.Frame, m *message.Message, createsQueue bool, spec core.QueueSpec) error {
	return c.extend(f, m.Size(), func(tx *transaction) (err error) {
		if createsQueue {
			err = c.client.Provide(m.Key(), spec)
		}
		if err == nil {
			_, err = c.client.PublishIn(&tx.Transaction, m)
		}
		return err
	})
}

func (c *connection) settleAtCommit(f *stomp.Frame, a acknowledgement) error {
	return c.extend(f, acknowledgementSize, func(tx *transaction) error {
		tx.acknowledgements = append(tx.acknowledgements, a)
		return nil
	})
}

// endTransaction handles COMMIT and ABORT.
func (c *connection) endTransaction(f *stomp.Frame) error {
	tx, err := c.transactionOf(f)
	if err == nil && f.Command == stomp.Commit && tx.Size() > 0 {
		err = c.conn.Admit()
	}
	if err != nil {
		return err
	}
	name, _ := f.Header("transaction")
	delete(c.transactions, string(name))
	if c.transacted -= tx.size(); f.Command == stomp.Abort {
		return nil
	}
	// What has been settled since, outside the transaction, stays so.
	var settlements []core.Settlement
	c.conn.Guarded(func() {
		for _, a := range tx.acknowledgements {
			settlements = a.unacked.Take(settlements, a.tag, a.mode == ackCumulative, a.outcome)
			a.forgetIfDone()
		}
	})
	if err = c.client.Commit(&tx.Transaction, settlements); err != nil {
		c.endSubscriptions() // first, or this connection would get them again
		for _, s := range settlements {
			c.client.Settle(s.Hold, core.Requeue)
		}
	}
	return err
}
