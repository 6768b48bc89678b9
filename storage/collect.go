package storage

import (
	"errors"
	"os"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/y"
)

// anyGarbage is the share of a file that Badger is to ask for: pickFile has decided already.
const anyGarbage = 1e-9

// sentinel is the key that flush drops. The log will never count up to it.
var sentinel = []byte("sentinel!")

var errSpared = errors.New("a recent log was left for the next collection")

// spareRecentLogs is for a busy store. What is alive in the logs that it has just finished will
// mostly be gone by the next collection, and moving it now would only pause commits.
func (v *values) spareRecentLogs(spare bool) {
	if v.sparedFrom = 0; spare {
		v.sparedFrom = max(v.dir.newest(".vlog"), 3) - 2
	}
}

// flush moves recent deletions from memory into a compaction, which is the only
// way in which Badger learns of garbage. It counts as a write. Dropping a prefix
// is the one call that forces it.
func (v *values) flush() error {
	if err := v.update(nil, func(txn *badger.Txn) error { return txn.Set(sentinel, nil) }); err != nil {
		return err
	}
	return v.db.DropPrefix(sentinel)
}

// collect frees the files that flush showed to be mostly garbage, until stop is
// closed. It must not run beside flush. It does not
// wait for room, since a file that needs less may be about to come up.
func (v *values) collect(stop <-chan struct{}) error {
	err := v.room.check(headroom)
	if err == nil {
		err = v.db.Flatten(1)
	}
	for err == nil {
		select {
		case <-stop:
			return nil
		default:
			err = v.collectFile()
		}
	}
	if errors.Is(err, badger.ErrNoRewrite) {
		return nil
	}
	return err
}

func (v *values) collectFile() error {
	number, live, err := v.pickFile()
	if number == 0 {
		return err
	}
	if v.log.mended = number; v.isDead(number) {
		if err := v.blank(number); err != nil {
			return err
		}
		live = 0
	} else if v.sparedFrom != 0 && number >= v.sparedFrom {
		return errSpared
	}
	paused, err := v.rewriteFile(number, live)
	// Commits get as long to catch up, unless publishers wait for the space.
	if !v.room.isLow() {
		time.Sleep(paused)
	}
	return err
}

// pickFile returns the log that Badger will collect next, or 0. It waits for a commit in
// progress, which may have filled that log and not yet told the tree.
func (v *values) pickFile() (number uint32, live int64, err error) {
	v.updating.Lock()
	defer v.updating.Unlock()
	number, garbage, live, older, err := v.dir.mostGarbage()
	switch end, _, endErr := v.logEnds(); {
	case err != nil || endErr != nil:
		return 0, 0, errors.Join(err, endErr)
	case number == 0 || v.log.wedged.Load():
	case valueLogName(number) == end.name:
		// Badger never collects the log that it writes, and only a start makes it
		// begin another. That is worth a pause if publishers wait for the space, or if
		// it stands in the way of others: Badger tries only the one with the most.
		if garbage >= max(end.offset-garbage, collectLowBytes) && v.room.isLow() || older >= collectBytes {
			return 0, 0, v.reopen()
		}
	case garbage+older >= live: // one that is mostly alive may stand in the way too
		return number, live, nil
	}
	return 0, 0, badger.ErrNoRewrite
}

// isDead mends a value log, and reports whether the tree has none of its entries, in any version of a key.
func (v *values) isDead(number uint32) bool {
	dead := true
	return v.log.mend(number, func(e entry) {
		if dead {
			version := y.ParseTs(e.key)
			txn := v.db.NewTransactionAt(version, false)
			defer txn.Discard()
			item, err := txn.Get(y.ParseKey(e.key))
			dead = errors.Is(err, badger.ErrKeyNotFound) || err == nil && item.Version() != version
		}
	}) && dead
}

// blank frees a log's blocks while commits go on, and leaves Badger nothing to read in it.
// It keeps its size, since Badger has it mapped.
func (v *values) blank(number uint32) error {
	v.awaitReads() // a backup that has lost its pins may have found a value there
	path := v.dir.join(valueLogName(number))
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return errors.Join(os.Truncate(path, valueLogHeader), os.Truncate(path, info.Size()))
}

func (v *values) awaitReads() {
	v.opening.Lock()
	defer v.opening.Unlock()
}

// rewriteFile has Badger move what is alive in a file, and delete it. It returns how long it kept commits waiting.
func (v *values) rewriteFile(number uint32, live int64) (paused time.Duration, err error) {
	v.updating.Lock()
	began := time.Now()
	v.log.moved = sync.OnceFunc(func() {
		paused = time.Since(began)
		v.updating.Unlock()
	})
	// A compaction may have put another file first since.
	first, _, itsLive, _, err := v.dir.mostGarbage()
	if first != number {
		live = itsLive
	}
	if err == nil {
		err = v.room.check(live + collectionHeadroom)
	}
	if err == nil {
		err = v.reserve(live, live/valueThreshold*entryOverhead)
	}
	if err == nil {
		err = v.db.RunValueLogGC(anyGarbage)
	}
	v.log.moved()
	return paused, err
}

func (v *values) reopen() error {
	if err := v.room.check(headroom); err != nil {
		return err
	}
	v.opening.Lock()
	defer v.opening.Unlock()
	if v.notReopened = errors.Join(v.db.Close(), v.dir.shieldValueLog()); v.notReopened == nil {
		v.notReopened = v.openBadger()
	}
	return v.notReopened
}
