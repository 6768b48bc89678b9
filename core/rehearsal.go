package core

import (
	"log/slog"

	"github.com/warrenmq/warren/core/journal"
)

// Rehearsal returns a broker that stores nothing, on which to try a series of changes before
// any is made. It has the same limits and users, and the topology of those of the vhosts
// that exist. It takes no messages, and nothing in it expires. The caller must Close it.
func (b *Broker) Rehearsal(vhosts []string) (*Broker, error) {
	r, err := Open(noStore{}, Options{Limits: b.limits, Log: slog.New(slog.DiscardHandler), NoGuest: true})
	if err != nil {
		return nil, err
	}
	r.closing = true // so no timer is answered
	clear(r.vhosts)
	for _, user := range b.Users() {
		r.users.Set(user.Name(), user.Account())
	}
	for _, name := range vhosts {
		if v, err := b.VHost(name); err == nil {
			standIn := newVHost(r, name, r.newSerial())
			r.vhosts[name] = standIn
			_ = standIn.OwnClient().alter(func(ch *change) error { ch.imitate(v); return nil }) // it has not ended
		}
	}
	return r, nil
}

// imitate holds the original's lock only for a list at a time. So it leaves out what is refused
// because the original has changed meanwhile.
func (ch *change) imitate(original *VHost) {
	for _, info := range original.Exchanges() {
		if e, err := newExchange(ch.VHost, info.ExchangeSpec); err == nil && !info.BuiltIn {
			ch.exchanges[e.Name] = e
		}
	}
	for _, q := range original.Queues() {
		spec := q.spec
		spec.role = roleNone
		_, _ = ch.createQueue(spec, plainRules)
	}
	for _, info := range original.Bindings() {
		to := destination{queue: ch.queues[info.Destination]}
		if info.ToExchange {
			to = destination{exchange: ch.exchanges[info.Destination]}
		}
		if source := ch.exchanges[info.Exchange]; source != nil && to != (destination{}) && !info.Subscription {
			_, _ = source.attach(info.id(to))
		}
	}
	for _, p := range original.Policies() {
		ch.policies[p.id()] = p
	}
	ch.settings.Store(original.settings.Load())
}

type noStore struct{}

func (noStore) Commit(*journal.Batch) error                                    { return nil }
func (noStore) Read(journal.Lane, uint64, uint64, int) ([]journal.Item, error) { return nil, nil }
func (noStore) Definitions(func(journal.Definition)) error                     { return nil }
func (noStore) Backlog(journal.Lane) journal.Backlog                           { return journal.Backlog{} }
func (noStore) BodyBytes(journal.Lane, uint64, uint64) (int64, error)          { return 0, nil }
