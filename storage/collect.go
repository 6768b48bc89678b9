package storage

import (
	"errors"

	"github.com/dgraph-io/badger/v4"
)

// sentinel is the key that flush drops. The log will never count up to it.
var sentinel = []byte("sentinel!")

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
// closed. Writes go on between files. It must not run beside flush. It does not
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
	v.updating.Lock()
	defer v.updating.Unlock()
	number, garbage, live, older, err := v.dir.mostGarbage()
	if err != nil {
		return err
	}
	if end, _ := logEnds(v.db); valueLogName(number) == end.name {
		// Badger never collects the log that it writes, and only a start makes it
		// begin another. That is worth a pause if publishers wait for the space, or if
		// it stands in the way of others: Badger tries only the one with the most.
		live = end.offset - garbage
		if wanted := garbage >= max(live, collectLowBytes) && v.room.isLow(); !wanted && older < collectBytes {
			return badger.ErrNoRewrite
		}
		return v.reopen()
	}
	if garbage < live || v.log.wedged.Load() {
		return badger.ErrNoRewrite
	}
	if err := v.room.check(live + collectionHeadroom); err != nil {
		return err
	}
	if err := v.reserve(live, live/valueThreshold*entryOverhead); err != nil {
		return err
	}
	return v.db.RunValueLogGC(0.5)
}

func (v *values) reopen() error {
	if v.log.wedged.Load() {
		return badger.ErrNoRewrite
	}
	if err := v.room.check(headroom); err != nil {
		return err
	}
	v.opening.Lock()
	defer v.opening.Unlock()
	if err := errors.Join(v.db.Close(), v.dir.shieldValueLog()); err != nil {
		return err
	}
	return v.openBadger()
}
