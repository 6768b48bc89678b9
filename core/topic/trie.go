// Package topic matches names made of words against patterns with wildcards,
// in the syntax of AMQP or of MQTT.
package topic

import (
	"iter"
	"slices"
	"strings"

	"github.com/warrenmq/warren/internal/alias"
)

// Syntax says how a protocol spells its names and patterns.
type Syntax struct {
	separator byte
	// one matches exactly one word; many matches any number, none included.
	one, many string
}

// hidden starts the topics that no leading wildcard matches [MQTT-4.7.2-1].
const hidden = "$"

// The two syntaxes.
var (
	AMQP = &Syntax{separator: '.', one: "*", many: "#"}
	MQTT = &Syntax{separator: '/', one: "+", many: "#"}
)

// words splits a pattern. The empty one has no words, as in RabbitMQ.
func (s *Syntax) words(pattern string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word, rest, more := "", pattern, pattern != ""; more; {
			if word, rest, more = s.cut(rest); !yield(word) {
				return
			}
		}
	}
}

func (s *Syntax) cut(name string) (word, rest string, more bool) {
	if i := strings.IndexByte(name, s.separator); i >= 0 {
		return name[:i], name[i+1:], true
	}
	return name, "", false
}

// Trie maps patterns to values. Any number of goroutines may Match at once,
// while none changes it.
type Trie[V any] struct {
	syntax *Syntax
	root   node[V]
}

// New returns an empty trie.
func New[V any](syntax *Syntax) *Trie[V] { return &Trie[V]{syntax: syntax} }

// Empty reports whether the trie has no pattern.
func (t *Trie[V]) Empty() bool { return t.root.empty() }

// At returns the value of a pattern, adding a zero value if it has none. The trie
// keeps no reference to the pattern.
func (t *Trie[V]) At(pattern string) *V {
	n := &t.root
	for word := range t.syntax.words(pattern) {
		child := t.child(n, word)
		if child == nil {
			child = new(node[V])
			t.setChild(n, strings.Clone(word), child)
		}
		n = child
	}
	if n.value == nil {
		n.value = new(V)
	}
	return n.value
}

// Get returns the value of a pattern, or nil.
func (t *Trie[V]) Get(pattern string) *V {
	n := &t.root
	for word := range t.syntax.words(pattern) {
		if n = t.child(n, word); n == nil {
			return nil
		}
	}
	return n.value
}

// Delete removes a pattern, and the nodes that only it needed.
func (t *Trie[V]) Delete(pattern string) {
	words := slices.Collect(t.syntax.words(pattern))
	path := []*node[V]{&t.root}
	for i, word := range words {
		child := t.child(path[i], word)
		if child == nil {
			return
		}
		path = append(path, child)
	}
	path[len(words)].value = nil
	for i := len(words); i > 0 && path[i].empty(); i-- {
		t.setChild(path[i-1], words[i-1], nil)
	}
}

func (t *Trie[V]) child(n *node[V], word string) *node[V] {
	switch word {
	case t.syntax.one:
		return n.one
	case t.syntax.many:
		return n.many
	default:
		return n.literal(word)
	}
}

func (t *Trie[V]) setChild(n *node[V], word string, child *node[V]) {
	switch word {
	case t.syntax.one:
		n.one = child
	case t.syntax.many:
		n.many = child
	default:
		n.setLiteral(word, child)
	}
}

// Matcher is the working memory of Match, for one goroutine to reuse.
type Matcher[V any] struct {
	// Match follows all patterns at once, a word at a time, so its cost is
	// never exponential. A "many" node that was reached stays in loops, since
	// it can swallow every later word; other nodes last for one step.
	current, next, loops []*node[V]
	found                []*V
}

// Match returns the value of each pattern that matches name, once. The result
// is valid until m is used again.
func (t *Trie[V]) Match(name []byte, m *Matcher[V]) []*V {
	return t.match(alias.String(name), false, m)
}

// MatchTopic is Match for a name that is a topic or stands for one, which a leading "$" hides.
func (t *Trie[V]) MatchTopic(name []byte, m *Matcher[V]) []*V {
	return t.match(alias.String(name), strings.HasPrefix(alias.String(name), hidden), m)
}

func (t *Trie[V]) match(name string, hide bool, m *Matcher[V]) []*V {
	m.next, m.loops, m.found = m.next[:0], m.loops[:0], m.found[:0]
	word, more := "", name != ""
	if hide {
		word, name, more = t.syntax.cut(name)
		m.reach(t.root.literal(word))
	} else {
		m.reach(&t.root)
	}
	for more && len(m.next)+len(m.loops) > 0 {
		word, name, more = t.syntax.cut(name)
		m.current, m.next = m.next, m.current[:0]
		m.current = append(m.current, m.loops...)
		for _, n := range m.current {
			m.reach(n.literal(word))
			m.reach(n.one)
		}
	}
	m.next = append(m.next, m.loops...)
	for _, n := range m.next {
		if n.value != nil {
			m.found = append(m.found, n.value)
		}
	}
	return m.found
}

func (m *Matcher[V]) reach(n *node[V]) {
	if n == nil {
		return
	}
	m.next = append(m.next, n)
	for loop := n.many; loop != nil && !slices.Contains(m.loops, loop); loop = loop.many {
		m.loops = append(m.loops, loop)
	}
}
