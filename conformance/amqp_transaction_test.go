package conformance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// inTransaction opens another channel, in transaction mode.
func (c *amqpClient) inTransaction() *amqpClient {
	c.t.Helper()
	tx := c.unconfirmed()
	check(c.t, tx.Tx())
	return tx
}

func TestAMQPTransactionPublishesOnlyWhatIsCommitted(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange, tx := c.exchange("fanout"), c.inTransaction()
	first, second := c.boundQueue(exchange, ""), c.boundQueue(exchange, "")
	check(t, tx.TxCommit())
	tx.post(exchange, "", "rolled back")
	check(t, tx.TxRollback())

	tx.post(exchange, "", "0")
	tx.post("", second, "1")
	check(t, tx.Tx()) // selecting again loses nothing
	tx.expectQueue(second)
	c.publish("", second, "overtakes")
	check(t, tx.TxCommit())

	tx.post(exchange, "", "2")
	check(t, tx.TxCommit())
	tx.post(exchange, "", "never committed")
	check(t, tx.Close())
	c.expectQueue(first, "0", "2")
	c.expectQueue(second, "overtakes", "0", "1", "2")
}

func TestAMQPTransactionSettlesOnlyWhatIsCommitted(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		end             func(tx *amqpClient) error
		ready           int
		remaining, dead []string
	}{
		"commit":   {(*amqpClient).TxCommit, 1, []string{"3", "4"}, []string{"2"}},
		"rollback": {(*amqpClient).TxRollback, 0, numbered(5), nil},
		"neither":  {func(*amqpClient) error { return nil }, 0, numbered(5), nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedBroker(t).amqp()
			queue, dead := c.declareDying(nil)
			c.publish("", queue, numbered(5)...)
			tx := c.inTransaction()
			for range 5 {
				tx.get(queue)
			}
			check(t, tx.Ack(2, true))
			check(t, tx.Reject(3, false))
			check(t, tx.Nack(4, false, true))
			tx.expectQueue(queue)
			tx.expectQueue(dead)
			check(t, tc.end(tx))
			tx.awaitReady(queue, tc.ready)
			check(t, tx.Close())
			c.expectEventually(queue, tc.remaining...)
			c.expectEventually(dead, tc.dead...)
		})
	}
}

func TestAMQPRolledBackAckCanBeSentAgain(t *testing.T) {
	c := sharedBroker(t).amqp()
	input, output, tx := c.queue("0", "1"), c.queue(), c.inTransaction()
	check(t, tx.Qos(1, 0, false))
	consumer := tx.consume(input)
	held := consumer.expect("0")[0]
	for _, end := range []func() error{tx.TxRollback, tx.TxCommit} {
		check(t, held.Ack(false))
		tx.post("", output, "result")
		equal(t, "messages behind the prefetch limit", tx.inspect(input).Messages, 1)
		check(t, end())
	}
	consumer.expect("1")
	check(t, tx.Close())
	c.expectEventually(input, "1")
	c.expectQueue(output, "result")
}

func TestAMQPTransactionReturnsMandatoryMessagesAtCommit(t *testing.T) {
	tx := sharedBroker(t).amqp().inTransaction()
	returns := tx.NotifyReturn(make(chan amqp.Return, 2))
	check(t, tx.Publish("", unique(), true, false, persistent("rolled back")[0]))
	check(t, tx.TxRollback())
	check(t, tx.Publish("", unique(), true, false, persistent("committed")[0]))
	check(t, tx.Qos(0, 0, false))
	equal(t, "returns before the commit", len(returns), 0)
	check(t, tx.TxCommit())
	equal(t, "returns before commit-ok", len(returns), 1)
	equal(t, "returned", string((<-returns).Body), "committed")
}

func TestAMQPTransactionMayAckForADeletedQueue(t *testing.T) {
	c := sharedBroker(t).amqp()
	deleted, kept, tx := c.queue("held"), c.queue(), c.inTransaction()
	check(t, tx.get(deleted).Ack(false))
	tx.post("", kept, "m")
	check(t, errorOf(tx.QueueDelete(deleted, false, false, false)))
	check(t, tx.TxCommit())
	c.expectQueue(kept, "m")
}

func TestAMQPTransactionRoutesAtPublishNotAtCommit(t *testing.T) {
	c := sharedBroker(t).amqp()
	exchange, tx := c.exchange("fanout"), c.inTransaction()
	early, late := c.boundQueue(exchange, ""), c.queue()
	tx.post(exchange, "", "m")
	check(t, tx.QueueUnbind(early, "", exchange, nil))
	check(t, tx.QueueBind(late, "", exchange, false, nil))
	check(t, tx.TxCommit())
	c.expectQueue(early, "m")
	c.expectQueue(late)
}

func TestAMQPTransactionLargerThanALimitGoesToAWaitingConsumer(t *testing.T) {
	warrenOnly(t)
	c := sharedBroker(t).amqp()
	queue, tx := c.declareQueue(amqp.Table{"x-max-length": 2, "x-overflow": "reject-publish"}), c.inTransaction()
	consumer := c.startConsumer(queue, true, nil)
	c.inspect(queue) // the consumer has started by the time this is answered
	tx.post("", queue, numbered(5)...)
	check(t, tx.TxCommit())
	consumer.expect(numbered(5)...)
}

func TestAMQPTransactionIsRefusedIfItsQueueWasReplaced(t *testing.T) {
	c := sharedBroker(t).amqp()
	queue, tx := c.queue(), c.inTransaction()
	tx.post("", queue, "m")
	check(t, errorOf(tx.QueueDelete(queue, false, false, false)))
	check(t, errorOf(tx.QueueDeclare(queue, true, false, false, false, nil)))
	equal(t, "reply code", replyCode(tx.TxCommit()), amqp.PreconditionFailed)
}

func TestAMQPRefusedTransactionReturnsItsDeliveriesOnce(t *testing.T) {
	warrenOnly(t)
	c := sharedBroker(t).amqp()
	source, tx := c.queue("m"), c.inTransaction()
	full := c.declareQueue(amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	check(t, tx.consume(source).expect("m")[0].Ack(false))
	tx.post("", full, "refused")
	equal(t, "reply code", replyCode(tx.TxCommit()), amqp.PreconditionFailed)
	equal(t, "delivery count", c.get(source).Headers["x-delivery-count"], any(int64(1)))
}
