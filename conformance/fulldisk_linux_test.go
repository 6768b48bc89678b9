package conformance

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// fulldiskNode is a broker on a small file system of its own.
type fulldiskNode struct {
	*node
	filler string
}

// fulldiskStart mounts a tmpfs in the namespace of a process that lasts as long as the
// test, and reaches it through that process's root.
func fulldiskStart(t *testing.T, mebibytes int) fulldiskNode {
	t.Helper()
	warrenOnly(t)
	t.Parallel()
	dir := t.TempDir()
	holder := exec.Command("sh", "-c", `mount -t tmpfs -o size="$1"m tmpfs "$0" 2>&1 && echo mounted && read -r _`, dir, fmt.Sprint(mebibytes))
	holder.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	input, err := holder.StdinPipe()
	check(t, err)
	output, err := holder.StdoutPipe()
	check(t, err)
	if err := holder.Start(); err != nil {
		t.Skip("this system does not permit a mount namespace:", err)
	}
	t.Cleanup(func() { _, _ = input.Close(), holder.Wait() })
	if answer, _ := bufio.NewReader(output).ReadString('\n'); answer != "mounted\n" {
		t.Skip("this system does not permit mounting a tmpfs:", answer)
	}
	root := fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, dir)
	var disk syscall.Statfs_t
	check(t, syscall.Statfs(root, &disk))
	equal(t, "the size of the file system to fill", disk.Blocks*uint64(disk.Bsize), uint64(mebibytes)<<20)

	n := &node{t: t, dataDir: filepath.Join(root, "data"), flags: []string{"--disk-free-limit", "64MiB"}}
	n.start()
	return fulldiskNode{n, filepath.Join(root, "filler")}
}

// fill takes every free block, as another program might.
func (n fulldiskNode) fill() {
	n.t.Helper()
	file, err := os.OpenFile(n.filler, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(n.t, err)
	defer file.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		n.t.Fatal(err)
	}
}

func (n fulldiskNode) makeRoom() { check(n.t, os.Remove(n.filler)) }

func (n fulldiskNode) awaitLog(text string, count int) {
	n.t.Helper()
	eventually(n.t, "the log to say "+text, func() bool { return strings.Count(n.process.log(), text) >= count })
}

// fulldiskLoad publishes numbered messages, a few at a time, until it is halted or cut off.
type fulldiskLoad struct {
	size      int
	confirmed atomic.Int64
	halted    atomic.Bool
	ended     chan error
}

func (n fulldiskNode) load(queue string, size int) *fulldiskLoad {
	l, c := &fulldiskLoad{size: size, ended: make(chan error, 1)}, n.amqp()
	go func() {
		var err error
		for count := 0; err == nil && !l.halted.Load(); {
			from := int(l.confirmed.Load())
			count, err = c.trySend("", queue, persistent(damageBodies("load", from, from+8, size)...)...)
			l.confirmed.Add(int64(count))
		}
		l.ended <- err
	}()
	return l
}

func (l *fulldiskLoad) awaitProgress(t *testing.T) {
	t.Helper()
	before := l.confirmed.Load()
	eventually(t, "more confirms", func() bool { return l.confirmed.Load() > before+8 })
}

// expectAll consumes a queue, which must start with all that was confirmed.
func (l *fulldiskLoad) expectAll(c *amqpClient, queue string) {
	c.t.Helper()
	check(c.t, c.Qos(100, 0, false))
	consumer := c.consume(queue)
	for i := range int(l.confirmed.Load()) {
		delivery := consumer.next()
		if want := damageBodies("load", i, i+1, l.size)[0]; string(delivery.Body) != want {
			c.t.Fatalf("got %.20q, want %.20q", delivery.Body, want)
		}
		check(c.t, delivery.Ack(false))
	}
}

func TestADiskFilledByAnotherProgramCostsNothing(t *testing.T) {
	const rounds = 5
	n := fulldiskStart(t, 128)
	c := n.amqp()
	queue := c.queue()
	load := n.load(queue, 1000)
	for round := 1; round <= rounds; round++ {
		load.awaitProgress(t)
		n.fill()
		// Publishers may have been blocked in time, but this needs a commit.
		declared := make(chan error, 1)
		go func() { declared <- errorOf(c.QueueDeclare(unique(), true, false, false, false, nil)) }()
		n.awaitLog("storage waits for room", round)
		equal(t, "declarations confirmed on a full disk", len(declared), 0)
		n.makeRoom()
		check(t, await(t, "the declaration", declared))
	}
	load.awaitProgress(t)
	equal(t, "lines about waiting", strings.Count(n.process.log(), "storage waits for room"), rounds)

	n.fill()
	n.kill()
	_ = await(t, "the publisher to be cut off", load.ended)
	n.fill()
	expectRefusal(t, serveArgs(n.dataDir), n.dataDir, "the disk is full")
	n.makeRoom()
	n.start()
	load.expectAll(n.amqp(), queue)
}

func TestADiskFilledByTheBrokerIsFreedByItsClients(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		// The smaller disk fills before Badger has finished its first value log.
		mebibytes int
		free      func(c *amqpClient, queue string, load *fulldiskLoad)
	}{
		"acks":  {84, func(c *amqpClient, queue string, load *fulldiskLoad) { load.expectAll(c, queue) }},
		"purge": {140, func(c *amqpClient, queue string, _ *fulldiskLoad) { check(c.t, errorOf(c.QueuePurge(queue, false))) }},
		"delete": {84, func(c *amqpClient, queue string, _ *fulldiskLoad) {
			check(c.t, errorOf(c.QueueDelete(queue, false, false, false)))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			n := fulldiskStart(t, test.mebibytes)
			c := n.amqp()
			queue, other := c.queue(), c.queue(damageBodies("other", 0, 3, 9000)...)
			load := n.load(queue, 256<<10)
			blocked := func() bool { return strings.Contains(n.process.log(), "publishers are blocked") }
			for !blocked() {
				before := load.confirmed.Load()
				eventually(t, "more confirms or a block", func() bool { return blocked() || load.confirmed.Load() > before })
			}
			load.halted.Store(true)
			test.free(c, queue, load)
			n.awaitLog("publishers are unblocked", 1)
			check(t, await(t, "the last confirms", load.ended))
			c.send("", other, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte("after")})
			n.kill()
			n.start()
			n.amqp().expectQueue(other, append(damageBodies("other", 0, 3, 9000), "after")...)
		})
	}
}

func TestAStopOnAFullDiskEndsAndLosesNothing(t *testing.T) {
	n := fulldiskStart(t, 96)
	queue := n.amqp().queue()
	load := n.load(queue, 1000)
	load.awaitProgress(t)
	n.fill()
	check(t, n.process.cmd.Process.Signal(syscall.SIGTERM))
	check(t, n.process.awaitExit())
	equal(t, "exit status", n.process.cmd.ProcessState.ExitCode(), 1)
	damageSays(t, n.process.log(), "warren: storage failed", "the disk is full")
	_ = await(t, "the publisher to be cut off", load.ended)
	n.makeRoom()
	n.start()
	load.expectAll(n.amqp(), queue)
}
