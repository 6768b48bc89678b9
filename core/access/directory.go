package access

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/warrenmq/warren/internal/alias"
)

// failureTime is the least that a failed login takes. That hides whether its user exists.
const failureTime = 100 * time.Millisecond

const maxShownName = 64

// Login is what a client shows to get in.
type Login struct {
	User, Password string
	// Anonymous says that the client sent no credentials, in a protocol that allows
	// that. Without a certificate it is then taken for guest.
	Anonymous bool
	// Token is a JWT that did not come as the password. It may be one from IssueToken only
	// if OwnTokens is set.
	Token     string
	OwnTokens bool
	// Certificate is the name in the client's, which has been verified.
	Certificate string
	From        netip.Addr
	// Loopback says that the client is on the broker's own machine.
	Loopback bool
	// Protocol and Connection are only for events. A request has no Connection.
	Protocol, Connection string
}

// ShownName leaves out a long name: some clients put a token or key there.
func (l *Login) ShownName() string {
	if len(l.User) > maxShownName {
		return ""
	}
	return l.User
}

// Directory has the users whom the broker keeps, and checks logins.
type Directory struct {
	// VerifyToken is nil if no issuer's tokens are accepted.
	VerifyToken func(token string) (*User, error)
	// Secret signs the broker's own tokens.
	Secret []byte

	mu    sync.RWMutex
	users map[string]*User

	// digestKey is never stored, so that the data directory has only slow hashes.
	digestKey string
	// hashing bounds how many processors are busy with slow hashes.
	hashing chan struct{}
	// hashingFirst keeps administrators from waiting behind a fleet.
	hashingFirst chan struct{}
	throttle     throttle
}

// NewDirectory returns one with no user.
func NewDirectory() *Directory {
	return &Directory{
		users: map[string]*User{}, digestKey: rand.Text(), throttle: throttle{records: map[guesser]*guesses{}},
		hashing: make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1)), hashingFirst: make(chan struct{}, 1),
	}
}

// Find returns a user, or nil.
func (d *Directory) Find(name string) *User {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.users[name]
}

// Resolve returns a user who has no rights, if the directory has none with that id.
func (d *Directory) Resolve(id ID) *User {
	name := string(id[1:])
	if id[0] == 't' {
		return NewTokenUser(name, Deleted)
	} else if u := d.Find(name); u != nil {
		return u
	}
	return NewUser(name, Deleted)
}

// All returns the users in order of name.
func (d *Directory) All() []*User {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return slices.SortedFunc(maps.Values(d.users), func(a, b *User) int { return strings.Compare(a.name, b.name) })
}

// Set gives a name its account, and returns the user. Deleted removes it.
func (d *Directory) Set(name string, a *Account) *User {
	d.mu.Lock()
	defer d.mu.Unlock()
	u := d.users[name]
	if u == nil {
		u = NewUser(name, a)
		d.users[name] = u
	}
	if u.Become(a); a == Deleted {
		delete(d.users, name)
	}
	return u
}

// HashPassword makes the hash for a new password.
func (d *Directory) HashPassword(password string) Hash {
	d.hashingFirst <- struct{}{}
	defer func() { <-d.hashingFirst }()
	return NewHash(Argon2id, password)
}

// Authenticate may block for some seconds. Its errors hold no secret.
func (d *Directory) Authenticate(login Login) (*User, error) {
	began := time.Now()
	u, err := d.identify(&login)
	if err != nil {
		time.Sleep(failureTime - time.Since(began))
	}
	return u, err
}

func (d *Directory) identify(login *Login) (*User, error) {
	if login.Token == "" && d.VerifyToken != nil && looksLikeToken(login.Password) {
		login.Token = login.Password
	}
	byCertificate := login.Certificate != "" && login.Password == "" && (login.User == "" || login.User == login.Certificate)
	switch {
	case login.Token != "":
		return d.identifyToken(login)
	case byCertificate:
		login.User = login.Certificate
	case login.Anonymous:
		login.User, login.Password = Guest, Guest
	}
	if err := checkOrigin(login.User, login); err != nil {
		return nil, err
	}
	u := d.Find(login.User)
	switch {
	case u == nil && byCertificate:
		return nil, fmt.Errorf("there is no user '%.255s', whom the certificate names", login.User)
	case u == nil:
		return nil, wrongCredentials(login)
	case byCertificate:
		return u, nil
	}
	return u, d.checkPassword(u, login)
}

func wrongCredentials(login *Login) error {
	if login.ShownName() != login.User {
		return errors.New("invalid credentials")
	}
	return fmt.Errorf("invalid credentials for user '%s'", login.User)
}

func checkOrigin(name string, login *Login) error {
	if name == Guest && !login.Loopback {
		return fmt.Errorf("user '%s' can only connect via localhost", Guest)
	}
	return nil
}

type digest [sha256.Size]byte

func (d *Directory) checkPassword(u *User, login *Login) error {
	a := u.Account()
	// The hash is part of it, so that what was wrong for the last password is not held against this one.
	mac := hmac.New(sha256.New, alias.Bytes(d.digestKey))
	mac.Write(alias.Bytes(a.Password.Value))
	mac.Write(alias.Bytes(login.Password))
	shown := digest(mac.Sum(nil))
	gate := func() (leave func()) {
		if a.verified.Load() != nil || a.Password.Algorithm != Argon2id {
			return func() {}
		}
		turns := d.hashing
		if u.HasTag(Administrator) {
			turns = d.hashingFirst
		}
		turns <- struct{}{}
		return func() { <-turns }
	}
	right, err := d.throttle.try(guesserOf(login.From, u), shown, func() bool {
		// Of many clients that waited at the gate, only the first pays.
		if verified := a.verified.Load(); verified != nil {
			return hmac.Equal(verified[:], shown[:])
		}
		right := a.Password.Matches(login.Password)
		if right {
			a.verified.Store(new(shown))
		}
		return right
	}, gate)
	if err == nil && !right {
		return wrongCredentials(login)
	}
	return err
}
