package core

import (
	"cmp"
	"maps"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// Authenticate checks a login. It may block for some seconds.
func (b *Broker) Authenticate(login access.Login) (*access.User, error) {
	user, err := b.users.Authenticate(login)
	if err != nil {
		b.Emit(LoginFailed, func() message.Table {
			return loginHeaders(&login, login.ShownName()).AppendString("error", err.Error())
		})
		return nil, refuse(Forbidden, "%v", err)
	}
	if login.Connection != "" { // or each request would be an event
		b.Emit(LoginSucceeded, func() message.Table { return loginHeaders(&login, user.Name()) })
	}
	return user, nil
}

// IssueToken is access.Directory.IssueToken.
func (b *Broker) IssueToken(user *access.User, lifetime time.Duration) (string, error) {
	if user.FromToken() {
		return "", refuse(Conflict, "the token that this request came with opens event streams itself")
	}
	return b.users.IssueToken(user, lifetime)
}

// Users returns those whom the broker keeps, in order of name.
func (b *Broker) Users() []*access.User { return b.users.All() }

// User looks one of them up.
func (b *Broker) User(name string) (*access.User, error) {
	if user := b.users.Find(name); user != nil {
		return user, nil
	}
	return nil, refuse(NotFound, "no user '%s'", name)
}

// HashPassword makes the hash for a new password, which is slow.
func (b *Broker) HashPassword(password string) access.Hash { return b.users.HashPassword(password) }

// GrantsOf returns the rights of a user whom the broker keeps. They must not be changed.
func GrantsOf(a *access.Account) access.Grants { return a.Rights.(access.Grants) }

// newGuest has a fast hash: everybody knows the password, so a slow one would protect nothing.
func newGuest(vhosts ...string) *access.Account {
	grants := access.Grants{}
	for _, name := range vhosts {
		grants[access.Place{VHost: name}] = access.Everything
	}
	return &access.Account{Password: access.NewHash(access.SHA256, access.Guest), Tags: []string{access.Administrator}, Rights: grants}
}

// PutUser creates a user or changes one, who keeps the password or the tags where they are nil.
func (b *Broker) PutUser(name string, password *access.Hash, tags []string) (created bool, err error) {
	if err := checkPlainName("user", name); err != nil {
		return false, err
	}
	if password != nil {
		if err := password.Check(); err != nil {
			return false, refuse(Conflict, "%v", err)
		}
	}
	err = b.amend(name, func(a *access.Account) (*access.Account, error) {
		if created = a == access.Deleted; created && password == nil {
			return nil, refuse(Conflict, "a new user needs a password or its hash")
		}
		return a.Amended(func(a *access.Account) {
			if tags != nil {
				a.Tags = tags
			}
			if password != nil {
				a.Password = *password
			}
		}), nil
	})
	return created, err
}

// LimitUser lets edit change a copy of a user's limits.
func (b *Broker) LimitUser(name string, edit func(access.Limits)) error {
	return b.amend(name, func(a *access.Account) (*access.Account, error) {
		limits := a.Limits.Clone()
		edit(limits)
		_, err := b.User(name)
		return a.Amended(func(a *access.Account) { a.Limits = limits }), cmp.Or(err, CheckUserLimits(limits))
	})
}

// CheckUserLimits refuses those that LimitUser would.
func CheckUserLimits(limits access.Limits) error {
	return checkLimitNames(limits, access.MaxConnections, access.MaxChannels)
}

// DeleteUser also ends the user's connections and sessions.
func (b *Broker) DeleteUser(name string) error {
	err := b.amend(name, func(*access.Account) (*access.Account, error) {
		_, err := b.User(name)
		return access.Deleted, err
	})
	if err == nil {
		b.sweep()
		for _, v := range b.VHosts() {
			v.sessions.endOrphans()
		}
	}
	return err
}

// Grant sets a user's permissions in a vhost, or on the topics of one of its exchanges.
func (b *Broker) Grant(name string, place access.Place, p access.Permissions) (created bool, err error) {
	if err := p.Check(); err != nil {
		return false, refuse(Conflict, "%v", err)
	}
	err = b.regrant(name, func(grants access.Grants) error {
		if b.vhosts[place.VHost] == nil {
			return noVHost(place.VHost)
		}
		_, existed := grants[place]
		grants[place], created = p, !existed
		return nil
	})
	return created, err
}

// Revoke takes away a user's permissions in the places that are condemned.
func (b *Broker) Revoke(name string, condemned func(access.Place) bool) error {
	defer b.sweep()
	return b.regrant(name, func(grants access.Grants) error {
		before := len(grants)
		if maps.DeleteFunc(grants, func(place access.Place, _ access.Permissions) bool { return condemned(place) }); len(grants) == before {
			return refuse(NotFound, "user '%s' has no such permission", name)
		}
		return nil
	})
}

func (b *Broker) regrant(name string, edit func(access.Grants) error) error {
	return b.amend(name, func(a *access.Account) (*access.Account, error) {
		if _, err := b.User(name); err != nil {
			return nil, err
		}
		grants := maps.Clone(GrantsOf(a))
		return a.Amended(func(a *access.Account) { a.Rights = grants }), edit(grants)
	})
}

// amend returns once the change is safe and has reached the user's clients.
func (b *Broker) amend(name string, next func(*access.Account) (*access.Account, error)) error {
	b.mu.Lock()
	account, err := next(b.accountOf(name))
	if err != nil {
		b.mu.Unlock()
		return err
	}
	w := b.journal.Begin()
	user := b.setAccount(w, name, account)
	ticket := w.End()
	b.mu.Unlock()
	b.review(user)
	return b.awaitSafe(ticket)
}

func (b *Broker) setAccount(w *journal.Writer, name string, a *access.Account) *access.User {
	w.Define(userDefinition(name, a))
	b.emitChanges(name, b.accountOf(name), a)
	return b.users.Set(name, a)
}

func (b *Broker) accountOf(name string) *access.Account {
	if user := b.users.Find(name); user != nil {
		return user.Account()
	}
	return access.Deleted
}

// checkPlainName is for the name of a user, vhost, policy or parameter.
func checkPlainName(kind, name string) error {
	if name == "" || len(name) > MaxNameSize || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return refuse(Conflict, "the name of a %s must be 1 to %d bytes of UTF-8, without control characters", kind, MaxNameSize)
	}
	return nil
}

func noVHost(name string) error { return refuse(NotFound, "vhost %s not found", name) }
