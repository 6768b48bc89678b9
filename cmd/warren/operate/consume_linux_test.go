package operate_test

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/warrenmq/warren/cmd/warren/exit"
)

// The reader stops within a message, with more in the pipe's buffer. With large bodies the command is also stuck in a write.
func TestConsumeLosesNothingThatWasNotRead(t *testing.T) {
	for name, stop := range map[string]func(*process, *os.File){
		"closed pipe": func(p *process, r *os.File) { p.check(r.Close()); p.ends(exit.ClosedPipe, "took 20 messages") },
		"SIGTERM": func(p *process, _ *os.File) {
			p.check(p.cmd.Process.Signal(syscall.SIGTERM))
			p.ends(exit.Interrupted, "took 20 messages")
		},
	} {
		for _, filler := range []string{"", strings.Repeat(".", 100_000)} {
			t.Run(name, func(t *testing.T) {
				s := newShell(t)
				lines := func(from, to int) string { return strings.ReplaceAll(numbers(from, to), "\n", filler+"\n") }
				s.piping(lines(1, 50)).ok("publish -q q --create --lines")
				r, w := s.pipe()
				p := s.start("consume q", func(cmd *exec.Cmd) { cmd.Stdout = w })
				_, err := io.ReadFull(r, make([]byte, len(lines(1, 20))+1))
				s.check(err)
				stop(p, r)
				s.prints("consume q", lines(21, 50))
			})
		}
	}
}

func TestConsumeAcknowledgesASlowReaderAsItGoes(t *testing.T) {
	s := newShell(t)
	s.fill("q", 9)
	r, w := s.pipe()
	p := s.start("consume q", func(cmd *exec.Cmd) { cmd.Stdout = w })
	_, err := io.ReadFull(r, make([]byte, len(numbers(1, 4))))
	s.check(err)
	s.eventually(func() bool { return strings.Contains(s.ok("queues browse q -n 1 --json"), `"payload":"5"`) }, "the first four to go")
	_, err = io.ReadFull(r, make([]byte, len(numbers(5, 9))))
	s.check(err)
	p.ends(exit.OK)
	s.prints("queues browse q", "")
}

func TestConsumeLosesNothingToAFullDisk(t *testing.T) {
	s := newShell(t)
	s.fill("q", 3)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	s.check(err)
	defer full.Close()
	s.start("consume q", func(cmd *exec.Cmd) { cmd.Stdout = full }).ends(exit.Failed, "no space left")
	s.prints("consume q", numbers(1, 3))
}
