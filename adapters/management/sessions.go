package management

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/warrenmq/warren/core/access"
)

const (
	sessionLife = 8 * time.Hour
	// A login past either limit ends the oldest session that counts towards it.
	maxSessions, maxSessionsOfUser = 4096, 32
)

// session is a login to the console. A request must show both of its secrets: a browser gives a
// cookie to every port of the host, and whatever a page's script can read, a fault in it can leak.
type session struct {
	// key is kept by the page, and cookie by the browser.
	key    string
	cookie http.Cookie

	user     *access.User
	password access.Hash
	// life is done once the session has ended or expired.
	life context.Context
	end  context.CancelFunc
}

func (s *session) valid() bool {
	return s.life.Err() == nil && s.user.Account().Password == s.password && s.user.HasTag(managers...)
}

// shownBy tries every cookie of the name, since a page on another port can add one.
func (s *session) shownBy(r *http.Request) bool {
	return slices.ContainsFunc(r.CookiesNamed(s.cookie.Name), func(c *http.Cookie) bool {
		return subtle.ConstantTimeCompare([]byte(c.Value), []byte(s.cookie.Value)) == 1
	})
}

// sessions are in memory only, so a restart ends them.
type sessions struct {
	mu    sync.Mutex
	byKey map[string]*session
	byAge []*session
}

// begin fills in the value and the life of the cookie.
func (all *sessions) begin(user *access.User, cookie http.Cookie) *session {
	account, life := user.Account(), sessionLife
	if !account.Expires.IsZero() {
		life = min(life, time.Until(account.Expires))
	}
	cookie.Value, cookie.MaxAge = rand.Text(), max(int(life.Seconds()), 1)
	s := &session{key: rand.Text(), cookie: cookie, user: user, password: account.Password}
	s.life, s.end = context.WithTimeout(context.Background(), life)

	all.mu.Lock()
	defer all.mu.Unlock()
	all.sweepLocked()
	own := slices.DeleteFunc(slices.Clone(all.byAge), func(other *session) bool { return other.user.ID() != user.ID() })
	if len(own) >= maxSessionsOfUser {
		own[0].end()
	} else if len(all.byAge) >= maxSessions {
		all.byAge[0].end()
	}
	if all.byKey == nil {
		all.byKey = map[string]*session{}
	}
	all.byKey[s.key], all.byAge = s, append(all.byAge, s)
	return s
}

// of returns the valid session whose secrets a request shows, or nil.
func (all *sessions) of(r *http.Request) *session {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.byKey[r.Header.Get(sessionHeader)]; s != nil && s.valid() && s.shownBy(r) {
		return s
	}
	return nil
}

// sweep ends for good the sessions that are not valid now.
func (all *sessions) sweep() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.sweepLocked()
}

func (all *sessions) sweepLocked() {
	all.byAge = slices.DeleteFunc(all.byAge, func(s *session) bool {
		if s.valid() {
			return false
		}
		s.end()
		delete(all.byKey, s.key)
		return true
	})
}
