package access

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// ownIssuer marks the broker's own tokens.
const ownIssuer = "urn:warren:self"

func looksLikeToken(password string) bool {
	return strings.HasPrefix(password, "eyJ") && strings.Count(password, ".") == 2
}

// IssueToken returns what a kept user can show for a time in place of a password, where
// Login.OwnTokens allows that. It survives a restart, but not a change of the password.
func (d *Directory) IssueToken(u *User, lifetime time.Duration) (string, error) {
	claims := jwt.RegisteredClaims{Issuer: ownIssuer, Subject: u.name, ExpiresAt: jwt.NewNumericDate(time.Now().Add(lifetime))}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(d.tokenKey(u))
}

func (d *Directory) tokenKey(u *User) []byte {
	return slices.Concat(d.Secret, []byte(u.Account().Password.Value))
}

var errToken = errors.New("the token is invalid or has expired")

func (d *Directory) identifyToken(login *Login) (*User, error) {
	var claims jwt.RegisteredClaims
	_, _, _ = jwt.NewParser().ParseUnverified(login.Token, &claims) // one that is malformed fails below
	if claims.Issuer != ownIssuer && d.VerifyToken != nil {
		return d.VerifyToken(login.Token)
	}
	u := d.Find(claims.Subject)
	if u == nil || !login.OwnTokens {
		return nil, errToken
	}
	_, err := jwt.Parse(login.Token, func(*jwt.Token) (any, error) { return d.tokenKey(u), nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired())
	if err != nil {
		return nil, errToken
	}
	return u, checkOrigin(u.name, login)
}
