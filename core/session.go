package core

import (
	"sync"
	"time"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// Forever is the SessionTerms.Linger of a session that never expires.
const Forever = never

// SessionTerms are what a client asks of its session. Times are in milliseconds.
type SessionTerms struct {
	// Linger is how long the session outlives its connection. One that begins with
	// some is stored.
	Linger int64
	// Will is published WillDelay after the connection or else at the end of the
	// session, unless the client is back first.
	Will      *message.Message
	WillDelay int64
}

// Session is what a client with an id of its own leaves at the broker: an inbox and a
// will. One party holds it at a time, which is a connection or else its timer.
type Session struct {
	vhost *VHost
	// name is that of its inbox.
	name string

	// These are guarded by sessions.mu. released is made for those who wait.
	held     bool
	evict    func()
	released chan struct{}
	timer    alarmClock
	// owner is who last opened it. Only a holder changes that.
	owner *access.Principal

	// The rest is the holder's.
	SessionTerms
	inbox *Queue
	// stored says that the inbox is, and recorded that the store has the session.
	stored, recorded bool
	// leftAt is zero while its client is connected.
	leftAt int64
}

// sessions are those of a vhost.
type sessions struct {
	mu    sync.Mutex
	named map[string]*Session
}

func (all *sessions) count() int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.named)
}

func (all *sessions) stopTimers() {
	for _, s := range all.named {
		s.timer.stop()
	}
}

// endOrphans leaves those that are held to their holders.
func (all *sessions) endOrphans() {
	var orphans []*Session
	all.mu.Lock()
	for _, s := range all.named {
		if s.orphaned() {
			orphans = append(orphans, s)
		}
	}
	all.mu.Unlock()
	for _, s := range orphans {
		s.tend()
	}
}

// orphaned says that its user was deleted. The broker does not keep those with a token.
func (s *Session) orphaned() bool {
	return s.owner.User.Account() == access.Deleted && !s.owner.User.FromToken()
}

// OpenSession takes the session with that SessionName, and reports whether it has resumed
// one, which fresh rules out. A connection that holds it is told to go through its own
// evict function, and waited for, so that its clean-up can never touch its successor's
// state. The caller must Sync before it delivers anything, and in the end LeaveSession.
func (c *Client) OpenSession(name string, fresh bool, terms SessionTerms, evict func()) (s *Session, resumed bool, err error) {
	if s, err = c.claim(name, evict); err != nil {
		return nil, false, err
	}
	if s.leftAt != 0 && (fresh || s.owner.User.ID() != c.user.ID() || s.catchUp(c)) {
		s.end(c)
	}
	c.vhost.sessions.mu.Lock()
	s.owner = c.principal.Load()
	c.vhost.sessions.mu.Unlock()
	resumed, c.inbox = s.stored, s.inbox
	s.SessionTerms, s.leftAt, s.stored = terms, 0, resumed || terms.Linger > 0
	// A session that has lost its inbox is over, so a crash between the two leaves nothing.
	if s.record(c); s.stored && !resumed {
		if _, err := c.Inbox(s); err != nil {
			s.Will = nil
			c.LeaveSession(s)
			return nil, false, err
		}
	}
	return s, resumed, nil
}

// partingTime is how long a client waits for another user's connection to end by itself.
const partingTime = 250 * time.Millisecond

var errForeignSession = refuse(Forbidden, "the client id belongs to another user, until its session ends or the session's queue is deleted")

func (c *Client) claim(name string, evict func()) (*Session, error) {
	all := &c.vhost.sessions
	for {
		all.mu.Lock()
		s := all.named[name]
		if s == nil {
			s = &Session{vhost: c.vhost, name: name, owner: c.principal.Load()}
			all.named[name] = s
		}
		held, ours := s.held, s.yieldsTo(c.principal.Load())
		if !held && ours {
			s.held, s.evict = true, evict
		} else if held && s.released == nil {
			s.released = make(chan struct{})
		}
		released, evictHolder := s.released, s.evict
		all.mu.Unlock()
		switch {
		case !held && ours:
			return s, nil
		case !held:
			return nil, errForeignSession
		case !ours:
			select {
			case <-released:
			case <-time.After(partingTime):
				return nil, errForeignSession
			}
		case evictHolder != nil:
			evictHolder()
			fallthrough
		default:
			<-released
		}
	}
}

// yieldsTo puts a client id that is vouched for above one that is not, whoever the users are.
func (s *Session) yieldsTo(claimant *access.Principal) bool {
	if vouched := claimant.ClientID != ""; vouched != (s.owner.ClientID != "") {
		return vouched
	}
	return s.owner.User.ID() == claimant.User.ID() || !s.owner.User.FromToken() && !s.rights().Admitted()
}

// rights are those of the user who now has the owner's name.
func (s *Session) rights() *access.Principal {
	return &access.Principal{User: s.vhost.broker.users.Resolve(s.owner.User.ID()), VHost: s.vhost.name, ClientID: s.owner.ClientID}
}

// SessionName returns the name of a client id's session, which is also that of its
// inbox, and the message.Origin of what it publishes.
func SessionName(id string) string { return boundedName(sessionPrefix, id) }

// Stored reports whether the session survives a restart. If so, it has its inbox.
func (s *Session) Stored() bool { return s.stored }

// Inbox returns the session's queue. One that is not stored gets it only when it asks.
func (c *Client) Inbox(s *Session) (_ *Queue, err error) {
	if s.inbox == nil {
		s.inbox, err = c.createInbox(QueueSpec{Name: s.name, Durable: s.stored, Exclusive: !s.stored}, s)
	}
	return s.inbox, err
}

// LeaveSession lets go of a session, whose terms the holder may have changed. Its
// consumers have been cancelled, and their holds settled.
func (c *Client) LeaveSession(s *Session) {
	c.Flush()
	s.leftAt = clock()
	s.rest(c, true)
}

// tend does what has become due, unless the session is held: its holder will.
func (s *Session) tend() {
	all := &s.vhost.sessions
	all.mu.Lock()
	s.timer.rang()
	free := !s.held && all.named[s.name] == s
	s.held = s.held || free
	all.mu.Unlock()
	if free {
		s.rest(s.vhost.OwnClient(), false)
	}
}

// rest ends a session that has no connection, or sets its timer, and releases it.
func (s *Session) rest(c *Client, changed bool) {
	over := s.catchUp(c)
	if over {
		s.end(c)
	} else if changed {
		s.record(c)
	}
	all := &s.vhost.sessions
	all.mu.Lock()
	defer all.mu.Unlock()
	if over {
		s.timer.stop()
		delete(all.named, s.name)
	} else {
		s.timer.set(c.broker, min(s.willDue(), s.expiry()), s.tend)
	}
	if s.released != nil {
		close(s.released)
	}
	s.held, s.evict, s.released = false, nil, nil
}

// expiry and willDue round up, as leftAt was rounded down.
func (s *Session) expiry() int64 { return after(s.leftAt+min(s.Linger, 1), s.Linger) }

func (s *Session) willDue() int64 {
	if s.Will == nil {
		return never
	}
	return after(s.leftAt+min(s.WillDelay, 1), s.WillDelay)
}

// catchUp publishes a will that is due, and reports whether the session is over.
func (s *Session) catchUp(c *Client) (over bool) {
	now := max(clock(), s.leftAt)
	if s.willDue() <= now {
		s.publishWill(c)
	}
	return s.inbox == nil || s.expiry() <= now || s.orphaned() || s.inbox.isDeleted()
}

// publishWill forgets the will in the commit that publishes it. A token was checked when
// the will was left, and its expiry may be the very reason for publishing it.
func (s *Session) publishWill(c *Client) {
	var by *access.Principal
	if !s.owner.User.FromToken() {
		by = s.rights()
	}
	c.Flush()
	r := c.gather()
	s.Will.Stamp(r.now)
	if _, lost, err := r.publishOrReply(s.vhost, published{message: s.Will}, by); err != nil {
		c.broker.log.Warn("a will is not published", "vhost", s.vhost.name, "session", s.name, "cause", err)
	} else if lost {
		c.broker.CountDrop(Unroutable, 1)
	}
	s.Will = nil
	s.record(c)
}

func (s *Session) end(c *Client) {
	if s.Will != nil {
		s.publishWill(c)
	}
	if s.inbox != nil {
		c.discard(s.inbox, DeleteConditions{})
	}
	s.inbox, s.stored = nil, false
	s.record(c)
}

// record flushes, and brings the store up to date in the same commit.
func (s *Session) record(c *Client) {
	if needed := s.stored || s.Will != nil; needed || s.recorded {
		key, value := s.definition()
		if s.recorded = needed; !needed {
			value = nil
		}
		r := c.gather()
		r.definitions, r.stores = append(r.definitions, journal.Definition{Key: key, Value: value}), true
	}
	c.Flush()
}

func (q *Queue) isDeleted() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.deleted
}
