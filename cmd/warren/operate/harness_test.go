package operate_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warrenmq/warren/cmd/warren/exit"
	_ "github.com/warrenmq/warren/cmd/warren/operate" // so that a change to it is not answered from the cache of results
	"github.com/warrenmq/warren/warrentest"
)

// The tests run the real program, since pipes, signals and exit statuses are much of what it promises.
var program string

const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "warren-cli-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "warren")
	if text, err := exec.Command("go", "build", "-o", program, "..").CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, text)
	}
	m.Run()
}

// shell is a user with a broker. Its methods return changed copies.
type shell struct {
	*testing.T
	broker *warrentest.Broker
	env    []string
	stdin  string
}

func newShell(t *testing.T, options ...warrentest.Option) shell {
	t.Parallel()
	broker := warrentest.Start(t, options...)
	return shell{T: t, broker: broker, env: []string{"WARREN_URL=http://" + broker.Addr("http")}}
}

func (s shell) piping(stdin string) shell { s.stdin = stdin; return s }

func (s shell) with(variables ...string) shell { s.env = slices.Concat(s.env, variables); return s }

func (s shell) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

var words = regexp.MustCompile(`'[^']*'|\S+`)

// command splits a line at spaces outside single quotes. The process has no terminal.
func (s shell) command(line string) *exec.Cmd {
	args := words.FindAllString(line, -1)
	for i := range args {
		args[i] = strings.Trim(args[i], "'")
	}
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	s.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdin, cmd.SysProcAttr = s.env, strings.NewReader(s.stdin), &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// transcript may be read while a process writes to it.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

type process struct {
	shell
	cmd      *exec.Cmd
	out, err transcript
}

func (s shell) start(line string, changes ...func(*exec.Cmd)) *process {
	s.Helper()
	p := &process{shell: s, cmd: s.command(line)}
	p.cmd.Stdout, p.cmd.Stderr = &p.out, &p.err
	for _, change := range changes {
		change(p.cmd)
	}
	s.check(p.cmd.Start())
	return p
}

// ends waits for the status, and for stderr to have each of the texts. It returns stdout.
func (p *process) ends(status exit.Status, inStderr ...string) string {
	p.Helper()
	_ = p.cmd.Wait() // the status says as much
	if got := p.cmd.ProcessState.ExitCode(); got != int(status) {
		p.Fatalf("%q: status %d, want %d\n%.2000s%s", p.cmd.Args[1:], got, status, &p.out, &p.err)
	}
	p.has(p.err.String(), inStderr...)
	return p.out.String()
}

func (p *process) await(stream *transcript, text string) {
	p.Helper()
	p.eventually(func() bool { return strings.Contains(stream.String(), text) }, "%q in %q", text, stream)
}

func (s shell) eventually(holds func() bool, format string, args ...any) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for "+format, args...)
		}
	}
}

// ok runs a command that must succeed, with each of the texts in stdout.
func (s shell) ok(line string, inStdout ...string) string {
	s.Helper()
	out := s.start(line).ends(exit.OK)
	s.has(out, inStdout...)
	return out
}

func (s shell) fails(status exit.Status, line string, inStderr ...string) string {
	s.Helper()
	return s.start(line).ends(status, inStderr...)
}

func (s shell) prints(line, want string) {
	s.Helper()
	if got := s.ok(line); got != want {
		s.Errorf("%s printed %.500q, want %.500q", line, got, want)
	}
}

var padding = regexp.MustCompile(` +`)

// has takes any run of spaces for one.
func (s shell) has(text string, wanted ...string) {
	s.Helper()
	for _, want := range wanted {
		if !strings.Contains(padding.ReplaceAllString(text, " "), want) {
			s.Errorf("no %q in:\n%.3000s", want, text)
		}
	}
}

func (s shell) lacks(text string, unwanted ...string) {
	s.Helper()
	for _, one := range unwanted {
		if strings.Contains(text, one) {
			s.Errorf("there is %q in:\n%.3000q", one, text)
		}
	}
}

// jsonOf decodes each value that a command prints with --json.
func jsonOf[T any](s shell, line string) (values []T) {
	s.Helper()
	for decoder := json.NewDecoder(strings.NewReader(s.ok(line + " --json"))); ; {
		var value T
		err := decoder.Decode(&value)
		if err == io.EOF {
			return values
		}
		s.check(err)
		values = append(values, value)
	}
}

func (s shell) dial() *amqp.Connection {
	s.Helper()
	conn, err := amqp.Dial(s.broker.URL("amqp"))
	s.check(err)
	s.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (s shell) channel() *amqp.Channel {
	s.Helper()
	channel, err := s.dial().Channel()
	s.check(err)
	return channel
}

// declare makes a queue over AMQP, and returns how many messages are ready in it.
func (s shell) declare(queue string, arguments amqp.Table) int {
	s.Helper()
	channel := s.channel()
	q, err := channel.QueueDeclare(queue, true, false, false, false, arguments)
	s.check(err)
	return q.Messages
}

func (s shell) get(queue string) amqp.Delivery {
	s.Helper()
	d, found, err := s.channel().Get(queue, true)
	if s.check(err); !found {
		s.Fatalf("%s is empty", queue)
	}
	return d
}

func numbers(from, to int) string {
	var lines []byte
	for n := from; n <= to; n++ {
		lines = fmt.Appendln(lines, n)
	}
	return string(lines)
}

func (s shell) fill(queue string, count int) {
	s.Helper()
	s.piping(numbers(1, count)).ok("publish --lines --create --queue '" + queue + "'")
}

// pipe returns the ends of one, which are closed when the test ends.
func (s shell) pipe() (r, w *os.File) {
	r, w, err := os.Pipe()
	s.check(err)
	s.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}
