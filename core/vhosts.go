package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/topic"
)

// VHostSettings are what an operator says of a vhost. They never change.
type VHostSettings struct {
	Description string
	Tags        []string
	// DefaultQueueType is "classic", "quorum" or empty.
	DefaultQueueType string
	// Protected keeps it from being deleted.
	Protected bool
	Limits    access.Limits
}

// AddVHost creates a vhost, unless it exists, and returns when it is safe. The users who
// are named, and exist, get all rights in a new one.
func (b *Broker) AddVHost(name string, owners ...string) (created bool, err error) {
	if err := checkPlainName("vhost", name); err != nil {
		return false, err
	}
	b.mu.Lock()
	if created = b.vhosts[name] == nil; created {
		w := b.journal.Begin()
		b.addVHost(w, name)
		for _, owner := range owners {
			if user := b.users.Find(owner); user != nil {
				grants := maps.Clone(GrantsOf(user.Account()))
				grants[access.Place{VHost: name}] = access.Everything
				b.setAccount(w, owner, user.Account().Amended(func(a *access.Account) { a.Rights = grants }))
			}
		}
		w.End()
	}
	ticket := b.vhosts[name].createdAt
	b.mu.Unlock()
	return created, b.awaitSafe(ticket)
}

func (b *Broker) addVHost(w *journal.Writer, name string) {
	v := newVHost(b, name, b.newSerial())
	b.vhosts[name], v.createdAt = v, w.Ticket()
	w.Define(v.definition())
	w.Define(b.lastSerialDefinition())
	b.Emit(VHostCreated, named(name))
}

// VHosts returns all, in order of name.
func (b *Broker) VHosts() []*VHost {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return slices.SortedFunc(maps.Values(b.vhosts), func(a, b *VHost) int { return cmp.Compare(a.name, b.name) })
}

// VHost looks one up.
func (b *Broker) VHost(name string) (*VHost, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if v := b.vhosts[name]; v != nil {
		return v, nil
	}
	return nil, noVHost(name)
}

// Name returns the vhost's.
func (v *VHost) Name() string { return v.name }

// Deleted reports whether the vhost is no more. It takes no lock.
func (v *VHost) Deleted() bool { return v.ended.Load() }

// Settings returns those in force. Their list and map must not be changed.
func (v *VHost) Settings() VHostSettings { return *v.settings.Load() }

// Check refuses settings that Configure would.
func (s *VHostSettings) Check() error {
	if !slices.Contains([]string{"", classicType, quorumType}, s.DefaultQueueType) {
		return refuse(Conflict, "the default queue type must be '%s' or '%s', not '%s'", classicType, quorumType, s.DefaultQueueType)
	}
	return checkLimitNames(s.Limits, access.MaxConnections, access.MaxQueues)
}

func checkLimitNames(limits access.Limits, known ...string) error {
	for name := range limits {
		if !slices.Contains(known, name) {
			return refuse(Conflict, "the limit '%s' is not one of %q", name, known)
		}
	}
	return nil
}

// Configure lets edit change a copy of the settings, and returns when they are safe.
func (v *VHost) Configure(edit func(*VHostSettings)) error {
	c := v.OwnClient()
	err := c.alter(func(ch *change) error {
		s := v.Settings()
		s.Tags, s.Limits = slices.Clone(s.Tags), s.Limits.Clone()
		edit(&s)
		if err := s.Check(); err != nil {
			return err
		}
		v.settings.Store(&s)
		ch.define(v.definition())
		return nil
	})
	return cmp.Or(err, c.Sync())
}

// DeleteVHost deletes a vhost with all that it holds and all rights in it, in one commit,
// and ends its connections. It returns when that is safe.
func (b *Broker) DeleteVHost(name string) error {
	b.mu.Lock()
	v := b.vhosts[name]
	if v == nil {
		b.mu.Unlock()
		return noVHost(name)
	}
	c := v.OwnClient()
	err := c.alter(func(ch *change) error {
		if v.Settings().Protected {
			return refuse(Locked, "%v is protected from deletion", v)
		}
		ch.dissolve()
		b.revokeAll(ch.write(), name)
		delete(b.vhosts, name)
		v.meters.addTo(b.formerTraffic)
		b.Emit(VHostDeleted, named(name))
		return nil
	})
	b.mu.Unlock()
	if err != nil {
		return err
	}
	for _, client := range b.Clients() {
		if client.vhost == v {
			client.Evict(v.gone())
		}
	}
	b.sweep()
	return c.Sync()
}

func (v *VHost) gone() error { return refuse(Forbidden, "%v was deleted", v) }

// dissolve leaves nothing of the vhost in the store. Its clients may still be at work,
// and find it ended before they could store anything more.
func (ch *change) dissolve() {
	v, w := ch.VHost, ch.write()
	v.ended.Store(true)
	for _, q := range v.queues {
		_, _ = ch.deleteQueue(q, DeleteConditions{}) // without conditions it cannot be refused
	}
	for _, e := range v.exchanges {
		ch.deleteExchange(e)
	}
	for _, p := range v.policies {
		ch.undefine(p.definition(v))
	}
	v.sessions.mu.Lock()
	for _, s := range v.sessions.named {
		s.timer.stop()
		ch.define(s.key(), nil)
	}
	v.sessions.mu.Unlock()
	v.wheel.dissolve(w)
	rt := &v.retained
	rt.mu.Lock()
	rt.timer.stop()
	rt.topics, rt.count = topic.New[retainedEntry](topic.MQTT), 0
	rt.mu.Unlock()
	for _, index := range []int{retainedBodies, retainedTopics, idempotencyKeys} {
		w.RemoveLane(rt.id.lane(index), true)
	}
	ch.undefine(v.definition())
}

func (b *Broker) revokeAll(w *journal.Writer, vhost string) {
	for _, user := range b.users.All() {
		grants := maps.Clone(GrantsOf(user.Account()))
		if maps.DeleteFunc(grants, func(place access.Place, _ access.Permissions) bool { return place.VHost == vhost }); len(grants) < len(GrantsOf(user.Account())) {
			b.setAccount(w, user.Name(), user.Account().Amended(func(a *access.Account) { a.Rights = grants }))
		}
	}
}
