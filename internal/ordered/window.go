package ordered

import (
	"iter"
	"sort"
)

// Window maps rising keys to values, as for deliveries that wait to be settled.
// It is fastest when keys are consecutive and leave in order, and its memory
// follows the number of values however they leave.
type Window[T any] struct {
	slots Deque[slot[T]]
	holes int // removed slots, never at the front
}

type slot[T any] struct {
	key     uint64
	removed bool
	value   T
}

// Len is the number of values.
func (w *Window[T]) Len() int { return w.slots.Len() - w.holes }

// Push adds a value, under a key greater than all before it.
func (w *Window[T]) Push(key uint64, value T) { w.slots.Push(slot[T]{key: key, value: value}) }

// First returns the least key, if there is one.
func (w *Window[T]) First() (key uint64, ok bool) {
	if w.slots.Len() == 0 {
		return 0, false
	}
	return w.slots.Front().key, true
}

// Get returns a value in place, until the next change, or nil.
func (w *Window[T]) Get(key uint64) *T {
	if s := w.find(key); s != nil {
		return &s.value
	}
	return nil
}

// Remove takes a value out.
func (w *Window[T]) Remove(key uint64) (value T, found bool) {
	s := w.find(key)
	if s == nil {
		return value, false
	}
	value, *s = s.value, slot[T]{key: key, removed: true}
	w.holes++
	slots := w.slots.Items()
	leading := 0
	for leading < len(slots) && slots[leading].removed {
		leading++
	}
	w.holes -= leading
	w.slots.Drop(leading)
	if w.holes > w.Len() {
		w.closeHoles()
	}
	return value, true
}

// All yields the values in place, in order. The window must not change meanwhile.
func (w *Window[T]) All() iter.Seq2[uint64, *T] { return w.From(0) }

// From is All for the keys that are at least first.
func (w *Window[T]) From(first uint64) iter.Seq2[uint64, *T] {
	return func(yield func(uint64, *T) bool) {
		slots := w.slots.Items()
		if first > 0 {
			slots = slots[w.search(first):]
		}
		for i := range slots {
			if s := &slots[i]; !s.removed && !yield(s.key, &s.value) {
				return
			}
		}
	}
}

// Clear removes every value.
func (w *Window[T]) Clear() {
	w.slots.Truncate(0)
	w.holes = 0
}

func (w *Window[T]) find(key uint64) *slot[T] {
	slots := w.slots.Items()
	if len(slots) == 0 {
		return nil
	}
	i := key - slots[0].key
	if i >= uint64(len(slots)) || slots[i].key != key {
		i = uint64(w.search(key))
	}
	if i == uint64(len(slots)) || slots[i].key != key || slots[i].removed {
		return nil
	}
	return &slots[i]
}

func (w *Window[T]) search(key uint64) int {
	slots := w.slots.Items()
	return sort.Search(len(slots), func(i int) bool { return slots[i].key >= key })
}

func (w *Window[T]) closeHoles() {
	kept := w.slots.Items()[:0]
	for _, s := range w.slots.Items() {
		if !s.removed {
			kept = append(kept, s)
		}
	}
	w.slots.Truncate(len(kept))
	w.holes = 0
}
