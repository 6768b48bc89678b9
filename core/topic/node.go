package topic

import "iter"

type node[V any] struct {
	// Most nodes have one literal child, for which a map would be five times their
	// size. So that one is held here, and only any others are in more.
	word  string
	first *node[V]
	more  map[string]*node[V]

	one, many *node[V]
	value     *V
}

func (n *node[V]) empty() bool {
	return n.value == nil && n.one == nil && n.many == nil && n.first == nil && n.more == nil
}

func (n *node[V]) literal(word string) *node[V] {
	switch {
	case n.first != nil && n.word == word:
		return n.first
	case n.more == nil:
		return nil
	default:
		return n.more[word]
	}
}

// setLiteral adds a child that is not there or, with nil, removes one that is.
func (n *node[V]) setLiteral(word string, child *node[V]) {
	switch {
	case child == nil && n.first != nil && n.word == word:
		n.word, n.first = "", nil
	case child == nil:
		if delete(n.more, word); len(n.more) == 0 {
			n.more = nil
		}
	case n.first == nil:
		n.word, n.first = word, child
	case n.more == nil:
		n.more = map[string]*node[V]{word: child}
	default:
		n.more[word] = child
	}
}

// literals allows the child that it has just yielded to be removed.
func (n *node[V]) literals() iter.Seq2[string, *node[V]] {
	return func(yield func(string, *node[V]) bool) {
		if n.first != nil && !yield(n.word, n.first) {
			return
		}
		for word, child := range n.more {
			if !yield(word, child) {
				return
			}
		}
	}
}
