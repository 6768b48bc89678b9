package management

import (
	"encoding/binary"
	"iter"
	"slices"
)

// sampleInterval is in seconds, as are the times of samples, which are multiples of it.
const sampleInterval = 5

// retention says that samples up to an age are kept a step apart.
var retention = []struct{ age, step int64 }{{600, sampleInterval}, {3600, 60}, {8 * 3600, 600}, {24 * 3600, 1800}}

// thinEvery is how many samples a series takes before it drops the old ones that are too close.
const thinEvery = 16

// point is a time, and then the values that hold from that time on.
type point []int64

// series is the history of some numbers. It has a point only where one of them has changed,
// and before the first they were all zero.
type series struct {
	latest point
	// earlier has how each point differs from the one after it, as varints and newest first.
	earlier []byte
	added   int
}

// add ignores values that have not changed.
func (s *series) add(at int64, values []int64) {
	if s.latest != nil && slices.Equal(s.latest[1:], values) {
		return
	}
	next := append(point{at}, values...)
	if s.latest != nil {
		s.earlier = slices.Insert(s.earlier, 0, appendDifference(nil, next, s.latest)...)
	}
	if s.latest, s.added = next, s.added+1; s.added%thinEvery == 0 {
		s.thin()
	}
}

func appendDifference(encoded []byte, later, earlier point) []byte {
	for i := range later {
		encoded = binary.AppendVarint(encoded, later[i]-earlier[i])
	}
	return encoded
}

// points goes back in time. Each is valid until the next.
func (s *series) points() iter.Seq[point] {
	return func(yield func(point) bool) {
		for p, rest := slices.Clone(s.latest), s.earlier; p != nil && yield(p) && len(rest) > 0; {
			for i := range p {
				difference, size := binary.Varint(rest)
				p[i], rest = p[i]-difference, rest[size:]
			}
		}
	}
}

// thin keeps the points that give the values at the multiples of each age's step.
func (s *series) thin() {
	var earlier []byte
	kept, now := slices.Clone(s.latest), s.latest[0]
	for p := range s.points() {
		tier := slices.IndexFunc(retention, func(r struct{ age, step int64 }) bool { return now-kept[0] <= r.age+r.step })
		if tier < 0 {
			break
		}
		// The point holds until the one after it, so it matters if a multiple lies between them.
		if step := retention[tier].step; (kept[0]-1)/step*step >= p[0] {
			earlier = appendDifference(earlier, kept, p)
			copy(kept, p)
		}
	}
	s.earlier = earlier
}

// addTo adds to each point the values at its time. They must be newest first.
func (s *series) addTo(sums []point) {
	for p := range s.points() {
		for ; len(sums) > 0 && sums[0][0] >= p[0]; sums = sums[1:] {
			addValues(sums[0][1:], p[1:])
		}
		if len(sums) == 0 {
			return
		}
	}
}

func addValues(sums, values []int64) {
	for i, value := range values {
		sums[i] += value
	}
}
