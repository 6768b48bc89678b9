package conformance

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// process is one run of the warren binary.
type process struct {
	cmd       *exec.Cmd
	addresses map[string]string // complete once ready is closed
	ready     chan struct{}
	exited    chan struct{}
	exitErr   error // set once exited is closed
	ended     bool  // its owner has ended it, or seen it end

	mu     sync.Mutex
	stderr strings.Builder
}

// serveArgs puts every listener on a free loopback port. A later flag overrides an earlier one.
func serveArgs(dataDir string, flags ...string) []string {
	args := []string{"serve", "--data-dir", dataDir, "--log-format", "json"}
	for _, protocol := range append([]string{"web-mqtt", "web-stomp", "metrics"}, protocolNames...) {
		args = append(args, "--"+protocol+"-listen", "127.0.0.1:0")
	}
	return append(args, flags...)
}

// launch starts the binary with env as its only WARREN_ variables.
func launch(env []string, args ...string) (*process, error) {
	p := &process{
		cmd:       exec.Command(warrenBinary, args...),
		addresses: map[string]string{},
		ready:     make(chan struct{}),
		exited:    make(chan struct{}),
	}
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WARREN_") })
	p.cmd.Env = slices.Concat(inherited, env, []string{"GORACE=atexit_sleep_ms=0"})
	stderr, err := p.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.readLog(stderr)
		p.exitErr = p.cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// launchFor starts a process that must stop cleanly when the test ends, if it has not been ended.
func launchFor(t *testing.T, env []string, args ...string) *process {
	t.Helper()
	p, err := launch(env, args...)
	check(t, err)
	t.Cleanup(func() {
		if !p.ended {
			if err := p.stop(); err != nil {
				t.Error(err)
			}
		}
		if t.Failed() {
			t.Logf("log of process %d:\n%s", p.cmd.Process.Pid, p.log())
		}
	})
	return p
}

func (p *process) readLog(stderr io.Reader) {
	reader := bufio.NewReader(stderr)
	for ready, more := false, true; more; {
		line, err := reader.ReadBytes('\n')
		more = err == nil
		p.mu.Lock()
		p.stderr.Write(line)
		p.mu.Unlock()

		var event struct{ Msg, Protocol, Address string }
		if ready || json.Unmarshal(line, &event) != nil {
			continue
		}
		switch event.Msg {
		case "listening":
			p.addresses[event.Protocol] = event.Address
		case "ready":
			ready = true
			close(p.ready)
		}
	}
}

func (p *process) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stderr.String()
}

// awaitReady returns the address of each listener, by protocol.
func (p *process) awaitReady() (map[string]string, error) {
	select {
	case <-p.ready:
		return p.addresses, nil
	case <-p.exited:
		return nil, fmt.Errorf("the broker ended before it was ready: %v", p.cmd.ProcessState)
	case <-time.After(patience):
		return nil, fmt.Errorf("the broker was not ready after %v", patience)
	}
}

// awaitExit fails if the process hangs or has logged a fault. It does not judge the exit status.
func (p *process) awaitExit() error {
	p.ended = true
	select {
	case <-p.exited:
		return findFault(p.log())
	case <-time.After(patience):
		// SIGQUIT ends a Go program and puts its stacks in the log.
		err := p.cmd.Process.Signal(syscall.SIGQUIT)
		<-p.exited
		return errors.Join(fmt.Errorf("the broker had not ended after %v", patience), err)
	}
}

func (p *process) stop() error {
	if err := errors.Join(p.cmd.Process.Signal(syscall.SIGTERM), p.awaitExit(), p.exitErr); err != nil {
		return fmt.Errorf("unclean stop: %w", err)
	}
	return nil
}

// kill fails if the process had already ended by itself.
func (p *process) kill() error {
	if err := errors.Join(p.cmd.Process.Kill(), p.awaitExit()); err != nil {
		return fmt.Errorf("killing the broker: %w", err)
	}
	if p.cmd.ProcessState.Exited() {
		return fmt.Errorf("the broker ended before it was killed: %v", p.cmd.ProcessState)
	}
	return nil
}

// faultPattern also matches a panic that the broker recovered from and logged.
var faultPattern = regexp.MustCompile(`(?im)^.*(DATA RACE|panic|fatal error:).*$`)

func findFault(log string) error {
	if line := faultPattern.FindString(log); line != "" {
		return fmt.Errorf("the broker logged a fault: %s", line)
	}
	return nil
}
