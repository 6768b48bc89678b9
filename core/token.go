package core

import (
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// IssueToken returns what a user can show for a time in place of a password, where an
// adapter allows that. It survives a restart, but not a change of the password.
func (b *Broker) IssueToken(user *User, lifetime time.Duration) (string, error) {
	claims := jwt.RegisteredClaims{Subject: user.name, ExpiresAt: jwt.NewNumericDate(time.Now().Add(lifetime))}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(b.tokenKey(user))
}

func (b *Broker) tokenKey(user *User) []byte { return slices.Concat(b.secret, user.passwordHash) }

// tokenUser returns whom a token claims to stand for, which is nobody if it is malformed.
func tokenUser(token string) string {
	var claims jwt.RegisteredClaims
	_, _, _ = jwt.NewParser().ParseUnverified(token, &claims)
	return claims.Subject
}

func (b *Broker) honours(user *User, token string) bool {
	_, err := jwt.Parse(token, func(*jwt.Token) (any, error) { return b.tokenKey(user), nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired())
	return err == nil
}
