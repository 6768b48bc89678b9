// Package storage keeps the journal's batches in Badger.
//
// Each commit is one value in a log. The index of every lane follows in memory,
// and is written lazily, by checkpoints; recovery reads the last checkpoint and
// replays the log after it. docs/storage.md describes the format.
package storage

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/warrenmq/warren/core/journal"
)

// Options configure a Store.
type Options struct {
	// Dir is the data directory, which is created if need be.
	Dir string
	// MaxMessageSize is the largest body that will be committed.
	MaxMessageSize int64
	Log            *slog.Logger
}

// valueHeadroom is what a value may hold beside the largest body: its
// properties, and its placements in millions of queues.
const valueHeadroom = 32 << 20

// Store implements journal.Store. Lock order: writing, reading, index.
type Store struct {
	dir    *directory
	values *values
	log    *slog.Logger
	large  largeMessages

	// writing is held for a commit or a checkpoint. Only its holder changes
	// anything below, and so it needs no other lock to look.
	writing sync.Mutex
	// reading is shared for the length of a Read, so that a checkpoint can wait
	// for those who may still use what it is about to delete.
	reading sync.RWMutex
	closed  bool
	// index guards the lanes and segments of both shelves.
	index            sync.RWMutex
	durable, spilled *shelf

	definitions       definitions
	nextLog, nextBlob key
	segments          segmentWriter
	snapshot          []key // the last checkpoint's index
	upkeep            upkeep
	// failure is the first failed write. Nothing is written after it.
	failure error
}

// Open recovers the store in a data directory, or creates one.
func Open(o Options) (*Store, error) {
	s, err := open(o)
	if err != nil {
		return nil, fmt.Errorf("data directory %q: %w", o.Dir, err)
	}
	s.startUpkeep()
	return s, nil
}

func open(o Options) (*Store, error) {
	dir, err := openDirectory(o.Dir)
	if err != nil {
		return nil, err
	}
	v, err := openValues(dir.join(badgerDir), o.MaxMessageSize+valueHeadroom, o.Log)
	if err != nil {
		return nil, errors.Join(err, dir.close())
	}
	s := &Store{
		dir: dir, values: v, log: o.Log,
		durable: newShelf(v), spilled: newShelf(v),
		definitions: definitions{changed: map[string][]byte{}},
		nextLog:     1, nextBlob: firstBlobKey,
	}
	if err := s.recover(); err != nil {
		return nil, errors.Join(err, v.close(), dir.close())
	}
	return s, nil
}

// Commit implements journal.Store.
func (s *Store) Commit(batch *journal.Batch) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.failure == nil {
		s.failure = s.commit(batch)
	}
	return s.failure
}

func (s *Store) commit(batch *journal.Batch) error {
	w := &s.segments
	w.nextKey, w.expected = &s.nextLog, 0
	s.durable.encode(w, &batch.Durable)
	for _, d := range batch.Definitions {
		w.addDefinition(d)
	}
	writes := w.finish()
	logged := len(writes)

	// Spilled removals are not written: nothing will ever replay them.
	w.nextKey, w.expected = &s.nextBlob, 0
	s.spilled.encode(w, &journal.Changes{Placements: batch.Spilled.Placements})
	writes = append(writes, w.finish()...)
	defer recycle(writes)

	if len(writes) > 0 {
		if err := s.values.commit(writes); err != nil {
			return fmt.Errorf("committing: %w", err)
		}
	}
	if logged > 0 {
		if err := s.dir.attest(s.nextLog - 1); err != nil {
			return err
		}
	}
	s.upkeep.noteCommit(writes, len(batch.Durable.Removals)+len(batch.Spilled.Removals)+len(batch.Definitions) > 0)
	return s.apply(writes[:logged], writes[logged:], batch.Spilled.Removals)
}

func (s *Store) apply(logged, spilled []write, spilledRemovals []journal.Removal) (err error) {
	s.index.Lock()
	defer s.index.Unlock()
	for _, w := range logged {
		err = cmp.Or(err, s.durable.apply(w.key, w.value, s.definitions.apply))
	}
	for _, w := range spilled {
		err = cmp.Or(err, s.spilled.apply(w.key, w.value, nil))
	}
	for _, r := range spilledRemovals {
		s.spilled.remove(r)
	}
	return err
}

// Definitions implements journal.Store.
func (s *Store) Definitions(visit func(journal.Definition)) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.definitions.each(s.values, visit)
}

// Close takes a checkpoint, so that the next start has nothing to replay.
func (s *Store) Close() error {
	s.stopUpkeep()
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.failure == nil {
		s.failure = s.checkpoint()
	}
	s.reading.Lock()
	defer s.reading.Unlock()
	s.closed = true
	return cmp.Or(s.failure, s.values.close(), s.dir.close())
}
