// Package oauth verifies the JWTs of an outside issuer.
package oauth

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/internal/textfile"
)

const (
	fetchTimeout = 5 * time.Second
	// unknownKeyPause keeps made-up key ids from flooding the issuer.
	unknownKeyPause = 10 * time.Second
	// clockSkew is how far ahead of ours the issuer's clock may be.
	clockSkew = 30 * time.Second
)

// methods has only signatures, so that a public key can never pass for a shared secret.
var methods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// Options configure a Verifier. It takes its keys from KeyFile, or else from URL.
type Options struct {
	KeyFile, URL, Issuer, Audience string
	Log                            *slog.Logger
}

// Verifier turns tokens into users.
type Verifier struct {
	Options
	keys   atomic.Pointer[jwt.Keyfunc]
	parser *jwt.Parser
	stop   context.CancelFunc
}

// NewVerifier does not fail for an issuer that is down: its keys are fetched when it is back.
func NewVerifier(o Options) (*Verifier, error) {
	v := &Verifier{Options: o, stop: func() {}, parser: jwt.NewParser(
		jwt.WithValidMethods(methods), jwt.WithIssuer(o.Issuer), jwt.WithAudience(o.Audience), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew),
	)}
	if o.URL == "" {
		return v, v.Reload()
	}
	var ctx context.Context
	ctx, v.stop = context.WithCancel(context.Background())
	set, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{o.URL}, keyfunc.Override{
		HTTPTimeout: fetchTimeout, RateLimitWaitMax: fetchTimeout, RefreshUnknownKID: rate.NewLimiter(rate.Every(unknownKeyPause), 1),
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(_ context.Context, err error) { o.Log.Error("cannot fetch the keys at jwt.jwks_url", "error", err) }
		},
	})
	if err != nil {
		return v, fmt.Errorf("jwt.jwks_url: %w", err)
	}
	v.keys.Store(new(jwt.Keyfunc(set.Keyfunc)))
	return v, nil
}

// Close stops the fetching of keys.
func (v *Verifier) Close() { v.stop() }

// Reload reads the key file again, if there is one.
func (v *Verifier) Reload() error {
	if v.KeyFile == "" {
		return nil
	}
	keys, err := readKeys(v.KeyFile)
	if err != nil {
		return fmt.Errorf("jwt.key_file %q: %w", v.KeyFile, err)
	}
	v.keys.Store(&keys)
	return nil
}

func readKeys(path string) (jwt.Keyfunc, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var found jwt.VerificationKeySet
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		key, err := publicKey(block)
		if err != nil {
			return nil, err
		}
		found.Keys = append(found.Keys, key)
	}
	if len(found.Keys) > 0 {
		return func(*jwt.Token) (any, error) { return found, nil }, nil
	}
	set, err := keyfunc.NewJWKSetJSON(text)
	if err != nil {
		return nil, fmt.Errorf("it is neither PEM nor a JWK set: %w", err)
	}
	if keys, err := set.Storage().KeyReadAll(context.Background()); len(keys) == 0 {
		return nil, cmp.Or(err, errors.New(`it has no "keys"`))
	}
	return set.Keyfunc, nil
}

func publicKey(block *pem.Block) (any, error) {
	switch block.Type {
	case "PUBLIC KEY":
		return x509.ParsePKIXPublicKey(block.Bytes)
	case "RSA PUBLIC KEY":
		return x509.ParsePKCS1PublicKey(block.Bytes)
	case "CERTIFICATE":
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		return certificate.PublicKey, nil
	default:
		return nil, fmt.Errorf("it holds a %.40s, where a PUBLIC KEY or CERTIFICATE is wanted", block.Type)
	}
}

type claims struct {
	jwt.RegisteredClaims
	Scope jwt.ClaimStrings `json:"scope"`
}

// Validate implements jwt.ClaimsValidator. The allowance for another clock does not prolong a token.
func (c *claims) Validate() error {
	switch {
	case c.Subject == "":
		return errors.New("token has no sub")
	case c.ExpiresAt != nil && time.Until(c.ExpiresAt.Time) <= 0:
		return jwt.ErrTokenExpired
	}
	return nil
}

// Verify returns a token's user. Its errors do not hold the token.
func (v *Verifier) Verify(token string) (*access.User, error) {
	var c claims
	if _, err := v.parser.ParseWithClaims(token, &c, *v.keys.Load()); err != nil {
		return nil, fmt.Errorf("the token is refused: %.300s", strings.Join(strings.Fields(err.Error()), " "))
	}
	account := &access.Account{Expires: c.ExpiresAt.Time}
	account.Rights, account.Tags = access.ParseScopes(v.Audience+".", strings.Fields(strings.Join(c.Scope, " ")))
	return access.NewTokenUser(c.Subject, account), nil
}
