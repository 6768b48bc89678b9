package operate_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/warrenmq/warren/cmd/warren/exit"
)

func TestAHundredThousandLinesGoThroughInOrder(t *testing.T) {
	s := newShell(t)
	s.fill("q", 100_000)
	s.prints("consume q --count 60000", numbers(1, 60_000))
	file, err := os.Create(filepath.Join(t.TempDir(), "rest"))
	s.check(err)
	defer file.Close()
	s.start("consume q", func(cmd *exec.Cmd) { cmd.Stdout = file }).ends(exit.OK)
	if rest, _ := os.ReadFile(file.Name()); string(rest) != numbers(60_001, 100_000) {
		t.Errorf("the file has %d bytes, from %.20q", len(rest), rest)
	}
	s.prints("queues browse q", "")
}

func TestConsumeCountsAndWaits(t *testing.T) {
	s := newShell(t)
	s.fill("q", 3)
	s.prints("consume q -n 1 --keys", "q\t1\n")
	s.has(s.fails(exit.TimedOut, "consume q -n 3", "took 2 messages", "--wait"), "2\n3\n")
	s.fails(exit.TimedOut, "consume q -n 1 --wait 50ms", "no more came in 50ms")
	s.prints("consume q --wait 50ms", "")
	s.fails(exit.NotFound, "consume typo", "no queue 'typo'")

	p := s.start("consume q --follow --raw")
	s.piping(everyByte()).ok("publish -q q")
	p.await(&p.out, everyByte())
	s.ok("publish -q q end")
	p.await(&p.out, everyByte()+"end")
	s.eventually(func() bool { return s.ok("queues browse q") == "" }, "the acknowledgement")
	s.check(p.cmd.Process.Signal(os.Interrupt))
	p.ends(exit.Interrupted, "took 2 messages")
}

func TestConsumeFollowsTopics(t *testing.T) {
	s := newShell(t)
	s.ok("publish -t lamps/1 --retain on")
	s.prints("consume --topic lamps/+ --wait 2s", "on\n")
	p := s.start("consume --topic lamps/# --keys -n 2")
	p.await(&p.out, "lamps/1\ton\n")
	s.piping("\xff\x00").ok("publish -t lamps/2/x")
	s.has(p.ends(exit.OK), "lamps/2/x\t\xff\x00\n")
	s.fails(exit.Refused, "consume --topic a/#/b", "not a topic filter")
}
