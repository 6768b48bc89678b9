// Package pool recycles slices, so that busy queues and connections do not
// allocate and idle ones hold nothing.
package pool

import (
	"math/bits"
	"sync"
	"unsafe"
)

// Slices recycles slices of T in power-of-two capacities. The zero value is
// ready for use.
type Slices[T any] struct {
	// Each class holds pointers to first elements: unlike a slice, a pointer
	// goes into a sync.Pool without an allocation.
	classes [bits.UintSize]sync.Pool
}

// Bytes is the pool that all byte buffers share.
var Bytes Slices[byte]

var shared sync.Map

// Of returns the pool that all slices of T share.
func Of[T any]() *Slices[T] {
	p, found := shared.Load((*T)(nil))
	if !found {
		p, _ = shared.LoadOrStore((*T)(nil), new(Slices[T]))
	}
	return p.(*Slices[T])
}

// Get returns an empty slice with room for at least n elements. Its spare
// capacity holds whatever the last user left there.
func (p *Slices[T]) Get(n int) []T {
	class := bits.Len(uint(max(n, 1) - 1))
	if first, ok := p.classes[class].Get().(*T); ok {
		return unsafe.Slice(first, 1<<class)[:0]
	}
	return make([]T, 0, 1<<class)
}

// Put takes s back. The caller has cleared any pointers in it.
func (p *Slices[T]) Put(s []T) {
	if cap(s) > 0 {
		p.classes[bits.Len(uint(cap(s)))-1].Put(unsafe.SliceData(s))
	}
}

// Grow returns s with room for n more elements, recycling s if it had to move.
func (p *Slices[T]) Grow(s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	grown := append(p.Get(len(s)+n), s...)
	clear(s)
	p.Put(s)
	return grown
}
