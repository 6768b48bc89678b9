package core

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
)

const (
	guestName = "guest"
	saltSize  = 4
)

// Login is what a client shows to get in.
type Login struct {
	User, Password string
	// Token, unless it is empty, is what IssueToken returned, and stands for both.
	Token string
	// Anonymous says that the client sent no credentials, in a protocol that
	// allows that. It is then taken for guest.
	Anonymous bool
	// Loopback says that the client is on the broker's own machine.
	Loopback bool
}

// User is an account.
type User struct {
	name string
	// passwordHash is a salt and then SHA-256 of salt and password, as in RabbitMQ.
	passwordHash []byte
	loopbackOnly bool
}

// Name returns the user's name.
func (u *User) Name() string { return u.name }

func newGuest() *User {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // never fails
	return &User{name: guestName, passwordHash: hashPassword(salt, guestName), loopbackOnly: true}
}

func hashPassword(salt []byte, password string) []byte {
	salt = salt[:saltSize:saltSize]
	sum := sha256.Sum256(append(salt, password...))
	return append(salt, sum[:]...)
}

// Authenticate checks a login.
func (b *Broker) Authenticate(login Login) (*User, error) {
	if login.Anonymous {
		login.User, login.Password = guestName, guestName
	}
	if login.Token != "" {
		login.User = tokenUser(login.Token)
	}
	b.mu.RLock()
	user := b.users[login.User]
	b.mu.RUnlock()
	switch {
	case user != nil && user.loopbackOnly && !login.Loopback:
		return nil, refuse(Forbidden, "user '%s' can only connect via localhost", login.User)
	case login.Token != "":
		if user == nil || !b.honours(user, login.Token) {
			return nil, refuse(Forbidden, "the token is invalid or has expired")
		}
	case user == nil || subtle.ConstantTimeCompare(hashPassword(user.passwordHash, login.Password), user.passwordHash) == 0:
		return nil, refuse(Forbidden, "invalid credentials for user '%s'", login.User)
	}
	return user, nil
}
