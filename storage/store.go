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
	"os"
	"sync"
	"time"

	"github.com/warrenmq/warren/core/journal"
)

// Options configure a Store.
type Options struct {
	// Dir is the data directory, which is created if need be.
	Dir string
	// MaxMessageSize is the largest body that will be committed.
	MaxMessageSize int64
	// DiskFreeLimit is the free space under which publishers are blocked, and
	// garbage is therefore collected at any cost. Less than 64 MiB counts as that.
	DiskFreeLimit int64
	Log           *slog.Logger
	// Synced, unless it is nil, hears how long each commit took to write and sync.
	Synced func(time.Duration)

	// unfinished is for fill, which takes only a directory that is unused.
	unfinished bool
}

// valueHeadroom is what a value may hold beside the largest body: its
// properties, and its placements in millions of queues.
const valueHeadroom = 32 << 20

// Store implements journal.Store. Lock order: writing, reading, index.
type Store struct {
	dir    *directory
	values *values
	log    *slog.Logger
	synced func(time.Duration)
	large  largeMessages
	pins   pins

	// writing is held for a commit or a checkpoint. Only its holder changes
	// anything below, and so it needs no other lock to look.
	writing sync.Mutex
	// reading is shared for the length of a Read, so that a checkpoint can wait
	// for those who may still use what it is about to delete.
	reading sync.RWMutex
	closed  bool
	// index guards the lanes and segments of both shelves, and the definitions.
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
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := lockDirectory(o.Dir)
	if err != nil {
		return nil, err
	}
	s := newStore(dir, o)
	if err := s.start(o.unfinished); err != nil {
		return nil, errors.Join(err, dir.close())
	}
	return s, nil
}

func newStore(dir *directory, o Options) *Store {
	v := &values{
		dir: dir, largest: o.MaxMessageSize + valueHeadroom, log: badgerLog{log: o.Log, dir: dir},
		room: &room{dir: dir, log: o.Log, limit: max(o.DiskFreeLimit, leastFreeLimit)},
	}
	return &Store{
		dir: dir, values: v, log: o.Log, synced: o.Synced,
		durable: newShelf(v, kindDurableSegment), spilled: newShelf(v, kindOther),
		definitions: definitions{changed: map[string][]byte{}},
		nextLog:     1, nextBlob: firstBlobKey,
	}
}

func (s *Store) start(unfinished bool) error {
	if err := s.values.room.check(startingRoom); err != nil {
		return err
	}
	err := s.dir.readFormat()
	if errors.Is(err, errUnused) {
		err = s.dir.create(unfinished)
	} else if err == nil && unfinished {
		err = errors.New("it holds data already")
	}
	if err != nil {
		return err
	}
	survey := takeSurvey(s.dir)
	s.values.survey = survey
	if err := s.recover(); err != nil {
		return err
	}
	if err := s.values.open(); err != nil {
		return err
	}
	for _, finding := range survey.doubts.list() {
		s.log.Warn("an unfinished write was dropped", "found", finding)
	}
	return nil
}

// Commit implements journal.Store. It waits while the disk is full.
func (s *Store) Commit(batch *journal.Batch) error {
	// Waiting out here lets a checkpoint free space meanwhile.
	err := s.values.room.awaitBytes(int64(weigh(batch.Durable.Placements) + weigh(batch.Spilled.Placements)))
	s.writing.Lock()
	defer s.writing.Unlock()
	s.failure = cmp.Or(s.failure, err)
	if s.failure == nil {
		s.failure = s.commit(batch)
	}
	return s.failure
}

func (s *Store) commit(batch *journal.Batch) error {
	w := &s.segments
	w.nextKey = &s.nextLog
	s.durable.encode(w, &batch.Durable)
	for _, d := range batch.Definitions {
		w.addDefinition(d)
	}
	writes := w.finish()
	logged := len(writes)

	// Spilled removals are not written: nothing will ever replay them.
	w.nextKey = &s.nextBlob
	s.spilled.encode(w, &journal.Changes{Placements: batch.Spilled.Placements})
	writes = append(writes, w.finish()...)
	defer recycle(writes)

	if len(writes) > 0 {
		began := time.Now()
		if err := s.values.commit(writes); err != nil {
			return fmt.Errorf("committing: %w", err)
		}
		if s.synced != nil {
			s.synced(time.Since(began))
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

// BeginStop makes whatever waits for disk space, now or later, fail with
// ErrDiskFull. It must come before anything that waits for a commit to end.
func (s *Store) BeginStop() { s.values.room.stopping.Store(true) }

// Close takes a checkpoint, so that the next start has nothing to replay. After
// ErrDiskFull, the directory cannot be opened again by the same process.
func (s *Store) Close() error {
	s.BeginStop()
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
