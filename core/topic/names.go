package topic

import "strings"

// Select is the reverse of MatchTopic, for a trie of topics without wildcards. It
// visits the values of those that a filter matches, in no particular order. As in
// MQTT, the filter has the wildcard for many words only at its end.
//
// It calls step for each node, during which the trie may be changed. A topic that is
// added or removed meanwhile may be visited or not, and any other is visited once.
func (t *Trie[V]) Select(filter string, visit func(*V), step func()) {
	t.selectBelow(&t.root, filter, visit, step)
}

func (t *Trie[V]) selectBelow(n *node[V], filter string, visit func(*V), step func()) {
	word, rest, more := t.syntax.cut(filter)
	follow := func(child *node[V]) {
		switch step(); {
		case word == t.syntax.many:
			t.selectBelow(child, filter, visit, step)
		case more:
			t.selectBelow(child, rest, visit, step)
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

// DeleteFunc removes the topics whose values are condemned. It calls step as Select does.
func (t *Trie[V]) DeleteFunc(condemned func(*V) bool, step func()) { t.root.prune(condemned, step) }

func (n *node[V]) prune(condemned func(*V) bool, step func()) {
	if step(); n.value != nil && condemned(n.value) {
		n.value = nil
	}
	for word, child := range n.literals() {
		if child.prune(condemned, step); child.empty() && n.literal(word) == child {
			n.setLiteral(word, nil)
		}
	}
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
