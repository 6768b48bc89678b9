package core

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// SalvageVHost takes the messages whose queue's definition is lost. Nobody knows
// whose they were, so they go where no client is yet.
const SalvageVHost = "salvaged"

// Inventory makes a whole of the definitions that are left in a damaged store:
// one that a broker can recover from.
type Inventory struct {
	// Changes says, for people, how the result differs from what was found.
	Changes []string

	definitions []journal.Definition
	lastSerial  serial
	owners      map[serial]laneOwner
	vhosts      map[string]bool
	exchanges   map[[2]string]bool
	shelters    map[journal.Lane]journal.Lane
	users       []fields
	// needsGuest says that there is no user, though there may have been.
	needsGuest bool
}

// laneOwner is the vhost, queue or bucket that has a serial.
type laneOwner struct {
	kind        byte
	vhost, name string
}

// NewInventory takes every definition that was found, and the lanes that hold messages.
// incomplete says that other definitions may be lost.
func NewInventory(found []journal.Definition, lanes []journal.Lane, incomplete bool) *Inventory {
	inv := &Inventory{
		owners: map[serial]laneOwner{}, vhosts: map[string]bool{}, exchanges: map[[2]string]bool{},
		shelters: map[journal.Lane]journal.Lane{},
	}
	kinds := map[byte][]fields{}
	for _, d := range found {
		if kind := d.Key[0]; kind != kindNote && kind != kindReturns {
			kinds[kind] = append(kinds[kind], fieldsOf(d))
			inv.lastSerial = max(inv.lastSerial, fieldsOf(d).serial())
		}
	}
	for _, lane := range lanes {
		inv.lastSerial = max(inv.lastSerial, serial(lane>>laneBits))
	}
	inv.findOwners(kinds)
	for _, d := range found {
		if inv.keeps(d) {
			inv.definitions = append(inv.definitions, d)
		}
	}
	if len(kinds[kindSecret]) == 0 {
		inv.define(secretDefinition([]byte(rand.Text())))
	}
	inv.users = kinds[kindUser]
	for _, f := range inv.users {
		for place := range GrantsOf(f.account()) {
			inv.needVHost(place.VHost)
		}
	}
	if len(inv.vhosts) == 0 && incomplete {
		inv.needVHost(DefaultVHost)
	}
	if inv.needsGuest = incomplete && len(inv.users) == 0; inv.needsGuest {
		inv.change("no user is left, so there is %q, as in a new directory", access.Guest)
	}
	return inv
}

func fieldsOf(d journal.Definition) fields { return append(fields(d.Key[1:]), d.Value...) }

func (inv *Inventory) define(key string, value []byte) {
	inv.definitions = append(inv.definitions, journal.Definition{Key: key, Value: value})
}

func (inv *Inventory) change(format string, args ...any) {
	inv.Changes = append(inv.Changes, fmt.Sprintf(format, args...))
}

func (inv *Inventory) newSerial() serial {
	inv.lastSerial++
	return inv.lastSerial
}

func (inv *Inventory) findOwners(kinds map[byte][]fields) {
	for _, f := range kinds[kindVHost] {
		inv.vhosts[f.text("vhost")], inv.owners[f.serial()] = true, laneOwner{kind: kindVHost, vhost: f.text("vhost")}
	}
	for _, f := range kinds[kindExchange] {
		inv.exchanges[[2]string{f.text("vhost"), f.text("name")}] = true
	}
	for _, f := range kinds[kindBucket] {
		inv.owners[f.serial()] = laneOwner{kind: kindBucket, vhost: f.text("vhost")}
	}
	sessions := map[[2]string]bool{}
	for _, f := range kinds[kindSession] {
		sessions[[2]string{f.text("vhost"), f.text("name")}] = true
	}
	// If the record of a deletion is lost, two queues may have one name. The later keeps it.
	taken := map[laneOwner]bool{}
	slices.SortFunc(kinds[kindQueue], func(a, b fields) int { return cmp.Compare(b.serial(), a.serial()) })
	for _, f := range kinds[kindQueue] {
		owner := laneOwner{kindQueue, f.text("vhost"), f.text("name")}
		if f.queueSpec().role == roleInbox && !sessions[[2]string{owner.vhost, owner.name}] {
			// Nothing says whose it is or when it expires, so no client could resume it.
			inv.change("the session %q in vhost %q is lost, which was number %d", owner.name, owner.vhost, f.serial())
		} else if !taken[owner] {
			inv.owners[f.serial()], taken[owner] = owner, true
		}
	}
}

// keeps says whether all that a definition refers to is there. A vhost is only a
// name, so one that is lost is made again.
func (inv *Inventory) keeps(d journal.Definition) bool {
	switch d.Key[0] {
	case kindStop, kindLastSerial:
		return false // any message may have been delivered, and there may be new serials
	case kindUser:
		return false // Finish defines them
	case kindReturns:
		lane, _, _ := readReturns(d)
		return inv.owns(lane)
	case kindNote:
		inbox, _ := readNoteKey(d.Key)
		return inv.owners[inbox].kind == kindQueue
	}
	f := fieldsOf(d)
	if vhost := f.text("vhost"); vhost != "" {
		inv.needVHost(vhost)
	}
	hasQueue := inv.owners[f.serial()].kind == kindQueue
	switch d.Key[0] {
	case kindQueue, kindMember, kindReplay:
		return hasQueue
	case kindBinding:
		if inv.hasExchange(f, "exchange") && (hasQueue || inv.hasExchange(f, "destination")) {
			return true
		}
		inv.change("a binding of exchange %q in vhost %q with key %q has lost one of its ends, and is left out",
			f.text("exchange"), f.text("vhost"), f.text("key"))
		return false
	}
	return true
}

func (inv *Inventory) hasExchange(f fields, field string) bool {
	name := f.text(field)
	return inv.exchanges[[2]string{f.text("vhost"), name}] ||
		slices.ContainsFunc(builtInto(f.text("vhost")), func(spec ExchangeSpec) bool { return spec.Name == name })
}

func (inv *Inventory) needVHost(name string) {
	if !inv.vhosts[name] {
		inv.vhosts[name] = true
		inv.define(newVHost(nil, name, inv.newSerial()).definition())
		if name != SalvageVHost {
			inv.change("vhost %q is made anew", name)
		}
	}
}

// owns reports whether the definition that a lane belongs to is there.
func (inv *Inventory) owns(lane journal.Lane) bool {
	return inv.owners[serial(lane>>laneBits)].kind != 0
}

// Describe names what a lane holds. Several lanes may have one name.
func (inv *Inventory) Describe(lane journal.Lane) string {
	owner, index := inv.owners[serial(lane>>laneBits)], int(lane&laneMask)
	var what string
	switch {
	case owner.kind == 0:
		return fmt.Sprintf("number %d, whose definition is lost", lane>>laneBits)
	case owner.kind == kindBucket:
		what = "delayed messages"
	case owner.kind == kindVHost:
		what = [...]string{retainedBodies: "retained messages", retainedTopics: "retained topics", idempotencyKeys: "idempotency keys"}[index]
	case index == dedupeLane:
		what = fmt.Sprintf("deduplication keys of queue %q", owner.name)
	default:
		what = fmt.Sprintf("queue %q", owner.name)
	}
	return fmt.Sprintf("%s in vhost %q", what, owner.vhost)
}

// HoldsMessages reports whether a lane may hold clients' messages, and not the broker's records about them.
func (inv *Inventory) HoldsMessages(lane journal.Lane) bool {
	index := int(lane & laneMask)
	if inv.owners[serial(lane>>laneBits)].kind == kindVHost {
		return index == retainedBodies
	}
	return index != dedupeLane
}

// Route returns the lane to which a sound message is salvaged, or 0. It may add
// a queue for it. has says which positions hold a sound message.
func (inv *Inventory) Route(p journal.Placement, has func(journal.Lane, uint64) bool) journal.Lane {
	id, index := serial(p.Lane>>laneBits), int(p.Lane&laneMask)
	switch kind := inv.owners[id].kind; {
	case kind == kindVHost && index != idempotencyKeys && (!has(id.lane(retainedBodies), p.Seq) || !has(id.lane(retainedTopics), p.Seq)):
		return 0
	case kind != 0:
		return p.Lane
	case !p.Message.Persistent() || mayBeParcel(p.Message):
		return 0 // the broker's own records must not pass for messages
	case inv.shelters[p.Lane] == 0:
		inv.needVHost(SalvageVHost)
		spec := QueueSpec{Name: fmt.Sprintf("queue-%d-%d", id, index), Durable: true}
		q := newQueue(&VHost{name: SalvageVHost}, inv.newSerial(), spec, plainRules)
		inv.define(q.definition())
		inv.change("the messages of lost number %d are in queue %q in vhost %q", id, spec.Name, SalvageVHost)
		inv.shelters[p.Lane] = q.id.lane(0)
	}
	return inv.shelters[p.Lane]
}

func mayBeParcel(m *message.Message) bool {
	address := m.Exchange()
	if len(address) < 2 || !slices.Contains([]byte{parcelDelayed, parcelRetry, parcelRedrive}, address[0]) {
		return false
	}
	_, n := binary.Uvarint(address[1:])
	_, err := message.Decode(m.Body())
	return n == len(address)-1 && err == nil
}

// Finish returns the definitions to store, once every message has been routed.
func (inv *Inventory) Finish() []journal.Definition {
	if inv.needsGuest {
		inv.define(userDefinition(access.Guest, newGuest(slices.Collect(maps.Keys(inv.vhosts))...)))
	}
	for _, f := range inv.users {
		a := f.account()
		if len(inv.shelters) > 0 && slices.Contains(a.Tags, access.Administrator) {
			GrantsOf(a)[access.Place{VHost: SalvageVHost}] = access.Everything
		}
		inv.define(userDefinition(f.text("name"), a))
	}
	b := new(Broker)
	b.lastSerial.Store(uint64(inv.lastSerial))
	inv.define(b.lastSerialDefinition())
	return inv.definitions
}
