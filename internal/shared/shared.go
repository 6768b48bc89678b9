// Package shared lets those who want the same large value at the same time have one copy.
package shared

import (
	"runtime"
	"sync"
	"weak"
)

// Values remembers the values that are still in use somewhere. The zero value is ready for use.
type Values[K comparable, V any] struct {
	mu   sync.Mutex
	held map[K]weak.Pointer[V]
}

// Get returns the value of a key, which it makes if there is none.
func (s *Values[K, V]) Get(key K, create func() (*V, error)) (*V, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value := s.held[key].Value(); value != nil {
		return value, nil
	}
	value, err := create()
	if err != nil {
		return nil, err
	}
	if s.held == nil {
		s.held = map[K]weak.Pointer[V]{}
	}
	s.held[key] = weak.Make(value)
	runtime.AddCleanup(value, s.forget, key)
	return value, nil
}

func (s *Values[K, V]) forget(key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[key].Value() == nil {
		delete(s.held, key)
	}
}
