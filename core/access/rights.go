// Package access says who a client is and what it may do. It stores nothing and
// enforces nothing: the core does both.
package access

import (
	"fmt"

	"github.com/warrenmq/warren/internal/pattern"
)

// Verb is one of the three things that a permission allows.
type Verb int

// The verbs.
const (
	Configure Verb = iota
	Write
	Read
)

func (v Verb) String() string { return [...]string{"configure", "write", "read"}[v] }

// Permissions has a regular expression for each verb. An empty one allows nothing. For
// topics there is none for Configure.
type Permissions [3]string

// Everything allows all.
var Everything = Permissions{".*", ".*", ".*"}

// Check refuses an expression that cannot be used.
func (p Permissions) Check() error {
	for verb, source := range p {
		if _, err := pattern.Compile(variable.ReplaceAllString(source, "(x)")); err != nil {
			return fmt.Errorf("the %v permission is %w", Verb(verb), err)
		}
	}
	return nil
}

// Rights are all that a user may do.
type Rights interface {
	// In reports false for a vhost to which there is no access.
	In(vhost string) (Permissions, bool)
	// HasTopics reports whether OnTopics may report true for some exchange of a vhost.
	HasTopics(vhost string) bool
	// OnTopics reports false for an exchange on which any key may be used.
	OnTopics(vhost, exchange string) (Permissions, bool)
}

// Place is a vhost or, for topic permissions, an exchange in it.
type Place struct {
	VHost, Exchange string
	Topics          bool
}

// Grants are the Rights of a user whom the broker keeps.
type Grants map[Place]Permissions

// In implements Rights.
func (g Grants) In(vhost string) (Permissions, bool) {
	p, found := g[Place{VHost: vhost}]
	return p, found
}

// HasTopics implements Rights.
func (g Grants) HasTopics(vhost string) bool {
	for place := range g {
		if place.Topics && place.VHost == vhost {
			return true
		}
	}
	return false
}

// OnTopics implements Rights.
func (g Grants) OnTopics(vhost, exchange string) (Permissions, bool) {
	p, found := g[Place{vhost, exchange, true}]
	return p, found
}
