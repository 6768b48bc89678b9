package storage

import (
	"encoding/binary"

	"github.com/warrenmq/warren/core/journal"
)

// A snapshot is the durable shelf's index, as a sequence of these records. The
// pages of a lane follow it.
const (
	recordSegment = iota // first id, key, size, weight
	recordLane           // lane, next position
	recordPage           // number, live positions, then a blob's key or 0 and the entries
)

// root names the last checkpoint. Writing it is what makes that checkpoint count.
type root struct {
	// nextLog is the first log value that the checkpoint does not cover.
	nextLog, nextBlob     key
	nextID                uint64
	snapshot, definitions []key
}

func (r *root) encode() []byte {
	value := appendUints(nil, uint64(r.nextLog), uint64(r.nextBlob), r.nextID)
	for _, keys := range [][]key{r.snapshot, r.definitions} {
		value = appendUints(value, uint64(len(keys)))
		for _, k := range keys {
			value = appendUints(value, uint64(k-firstBlobKey))
		}
	}
	return seal(uint64(rootKey), value, 0)
}

func (r *root) decode(d decoder) {
	r.nextLog, r.nextBlob, r.nextID = key(d.uint()), key(d.uint()), d.uint()
	for _, keys := range []*[]key{&r.snapshot, &r.definitions} {
		for range d.uint() {
			*keys = append(*keys, firstBlobKey+key(d.uint()))
		}
	}
}

// writeSnapshot needs a shelf that was just released, in which live is weighed.
func (s *shelf) writeSnapshot(w *partWriter) {
	for _, g := range s.segments {
		w.add(appendUints(append(w.part, recordSegment), g.firstID, uint64(g.key), uint64(g.size), uint64(g.weight)))
	}
	for id, l := range s.lanes {
		w.add(appendUints(append(w.part, recordLane), uint64(id), l.next))
		for i := range l.pages {
			p := &l.pages[i]
			record := appendUints(appendBitmap(appendUints(append(w.part, recordPage), p.number), p.live), uint64(p.stored))
			if p.stored == 0 {
				record = appendSized(record, p.entries)
			}
			w.add(record)
		}
	}
}

func (s *shelf) readSnapshot(parts []key) error {
	var l *lane
	for _, part := range parts {
		err := s.values.viewSealed(part, func(d decoder) {
			for d.more() {
				switch d.byte() {
				case recordSegment:
					s.segments = append(s.segments,
						segment{firstID: d.uint(), key: key(d.uint()), size: int64(d.uint()), weight: int64(d.uint())})
				case recordLane:
					l = s.laneFor(journal.Lane(d.uint()))
					l.next = d.uint()
				case recordPage:
					p := page{number: d.uint(), live: readBitmap(&d), stored: key(d.uint())}
					if p.weighed = p.live; p.stored == 0 {
						p.adopt(d.sized())
					}
					l.pages = append(l.pages, p)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// appendBitmap writes two bits for each word (empty, full or mixed), and then
// the mixed words. Most are full or empty.
func appendBitmap(dst []byte, b bitmap) []byte {
	kinds := len(dst)
	dst = append(dst, 0)
	for i, word := range b {
		switch word {
		case 0:
		case fullBitmap[i]:
			dst[kinds] |= 1 << (2 * i)
		default:
			dst[kinds] |= 2 << (2 * i)
			dst = binary.LittleEndian.AppendUint64(dst, word)
		}
	}
	return dst
}

func readBitmap(d *decoder) (b bitmap) {
	kinds := d.byte()
	for i := range b {
		switch kinds >> (2 * i) & 3 {
		case 1:
			b[i] = fullBitmap[i]
		case 2:
			b[i] = binary.LittleEndian.Uint64(d.take(8))
		}
	}
	return b
}
