// Package ordered has the sequences that queues and connections keep. Their
// zero values are ready for use, and an empty one holds no memory.
package ordered

import "github.com/warrenmq/warren/internal/pool"

// Deque grows at the back and shrinks at the front.
type Deque[T any] struct {
	items []T
	head  int
}

// Len is the number of items.
func (d *Deque[T]) Len() int { return len(d.items) - d.head }

// Items returns the items in place, until the next change.
func (d *Deque[T]) Items() []T { return d.items[d.head:] }

// Front returns the first item in place, until the next change.
func (d *Deque[T]) Front() *T { return &d.items[d.head] }

// Push adds an item at the back.
func (d *Deque[T]) Push(item T) {
	d.Reserve(1)
	d.items = append(d.items, item)
}

// Reserve makes room for n more items.
func (d *Deque[T]) Reserve(n int) {
	if cap(d.items)-len(d.items) < n {
		d.resize(d.Len() + max(n, d.Len()/2))
	}
}

// Drop removes the first n items.
func (d *Deque[T]) Drop(n int) {
	clear(d.items[d.head : d.head+n])
	d.head += n
	// The memory of a burst goes back once little of it is left.
	if left := d.Len(); left == 0 || left < cap(d.items)/64 {
		d.resize(left * 2)
	}
}

// Truncate keeps the first n items.
func (d *Deque[T]) Truncate(n int) {
	clear(d.items[d.head+n:])
	d.items = d.items[:d.head+n]
	d.Drop(0)
}

func (d *Deque[T]) resize(capacity int) {
	slices := pool.Of[T]()
	var moved []T
	if capacity > 0 {
		moved = append(slices.Get(capacity), d.Items()...)
		clear(d.Items())
	}
	slices.Put(d.items)
	d.items, d.head = moved, 0
}
