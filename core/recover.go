package core

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/journal"
)

// recovery rebuilds the model from its definitions. It reads no backlog: each
// queue starts with all of its messages paged out.
type recovery struct {
	*Broker
	stored map[byte][]fields
	// sentBelow is nil after a crash.
	sentBelow  map[journal.Lane]uint64
	returns    map[journal.Lane]map[uint64]uint32
	byID       map[serial]*Queue
	notes      []journal.Definition
	principals map[[3]string]*access.Principal
}

func (b *Broker) recover() error {
	r := recovery{
		Broker: b, stored: map[byte][]fields{}, returns: map[journal.Lane]map[uint64]uint32{}, byID: map[serial]*Queue{},
		principals: map[[3]string]*access.Principal{},
	}
	if err := b.store.Definitions(r.take); err != nil {
		return err
	}
	slices.SortFunc(r.stored[kindReplay], func(a, b fields) int { return cmp.Compare(a.number("number"), b.number("number")) })
	// Each kind needs only those before it.
	for _, step := range []struct {
		kind    byte
		restore func(fields) error
	}{
		{kindLastSerial, r.serials}, {kindStop, r.cleanStop}, {kindSecret, r.signingSecret}, {kindUser, r.user}, {kindVHost, r.vhost},
		{kindParameter, r.parameter}, {kindPolicy, r.policy}, {kindExchange, r.exchange}, {kindQueue, r.queue}, {kindBucket, r.bucket}, {kindBinding, r.binding},
		{kindSession, r.session}, {kindMember, r.membership}, {kindReplay, r.replay},
	} {
		for _, f := range r.stored[step.kind] {
			if err := step.restore(f); err != nil {
				return fmt.Errorf("recovering %s: %w", f.describe(), err)
			}
		}
	}
	for _, d := range r.notes {
		inbox, name := readNoteKey(d.Key)
		r.byID[inbox].restoreNote(name, d.Value)
	}
	for _, v := range r.vhosts {
		for _, e := range v.exchanges {
			e.obeyPolicies()
		}
	}
	for _, q := range r.byID {
		if q.inbox != nil {
			q.resumeReplays()
		}
	}
	return nil
}

func (f fields) describe() string {
	if name := cmp.Or(f.text("name"), f.text("exchange")); name != "" {
		return fmt.Sprintf("%q in vhost %q", name, f.text("vhost"))
	}
	return fmt.Sprintf("vhost %q", f.text("vhost"))
}

func (r *recovery) take(d journal.Definition) {
	switch kind := d.Key[0]; kind {
	case kindNote:
		r.notes = append(r.notes, d)
	case kindReturns:
		lane, seq, count := readReturns(d)
		if r.returns[lane] == nil {
			r.returns[lane] = map[uint64]uint32{}
		}
		r.returns[lane][seq] = count
	default:
		r.stored[kind] = append(r.stored[kind], append(fields(d.Key[1:]), d.Value...))
	}
}

// readLane visits all of a lane that holds only small records.
func readLane(store journal.Store, lane journal.Lane, visit func(journal.Item)) error {
	for from := uint64(0); ; {
		items, err := store.Read(lane, from, math.MaxUint64, maxReadAhead)
		if len(items) == 0 {
			return err
		}
		for _, item := range items {
			visit(item)
			from = item.Seq + 1
		}
	}
}

func (r *recovery) signingSecret(f fields) error {
	r.users.Secret = f.table("secret")
	return nil
}

func (r *recovery) serials(f fields) error {
	r.lastSerial.Store(uint64(f.serial()))
	return nil
}

func (r *recovery) cleanStop(f fields) error {
	r.sentBelow = f.sentBelow()
	return nil
}

func (r *recovery) user(f fields) error {
	r.users.Set(f.text("name"), f.account())
	return nil
}

// principal is the reverse of appendPrincipal. Like ones are shared.
func (r *recovery) principal(f fields) *access.Principal {
	key := [3]string{f.text("user"), f.text("vhost"), f.text("client-id")}
	if r.principals[key] == nil && key[0] != "" {
		r.principals[key] = &access.Principal{User: r.users.Resolve(access.ID(key[0])), VHost: key[1], ClientID: key[2]}
	}
	return r.principals[key]
}

func (r *recovery) vhost(f fields) error {
	v := newVHost(r.Broker, f.text("vhost"), f.serial())
	r.vhosts[v.name] = v
	v.settings.Store(f.vhostSettings())
	return errors.Join(v.retained.recover(r.store), v.requests.recover(r.store))
}

func (r *recovery) parameter(f fields) error {
	r.parameters[f.text("name")] = f.text("value")
	return nil
}

func (r *recovery) policy(f fields) error {
	p := f.policy()
	r.vhosts[f.text("vhost")].policies[policyID{p.Name, p.Operator}] = p
	return p.prepare()
}

func (r *recovery) exchange(f fields) error {
	e, err := newExchange(r.vhosts[f.text("vhost")], f.exchangeSpec())
	if err == nil {
		e.vhost.exchanges[e.Name], e.id = e, f.serial()
	}
	return err
}

func (r *recovery) queue(f fields) error {
	spec := f.queueSpec()
	rules, err := parseRules(spec.Name, spec.Arguments)
	if err != nil {
		return err
	}
	q := newQueue(r.vhosts[f.text("vhost")], f.serial(), spec, rules)
	q.vhost.queues[spec.Name], r.byID[q.id] = q, q
	q.adopt(q.policies())
	if err := r.backlog(q); err != nil {
		return err
	}
	// Nobody knows which of its messages have an expiration.
	q.mayExpire = q.ready > 0
	if q.seen != nil {
		return q.seen.recover(r.store)
	}
	return nil
}

func (r *recovery) bucket(f fields) error {
	v := r.vhosts[f.text("vhost")]
	q := v.newBucket(f.serial())
	id := f.bucketID()
	// A bucket that was set aside as unreadable may have had a successor.
	for v.wheel.buckets[id] != nil {
		id.start++
	}
	v.wheel.buckets[id] = q
	return r.backlog(q)
}

func (r *recovery) backlog(q *Queue) error {
	for i := range q.lanes {
		l := &q.lanes[i]
		backlog := r.store.Backlog(l.id)
		l.nextSeq, l.sentBelow, l.returns = backlog.Next, backlog.Next, r.returns[l.id]
		l.paged = pagedRange{to: backlog.Next, count: backlog.Count}
		if r.sentBelow != nil {
			l.sentBelow = min(r.sentBelow[l.id], backlog.Next)
		}
		if backlog.Count > 0 {
			q.stir()
		}
		if q.ready, q.top = q.ready+backlog.Count, i; q.rules.maxBytes != none {
			bytes, err := r.store.BodyBytes(l.id, 0, backlog.Next)
			if err != nil {
				return err
			}
			q.readyBytes += bytes
		}
	}
	q.unmeasured.Store(q.ready > 0 && q.rules.maxBytes == none)
	return nil
}

func (r *recovery) binding(f fields) error {
	v := r.vhosts[f.text("vhost")]
	to := destination{queue: r.byID[f.serial()]}
	if to.queue == nil {
		to.exchange = v.exchanges[f.text("destination")]
	}
	b, err := v.exchanges[f.text("exchange")].attach(f.bindingID(to))
	if err != nil {
		return err
	}
	if b.maker.Principal = r.principal(f); f.table("read") != nil {
		b.maker.then = b.maker.TopicRule(f.text("read"))
	}
	return nil
}

// resume starts the clocks that were running before the stop.
func (b *Broker) resume() {
	for _, v := range b.vhosts {
		v.resumeSessions()
		b.inBackground(v.retained.sweep)
		b.inBackground(v.wheel.turn)
	}
	queues := b.queues()
	for _, q := range queues {
		q.lockAndTouch()
	}
	b.inBackground(func() {
		for _, q := range queues {
			if !b.isClosing() {
				q.lockAndServe()
			}
		}
	})
}
