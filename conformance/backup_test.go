package conformance

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// operate returns a command that talks to the broker as guest.
func (b *broker) operate(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.t.Context(), warrenBinary, args...)
	cmd.Env = []string{"WARREN_URL=http://" + b.addresses["http"], "GORACE=atexit_sleep_ms=0"}
	return cmd
}

// expectRun checks a command's exit status, and that its output mentions the causes.
func expectRun(t *testing.T, cmd *exec.Cmd, status int, causes ...string) {
	t.Helper()
	said, _ := cmd.CombinedOutput() // the status says more
	equal(t, fmt.Sprintf("status of %q, which said %q", cmd.Args[1:], said), cmd.ProcessState.ExitCode(), status)
	expectMention(t, string(said), causes...)
}

func (n *node) restoreFrom(file string) {
	n.t.Helper()
	n.dataDir = filepath.Join(n.t.TempDir(), "restored")
	expectRun(n.t, n.operate("restore", file, "--data-dir", n.dataDir), 0, "restored")
	expectRun(n.t, n.operate("check", "--data-dir", n.dataDir), 0, "is sound")
	n.start()
}

// clog stores more than sockets and pipes hold, so that a backup waits for its reader.
func (b *broker) clog() (queue string) {
	c := b.amqp()
	queue = c.queue()
	c.publish("", queue, slices.Repeat([]string{noise(1<<20, 0)}, 24)...)
	return queue
}

// reclaimALog pauses the load until a value log has gone. The load's own backlog can keep every log
// half alive, so this first writes enough garbage to be most of one, wherever it begins.
func (w *crashWorkload) reclaimALog() {
	w.lull.Lock()
	defer w.lull.Unlock()
	c := w.node.amqp()
	litter := c.queue()
	for range 10 {
		c.publish("", litter, slices.Repeat([]string{noise(1<<20, 0)}, 10)...)
	}
	logs := w.node.badgerFiles("*.vlog")
	check(c.t, errorOf(c.QueuePurge(litter, false)))
	eventually(c.t, "a value log has gone", func() bool { return countMissing(logs, w.node.badgerFiles("*.vlog")) > 0 })
}

func TestBackupUnderLoadHasAllThatWasConfirmedBeforeIt(t *testing.T) {
	n := ownBroker(t, smallMemory...)
	w := newCrashWorkload(n, numberFromEnv(t, "CONFORMANCE_SEED", rand.Uint64()))
	// This comes first in the backup, so the rest is read only after the space has been reclaimed.
	clog := n.clog()
	clients := append(w.clients(func() {}), w.litterer())
	failures := make(chan error, len(clients))
	var running sync.WaitGroup
	for _, client := range clients {
		running.Go(func() { failures <- client() })
	}
	awaitMore := func(than []int64) (counts []int64) {
		for i, p := range w.publishers {
			eventually(t, p.name()+" has more confirms", func() bool { return p.safe.Load() > than[i]+40 })
		}
		for _, p := range w.publishers {
			counts = append(counts, p.safe.Load())
		}
		return counts
	}
	eventually(t, "a value log is full", func() bool { return len(n.badgerFiles("*.vlog")) > 1 })
	before := awaitMore(make([]int64, len(w.publishers)))

	cmd := n.operate("backup", "-")
	pipe, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	stream := bufio.NewReader(pipe)
	check(t, errorOf(stream.Peek(1)))
	check(t, errorOf(n.amqp().QueueDelete(clog, false, false, false)))
	awaitMore(before)
	w.reclaimALog()
	equal(t, "the backup has ended before its reader went on", strings.Contains(n.process.log(), "sent a backup"), false)
	image, err := io.ReadAll(stream)
	check(t, err)
	check(t, cmd.Wait())
	if len(failures) > 0 {
		t.Fatal("during the backup: ", <-failures)
	}
	n.kill()
	running.Wait()

	file := filepath.Join(t.TempDir(), "backup")
	check(t, os.WriteFile(file, image, 0o600))
	n.restoreFrom(file)
	equal(t, "messages in the queue that was deleted during the backup", n.amqp().inspect(clog).Messages, 24)
	var transactions []transaction
	for i, p := range w.publishers {
		clear(p.confirmed[before[i]:])
		transactions = append(transactions, p.transactions...)
	}
	var unconsumed []history
	for q, h := range w.finish() {
		equal(t, "violations in the "+q.role+" queue", h.violations(), nil)
		if !q.consumed && slices.Contains(q.routes, "shared") {
			unconsumed = append(unconsumed, h)
		}
	}
	equal(t, "torn transactions", tornTransactions(transactions, unconsumed...), nil)
	t.Logf("%d bytes; confirmed before it, by publisher: %v", len(image), before)
}

func TestBackupHasUsersSessionsRetainedAndDelayedMessages(t *testing.T) {
	n := ownBroker(t)
	user := n.as("guest", "guest").putUser("watcher", "monitoring")
	session := n.mqttSession("device", false, false)
	session.subscribe("news")
	session.disconnect()
	n.mqtt().publish(1, "news", "while away")
	m := n.mqtt()
	check(t, m.wait(m.Publish("state", 1, true, "kept")))
	c := n.amqp()
	later, queue := c.declareExchange("x-delayed-message", amqp.Table{"x-delayed-type": "fanout"}), c.queue("first", "second")
	check(t, c.QueueBind(queue, "", later, false, nil))
	c.send(later, "", withHeader("x-delay", 3000, "delayed")...)

	dir := t.TempDir()
	file := filepath.Join(dir, "monday.backup")
	expectRun(t, n.operate("backup", file), 0, "saved and verified")
	info, err := os.Stat(file)
	check(t, err)
	equal(t, "mode", info.Mode(), 0o600)
	expectRun(t, n.operate("backup", file, "--user", user.user, "--password", user.password), 4, "needs the tag administrator")
	expectRun(t, n.operate("backup", dir), 1, "not a plain file")
	left, err := os.ReadDir(dir)
	check(t, err)
	equal(t, "files after failed backups", len(left), 1)
	expectRun(t, n.operate("restore", file, "--verify"), 0, "verified")
	expectRun(t, n.operate("restore", file, "--data-dir", n.dataDir), 1, "not an empty directory")
	c.publish("", queue, "too late")
	n.stop()

	n.restoreFrom(file)
	n.as(user.user, user.password).manage(http.MethodGet, nil, "whoami")
	n.mqttSession("device", false, true).expect("while away")
	m = n.mqtt()
	m.subscribe(1, "state")
	m.expect("state", "kept")
	n.amqp().consume(queue).expect("first", "second", "delayed")
}

func TestBackupThatIsCutOffPassesForNothing(t *testing.T) {
	n := ownBroker(t)
	n.clog()
	begin := func() io.ReadCloser {
		answer, err := n.as("guest", "guest").api().open(http.MethodGet, "/backup", nil)
		check(t, err)
		equal(t, "status", answer.StatusCode, http.StatusOK)
		return answer.Body
	}
	check(t, begin().Close())
	eventually(t, "the broker gives up on a reader that has gone", func() bool { return strings.Contains(n.process.log(), "a backup did not finish") })

	stalled := begin()
	n.stop()
	part, err := io.ReadAll(stalled)
	equal(t, "the answer is broken", err != nil, true)

	// The restore has all of that, and waits for more when the signal comes.
	n.dataDir = filepath.Join(t.TempDir(), "new")
	interrupt := func(signal os.Signal) (status int) {
		restore := n.operate("restore", "-", "--data-dir", n.dataDir)
		input, err := restore.StdinPipe()
		check(t, err)
		check(t, restore.Start())
		check(t, errorOf(input.Write(part)))
		eventually(t, "the restore has begun", func() bool { return len(n.badgerFiles("*.vlog")) > 0 })
		check(t, restore.Process.Signal(signal))
		_ = restore.Wait() // the status says more
		return restore.ProcessState.ExitCode()
	}
	equal(t, "status after an interrupt", interrupt(os.Interrupt), 130)
	equal(t, "its directory is gone", os.IsNotExist(errorOf(os.Stat(n.dataDir))), true)
	equal(t, "status after a kill", interrupt(os.Kill), -1)
	expectRun(t, n.operate(serveArgs(n.dataDir)...), 1, "did not finish")

	verify := n.operate("restore", "-", "--verify")
	verify.Stdin = bytes.NewReader(part)
	expectRun(t, verify, 1, "cut short")
}
