package storage

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/warrenmq/warren/core/journal"
)

// minStoredPage is the size under which a page's entries are not worth a key,
// and stay in memory and in the snapshot.
const minStoredPage = 256

// checkpoint writes the index, so that the log before it need not be replayed,
// and deletes what nothing needs any more. All that it writes goes under new
// keys, so a crash before the new root leaves the old checkpoint whole.
func (s *Store) checkpoint() error {
	s.upkeep.beginCheckpoint()
	for _, shelf := range []*shelf{s.durable, s.spilled} {
		s.release(shelf)
		if err := errors.Join(s.storePages(shelf), s.compact(shelf)); err != nil {
			return fmt.Errorf("checkpoint: %w", err)
		}
	}
	if err := s.writeRoot(); err != nil {
		return fmt.Errorf("checkpoint: %w", err)
	}
	return nil
}

// release takes removed messages off their segments' weights, and retires the
// pages and segments that are left with nothing.
func (s *Store) release(shelf *shelf) {
	for i := range shelf.segments {
		shelf.segments[i].draining = false
	}
	for id, l := range shelf.lanes {
		changed := l.ended
		for i := range l.pages {
			if p := &l.pages[i]; p.live != p.weighed {
				changed = true
				if err := shelf.unweigh(p); err != nil {
					s.log.Error("some disk space cannot be freed", "error", err)
				}
			}
		}
		if changed {
			s.index.Lock()
			shelf.tidy(id, l)
			s.index.Unlock()
		}
	}
	s.index.Lock()
	defer s.index.Unlock()
	shelf.segments = slices.DeleteFunc(shelf.segments, func(g segment) bool {
		if g.weight == 0 {
			shelf.retire(g.key, g.size)
		}
		return g.weight == 0
	})
}

func (s *shelf) unweigh(p *page) error {
	removed := p.weighed.without(p.live)
	return p.visit(s.values, func(position uint8, r ref) {
		if removed.has(position) {
			g := s.segmentOf(r.id)
			g.weight -= r.weight()
			g.draining = true
		}
	})
}

func (s *shelf) tidy(id journal.Lane, l *lane) {
	for i := range l.pages {
		if p := &l.pages[i]; p.live != p.weighed && p.stored == 0 {
			p.trim()
		} else {
			p.weighed = p.live
		}
	}
	l.pages = slices.DeleteFunc(l.pages, func(p page) bool {
		if p.live == (bitmap{}) && p.stored != 0 {
			s.retire(p.stored, 0)
		}
		return p.live == bitmap{}
	})
	if l.ended {
		delete(s.lanes, id)
	} else if len(l.pages) <= cap(l.pages)/4 {
		l.pages = append([]page(nil), l.pages...)
	}
}

// storePages moves the entries of pages that have stopped growing out of memory.
func (s *Store) storePages(shelf *shelf) error {
	var pages []*page
	var writes []write
	for _, l := range shelf.lanes {
		for i := range l.pages {
			if p := &l.pages[i]; len(p.entries) >= minStoredPage && p.number < l.next/pageSpan {
				pages, writes = append(pages, p), append(writes, s.newBlob(bytes.Clone(p.entries)))
			}
		}
	}
	if err := s.values.commitInOrder(writes); err != nil {
		return err
	}
	s.index.Lock()
	defer s.index.Unlock()
	for i, p := range pages {
		p.entries, p.stored = nil, writes[i].key
	}
	return nil
}

func (s *Store) newBlob(data []byte) write {
	s.nextBlob++
	return write{key: s.nextBlob - 1, value: seal(uint64(s.nextBlob-1), data, 0)}
}

func (s *Store) writeRoot() error {
	snapshot := partWriter{store: s}
	s.durable.writeSnapshot(&snapshot)
	if err := snapshot.replace(&s.snapshot); err != nil {
		return err
	}
	if len(s.definitions.changed) > 0 {
		merged := partWriter{store: s, kind: kindDefinitions}
		err := s.definitions.each(s.values, func(d journal.Definition) {
			merged.add(seal(s.dir.mark.seed(), appendDefinition(merged.part, d), len(merged.part)))
		})
		if err != nil {
			return err
		}
		parts := s.definitions.parts
		if err := merged.replace(&parts); err != nil {
			return err
		}
		s.index.Lock()
		s.definitions = definitions{parts: parts, changed: map[string][]byte{}}
		s.index.Unlock()
	}

	r := root{s.nextLog, s.nextBlob, s.durable.nextID, s.snapshot, s.definitions.parts}
	writes := []write{{key: rootKey, value: r.encode()}}
	for _, shelf := range []*shelf{s.durable, s.spilled} {
		free, kept, keptBytes := s.pins.sift(shelf.retired, s.values.room.isLow)
		for _, k := range free {
			writes = append(writes, write{key: k})
		}
		s.upkeep.garbage += shelf.retiredBytes - keptBytes
		s.upkeep.untidy = s.upkeep.untidy || len(kept) > 0
		shelf.retired, shelf.retiredBytes = kept, keptBytes
	}
	s.awaitReaders()
	return s.values.commitInOrder(writes)
}

// awaitReaders waits for the reads that began before now.
func (s *Store) awaitReaders() {
	s.reading.Lock()
	defer s.reading.Unlock()
}

// partWriter stores a long sequence of records as blobs of bounded size.
type partWriter struct {
	store *Store
	kind  kind
	part  []byte
	keys  []key
	err   error
}

// add takes back part, to which the caller has appended one record.
func (w *partWriter) add(part []byte) {
	if w.part = part; len(part) >= segmentTarget {
		w.endPart()
	}
}

func (w *partWriter) endPart() {
	if len(w.part) > 0 && w.err == nil {
		blob := w.store.newBlob(w.part)
		blob.kind, blob.asOf = w.kind, w.store.nextLog
		w.keys, w.err = append(w.keys, blob.key), w.store.values.commit([]write{blob})
		w.store.upkeep.noteSnapshot(len(blob.value))
	}
	w.part = w.part[:0]
}

// replace finishes the sequence, and retires the one that it replaces.
func (w *partWriter) replace(parts *[]key) error {
	w.endPart()
	for _, k := range *parts {
		w.store.durable.retire(k, 0)
	}
	*parts = w.keys
	return w.err
}
