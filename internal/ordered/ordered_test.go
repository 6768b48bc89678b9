package ordered

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDequeAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	// The two share a pool, so memory that is recycled too soon shows in the other.
	var deques [2]Deque[int]
	var models [2][]int
	for step := range 5000 {
		d, want := &deques[step%2], &models[step%2]
		switch n := random.IntN(d.Len() + 1); random.IntN(6) {
		case 0, 1:
			d.Drop(n)
			*want = (*want)[n:]
		case 2:
			d.Truncate(n)
			*want = (*want)[:n]
		case 3:
			d.Reserve(n)
		default:
			for i := range random.IntN(1 << random.IntN(9)) {
				d.Push(step<<8 + i)
				*want = append(*want, step<<8+i)
			}
		}
		if !slices.Equal(d.Items(), *want) || d.Len() != len(*want) || d.Len() > 0 && *d.Front() != (*want)[0] {
			t.Fatalf("step %d: the deque is %v, want %v", step, d.Items(), *want)
		}
		if d.Len() == 0 && cap(d.items) > 0 {
			t.Fatalf("step %d: an empty deque keeps room for %d", step, cap(d.items))
		}
	}
}

func TestWindowAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var w Window[int]
	want, next := map[uint64]int{}, uint64(40)
	for step := range 5000 {
		key := next - random.Uint64N(40)
		value, present := want[key]
		if got := w.Get(key); (got != nil) != present || present && *got != value {
			t.Fatalf("step %d: Get(%d) is wrong", step, key)
		}
		switch {
		case step%1000 == 0:
			w.Clear()
			clear(want)
		case random.IntN(5) == 0:
			next += 1 + random.Uint64N(4)/3
			w.Push(next, step)
			want[next] = step
		default:
			if got, found := w.Remove(key); got != value || found != present {
				t.Fatalf("step %d: Remove(%d) gave %d, %v", step, key, got, found)
			}
			delete(want, key)
		}
		var keys []uint64
		for key := range w.All() {
			keys = append(keys, key)
		}
		first, some := w.First()
		if !slices.Equal(keys, slices.Sorted(maps.Keys(want))) || w.Len() != len(want) || some != (len(keys) > 0) || some && first != keys[0] {
			t.Fatalf("step %d: the window has %v, first %d, want %v", step, keys, first, want)
		}
	}
}

func TestAnOldValueDoesNotPinAWindow(t *testing.T) {
	var w Window[int]
	for key := range uint64(10_000) {
		if w.Push(key, 0); key > 0 {
			w.Remove(key)
		}
	}
	if room := cap(w.slots.items); room > 128 {
		t.Errorf("one value keeps room for %d", room)
	}
}
