package operate_test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warrenmq/warren/cmd/warren/exit"
)

func TestARouteIsDeclaredShownAndDeleted(t *testing.T) {
	s := newShell(t)
	s.ok("queues declare orders --arg x-max-length=5", `created queue "orders"`)
	s.declare("orders", amqp.Table{"x-max-length": 5})
	s.fails(exit.Refused, "queues declare orders", "x-max-length")
	s.ok("exchanges declare shop --type topic")
	s.ok("bindings add shop orders order.*")
	s.ok("publish -x shop -k order.new hi")

	s.ok("queues", "NAME READY UNACKED SIZE", "orders 1 0 2 B")
	s.ok("queues show orders", "ready 1\n", "shop order.* orders queue")
	s.ok("exchanges show shop", "type topic\n", "shop order.* orders queue")
	s.ok("__complete queues show or", "orders\n")

	s.ok("bindings delete shop orders order.* --yes")
	s.fails(exit.Unroutable, "publish -x shop -k order.new hi")
	s.ok("exchanges delete shop --yes")
	s.fails(exit.NotFound, "exchanges show shop", `"shop"`)
}

func TestMessagesAreDeletedOnlyWithConsent(t *testing.T) {
	s := newShell(t)
	s.ok("vhosts declare staging")
	s = s.with("WARREN_VHOST=staging")
	s.fill("q", 3)
	for _, line := range []string{"queues purge q", "queues delete q", "vhosts delete staging"} {
		s.fails(exit.Usage, line, "3 messages", "--yes")
	}
	s.ok("queues", "q 3 0")
	s.ok("queues purge q --yes")
	s.ok("queues", "q 0 0")
	s.ok("vhosts delete staging --yes")
	s.fails(exit.NotFound, "queues", `"staging"`)
}

func TestNamesStayTextInPathsAndTables(t *testing.T) {
	s := newShell(t)
	for _, name := range []string{"..", "a/b?c#d%2F", "red\x1b[31m"} {
		s.ok("queues declare " + name)
		s.ok("publish -q " + name + " hi")
		if got := s.get(name); string(got.Body) != "hi" {
			t.Errorf("%q has %q", name, got.Body)
		}
	}
	s.lacks(s.ok("queues", `red\x1b[31m`), "\x1b")
}

func TestAPolicyLimitsAQueueUntilItIsDeleted(t *testing.T) {
	s := newShell(t)
	s.fill("q", 5)
	s.ok("policies set short ^q max-length=2 --apply-to queues")
	s.ok("policies", "short no ^q queues 0 max-length=2")
	s.fails(exit.Refused, "policies set typo ^q longest=2", "longest")
	s.fails(exit.Refused, "policies set typo ^q max-length=many", "'max-length'")
	s.ok("policies delete short --yes")
	s.fill("q", 1)
	s.prints("consume q", "4\n5\n1\n")
}
