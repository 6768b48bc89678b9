// Package topic matches names made of words against patterns with wildcards,
// in the syntax of AMQP or of MQTT.
package topic

import (
	"bytes"
	"slices"
	"strings"
)

// Syntax says how a protocol spells its names and patterns.
type Syntax struct {
	separator byte
	// one matches exactly one word; many matches any number, none included.
	one, many string
	// hidden, if not zero, starts the names that no leading wildcard matches.
	hidden byte
}

// The two syntaxes. MQTT hides names that start with "$" [MQTT-4.7.2-1].
var (
	AMQP = &Syntax{separator: '.', one: "*", many: "#"}
	MQTT = &Syntax{separator: '/', one: "+", many: "#", hidden: '$'}
)

// words splits a pattern. The empty one has no words, as in RabbitMQ.
func (s *Syntax) words(pattern string) []string {
	if pattern == "" {
		return nil
	}
	return strings.Split(pattern, string(s.separator))
}

// Trie maps patterns to values. Any number of goroutines may Match at once,
// while none changes it.
type Trie[V any] struct {
	syntax *Syntax
	root   node[V]
}

type node[V any] struct {
	literal   map[string]*node[V]
	one, many *node[V]
	value     *V
}

// New returns an empty trie.
func New[V any](syntax *Syntax) *Trie[V] { return &Trie[V]{syntax: syntax} }

// Empty reports whether the trie has no pattern.
func (t *Trie[V]) Empty() bool { return t.root.empty() }

func (n *node[V]) empty() bool {
	return n.value == nil && n.one == nil && n.many == nil && len(n.literal) == 0
}

// At returns the value of a pattern, adding a zero value if it has none.
func (t *Trie[V]) At(pattern string) *V {
	n := &t.root
	for _, word := range t.syntax.words(pattern) {
		child := t.child(n, word)
		if child == nil {
			child = new(node[V])
			t.setChild(n, word, child)
		}
		n = child
	}
	if n.value == nil {
		n.value = new(V)
	}
	return n.value
}

// Delete removes a pattern, and the nodes that only it needed.
func (t *Trie[V]) Delete(pattern string) {
	words := t.syntax.words(pattern)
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
		return n.literal[word]
	}
}

func (t *Trie[V]) setChild(n *node[V], word string, child *node[V]) {
	switch {
	case word == t.syntax.one:
		n.one = child
	case word == t.syntax.many:
		n.many = child
	case child == nil:
		delete(n.literal, word)
	case n.literal == nil:
		n.literal = map[string]*node[V]{word: child}
	default:
		n.literal[word] = child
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
	m.next, m.loops, m.found = m.next[:0], m.loops[:0], m.found[:0]
	more := len(name) > 0
	if more && t.syntax.hidden != 0 && name[0] == t.syntax.hidden {
		var word []byte
		word, name, more = t.cut(name)
		m.reach(t.root.literal[string(word)])
	} else {
		m.reach(&t.root)
	}
	for more && len(m.next)+len(m.loops) > 0 {
		var word []byte
		word, name, more = t.cut(name)
		m.current, m.next = m.next, m.current[:0]
		m.current = append(m.current, m.loops...)
		for _, n := range m.current {
			if n.literal != nil {
				m.reach(n.literal[string(word)])
			}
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

func (t *Trie[V]) cut(name []byte) (word, rest []byte, more bool) {
	if i := bytes.IndexByte(name, t.syntax.separator); i >= 0 {
		return name[:i], name[i+1:], true
	}
	return name, nil, false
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
