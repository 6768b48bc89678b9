package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/warrenmq/warren/core/journal"
)

// fillBatch is about how many bytes a filler commits at a time.
const fillBatch = 4 << 20

// filler puts what a salvage or a restore has read into a new store. After its
// first error it does nothing.
type filler struct {
	store *Store
	batch journal.Batch
	size  int
	err   error
}

func checkVacant(path, verb string) error {
	if path == "" {
		return fmt.Errorf("cannot %s into a directory with an empty name", verb)
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && !isEmpty(path) {
		return fmt.Errorf("cannot %s into %q: it is not an empty directory", verb, path)
	}
	return nil
}

// fill makes a data directory, which every start refuses until all of work is safe.
// If that fails, it takes away what it has made.
func fill(o Options, work func(*filler) error) error {
	if _, err := os.Stat(o.Dir); err != nil {
		defer os.Remove(o.Dir) // which does nothing to one that has been filled
	}
	o.unfinished = true
	s, err := Open(o)
	if err != nil {
		return err
	}
	s.BeginStop() // a full disk is an error here
	f := filler{store: s}
	if err = work(&f); err == nil {
		f.commit()
	}
	if err = cmp.Or(err, f.err, s.Close()); err != nil {
		return errors.Join(err, s.dir.abandon())
	}
	return s.dir.finish()
}

func (f *filler) commit() {
	if f.err == nil {
		f.err = f.store.Commit(&f.batch)
	}
	f.batch, f.size = journal.Batch{}, 0
}

func (f *filler) makeRoom(size int) {
	if f.size >= fillBatch {
		f.commit()
	}
	f.size += size
}

// place stores a message once if its placements come together.
func (f *filler) place(p journal.Placement) {
	if last := f.batch.Durable.Placements; len(last) == 0 || last[len(last)-1].Message != p.Message {
		f.makeRoom(p.Message.Size())
	}
	f.batch.Durable.Placements, f.size = append(f.batch.Durable.Placements, p), f.size+itemCost
}

func (f *filler) define(d journal.Definition) {
	f.makeRoom(len(d.Key) + len(d.Value) + itemCost)
	f.batch.Definitions = append(f.batch.Definitions, d)
}

// skipTo keeps a lane's positions below next from being used again, since definitions
// speak of positions.
func (f *filler) skipTo(id journal.Lane, next uint64) {
	f.store.writing.Lock()
	defer f.store.writing.Unlock()
	l := f.store.durable.laneFor(id)
	l.next = max(l.next, next)
}
