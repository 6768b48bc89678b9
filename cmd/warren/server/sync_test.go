package server

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warrenmq/warren/core/journal"
)

// syncPrecious is the body of the message whose commit is held back.
const syncPrecious = "precious"

// A syncSubject recognises the commit that a confirmation speaks of.
type syncSubject func(*journal.Batch) bool

func syncOfMessage(b *journal.Batch) bool {
	return slices.ContainsFunc(b.Durable.Placements, func(p journal.Placement) bool {
		return p.Message != nil && string(p.Message.Body()) == syncPrecious
	})
}

func syncOfRemoval(b *journal.Batch) bool    { return len(b.Durable.Removals) > 0 }
func syncOfDefinition(b *journal.Batch) bool { return len(b.Definitions) > 0 }

// syncOfAnything is for the state of an MQTT exchange, whose stored form is the core's business.
func syncOfAnything(b *journal.Batch) bool {
	return len(b.Durable.Placements) > 0 || syncOfRemoval(b) || syncOfDefinition(b)
}

// syncGate holds back the next commit that has its subject, and lets all others through. So a
// confirmation that waits for no commit, or for an earlier one, arrives while the subject is set.
type syncGate struct {
	journal.Store
	hold    time.Duration
	subject atomic.Pointer[syncSubject]
}

func (g *syncGate) Commit(batch *journal.Batch) error {
	if subject := g.subject.Load(); subject != nil && (*subject)(batch) {
		time.Sleep(g.hold)
		defer g.subject.CompareAndSwap(subject, nil)
	}
	return g.Store.Commit(batch)
}

// syncCase has a durable queue of its name, bound to the topic of its name.
type syncCase struct {
	soakRig
	name  string
	admin soakAMQP
	// suite outlives the case. It closes the connections, whose ending would be written amid a later case.
	suite *testing.T
}

func (c syncCase) channel() soakAMQP {
	a := c.amqp()
	c.suite.Cleanup(func() { _ = a.conn.Close() })
	return a
}

func (c syncCase) socket(listener string) soakSocket {
	s := c.dial(listener)
	c.suite.Cleanup(func() { _ = s.Close() })
	return s
}

func (c syncCase) fill()               { c.confirm(c.admin, "", c.name, soakPersistent("waiting")) }
func (c syncCase) stomp() soakSocket   { return c.socket("stomp").logIn() }
func (c syncCase) device() soakSocket  { return c.socket("mqtt").connect(c.name, false, "") }
func (c syncCase) visitor() soakSocket { return c.socket("mqtt").connect("", true, "") }

// A syncStep prepares a case, and returns what asks for the confirmation and waits for it.
type syncStep struct {
	name    string
	subject syncSubject
	prepare func(syncCase) func()
}

var syncStepsOfAMQP = []syncStep{
	{"confirm", syncOfMessage, func(c syncCase) func() {
		return func() { c.confirm(c.admin, "", c.name, soakPersistent(syncPrecious)) }
	}},
	{"confirm of a message that a consumer holds", syncOfMessage, func(c syncCase) func() {
		c.made(c.channel().Consume(c.name, "", false, false, false, false, nil))
		return func() { c.confirm(c.admin, "", c.name, soakPersistent(syncPrecious)) }
	}},
	{"confirm of a delayed message", syncOfAnything, func(c syncCase) func() {
		c.must(c.admin.ExchangeDeclare(c.name, "x-delayed-message", true, false, false, false, amqp.Table{"x-delayed-type": "fanout"}))
		message := soakPersistent(syncPrecious)
		message.Headers = amqp.Table{"x-delay": 86_400_000}
		return func() { c.confirm(c.admin, c.name, "", message) }
	}},
	{"commit-ok of a publish", syncOfMessage, func(c syncCase) func() {
		tx := c.channel()
		c.must(tx.Tx())
		c.must(tx.Publish("", c.name, false, false, soakPersistent(syncPrecious)))
		return func() { c.must(tx.TxCommit()) }
	}},
	{"commit-ok of an ack", syncOfRemoval, func(c syncCase) func() {
		c.fill()
		tx := c.channel()
		c.must(tx.Tx())
		delivery, _, err := tx.Get(c.name, false)
		c.must(err)
		c.must(delivery.Ack(false))
		return func() { c.must(tx.TxCommit()) }
	}},
	{"queue declare-ok", syncOfDefinition, func(c syncCase) func() {
		return func() { c.made(c.admin.QueueDeclare(c.name+"-new", true, false, false, false, nil)) }
	}},
	{"exchange declare-ok", syncOfDefinition, func(c syncCase) func() {
		return func() { c.must(c.admin.ExchangeDeclare(c.name, "direct", true, false, false, false, nil)) }
	}},
	{"queue bind-ok", syncOfDefinition, func(c syncCase) func() {
		return func() { c.must(c.admin.QueueBind(c.name, c.name, "amq.direct", false, nil)) }
	}},
	{"exchange bind-ok", syncOfDefinition, func(c syncCase) func() {
		return func() { c.must(c.admin.ExchangeBind("amq.fanout", c.name, "amq.direct", false, nil)) }
	}},
	{"unbind-ok", syncOfDefinition, func(c syncCase) func() {
		return func() { c.must(c.admin.QueueUnbind(c.name, c.name, "amq.topic", nil)) }
	}},
	{"purge-ok", syncOfRemoval, func(c syncCase) func() {
		c.fill()
		return func() { c.made(c.admin.QueuePurge(c.name, false)) }
	}},
	{"delete-ok", syncOfDefinition, func(c syncCase) func() {
		return func() { c.made(c.admin.QueueDelete(c.name, false, false, false)) }
	}},
}

var syncStepsOfMQTT = []syncStep{
	{"CONNACK of a stored session", syncOfDefinition, func(c syncCase) func() { return func() { c.device() } }},
	{"CONNACK with a will", syncOfAnything, func(c syncCase) func() {
		return func() { c.socket("mqtt").connect(c.name, true, c.name) }
	}},
	{"SUBACK", syncOfDefinition, func(c syncCase) func() {
		device := c.device()
		return func() { device.subscribe(1, c.name) }
	}},
	{"UNSUBACK", syncOfDefinition, func(c syncCase) func() {
		device := c.device()
		device.subscribe(1, c.name)
		return func() { device.unsubscribe(c.name) }
	}},
	{"PUBACK", syncOfMessage, func(c syncCase) func() {
		visitor := c.visitor()
		return func() { visitor.publish(1, false, c.name, syncPrecious) }
	}},
	{"PUBACK over WebSocket", syncOfMessage, func(c syncCase) func() {
		visitor := c.socket("web-mqtt").connect("", true, "")
		return func() { visitor.publish(1, false, c.name, syncPrecious) }
	}},
	{"PUBACK of a retained message that no queue takes", syncOfMessage, func(c syncCase) func() {
		visitor := c.visitor()
		return func() { visitor.publish(1, true, c.name+"/state", syncPrecious) }
	}},
	{"PUBREC", syncOfMessage, func(c syncCase) func() {
		device := c.device()
		return func() { device.publish(2, false, c.name, syncPrecious) }
	}},
	{"PUBCOMP", syncOfAnything, func(c syncCase) func() {
		device := c.device()
		device.publish(2, false, c.name, "released")
		return func() {
			device.send(&packets.PubrelPacket{MessageType: packets.Pubrel, Qos: 1, MessageID: 1})
			soakExpect[*packets.PubcompPacket](device)
		}
	}},
	{"delivery at QoS 2", syncOfMessage, func(c syncCase) func() {
		device, visitor := c.device(), c.visitor()
		device.subscribe(2, c.name)
		return func() {
			visitor.send(&packets.PublishPacket{
				MessageType: packets.Publish, Qos: 2, MessageID: 1, TopicName: c.name, Payload: []byte(syncPrecious),
			})
			soakExpect[*packets.PublishPacket](device)
		}
	}},
	{"PUBREL", syncOfAnything, func(c syncCase) func() {
		device := c.device()
		device.subscribe(2, c.name)
		c.visitor().publish(2, false, c.name, "received")
		id := soakExpect[*packets.PublishPacket](device).MessageID
		return func() {
			device.send(&packets.PubrecPacket{MessageType: packets.Pubrec, MessageID: id})
			soakExpect[*packets.PubrelPacket](device)
		}
	}},
}

// holding returns a STOMP client that has been sent a message, and the header that acknowledges it.
func (c syncCase) holding() (soakSocket, string) {
	s := c.stomp()
	s.request("SUBSCRIBE", "", "id:1", "destination:/queue/"+c.name, "ack:client-individual")
	c.fill()
	return s, s.nextAck()
}

var syncStepsOfSTOMP = []syncStep{
	{"receipt of SEND", syncOfMessage, func(c syncCase) func() {
		s := c.stomp()
		return func() { s.request("SEND", syncPrecious, "destination:/queue/"+c.name, "persistent:true") }
	}},
	{"receipt of DISCONNECT after SEND", syncOfMessage, func(c syncCase) func() {
		s := c.stomp()
		return func() {
			s.write("SEND\ndestination:/queue/" + c.name + "\npersistent:true\n\n" + syncPrecious + "\x00")
			s.request("DISCONNECT", "")
		}
	}},
	{"receipt of ACK", syncOfRemoval, func(c syncCase) func() {
		s, id := c.holding()
		return func() { s.request("ACK", "", id) }
	}},
	{"receipt of a durable SUBSCRIBE", syncOfDefinition, func(c syncCase) func() {
		s := c.stomp()
		return func() {
			s.request("SUBSCRIBE", "", "id:1", "destination:/topic/"+c.name, "durable:true", "auto-delete:false")
		}
	}},
	{"receipt of COMMIT of a SEND", syncOfMessage, func(c syncCase) func() {
		s := c.stomp()
		s.request("BEGIN", "", "transaction:t")
		s.request("SEND", syncPrecious, "destination:/queue/"+c.name, "persistent:true", "transaction:t")
		return func() { s.request("COMMIT", "", "transaction:t") }
	}},
	{"receipt of COMMIT of an ACK", syncOfRemoval, func(c syncCase) func() {
		s, id := c.holding()
		s.request("BEGIN", "", "transaction:t")
		s.request("ACK", "", id, "transaction:t")
		return func() { s.request("COMMIT", "", "transaction:t") }
	}},
}

// syncCall is a step of one HTTP request, in which NAME stands for the case's name.
func syncCall(method, path, body string, headers ...string) func(syncCase) func() {
	return func(c syncCase) func() {
		return func() {
			c.call(method, strings.ReplaceAll(path, "NAME", c.name), strings.ReplaceAll(body, "NAME", c.name), headers...)
		}
	}
}

func syncSettlement(action string) func(syncCase) func() {
	return func(c syncCase) func() {
		c.fill()
		return syncCall("POST", "/queues/NAME/"+action, c.lease(c.name, ""))(c)
	}
}

var syncStepsOfHTTP = []syncStep{
	{"publish to a queue", syncOfMessage, syncCall("POST", "/queues/NAME/messages", syncPrecious)},
	{"publish to a topic", syncOfMessage, syncCall("POST", "/topics/NAME", syncPrecious)},
	{"publish with a key", syncOfMessage, syncCall("POST", "/topics/NAME", syncPrecious, "Idempotency-Key", "once")},
	{"retained publish", syncOfMessage, syncCall("POST", "/topics/NAME/state?retain=true", syncPrecious)},
	{"batch", syncOfMessage, syncCall("POST", "/messages", `{"messages":[{"queue":"NAME","body":"first"},{"topic":"NAME","body":"`+syncPrecious+`"}]}`)},
	{"ack", syncOfRemoval, syncSettlement("ack")},
	{"nack", syncOfRemoval, syncSettlement("nack?requeue=false")},
	{"declare", syncOfDefinition, syncCall("PUT", "/queues/NAME-new", "")},
	{"bind", syncOfDefinition, syncCall("PUT", "/queues/NAME/topics/NAME/more", "")},
	{"delete", syncOfDefinition, syncCall("DELETE", "/queues/NAME", "")},
}

func TestNoConfirmationLeavesBeforeItsSync(t *testing.T) {
	gate := &syncGate{hold: soakDuration(t, "SOAK_HOLD", 40*time.Millisecond)}
	rig := newSoakRig(t, func(store journal.Store) journal.Store { gate.Store = store; return gate })
	for protocol, steps := range map[string][]syncStep{"AMQP": syncStepsOfAMQP, "MQTT": syncStepsOfMQTT, "STOMP": syncStepsOfSTOMP, "HTTP": syncStepsOfHTTP} {
		waited := 0
		for _, step := range steps {
			c := syncCase{soakRig: rig, name: protocol + "-" + strings.ReplaceAll(step.name, " ", "-"), suite: t}
			t.Run(c.name, func(t *testing.T) {
				c.t = t
				c.admin = c.channel()
				c.must(c.admin.Confirm(false))
				c.made(c.admin.QueueDeclare(c.name, true, false, false, false, nil))
				c.must(c.admin.QueueBind(c.name, c.name, "amq.topic", false, nil))
				ask := step.prepare(c)
				// Commits keep their order, so after this one nothing of the preparation is left to write.
				c.made(c.admin.QueueDeclare(c.name+"-barrier", true, false, false, false, nil))

				gate.subject.Store(&step.subject)
				ask()
				if gate.subject.Swap(nil) != nil {
					t.Fatal("confirmed before the commit had returned")
				}
				waited++
			})
		}
		t.Logf("%s: %d of %d kinds of confirmation waited for a sync that was held for %v", protocol, waited, len(steps), gate.hold)
	}
}
