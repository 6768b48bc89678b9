package topic

import "strings"

// Select is the reverse of MatchTopic, for a trie of topics without wildcards. It
// visits the values of those that a filter matches, in no particular order. As in
// MQTT, the filter has the wildcard for many words only at its end.
func (t *Trie[V]) Select(filter string, visit func(*V)) { t.selectBelow(&t.root, filter, visit) }

func (t *Trie[V]) selectBelow(n *node[V], filter string, visit func(*V)) {
	word, rest, more := t.syntax.cut(filter)
	follow := func(child *node[V]) {
		switch {
		case word == t.syntax.many:
			t.selectBelow(child, filter, visit)
		case more:
			t.selectBelow(child, rest, visit)
		case child.value != nil:
			visit(child.value)
		}
	}
	if word != t.syntax.one && word != t.syntax.many {
		if child := n.literal(word); child != nil {
			follow(child)
		}
		return
	}
	if word == t.syntax.many && n.value != nil {
		visit(n.value)
	}
	for name, child := range n.literals() {
		if n != &t.root || !strings.HasPrefix(name, hidden) {
			follow(child)
		}
	}
}

// DeleteFunc removes the patterns whose values are condemned.
func (t *Trie[V]) DeleteFunc(condemned func(*V) bool) { t.root.prune(condemned) }

// prune returns nil for a node that is left empty.
func (n *node[V]) prune(condemned func(*V) bool) *node[V] {
	if n == nil {
		return nil
	}
	if n.value != nil && condemned(n.value) {
		n.value = nil
	}
	n.one, n.many = n.one.prune(condemned), n.many.prune(condemned)
	for word, child := range n.literals() {
		if child.prune(condemned) == nil {
			n.setLiteral(word, nil)
		}
	}
	if n.empty() {
		return nil
	}
	return n
}

// Example returns an MQTT filter with a word for each wildcard that is in its right
// place. That is a legal topic if, and only if, the filter is legal.
func Example(filter string) []byte {
	levels := strings.Split(filter, string(MQTT.separator))
	for i, level := range levels {
		if level == MQTT.one || level == MQTT.many && i == len(levels)-1 {
			levels[i] = "x"
		}
	}
	return []byte(strings.Join(levels, string(MQTT.separator)))
}
