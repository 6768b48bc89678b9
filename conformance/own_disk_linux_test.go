package conformance

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// blockedPublisher returns a client that has tried to publish to a queue and been told to wait.
func blockedPublisher(n *node, queue string) (*amqpClient, chan amqp.Blocking) {
	n.t.Helper()
	c := n.amqp()
	blockings := c.conn.NotifyBlocked(make(chan amqp.Blocking, 4))
	c.post("", queue, "first")
	equal(n.t, "notice", await(n.t, "connection.blocked", blockings), amqp.Blocking{Active: true, Reason: "low on disk"})
	return c, blockings
}

// This test is not parallel, since other tests change how much disk is free.
func TestLowDiskBlocksOnlyPublishersUntilThereIsRoom(t *testing.T) {
	const ballastSize = 1 << 30
	warrenOnly(t)
	ballast, err := os.Create(filepath.Join(t.TempDir(), "ballast"))
	check(t, err)
	defer ballast.Close()
	check(t, syscall.Fallocate(int(ballast.Fd()), 0, 0, ballastSize))
	var disk syscall.Statfs_t
	check(t, syscall.Statfs(ballast.Name(), &disk))
	limit := strconv.FormatUint(disk.Bavail*uint64(disk.Bsize)+ballastSize/2, 10)
	n := &node{t: t, dataDir: t.TempDir()}
	n.start()
	queue := n.amqp().queue("waiting")
	n.stop()
	n.flags = []string{"--disk-free-limit", limit}
	n.start()

	blockedPublisher(n, queue)
	n.stop()
	n.start()
	publisher, blockings := blockedPublisher(n, queue)
	publisher.post("", queue, "held back")
	h, c := n.http(), n.amqp()
	reply := h.post("/queues/"+queue+"/messages", "", "refused")
	h.expectError(reply, http.StatusServiceUnavailable)
	equal(t, "Retry-After", reply.header.Get("Retry-After"), "5")
	c.expectQueue(queue, "waiting")

	check(t, ballast.Truncate(0))
	equal(t, "blocked", await(t, "connection.unblocked", blockings).Active, false)
	c.expectEventually(queue, "first", "held back")
	h.publish("/queues/"+queue+"/messages", "accepted")
}
