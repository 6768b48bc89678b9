package operate_test

import (
	"os"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warrenmq/warren/cmd/warren/exit"
)

type listed struct{ ID, Payload string }

func (s shell) ids(line string) (ids []string) {
	s.Helper()
	for _, m := range jsonOf[listed](s, line) {
		ids = append(ids, m.ID)
	}
	return ids
}

func TestBrowsePagesThroughAQueueAndLeavesIt(t *testing.T) {
	s := newShell(t)
	s.fill("q", 2500)
	all := jsonOf[listed](s, "queues browse q --all")
	if len(all) != 2500 || all[2499].Payload != "2500" {
		t.Fatalf("%d messages", len(all))
	}
	p := s.start("queues browse q -n 2 --after " + all[9].ID)
	s.has(p.ends(exit.OK, "--after "+all[11].ID), "ID STATE TIME KEY SIZE BODY\n"+all[10].ID+" ready", "q 2 B 12\n")
	if table := s.ok("queues browse q -n 1500"); strings.Count(table, "\n") != 1501 {
		t.Errorf("%d lines", strings.Count(table, "\n"))
	}
	s.prints("consume q", numbers(1, 2500))

	long := strings.Repeat("é", 40_000)
	s.piping(long + "\nend").ok("publish -q q -H tenant=a -P type=order")
	s.piping("\xff").ok("publish -q q")
	s.ok("queues browse q", "éé…\n", "(binary)")
	s.ok("queues browse q --full", "type order\n", "header tenant a\n", long+"\n end\n", `\xff`)
	s.fails(exit.NotFound, "queues browse typo", `no queue "typo"`)
	s.fails(exit.NotFound, "queues browse q -V typo", `no vhost "typo"`)
}

func TestChosenMessagesAreDeletedAndMoved(t *testing.T) {
	s := newShell(t)
	s.fill("q", 12_000)
	s.declare("two", amqp.Table{"x-max-length": 2})
	ids := s.ids("queues browse q --all")
	s.fails(exit.Usage, "queues delete-messages q "+ids[0], "delete 1 message", "--yes")
	s.ok("queues delete-messages q --yes "+ids[0]+" "+ids[2], "deleted 2 messages")
	s.has(s.fails(exit.Partial, "queues delete-messages q --yes "+ids[0], "left 1 message (no longer ready"), "deleted 0")
	s.piping(strings.Join(ids[10:], "\r\n")).ok("queues delete-messages q - --yes", "deleted 11,990 messages")
	s.ok("queues delete-messages q - --yes", "deleted 0 messages")
	s.ok("queues move q two "+ids[9], "moved 1 message")
	s.has(s.fails(exit.Partial, "queues move q two --all --json", "left 6 messages", "is full"), `"done": 1`)
	s.prints("consume two", "10\n2\n")
	s.ok("queues move q two --count 2", "moved 2 messages")
	s.fails(exit.NotFound, "queues move q typo --all", `no queue "typo"`)
	s.fails(exit.NotFound, "queues move typo q --all", `no queue "typo"`)
	s.ok("queues delete-messages q -n 1 --yes", "deleted 1 message")
	s.prints("consume q", numbers(7, 9))
}

func TestRedriveSendsDeadLettersBack(t *testing.T) {
	s := newShell(t)
	s.declare("dead", nil)
	s.declare("q", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
	s.fill("q", 4)
	channel := s.channel()
	for range 4 {
		d, _, err := channel.Get("q", false)
		s.check(err)
		s.check(d.Reject(false))
	}
	s.eventually(func() bool { return len(s.ids("queues browse dead")) == 4 }, "the dead letters")
	s.ok("publish -q dead stranger")
	s.ok("redrive dead "+s.ids("queues browse dead")[2], "sent back 1 message")
	s.ok("redrive dead --count 1", "sent back 1 message")
	s.has(s.fails(exit.Partial, "redrive dead", "left 1 message (not a dead letter)"), "sent back 2 messages")
	s.prints("consume q", "3\n1\n2\n4\n")
}

func TestDelayedMessagesAreListedAndCancelled(t *testing.T) {
	s := newShell(t)
	s.declare("q", nil)
	channel := s.channel()
	for _, name := range []string{"a", "b"} {
		s.check(channel.ExchangeDeclare(name, "x-delayed-message", true, false, false, false, amqp.Table{"x-delayed-type": "fanout"}))
		s.check(channel.QueueBind("q", "", name, false, nil))
		s.piping(numbers(1, 2)).ok("publish --lines -H x-delay=3600000 -k key -x " + name)
	}
	s.ok("delayed", "ID DUE KIND OF", "delay a key 1 B 1\n", "delay b key 1 B 2\n")
	s.ok("explain -x a -H x-delay=90000", "holds it back for 1m30s")
	s.fails(exit.Usage, "delayed cancel --all --of '' --yes", "--of cannot be empty")
	ofB := jsonOf[listed](s, "delayed list --of b") // in either order, if due in one millisecond
	s.ok("delayed cancel --yes "+ofB[0].ID, "cancelled 1 message")
	s.ok("delayed cancel --of a --all --yes", "cancelled 2 messages")
	if left := jsonOf[listed](s, "delayed list"); len(left) != 1 || left[0] != ofB[1] {
		t.Errorf("left: %v", left)
	}
}

func TestRetainedMessagesAreListedAndCleared(t *testing.T) {
	s := newShell(t)
	for _, topic := range []string{"lamps/1", "lamps/2", "door"} {
		s.ok("publish --retain on -t " + topic)
	}
	s.lacks(s.ok("retained list lamps/+", "lamps/1 1 ", "lamps/2", "2 B on\n"), "door")
	s.fails(exit.Usage, "retained clear #", "--yes")
	s.fails(exit.Refused, "retained clear '' --yes", "filter must be")
	s.ok("retained clear lamps/# --yes", "cleared 2 messages")
	s.lacks(s.ok("retained", "door"), "lamps")
}

func TestExplainShowsTheRoute(t *testing.T) {
	s := newShell(t)
	channel := s.channel()
	s.check(channel.ExchangeDeclare("shop", "topic", true, false, false, false, amqp.Table{"alternate-exchange": "amq.headers"}))
	for queue, key := range map[string]string{"orders": "order.*", "refunds": "refund.*"} {
		s.declare(queue, nil)
		s.check(channel.QueueBind(queue, key, "shop", false, nil))
	}
	s.check(channel.QueueBind("refunds", "", "amq.headers", false, amqp.Table{"n": 7}))
	s.check(channel.QueueBind("orders", "a.*", "amq.topic", false, nil))
	s.ok("explain -x shop -k order.new", "exchange shop (topic)\n matched order.* -> queue orders\n unmatched refund.* -> queue refunds\n", "1 queue would get it: orders")
	s.ok("explain -x shop -k other -H n=7", "alternate exchange, amq.headers", "matched n=7 -> queue refunds", "would get it: refunds")
	s.has(s.fails(exit.Unroutable, "explain -x amq.fanout", "no queue would get it"), "has no bindings")
	s.ok("explain -t a/b --json", `"queues": [`+"\n"+` "orders"`)
	s.ok("explain -q orders", "exchange amq.default")
	s.fails(exit.NotFound, "explain -x typo", `no exchange "typo"`)
	s.prints("consume orders", "")
}

func TestWatchShowsWhatPassesAndTakesNothing(t *testing.T) {
	s := newShell(t)
	s.declare("q", nil)
	channel := s.channel()
	s.check(channel.ExchangeDeclare("x", "direct", true, false, false, false, nil))
	s.check(channel.QueueBind("q", "k", "x", false, nil))
	counted, full, stopped, endless := s.start("exchanges watch x -n 2"), s.start("exchanges watch x -n 1 --full"), s.start("exchanges watch x"), s.start("exchanges watch x --json")
	for _, p := range []*process{counted, full, stopped, endless} {
		p.await(&p.err, "watching")
	}
	s.ok("publish -x x -k k one")
	s.fails(exit.Unroutable, "publish -x x -k other two")
	s.has(counted.ends(exit.OK), "k -> q one\n", "other -> (no queue) two\n")
	s.has(full.ends(exit.OK), "queues q\n")
	s.check(stopped.cmd.Process.Signal(os.Interrupt))
	stopped.ends(exit.Interrupted)
	endless.await(&endless.out, `"payload":"two"`)
	s.check(channel.ExchangeDelete("x", false, false))
	endless.ends(exit.Failed, "the watch has ended")
	s.prints("consume q", "one\n")
}
