package conformance

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// brokerWithDescriptors is ownBroker with a hard RLIMIT_NOFILE, until it is restarted.
func brokerWithDescriptors(t *testing.T, limit int) *node {
	warrenOnly(t)
	script := filepath.Join(t.TempDir(), "warren")
	check(t, os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\nulimit -n %d && exec '%s' \"$@\"\n", limit, warrenBinary), 0o700))
	return brokerFrom(t, script)
}

// exhaustDescriptors opens that many sockets, the first half of which try to log in and so can stay.
func exhaustDescriptors(b *broker, count int) (sockets []*socket, refused int) {
	for i := range count {
		protocol, opening := "amqp", amqpProtocolHeader
		if i < count/2 {
			protocol, opening = "stomp", "CONNECT\naccept-version:1.2\nhost:/\n\n\x00"
		}
		s := b.dial(protocol)
		s.offer(opening)
		first, err := s.reader.ReadByte()
		if os.IsTimeout(err) {
			b.t.Fatalf("socket %d was neither served nor closed", i)
		} else if err != nil || first == 'E' {
			refused++
		}
		sockets = append(sockets, s)
	}
	return sockets, refused
}

func TestRunningOutOfDescriptorsHarmsNoClientAndNoWrite(t *testing.T) {
	const limit = 200
	n, topic := brokerWithDescriptors(t, limit), unique()
	c := n.amqp()
	kept, bulk := c.boundQueue("amq.topic", topic), c.queue()
	senders, receivers := map[string]sender{}, map[string]receiver{}
	for _, protocol := range protocolNames {
		senders[protocol], receivers[protocol] = n.sender(protocol, topic), n.receiver(protocol, topic)
	}
	exchange := func() {
		for _, protocol := range protocolNames {
			check(t, errorOf(senders[protocol](protocol)))
			for _, receive := range receivers {
				body, _ := receive()
				equal(t, "body", body, protocol)
			}
		}
	}
	exchange() // by which the HTTP clients have their connections too

	sockets, refused := exhaustDescriptors(&n.broker, 2*limit)
	equal(t, "at least those beyond the limit were refused", refused >= limit, true)
	exchange()
	logs, body, written := n.badgerFiles("*.vlog"), noise(4<<20, 0), 0
	for ; countMissing(n.badgerFiles("*.vlog"), logs) == 0; written++ {
		equal(t, "the store needs a new file within 256 MiB", written < 64, true)
		c.publish("", bulk, body)
	}
	exchange()
	t.Logf("with %d descriptors, %d of %d sockets were refused; then %d MiB were stored, in a new file too", limit, refused, len(sockets), 4*written)

	for _, s := range sockets {
		s.drop()
	}
	eventually(t, "a new client is served", func() bool { return errorOf(n.dialAMQP("guest:guest", amqp.Config{})) == nil })
	n.kill()
	n.start()
	c = n.amqp()
	c.expectQueue(kept, slices.Repeat(protocolNames, 3)...)
	equal(t, "large messages", c.inspect(bulk).Messages, written)
}

type alarmsCheck struct {
	Status, Reason, Warning string
	Unconsumed              []unconsumedQueue
}

type unconsumedQueue struct {
	VHost, Name     string
	Messages, Bytes int
}

func (b *broker) checkAlarms() (answer alarmsCheck) {
	b.t.Helper()
	h := b.http()
	h.base = strings.TrimSuffix(h.base, "/v1")
	reply := h.call(http.MethodGet, "/api/health/checks/alarms", "")
	h.client.CloseIdleConnections()
	decodeJSON(b.t, string(reply.body), &answer)
	h.expectStatus(reply, map[string]int{"ok": http.StatusOK, "failed": http.StatusServiceUnavailable}[answer.Status])
	return answer
}

// hogMemory makes the broker hold that many unfinished messages of 15 MiB, until release is called.
func hogMemory(b *broker, count int) (release func()) {
	unfinished := encodeSTOMP("SEND", strings.Repeat("x", maxMessageSize), "destination", "/topic/nobody")[:15<<20]
	var hogs []*stompClient
	for range count {
		hog := b.stomp()
		hogs = append(hogs, hog)
		hog.write(unfinished[:1<<20]) // all begin before the alarm, which would stop them here
	}
	for _, hog := range hogs {
		hog.write(unfinished[1<<20:])
	}
	return func() {
		for _, hog := range hogs {
			hog.drop()
		}
	}
}

// timedClients have each promised to be heard from every second, and keep silent.
type timedClients struct {
	amqp  rawAMQP
	mqtt  *mqttPeer
	stomp *stompClient
}

func (b *broker) timedClients() timedClients {
	return timedClients{b.rawAMQP(1), mqttBench{b, mqtt5}.connect(mqttLogin{id: unique(), keepAlive: 1}), b.stomp("heart-beat", "1000,0")}
}

func (c timedClients) awaitTimeouts() {
	c.amqp.awaitClose()
	c.mqtt.expectClosed("\x8d")
	c.stomp.awaitClose()
}

func TestMemoryWatermarkBlocksEveryProtocolAndSuspendsItsTimeouts(t *testing.T) {
	n, topic := ownBroker(t, "--memory-limit", "128MiB"), unique()
	c, h := n.amqp(), n.http()
	target, drained, purged := c.boundQueue("amq.topic", topic), c.queue("waiting"), c.queue("waiting")
	equal(t, "health", n.checkAlarms().Status, "ok")
	release := hogMemory(&n.broker, 10)
	eventually(t, "the health check fails", func() bool { return n.checkAlarms().Status == "failed" })
	expectMention(t, n.checkAlarms().Reason, "memory")

	told := n.amqp()
	blockings := told.conn.NotifyBlocked(make(chan amqp.Blocking, 16))
	told.post("", target, "told")
	expectMention(t, await(t, "connection.blocked", blockings).Reason, "memory")
	blocked := n.timedClients()
	blocked.amqp.write(amqpFrame(frameMethod, 1, confirmSelect+"\x01") + publishFrame(target, false) + headerFrame(4) + amqpFrame(frameBody, 1, "amqp"))
	started := blocked.mqtt.start(mqttMessage(1, topic, "mqtt"))
	blocked.stomp.write(encodeSTOMP("SEND", "stomp", "destination", "/topic/"+topic, "receipt", "sent"))
	reply := h.post("/topics/"+topic, "", "refused")
	h.expectError(reply, http.StatusServiceUnavailable, "memory")
	equal(t, "there is a Retry-After", reply.header.Get("Retry-After") != "", true)

	// These fell silent later, and differ only in that they have not published.
	n.timedClients().awaitTimeouts()
	equal(t, "messages let in", c.inspect(target).Messages, 0)
	check(t, c.consume(drained).expect("waiting")[0].Ack(false))
	count, err := c.QueuePurge(purged, false)
	check(t, err)
	equal(t, "purged", count, 1)
	check(t, errorOf(c.QueueDelete(purged, false, false, false)))
	expectMention(t, n.process.log(), "publishers are blocked", "memory")

	release()
	equal(t, "blocked", await(t, "connection.unblocked", blockings).Active, false)
	blocked.amqp.expect(basicAck)
	blocked.mqtt.complete(started)
	blocked.stomp.expectReceipt("sent")
	blocked.mqtt.ping()
	blocked.stomp.request("BEGIN", "", "transaction", "still here")
	h.publish("/topics/"+topic, "http")
	c.awaitReady(target, 5)
	equal(t, "messages", slices.Sorted(slices.Values(drainBodies(c, target))), []string{"amqp", "http", "mqtt", "stomp", "told"})
	equal(t, "health", n.checkAlarms().Status, "ok")
	expectMention(t, n.process.log(), "publishers are unblocked")
	blocked.awaitTimeouts()
	t.Log("4 protocols were blocked and unblocked; 3 timeouts waited meanwhile, and ran out afterwards")
}

func TestLargeMessagesUnderWayDoNotKeepTheMemoryAlarmUp(t *testing.T) {
	n := ownBroker(t, "--memory-limit", "96MiB")
	b, packet := mqttBench{&n.broker, mqtt311}, mqtt311.publishPacket(mqttMessage(1, "nobody", strings.Repeat("x", 12<<20)).withID(1))
	var publishers []*mqttPeer
	for range 8 {
		publishers = append(publishers, b.client())
	}
	for _, part := range []string{packet[:1<<20], packet[1<<20 : len(packet)-1]} {
		for _, c := range publishers {
			c.write(part)
		}
	}
	eventually(t, "the health check fails", func() bool { return n.checkAlarms().Status == "failed" })

	gone := b.client()
	gone.start(mqttMessage(0, "nobody", "never taken"))
	gone.vanish()
	eventually(t, "the broker notices", func() bool { return strings.Contains(n.process.log(), "gone while blocked") })

	for _, c := range publishers {
		c.write(packet[len(packet)-1:])
		c.reply(mqttPuback, 1)
	}
	eventually(t, "the health check passes", func() bool { return n.checkAlarms().Status == "ok" })
}

func TestDiskWarningNamesTheLargestUnconsumedQueues(t *testing.T) {
	n := ownBroker(t)
	c, topic := n.amqp(), unique()
	holding := func(count int) []string { return slices.Repeat([]string{strings.Repeat("x", 1000)}, count) }
	var queues []unconsumedQueue // the largest first
	for count := 7; count > 0; count-- {
		var name string
		if count == 5 {
			name = "mqtt-session-" + mqttBench{&n.broker, mqtt5}.sleeper(1, topic).id
			c.publish("amq.topic", topic, holding(count)...)
		} else {
			name = c.queue(holding(count)...)
		}
		queues = append(queues, unconsumedQueue{"/", name, count, 1000 * count})
	}
	equal(t, "health with room to spare", n.checkAlarms(), alarmsCheck{Status: "ok"})

	var disk syscall.Statfs_t
	check(t, syscall.Statfs(n.dataDir, &disk))
	n.stop()
	// Half of what is free is well between the warning and the watermark, whatever other tests write.
	n.flags = []string{"--disk-free-limit", strconv.FormatUint(disk.Bavail*uint64(disk.Bsize)/2, 10)}
	n.start()
	eventually(t, "the health check warns", func() bool { return n.checkAlarms().Warning != "" })
	health := n.checkAlarms()
	equal(t, "status", health.Status, "ok")
	expectMention(t, health.Warning, "disk")
	equal(t, "unconsumed", health.Unconsumed, queues[:5])
	eventually(t, "the log names the fifth", func() bool { return strings.Contains(n.process.log(), queues[4].Name) })
	for i, q := range queues {
		equal(t, fmt.Sprint("the log names the queue with ", q.Messages), strings.Contains(n.process.log(), q.Name), i < 5)
	}

	c = n.amqp()
	check(t, c.Qos(1, 0, false))
	c.consume(queues[0].Name).next()
	eventually(t, "a queue with a consumer is left out", func() bool { return slices.Equal(n.checkAlarms().Unconsumed, queues[1:6]) })
	c.publish("", queues[6].Name, "a warning blocks nobody")
	t.Logf("the log and the health check named the 5 largest of %d queues, a session among them", len(queues))
}
