package operate_test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warrenmq/warren/cmd/warren/exit"
)

func TestAUserMayDoWhatWasGranted(t *testing.T) {
	s := newShell(t)
	s.piping("pass wörd\r\n").ok("users add ada --tags management")
	s.piping("other\n").fails(exit.Refused, "users add ada", "exists")
	s.ok("users", "ada management yes")
	ada := s.with("WARREN_USER=ada", "WARREN_PASSWORD=pass wörd")
	ada.fails(exit.Refused, "queues declare ada.jobs")

	s.ok(`permissions set ada --configure ^ada\. --read .*`)
	s.ok("users show ada", `^ada\.`)
	ada.ok("queues declare ada.jobs")
	ada.fails(exit.Refused, "queues declare other")
	ada.fails(exit.Refused, "publish -q ada.jobs hi")
	ada.fails(exit.Refused, "users", "administrator")
	s.ok("permissions set ada --write .*")
	ada.ok("publish -q ada.jobs hi")
	ada.prints("consume ada.jobs", "hi\n")

	ada.with("WARREN_PASSWORD=wrong").fails(exit.Refused, "queues")
	s.ok("users delete ada --yes")
	ada.fails(exit.Refused, "queues")
}

func TestAVHostHasItsOwnQueuesAndLimits(t *testing.T) {
	s := newShell(t)
	s.ok("vhosts declare staging --description 'before release'")
	s.ok("vhosts limit staging --max-queues 1")
	s.ok("vhosts", "max-queues=1", "before release")
	s.ok("queues declare one -V staging")
	s.fails(exit.Refused, "queues declare two -V staging", "limit")
	s.prints("queues --names", "")
	s.ok("queues -A", "staging", "one")
}

func TestConnectionsAreCountedListedAndClosed(t *testing.T) {
	s := newShell(t)
	conn := s.dial()
	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	name := conn.LocalAddr().String() + " -> " + conn.RemoteAddr().String()
	s.ok("status", "health ok\n", "connections 1\n")
	s.ok("status --url http://"+s.broker.Addr("http")+"/api/", "health ok\n")
	s.ok("connections", name, "AMQP 0-9-1")
	s.ok("connections show '"+name+"'", "guest")
	s.ok("connections close '" + name + "' --reason 'moving house' --yes")
	s.has((<-closed).Reason, "moving house")

	s.check(s.broker.Stop())
	s.fails(exit.Unreachable, "status", s.broker.Addr("http"))
}
