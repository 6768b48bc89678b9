package storage

import (
	"bytes"
	"math/bits"
)

// pageSpan is how many consecutive positions of a lane one page covers.
const pageSpan = 256

// ref is how an index refers to a message. Ids rise with every message stored
// and do not change when it moves, so that rewriting a segment touches no index.
type ref struct {
	id, size uint64
	// envelope is the part of size that is not the body.
	envelope uint64
}

// weight is what one placement adds to its segment: the message, and about what
// its checksum, table entry and placement take.
func (r ref) weight() int64 { return int64(r.size) + 24 }

// bitmap has a bit for each position in a page.
type bitmap [pageSpan / 64]uint64

var fullBitmap = span(0, pageSpan)

// span returns the bitmap of from <= i < to.
func span(from, to uint64) (b bitmap) {
	for w := range b {
		low := uint64(w) * 64
		if start, end := max(from, low), min(to, low+64); start < end {
			b[w] = (1<<(end-start) - 1) << (start - low)
		}
	}
	return b
}

func (b *bitmap) set(i uint8)      { b[i/64] |= 1 << (i % 64) }
func (b *bitmap) unset(i uint8)    { b[i/64] &^= 1 << (i % 64) }
func (b *bitmap) has(i uint8) bool { return b[i/64]&(1<<(i%64)) != 0 }

func (b bitmap) without(other bitmap) bitmap {
	for w := range b {
		b[w] &^= other[w]
	}
	return b
}

func (b bitmap) count() (n int) {
	for _, word := range b {
		n += bits.OnesCount64(word)
	}
	return n
}

// page is a piece of a lane's index. Its bitmaps stay in memory, so that
// removing, counting and testing a position never read the disk.
type page struct {
	number uint64
	// live marks the messages that are in the lane. weighed also marks those
	// removed since the last checkpoint, which their segments still count.
	live, weighed bitmap
	// entries is a sequence of (position u8, id delta, size delta, envelope), in the order
	// of arrival. It is in memory if stored is 0, and in that blob otherwise.
	entries []byte
	stored  key
	last    ref
}

// add needs the entries in memory.
func (p *page) add(position uint8, r ref) {
	p.entries = appendDelta(append(p.entries, position), p.last.id, r.id)
	p.entries = appendUints(appendDelta(p.entries, p.last.size, r.size), r.envelope)
	p.last = r
	p.live.set(position)
	p.weighed.set(position)
}

// adopt makes a copy of entries the page's own.
func (p *page) adopt(entries decoder) {
	p.entries, p.stored = bytes.Clone(entries), 0
	eachEntry(entries, func(_ uint8, r ref) { p.last = r })
}

// visit passes on every entry, removed ones too.
func (p *page) visit(v *values, visit func(position uint8, r ref)) error {
	if p.stored == 0 {
		eachEntry(p.entries, visit)
		return nil
	}
	return v.viewSealed(p.stored, func(entries decoder) { eachEntry(entries, visit) })
}

func eachEntry(entries decoder, visit func(position uint8, r ref)) {
	var r ref
	for entries.more() {
		position := entries.byte()
		r.id = entries.delta(r.id)
		r.size = entries.delta(r.size)
		r.envelope = entries.uint()
		visit(position, r)
	}
}

// trim forgets the removed entries of a page that is in memory.
func (p *page) trim() {
	old := *p
	*p = page{number: p.number}
	eachEntry(old.entries, func(position uint8, r ref) {
		if old.live.has(position) {
			p.add(position, r)
		}
	})
}
