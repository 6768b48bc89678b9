package storage

import (
	"encoding/binary"
	"fmt"
	"sort"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/internal/pool"
)

// A segment is a value that holds messages, and the effects of a commit:
//
//	records   each a message and its own checksum, so that it can be read alone
//	table     for each message, in order of id: id u64, end of its record u32
//	effects   for each message its envelope's size and placements, then removals and definitions
//	footer    messages u32, start of table u32, checksum of table to here
//
// Recovery and compaction go by the table and effects, and skip the records.
const (
	tableEntrySize = 12
	footerSize     = 8 + checksumSize
	// segmentTarget is the size past which a commit goes on in another value.
	// It bounds the cost of rewriting one.
	segmentTarget = 1 << 20
)

// The effects that follow the placements.
const (
	effectRemove = iota
	effectDefine
	effectUndefine
)

// segmentWriter encodes a run of segments. Messages come before other effects.
type segmentWriter struct {
	nextKey *key
	kind    kind
	// expected is roughly how many bytes are to come, to size buffers by.
	expected int
	written  []write

	records, table, effects []byte
	lane                    uint64 // the last one in effects; the next is a delta
}

func (w *segmentWriter) addMessage(id, envelope uint64, encoded []byte, placements []journal.Placement) {
	w.makeRoom(len(encoded))
	start := len(w.records)
	w.records = pool.Bytes.Grow(w.records, len(encoded)+checksumSize)
	w.records = seal(id, append(w.records, encoded...), start)
	w.table = binary.LittleEndian.AppendUint64(w.table, id)
	w.table = binary.LittleEndian.AppendUint32(w.table, uint32(len(w.records)))
	w.effects = appendUints(w.effects, envelope, uint64(len(placements)))
	for _, p := range placements {
		w.addLane(p.Lane)
		w.effects = appendUints(w.effects, p.Seq)
	}
}

func (w *segmentWriter) addRemoval(r journal.Removal) {
	w.makeRoom(0)
	w.effects = append(w.effects, effectRemove)
	w.addLane(r.Lane)
	w.effects = appendUints(w.effects, r.From, r.To-r.From)
}

func (w *segmentWriter) addDefinition(d journal.Definition) {
	w.makeRoom(len(d.Key) + len(d.Value))
	if d.Value == nil {
		w.effects = appendSized(append(w.effects, effectUndefine), d.Key)
	} else {
		w.effects = appendDefinition(append(w.effects, effectDefine), d)
	}
}

func (w *segmentWriter) addLane(lane journal.Lane) {
	w.effects = appendDelta(w.effects, w.lane, uint64(lane))
	w.lane = uint64(lane)
}

func (w *segmentWriter) makeRoom(n int) {
	// The slack keeps a full segment within a buffer of segmentTarget bytes.
	const slack = 256
	if len(w.records)+len(w.table)+len(w.effects)+n+slack > segmentTarget {
		w.endSegment()
	}
	if w.records == nil {
		w.records = pool.Bytes.Get(max(n+slack, min(w.expected, segmentTarget)))
	}
}

func (w *segmentWriter) endSegment() {
	if len(w.effects) == 0 {
		return
	}
	tableStart := len(w.records)
	value := pool.Bytes.Grow(w.records, len(w.table)+len(w.effects)+footerSize+tagSize)
	value = append(append(value, w.table...), w.effects...)
	value = binary.LittleEndian.AppendUint32(value, uint32(len(w.table)/tableEntrySize))
	value = binary.LittleEndian.AppendUint32(value, uint32(tableStart))
	w.written = append(w.written, write{key: *w.nextKey, value: seal(uint64(*w.nextKey), value, tableStart), kind: w.kind})
	*w.nextKey++
	w.expected -= len(value)
	w.records, w.table, w.effects, w.lane = nil, w.table[:0], w.effects[:0], 0
}

// finish returns the segments, whose buffers belong to pool.Bytes. The writer
// can then start another run.
func (w *segmentWriter) finish() []write {
	w.endSegment()
	written := w.written
	w.written = nil
	return written
}

func recycle(writes []write) {
	for _, w := range writes {
		pool.Bytes.Put(w.value)
	}
}

// segmentView reads a segment in place.
type segmentView struct {
	records, table, effects []byte
}

// viewSegment checks no more than the bounds. That is enough for message,
// whose own checksum also exposes a damaged table.
func viewSegment(value []byte) (segmentView, error) {
	if len(value) < footerSize {
		return segmentView{}, ErrDamaged
	}
	footer := len(value) - footerSize
	tableStart := int(binary.LittleEndian.Uint32(value[footer+4:]))
	tableEnd := tableStart + int(binary.LittleEndian.Uint32(value[footer:]))*tableEntrySize
	if tableEnd > footer {
		return segmentView{}, ErrDamaged
	}
	return segmentView{value[:tableStart], value[tableStart:tableEnd], value[tableEnd:footer]}, nil
}

// verifySegment is viewSegment for those who go on to read the effects.
func verifySegment(k key, value []byte) (segmentView, error) {
	s, err := viewSegment(value)
	if err == nil {
		_, err = unseal(uint64(k), value[len(s.records):])
	}
	return s, err
}

func (s segmentView) count() int { return len(s.table) / tableEntrySize }

func (s segmentView) id(i int) uint64 { return binary.LittleEndian.Uint64(s.table[i*tableEntrySize:]) }

func (s segmentView) bounds(i int) (start, end int) {
	if i > 0 {
		start = int(binary.LittleEndian.Uint32(s.table[i*tableEntrySize-4:]))
	}
	return start, int(binary.LittleEndian.Uint32(s.table[i*tableEntrySize+8:]))
}

// message returns the encoded message with that id.
func (s segmentView) message(id uint64) ([]byte, error) {
	if i, found := s.find(id); found {
		if start, end := s.bounds(i); start <= end && end <= len(s.records) {
			if encoded, err := unseal(id, s.records[start:end]); err == nil {
				return encoded, nil
			}
		}
	}
	return nil, fmt.Errorf("message %d: %w", id, ErrDamaged)
}

func (s segmentView) find(id uint64) (i int, found bool) {
	// Ids are consecutive until a segment is rewritten.
	if s.count() > 0 && id-s.id(0) < uint64(s.count()) && s.id(int(id-s.id(0))) == id {
		return int(id - s.id(0)), true
	}
	i = sort.Search(s.count(), func(i int) bool { return s.id(i) >= id })
	return i, i < s.count() && s.id(i) == id
}

// effectReader decodes a verified segment's effects, in their order.
type effectReader struct {
	segment segmentView
	rest    decoder
	lane    uint64
}

func (s segmentView) readEffects() effectReader { return effectReader{segment: s, rest: s.effects} }

// placements visits each placement of each message.
func (r *effectReader) placements(visit func(ref, journal.Lane, uint64)) {
	for i := range r.segment.count() {
		start, end := r.segment.bounds(i)
		message := ref{id: r.segment.id(i), size: uint64(end - start - checksumSize), envelope: r.rest.uint()}
		for range r.rest.uint() {
			r.lane = r.rest.delta(r.lane)
			visit(message, journal.Lane(r.lane), r.rest.uint())
		}
	}
}

// others visits the effects after the placements. Definitions are copies.
func (r *effectReader) others(remove func(journal.Removal), define func(journal.Definition)) {
	for r.rest.more() {
		switch r.rest.byte() {
		case effectRemove:
			r.lane = r.rest.delta(r.lane)
			from := r.rest.uint()
			remove(journal.Removal{Lane: journal.Lane(r.lane), From: from, To: from + r.rest.uint()})
		case effectDefine:
			define(readDefinition(&r.rest))
		case effectUndefine:
			define(journal.Definition{Key: string(r.rest.sized())})
		}
	}
}
