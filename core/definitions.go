package core

import (
	"encoding/binary"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// A stored definition's key is one of these letters and then a table of what
// identifies it. Its value is a table of the rest. Each definition method has
// its reverse beside it.
const (
	kindUser       = 'u'
	kindVHost      = 'v'
	kindExchange   = 'x'
	kindQueue      = 'q'
	kindBinding    = 'b'
	kindLastSerial = 'l'
	kindBucket     = 'w'
	kindReturns    = 'r'
	kindStop       = 's'
	kindSecret     = 'k'
	kindSession    = 'e'
	kindMember     = 'm'
	kindReplay     = 'p'
	kindNote       = 'n'
	kindPolicy     = 'o'
	kindParameter  = 'g'
)

// fields is a table that is quick to read back.
type fields message.Table

func (f fields) text(name string) string         { return string(f.table(name)) }
func (f fields) table(name string) message.Table { return message.Table(f).Get(name).Value }
func (f fields) flag(name string) bool           { return message.Table(f).Get(name).True() }

func (f fields) serial() serial { return serial(f.number("serial")) }

func (f fields) number(name string) int64 {
	number, _ := message.Table(f).Get(name).Int()
	return number
}

func keyOf(kind byte) message.Table { return message.Table{kind} }

func userDefinition(name string, a *access.Account) (key string, value []byte) {
	key = string(keyOf(kindUser).AppendString("name", name))
	if a == access.Deleted {
		return key, nil
	}
	t := message.Table{}.AppendString("algorithm", a.Password.Algorithm).AppendString("password-hash", a.Password.Value)
	t = appendTagsAndLimits(t, a.Tags, a.Limits)
	for place, permissions := range GrantsOf(a) {
		grant := message.Table{}.AppendString("vhost", place.VHost).AppendString("exchange", place.Exchange).AppendBool("topics", place.Topics)
		for verb, expression := range permissions {
			grant = grant.AppendString(access.Verb(verb).String(), expression)
		}
		t = t.AppendTable("grant", grant)
	}
	return key, t
}

func (f fields) account() *access.Account {
	grants := access.Grants{}
	a := &access.Account{Password: access.Hash{Algorithm: f.text("algorithm"), Value: f.text("password-hash")}, Rights: grants}
	a.Tags, a.Limits = f.tagsAndLimits()
	for field := range message.Table(f).All() {
		if grant := fields(field.Value); string(field.Name) == "grant" {
			var permissions access.Permissions
			for verb := range permissions {
				permissions[verb] = grant.text(access.Verb(verb).String())
			}
			grants[access.Place{VHost: grant.text("vhost"), Exchange: grant.text("exchange"), Topics: grant.flag("topics")}] = permissions
		}
	}
	return a
}

func appendTagsAndLimits(t message.Table, tags []string, limits access.Limits) message.Table {
	for _, tag := range tags {
		t = t.AppendString("tag", tag)
	}
	var bounds message.Table
	for name, limit := range limits {
		bounds = bounds.AppendInt(name, limit)
	}
	return t.AppendTable("limits", bounds)
}

func (f fields) tagsAndLimits() (tags []string, limits access.Limits) {
	for field := range message.Table(f).All() {
		if string(field.Name) == "tag" {
			tags = append(tags, string(field.Value))
		}
	}
	limits = access.Limits{}
	for field := range f.table("limits").All() {
		limits[string(field.Name)], _ = field.Int()
	}
	return tags, limits
}

func appendPrincipal(t message.Table, p *access.Principal) message.Table {
	return t.AppendString("user", string(p.User.ID())).AppendString("client-id", p.ClientID)
}

func (v *VHost) definition() (key string, value []byte) {
	s := v.Settings()
	t := message.Table{}.AppendInt("serial", int64(v.retained.id)).AppendString("description", s.Description).
		AppendString("default-queue-type", s.DefaultQueueType).AppendBool("protected", s.Protected)
	return string(keyOf(kindVHost).AppendString("vhost", v.name)), appendTagsAndLimits(t, s.Tags, s.Limits)
}

func (f fields) vhostSettings() *VHostSettings {
	s := &VHostSettings{Description: f.text("description"), DefaultQueueType: f.text("default-queue-type"), Protected: f.flag("protected")}
	s.Tags, s.Limits = f.tagsAndLimits()
	return s
}

func (p *Policy) definition(v *VHost) (key string, value []byte) {
	return string(keyOf(kindPolicy).AppendString("vhost", v.name).AppendString("name", p.Name).AppendBool("operator", p.Operator)), p.fields()
}

func (p *Policy) fields() message.Table {
	return named(p.Name)().AppendString("pattern", p.Pattern).AppendString("apply-to", p.ApplyTo).
		AppendInt("priority", p.Priority).AppendTable("definition", p.Definition)
}

func (f fields) policy() *Policy {
	return &Policy{
		Name: f.text("name"), Pattern: f.text("pattern"), ApplyTo: f.text("apply-to"),
		Priority: f.number("priority"), Definition: f.table("definition"), Operator: f.flag("operator"),
	}
}

func parameterDefinition(name, text string) (key string, value []byte) {
	if text != "" {
		value = message.Table{}.AppendString("value", text)
	}
	return string(keyOf(kindParameter).AppendString("name", name)), value
}

func secretDefinition(secret []byte) (key string, value []byte) {
	return string(keyOf(kindSecret)), message.Table{}.AppendString("secret", string(secret))
}

func (e *exchange) definition() (key string, value []byte) {
	return string(keyOf(kindExchange).AppendString("vhost", e.vhost.name).AppendString("name", e.Name)),
		message.Table{}.AppendString("type", e.Type).AppendBool("auto-delete", e.AutoDelete).
			AppendInt("serial", int64(e.id)).AppendBool("internal", e.Internal).AppendTable("arguments", e.Arguments)
}

func (f fields) exchangeSpec() ExchangeSpec {
	return ExchangeSpec{
		Name: f.text("name"), Type: f.text("type"), Durable: true,
		AutoDelete: f.flag("auto-delete"), Internal: f.flag("internal"), Arguments: f.table("arguments"),
	}
}

func (q *Queue) definition() (key string, value []byte) {
	return string(keyOf(kindQueue).AppendInt("serial", int64(q.id))),
		message.Table{}.AppendString("vhost", q.vhost.name).AppendString("name", q.spec.Name).
			AppendBool("auto-delete", q.spec.AutoDelete).AppendTable("arguments", q.spec.Arguments).AppendInt("role", int64(q.spec.role))
}

func (f fields) queueSpec() QueueSpec {
	return QueueSpec{
		Name: f.text("name"), Durable: true, AutoDelete: f.flag("auto-delete"), Arguments: f.table("arguments"),
		role: role(f.number("role")),
	}
}

func (b *binding) definition() (key string, value []byte) {
	identity := keyOf(kindBinding).AppendString("vhost", b.source.vhost.name).AppendString("exchange", b.source.Name)
	if b.to.queue != nil {
		identity = identity.AppendInt("serial", int64(b.to.queue.id))
	} else {
		identity = identity.AppendString("destination", b.to.exchange.Name)
	}
	t := message.Table{}
	if b.maker.Principal != nil {
		t = appendPrincipal(t, b.maker.Principal)
	}
	if b.maker.then != nil {
		t = t.AppendString("read", b.maker.then.Source)
	}
	return string(identity.AppendString("key", b.key).AppendBool("filter", b.filter).AppendString("arguments", b.arguments)), t
}

func (f fields) bindingID(to destination) bindingID {
	return bindingID{to: to, key: f.text("key"), arguments: f.text("arguments"), filter: f.flag("filter")}
}

func (id bucketID) definition(q *Queue) (key string, value []byte) {
	return string(keyOf(kindBucket).AppendInt("serial", int64(q.id))),
		message.Table{}.AppendString("vhost", q.vhost.name).AppendInt("level", int64(id.level)).AppendInt("start", id.start)
}

func (f fields) bucketID() bucketID { return bucketID{int(f.number("level")), f.number("start")} }

// lastSerialDefinition keeps the serials of deleted queues and exchanges from being used again.
func (b *Broker) lastSerialDefinition() (key string, value []byte) {
	return string(keyOf(kindLastSerial)), message.Table{}.AppendInt("serial", int64(b.lastSerial.Load()))
}

// returnsKey and returnsDefinition hold plain numbers and no tables, since there
// is one for every message that has come back.
func returnsKey(lane journal.Lane, seq uint64) string {
	return string(binary.AppendUvarint(binary.AppendUvarint(append(make([]byte, 0, 24), kindReturns), uint64(lane)), seq))
}

func returnsDefinition(lane journal.Lane, seq uint64, count uint32) (key string, value []byte) {
	return returnsKey(lane, seq), binary.LittleEndian.AppendUint32(nil, count)
}

func readReturns(d journal.Definition) (lane journal.Lane, seq uint64, count uint32) {
	lane, seq, _ = cutPosition([]byte(d.Key[1:]))
	return lane, seq, binary.LittleEndian.Uint32(d.Value)
}

func cutPosition(data []byte) (lane journal.Lane, seq uint64, rest []byte) {
	id, n := binary.Uvarint(data)
	seq, m := binary.Uvarint(data[n:])
	return journal.Lane(id), seq, data[n+m:]
}

// cleanStopKey exists only between a clean stop and the next start. It says how
// far each queue had been delivered, which after a crash nobody knows.
const cleanStopKey = string(kindStop)

func encodeCleanStop(queues []*Queue) []byte {
	var sent []byte
	for _, q := range queues {
		q.mu.Lock()
		for i := range q.lanes {
			if l := &q.lanes[i]; q.stored && l.sentBelow > 0 {
				sent = binary.AppendUvarint(binary.AppendUvarint(sent, uint64(l.id)), l.sentBelow)
			}
		}
		q.mu.Unlock()
	}
	return message.Table{}.AppendString("sent-below", string(sent))
}

func (f fields) sentBelow() map[journal.Lane]uint64 {
	sent := map[journal.Lane]uint64{}
	for rest := f.table("sent-below"); len(rest) > 0; {
		lane, seq, others := cutPosition(rest)
		sent[lane], rest = seq, others
	}
	return sent
}
