package server

import (
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warrenmq/warren/core/journal"
)

const (
	churnPace   = 50 * time.Millisecond // for each cycle
	churnWarmUp = 20                    // cycles
	// An event stream is kept for 2 minutes after its client has gone, so none is opened this close to the end.
	churnStreamWindow = 130 * time.Second

	// What may be there at the end beyond what was there after the warm-up. Goroutines and stored
	// definitions get no allowance. Twenty minutes are 24,000 cycles, which write over 1 GiB.
	churnObjects = 500 // and one for every ten cycles, so one that leaks in every fourth is found
	churnHeap    = 4 << 20
	// The file that Badger is writing, one that is half alive, and the garbage that is not yet worth collecting.
	churnDisk = (64 + 64 + 32) << 20
)

var churnBody = strings.Repeat("x", 8<<10)

// churnCycle makes one of everything under a new name, and takes it away again.
type churnCycle struct {
	soakRig
	name string
	// abrupt clients hang up with no goodbye.
	abrupt bool
}

func (c churnCycle) overAMQP() {
	a := c.amqp()
	c.must(a.Confirm(false))
	c.must(a.ExchangeDeclare(c.name, "x-delayed-message", true, false, false, false, amqp.Table{"x-delayed-type": "topic"}))
	c.made(a.QueueDeclare(c.name, true, false, false, false, amqp.Table{"x-max-priority": 3, "x-message-ttl": 3_600_000}))
	c.made(a.QueueDeclare(c.name+"-expiring", true, false, false, false, amqp.Table{"x-expires": 500}))
	c.made(a.QueueDeclare(c.name+"-private", false, true, true, false, nil))
	c.must(a.ExchangeBind(c.name, c.name+".*", "amq.topic", false, nil))
	c.must(a.QueueBind(c.name, "#", c.name, false, nil))
	c.must(a.QueueBind(c.name+"-private", c.name+".#", "amq.topic", false, nil))
	c.must(a.QueueBind(c.name+"-private", "", "amq.headers", false, amqp.Table{c.name: 1}))
	c.made(a.Consume(c.name+"-private", "", false, false, false, false, nil))
	c.made(a.Consume("amq.rabbitmq.reply-to", "", true, false, false, false, nil))
	delayed := soakPersistent(churnBody)
	delayed.Headers = amqp.Table{"x-delay": 20}
	c.confirm(a, c.name, "later", delayed)
	c.confirm(a, "amq.topic", c.name+".now", soakPersistent(churnBody))
	c.confirm(a, "", c.name, soakPersistent(churnBody))
	c.confirm(a, "", c.name+"-expiring", soakPersistent(churnBody))
	c.made(a.QueueDelete(c.name, false, false, false))
	c.must(a.ExchangeDelete(c.name, false, false))
	if c.abrupt {
		c.must(a.socket.Close())
	} else {
		c.must(a.conn.Close())
	}
}

func (c churnCycle) leaveMQTT(s soakSocket) {
	if !c.abrupt {
		s.send(packets.NewControlPacket(packets.Disconnect))
	}
	_ = s.Close() // the broker may have closed a WebSocket first
}

func (c churnCycle) overMQTT(listener string) {
	device := c.dial(listener).connect(c.name, false, c.name+"/will")
	device.subscribe(2, c.name+"/in/+")
	device.subscribe(1, "$share/"+c.name+"/"+c.name+"/jobs/#")
	device.subscribe(0, c.name+"/brief")
	device.unsubscribe(c.name + "/brief")
	device.publish(2, false, c.name+"/out", "never released")

	visitor := c.dial(listener).connect("", true, c.name+"/will")
	visitor.subscribe(1, c.name+"/quiet/#")
	visitor.publish(1, true, c.name+"/in/state", churnBody)
	soakExpect[*packets.PublishPacket](device)
	c.leaveMQTT(device)
	visitor.publish(1, false, c.name+"/jobs/1", churnBody)
	visitor.publish(1, true, c.name+"/in/state", "")
	c.leaveMQTT(visitor)
	c.leaveMQTT(c.dial(listener).connect(c.name, true, "")) // which ends the stored session
}

// overMQTT5 leaves a session that expires after a second, and a will that waits as long.
func (c churnCycle) overMQTT5() {
	text := func(s string) string { return "\x00" + string(rune(len(s))) + s }
	connect := text("MQTT") + "\x05\x0c\x00\x00" + "\x05\x11\x00\x00\x00\x01" + text(c.name+"-5") +
		"\x05\x18\x00\x00\x00\x01" + text(c.name+"/will") + text("gone")
	s := c.dial("mqtt")
	s.write("\x10" + string(rune(len(connect))) + connect)
	c.must(s.SetReadDeadline(time.Now().Add(soakPatience)))
	if connack, err := s.reader.Peek(4); err != nil || connack[3] != 0 {
		c.t.Fatalf("CONNACK starts with %x: %v", connack, err)
	}
	c.must(s.Close())
}

func (c churnCycle) overSTOMP(listener string) {
	s := c.dial(listener).logIn()
	s.request("SUBSCRIBE", "", "id:1", "destination:/topic/"+c.name+".stomp.*", "ack:client")
	durable := []string{"id:2", "destination:/topic/" + c.name + ".kept", "durable:true", "auto-delete:false"}
	s.request("SUBSCRIBE", "", durable...)
	s.request("UNSUBSCRIBE", "", durable...)
	s.request("SEND", "a request", "destination:/topic/"+c.name+".nobody", "reply-to:/temp-queue/t")
	s.request("BEGIN", "", "transaction:t")
	s.request("SEND", churnBody, "destination:/topic/"+c.name+".stomp.1", "transaction:t")
	if !c.abrupt {
		s.request("DISCONNECT", "")
	}
	_ = s.Close() // the broker may have closed a WebSocket first
}

func (c churnCycle) overHTTP() {
	queue := "/queues/" + c.name + "-http"
	c.call("PUT", queue, "")
	c.call("PUT", queue+"/topics/"+c.name+"/http/%23", "")
	c.call("POST", queue+"/receive?wait=1ms", "")
	abandoned := c.dial("http")
	abandoned.write("POST /v1" + queue + "/receive?wait=300&lease=1 HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic Z3Vlc3Q6Z3Vlc3Q=\r\n\r\n")
	c.call("POST", "/topics/"+c.name+"/http/1", churnBody)
	c.call("POST", "/topics/"+c.name+"/http/2", churnBody)
	// The abandoned poll may have taken one of the two.
	if receipts := c.lease(c.name+"-http", "&lease=1"); !c.abrupt {
		c.call("POST", queue+"/ack", receipts)
	}
	c.must(abandoned.Close())
	c.call("DELETE", queue, "")
}

func (c churnCycle) openStream() {
	response, err := c.web.Get("http://guest:guest@" + c.server.Addr("http").String() + "/v1/events/" + c.name + "/events/%23")
	if c.must(err); response.StatusCode != http.StatusOK {
		c.t.Fatalf("an event stream got %s", response.Status)
	}
	c.must(response.Body.Close())
}

func (r soakRig) churn(number int, withStream bool) {
	c := churnCycle{r, fmt.Sprint("churn-", number), number%2 == 1}
	web := []string{"", "web-"}[number/2%2]
	c.overAMQP()
	c.overMQTT(web + "mqtt")
	c.overMQTT5()
	c.overSTOMP(web + "stomp")
	c.overHTTP()
	c.must(c.dial([]string{"amqp", "mqtt", "stomp", "http", "web-mqtt"}[number%5]).Close()) // it never logs in
	if withStream {
		c.openStream()
	}
}

// churnLevels is what the process holds, the clients' side included.
type churnLevels struct{ goroutines, objects, heap, definitions, disk int }

func (l churnLevels) String() string {
	return fmt.Sprintf("%d goroutines, %d objects in %d KiB of heap, %d stored definitions, %d KiB of disk",
		l.goroutines, l.objects, l.heap>>10, l.definitions, l.disk>>10)
}

func (l churnLevels) within(base churnLevels, cycles int) bool {
	return l.goroutines <= base.goroutines && l.definitions <= base.definitions &&
		l.objects <= base.objects+churnObjects+cycles/10 && l.heap <= base.heap+churnHeap && l.disk <= base.disk+churnDisk
}

func (r soakRig) levels(store journal.Store) (l churnLevels) {
	r.must(store.Definitions(func(journal.Definition) { l.definitions++ }))
	// A file that Badger removes meanwhile takes no space.
	r.must(filepath.WalkDir(r.dataDir, func(path string, _ fs.DirEntry, _ error) error {
		if stat := new(syscall.Stat_t); syscall.Stat(path, stat) == nil {
			l.disk += int(stat.Blocks) * 512
		}
		return nil
	}))
	runtime.GC()
	runtime.GC() // a pool lets go at the second
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	l.goroutines, l.objects, l.heap = runtime.NumGoroutine(), int(memory.HeapObjects), int(memory.HeapAlloc)
	return l
}

// levelsAtRest returns the lowest levels from now until the last cycle's sessions and leases have run out.
func (r soakRig) levelsAtRest(store journal.Store) churnLevels {
	low := r.levels(store)
	for end := time.Now().Add(1500 * time.Millisecond); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
		l := r.levels(store)
		low = churnLevels{min(l.goroutines, low.goroutines), min(l.objects, low.objects), min(l.heap, low.heap), min(l.definitions, low.definitions), l.disk}
	}
	return low
}

func (r soakRig) processorTime() time.Duration {
	var usage syscall.Rusage
	r.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// This test is not parallel, since it counts all that is in the process.
func TestChurnLeavesGoroutinesHeapAndDiskFlat(t *testing.T) {
	duration := soakDuration(t, "SOAK_CHURN", 2*time.Second)
	var store journal.Store
	r := newSoakRig(t, func(s journal.Store) journal.Store { store = s; return s })
	for number := range churnWarmUp {
		r.churn(number, false)
	}
	base := r.levelsAtRest(store)
	t.Logf("after the warm-up: %v", base)

	pace, report := time.NewTicker(churnPace), time.NewTicker(time.Minute)
	defer pace.Stop()
	defer report.Stop()
	began, spent, cycles, streams := time.Now(), r.processorTime(), 0, 0
	for time.Since(began) < duration {
		select {
		case <-report.C:
			t.Logf("after %d cycles, under load: %v", cycles, r.levels(store))
		case <-pace.C:
			withStream := duration-time.Since(began) > churnStreamWindow
			if r.churn(churnWarmUp+cycles, withStream); withStream {
				streams++
			}
			cycles++
		}
	}
	t.Logf("%d cycles and %d event streams in %v, on %.2f of a core", cycles, streams, duration, (r.processorTime()-spent).Seconds()/duration.Seconds())

	end := r.levels(store)
	for deadline := time.Now().Add(soakPatience); !end.within(base, cycles) && time.Now().Before(deadline); end = r.levels(store) {
		time.Sleep(200 * time.Millisecond)
	}
	if t.Logf("at the end: %v", end); !end.within(base, cycles) {
		r.must(pprof.Lookup("goroutine").WriteTo(t.Output(), 1))
		t.Error("the levels did not come back; -memprofile shows what holds the heap")
	}
}
