package core

import (
	"maps"
	"slices"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

// options are the arguments of a subscription's binding, sorted, and without defaults.
func (s *Subscription) options() (t message.Table) {
	if s.ID != 0 {
		t = t.AppendInt("id", int64(s.ID))
	}
	if s.NoLocal {
		t = t.AppendBool("no-local", true)
	}
	t = t.AppendInt("qos", int64(s.QoS))
	if s.KeepRetain {
		t = t.AppendBool("retain-as-published", true)
	}
	return t
}

func (s *Subscription) fields() message.Table {
	return s.options().AppendString("group", s.Group).AppendString("filter", s.Filter)
}

func (f fields) subscription() Subscription {
	return Subscription{
		Group: f.text("group"), Filter: f.text("filter"), QoS: byte(f.number("qos")),
		NoLocal: f.flag("no-local"), KeepRetain: f.flag("retain-as-published"), ID: uint32(f.number("id")),
	}
}

func (s *Subscription) membership(inbox, share *Queue) (key string, value []byte) {
	return string(keyOf(kindMember).AppendInt("serial", int64(inbox.id)).AppendInt("share", int64(share.id))), s.fields()
}

func (r *recovery) membership(f fields) error {
	q, s := r.byID[f.serial()], f.subscription()
	share := r.byID[serial(f.number("share"))]
	if share == nil {
		// It was deleted while the member was away.
		share = newQueue(q.vhost, serial(f.number("share")), QueueSpec{role: roleShare}, plainRules)
	}
	var by *access.Principal
	if session := q.inbox.session; session != nil { // a salvage may have lost it
		by = session.owner
	}
	q.enrol(share, s, by)
	return nil
}

func (p *replay) definition(inbox *Queue) (key string, value []byte) {
	return string(keyOf(kindReplay).AppendInt("serial", int64(inbox.id)).AppendInt("number", p.number)),
		p.fields().AppendInt("at", int64(p.at)).AppendInt("next", int64(p.next)).AppendInt("below", int64(p.below)).AppendBool("catch-up", p.catchUp)
}

func (r *recovery) replay(f fields) error {
	q := r.byID[f.serial()]
	p := &replay{
		Subscription: f.subscription(), number: f.number("number"), next: uint64(f.number("next")), below: uint64(f.number("below")),
		at: uint64(f.number("at")), catchUp: f.flag("catch-up"),
	}
	// Otherwise the positions of transient messages would be free again.
	q.lanes[liveLane].nextSeq = max(q.lanes[liveLane].nextSeq, p.at)
	q.inbox.replays.add(p)
	return nil
}

var sentFields = [...]string{liveLane: "sent-below", tailoredLane: "tailored-sent-below"}

// definition says how far a session that was left had been delivered, so that a crash
// leaves no doubt of that.
func (s *Session) definition() (key string, value []byte) {
	t := appendPrincipal(nil, s.owner).AppendInt("linger", s.Linger).AppendInt("left-at", s.leftAt)
	if s.Will != nil {
		t = t.AppendTable("will", s.Will.Encoded()).AppendInt("will-delay", s.WillDelay)
	}
	if q := s.inbox; q != nil && s.leftAt != 0 {
		q.mu.Lock()
		defer q.mu.Unlock()
		for i, name := range sentFields {
			t = t.AppendInt(name, int64(q.lanes[i].sentBelow))
		}
	}
	return s.key(), t
}

func (s *Session) key() string {
	return string(keyOf(kindSession).AppendString("vhost", s.vhost.name).AppendString("name", s.name))
}

func (r *recovery) session(f fields) (err error) {
	v := r.vhosts[f.text("vhost")]
	s := &Session{vhost: v, name: f.text("name"), owner: r.principal(f), recorded: true, leftAt: f.number("left-at")}
	s.Linger, s.WillDelay, s.inbox = f.number("linger"), f.number("will-delay"), v.queues[s.name]
	if will := f.table("will"); will != nil {
		s.Will, err = message.Decode(will)
	}
	if s.stored = s.inbox != nil; s.stored {
		s.inbox.inbox.session = s
		for i, name := range sentFields {
			if l := &s.inbox.lanes[i]; s.leftAt != 0 {
				l.sentBelow = min(l.sentBelow, uint64(f.number(name)))
			}
		}
	}
	v.sessions.named[s.name] = s
	return err
}

// resumeSessions treats every connection that a crash has cut as having just ended.
func (v *VHost) resumeSessions() {
	c, all := v.OwnClient(), slices.Collect(maps.Values(v.sessions.named))
	for _, s := range all {
		s.held = true
	}
	for _, s := range all {
		cut := s.leftAt == 0
		if cut {
			s.leftAt = clock()
		}
		s.rest(c, cut)
	}
	_ = c.alter(func(ch *change) (err error) {
		for _, q := range ch.queues {
			if q.spec.role == roleShare && len(q.inbox.members) == 0 {
				_, err = ch.deleteQueue(q, DeleteConditions{})
			}
		}
		return err // without conditions, deleting cannot be refused
	})
}
