package access

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"fmt"
	"hash"

	"golang.org/x/crypto/argon2"
)

// The algorithms of a Hash. Their names are stored, and all but the first are RabbitMQ's.
const (
	Argon2id = "warren_password_hashing_argon2id"
	SHA256   = "rabbit_password_hashing_sha256"
	SHA512   = "rabbit_password_hashing_sha512"
	MD5      = "rabbit_password_hashing_md5"
)

// Hash is a salt, followed by what an algorithm makes of it and a password. With an
// empty Value no password is right.
type Hash struct{ Algorithm, Value string }

type algorithm struct {
	saltSize, sumSize int
	sum               func(salt []byte, password string) []byte
}

var algorithms = map[string]algorithm{
	// Of the settings that OWASP holds for equally strong, these take the least memory.
	Argon2id: {16, 32, func(salt []byte, password string) []byte {
		return argon2.IDKey([]byte(password), salt, 5, 7<<10, 1, 32)
	}},
	SHA256: rabbit(sha256.New), SHA512: rabbit(sha512.New), MD5: rabbit(md5.New),
}

func rabbit(newHash func() hash.Hash) algorithm {
	return algorithm{4, newHash().Size(), func(salt []byte, password string) []byte {
		h := newHash()
		h.Write(salt)
		h.Write([]byte(password))
		return h.Sum(nil)
	}}
}

// NewHash salts and hashes a password.
func NewHash(name, password string) Hash {
	a := algorithms[name]
	salt := make([]byte, a.saltSize)
	_, _ = rand.Read(salt) // never fails
	return Hash{name, string(salt) + string(a.sum(salt, password))}
}

// Check refuses a hash that its algorithm cannot have made.
func (h Hash) Check() error {
	a, known := algorithms[h.Algorithm]
	switch {
	case !known:
		return fmt.Errorf("the hashing algorithm %.64q is not one of %s, %s, %s and %s", h.Algorithm, Argon2id, SHA256, SHA512, MD5)
	case h.Value != "" && len(h.Value) != a.saltSize+a.sumSize:
		return fmt.Errorf("the password hash has %d bytes, and one by %s has %d", len(h.Value), h.Algorithm, a.saltSize+a.sumSize)
	}
	return nil
}

// Matches pays the full price of the algorithm.
func (h Hash) Matches(password string) bool {
	a := algorithms[h.Algorithm]
	return h.Value != "" && subtle.ConstantTimeCompare(a.sum([]byte(h.Value[:a.saltSize]), password), []byte(h.Value[a.saltSize:])) == 1
}
