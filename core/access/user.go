package access

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warrenmq/warren/internal/pattern"
)

// Guest is the user of a new broker, and of clients that give no credentials.
const Guest = "guest"

// The tags that open the management API. Each has the rights of Management.
const (
	// Administrator manages users and vhosts, and has the rights of all other tags.
	Administrator = "administrator"
	// Monitoring sees what goes on in every vhost.
	Monitoring = "monitoring"
	// Policymaker sets policies in the user's own vhosts.
	Policymaker = "policymaker"
	Management  = "management"
)

// Limits bound a user or vhost, by RabbitMQ's names. One that is absent or negative is no limit.
type Limits map[string]int64

// The names of limits. A user has the first two, and a vhost the last two.
const (
	MaxChannels    = "max-channels"
	MaxConnections = "max-connections"
	MaxQueues      = "max-queues"
)

// Clone returns a copy that can be changed, even of nil.
func (l Limits) Clone() Limits {
	copied := Limits{}
	maps.Copy(copied, l)
	return copied
}

// Reached reports whether having that many leaves no room for another.
func (l Limits) Reached(name string, have int) bool {
	limit, set := l[name]
	return set && limit >= 0 && int64(have) >= limit
}

// Account is the state of a user at one time. It never changes.
type Account struct {
	Password Hash
	Tags     []string
	Rights   Rights
	Limits   Limits
	// Expires is zero unless the user comes from a token.
	Expires time.Time

	// verified is a keyed digest of the password, once a login has shown it.
	verified atomic.Pointer[digest]
	// compiled has the expressions that hold no variable, by their source.
	compiled sync.Map
}

// Amended returns a copy, which edit has changed.
func (a *Account) Amended(edit func(*Account)) *Account {
	next := &Account{Password: a.Password, Tags: a.Tags, Rights: a.Rights, Limits: a.Limits, Expires: a.Expires}
	if edit(next); next.Password == a.Password {
		next.verified.Store(a.verified.Load())
	}
	return next
}

// compile returns nil for an expression that allows all.
func (a *Account) compile(source string) *pattern.Pattern {
	if source == Everything[Read] {
		return nil
	}
	re, known := a.compiled.Load(source)
	if !known {
		re, _ = a.compiled.LoadOrStore(source, compile(source))
	}
	return re.(*pattern.Pattern)
}

const matchesNothing = `[^\s\S]`

// compile takes what has passed Permissions.Check. Should that fail all the same, as it
// can with an enormous value for a variable, nothing is allowed.
func compile(source string) *pattern.Pattern {
	re, err := pattern.Compile(source)
	if err != nil || source == "" {
		return compile(matchesNothing)
	}
	return re
}

// User is one whom the broker keeps, or one login with a token.
type User struct {
	name      string
	fromToken bool
	account   atomic.Pointer[Account]
}

// NewUser returns a user whom the broker keeps.
func NewUser(name string, a *Account) *User {
	u := &User{name: name}
	u.account.Store(a)
	return u
}

// NewTokenUser returns the subject of a token.
func NewTokenUser(name string, a *Account) *User {
	u := NewUser(name, a)
	u.fromToken = true
	return u
}

// Name returns the user's name.
func (u *User) Name() string { return u.name }

// FromToken reports whether the user's rights come from a token.
func (u *User) FromToken() bool { return u.fromToken }

// Account returns the user's present state.
func (u *User) Account() *Account { return u.account.Load() }

// Become replaces the user's state, for all of its clients at once.
func (u *User) Become(a *Account) { u.account.Store(a) }

// Deleted is the account of a user who is no more.
var Deleted = &Account{Rights: Grants{}}

// HasTag reports whether the user has any of these.
func (u *User) HasTag(tags ...string) bool {
	return slices.ContainsFunc(u.Account().Tags, func(tag string) bool { return slices.Contains(tags, tag) })
}

// ID is the same for every login of a user, and tells a token's subject from a kept user
// of that name. It is stored.
type ID string

// ID returns the user's.
func (u *User) ID() ID {
	if u.fromToken {
		return ID("t" + u.name)
	}
	return ID("u" + u.name)
}
