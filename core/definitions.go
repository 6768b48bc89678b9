package core

import (
	"encoding/binary"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// A stored definition's key is one of these letters and then a table of what
// identifies it. Its value is a table of the rest. Each definition method has
// its reverse beside it.
const (
	kindUser     = 'u'
	kindVHost    = 'v'
	kindExchange = 'x'
	kindQueue    = 'q'
	kindBinding  = 'b'
	kindLastLane = 'l'
	kindStop     = 's'
)

// fields is a table that is quick to read back.
type fields message.Table

func (f fields) text(name string) string         { return string(f.table(name)) }
func (f fields) table(name string) message.Table { return message.Table(f).Get(name).Value }
func (f fields) flag(name string) bool           { return message.Table(f).Get(name).True() }

func (f fields) lane() journal.Lane {
	lane, _ := message.Table(f).Get("lane").Int()
	return journal.Lane(lane)
}

func keyOf(kind byte) message.Table { return message.Table{kind} }

func (u *User) definition() (key string, value []byte) {
	return string(keyOf(kindUser).AppendString("name", u.name)),
		message.Table{}.AppendString("password-hash", string(u.passwordHash)).AppendBool("loopback-only", u.loopbackOnly)
}

func (f fields) user() *User {
	return &User{name: f.text("name"), passwordHash: f.table("password-hash"), loopbackOnly: f.flag("loopback-only")}
}

func (v *VHost) definition() (key string, value []byte) {
	return string(keyOf(kindVHost).AppendString("vhost", v.name)), message.Table{}
}

func (e *exchange) definition() (key string, value []byte) {
	return string(keyOf(kindExchange).AppendString("vhost", e.vhost.name).AppendString("name", e.Name)),
		message.Table{}.AppendString("type", e.Type).AppendBool("auto-delete", e.AutoDelete).
			AppendBool("internal", e.Internal).AppendTable("arguments", e.Arguments)
}

func (f fields) exchangeSpec() ExchangeSpec {
	return ExchangeSpec{
		Name: f.text("name"), Type: f.text("type"), Durable: true,
		AutoDelete: f.flag("auto-delete"), Internal: f.flag("internal"), Arguments: f.table("arguments"),
	}
}

func (q *Queue) definition() (key string, value []byte) {
	return string(keyOf(kindQueue).AppendInt("lane", int64(q.lane))),
		message.Table{}.AppendString("vhost", q.vhost.name).AppendString("name", q.spec.Name).
			AppendBool("auto-delete", q.spec.AutoDelete).AppendTable("arguments", q.spec.Arguments)
}

func (f fields) queueSpec() QueueSpec {
	return QueueSpec{Name: f.text("name"), Durable: true, AutoDelete: f.flag("auto-delete"), Arguments: f.table("arguments")}
}

func (b *binding) definition() (key string, value []byte) {
	return string(keyOf(kindBinding).AppendInt("lane", int64(b.queue.lane)).AppendString("exchange", b.exchange.Name).
			AppendString("key", b.key).AppendBool("filter", b.filter).AppendTable("arguments", message.Table(b.arguments))),
		message.Table{}
}

func (f fields) bindingID(q *Queue) bindingID {
	return bindingID{queue: q, key: f.text("key"), arguments: f.text("arguments"), filter: f.flag("filter")}
}

// lastLaneDefinition keeps the lanes of deleted queues from being used again.
func (b *Broker) lastLaneDefinition() (key string, value []byte) {
	return string(keyOf(kindLastLane)), message.Table{}.AppendInt("lane", int64(b.lastLane.Load()))
}

// cleanStopKey exists only between a clean stop and the next start. It says how
// far each queue had been delivered, which after a crash nobody knows.
const cleanStopKey = string(kindStop)

func encodeCleanStop(queues []*Queue) []byte {
	var sent []byte
	for _, q := range queues {
		q.mu.Lock()
		if q.stored && q.sentBelow > 0 {
			sent = binary.AppendUvarint(binary.AppendUvarint(sent, uint64(q.lane)), q.sentBelow)
		}
		q.mu.Unlock()
	}
	return message.Table{}.AppendString("sent-below", string(sent))
}

func (f fields) sentBelow() map[journal.Lane]uint64 {
	sent := map[journal.Lane]uint64{}
	for rest := f.table("sent-below"); len(rest) > 0; {
		lane, n := binary.Uvarint(rest)
		seq, m := binary.Uvarint(rest[n:])
		sent[journal.Lane(lane)], rest = seq, rest[n+m:]
	}
	return sent
}
