package storage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// key names a value. Only the root is ever written twice.
type key uint64

const (
	rootKey key = 0
	// Keys from 1 up are the log, in order and without gaps. Keys from
	// firstBlobKey up are all else, and mean something only while the root or
	// memory refers to them.
	firstBlobKey key = 1 << 63
)

func (k key) bytes() []byte { return binary.BigEndian.AppendUint64(nil, uint64(k)) }

func (k key) String() string {
	switch {
	case k == rootKey:
		return "the root record"
	case k < firstBlobKey:
		return fmt.Sprintf("log value %d", uint64(k))
	default:
		return fmt.Sprintf("blob %d", uint64(k-firstBlobKey))
	}
}

const (
	// memTableSize is small because the tree holds little but pointers. With more, each of
	// the buffers that Badger keeps for writing tables grows from 4 to 12 MiB.
	memTableSize = 2 << 20
	// Values under valueThreshold stay in the tree, which saves a small commit
	// one of its two syncs.
	valueThreshold = 4 << 10
	// valueLogFileSize is the unit in which space comes back.
	valueLogFileSize = 64 << 20
)

// values is Badger, reduced to what the store needs. Any goroutine may read,
// but only one at a time may write.
type values struct {
	dir  *directory
	room *room
	// survey answers reads until Badger is open.
	survey *survey
	db     *badger.DB
	// opening is shared by reads, which keeps db from being replaced.
	opening sync.RWMutex
	largest int64
	// version is the timestamp of the last write. Badger runs in managed mode,
	// where a read does not wait for a commit's sync.
	version uint64
	// updating keeps writes and the collection of a file apart: Badger's
	// collector reads a memtable's version without a lock that writes respect.
	updating sync.Mutex
	log      badgerLog
	// notReopened is why Badger was left closed, for the commit that was waiting.
	notReopened error
	// sparedFrom, unless it is 0, is the first log that is collected only if nothing in it is alive.
	sparedFrom uint32

	valueLog, memtableLog reservation
}

// open hands the files over to Badger.
func (v *values) open() error {
	if err := v.survey.prepareForBadger(); err != nil {
		return err
	}
	v.survey = nil
	return v.openBadger()
}

func (v *values) openBadger() error {
	db, err := badger.OpenManaged(badger.DefaultOptions(v.dir.join(badgerDir)).
		WithLogger(&v.log).
		WithSyncWrites(true).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithMemTableSize(memTableSize).
		WithNumMemtables(2).
		WithNumCompactors(2).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithValueThreshold(valueThreshold).
		WithValueLogFileSize(max(valueLogFileSize, v.largest)))
	if err != nil {
		return err
	}
	v.db, v.version = db, max(v.version, db.MaxVersion())
	v.valueLog, v.memtableLog = reservation{}, reservation{}
	return nil
}

// close leaves Badger open where closing it would hang or kill the process. All
// that was written is synced, so that is as safe as a crash.
func (v *values) close() error {
	if err := v.room.check(headroom); err != nil || v.log.wedged.Load() {
		return err
	}
	return v.db.Close()
}

// view calls visit with a value, which is valid only during the call. It names
// the value in any error.
func (v *values) view(k key, visit func(value []byte) error) error {
	untag := func(tagged []byte) error {
		if len(tagged) <= tagSize {
			return ErrDamaged
		}
		return visit(tagged[:len(tagged)-tagSize])
	}
	err := v.lookUp(k, untag)
	if errors.Is(err, errUnreadable) {
		// Its file may have been collected between finding it and reading it.
		err = v.lookUp(k, untag)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, badger.ErrKeyNotFound):
		return missing(k)
	default:
		return fmt.Errorf("%v: %w", k, err)
	}
}

// errUnreadable stands for an empty value, which is how Badger returns one that
// it cannot read. None is stored empty.
var errUnreadable = fmt.Errorf("its value log lacks it: %w", ErrDamaged)

func (v *values) lookUp(k key, visit func(tagged []byte) error) error {
	if v.survey != nil {
		return v.survey.lookUp(k, visit)
	}
	v.opening.RLock()
	defer v.opening.RUnlock()
	txn := v.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	item, err := txn.Get(k.bytes())
	if err != nil {
		return err
	}
	err = item.Value(func(value []byte) error {
		if len(value) == 0 {
			return errUnreadable
		}
		return visit(value)
	})
	if errors.Is(err, ErrDamaged) {
		// Badger does not say where a value lies.
		if stored := reflect.ValueOf(item).Elem().FieldByName("vptr").Bytes(); len(stored) == pointerSize {
			return fmt.Errorf("in %s: %w", valueLogName(readPointer(stored).log), err)
		}
	}
	return err
}

// viewSealed is view for a value that is checksummed as a whole.
func (v *values) viewSealed(k key, visit func(decoder)) error {
	return v.view(k, func(value []byte) error {
		data, err := unseal(uint64(k), value)
		if err == nil {
			visit(data)
		}
		return err
	})
}

func missing(k key) error { return fmt.Errorf("%v is missing: %w", k, ErrDamaged) }

// write is a value to store or, if it has none, a key to delete.
type write struct {
	key key
	// The value's spare capacity may be written to.
	value []byte
	kind  kind
	asOf  key
}

func (w write) applyTo(txn *badger.Txn, m mark) error {
	if w.value == nil {
		return txn.Delete(w.key.bytes())
	}
	return txn.Set(w.key.bytes(), tag{w.key, w.asOf, len(w.value), w.kind}.appendTo(w.value, m))
}

// footprint is at least what writes add to the value log and the memtable's log.
func footprint(writes []write) (valueLog, memtableLog int64) {
	for _, w := range writes {
		if size := int64(len(w.value) + tagSize); size >= valueThreshold {
			valueLog += size + entryOverhead
		} else {
			memtableLog += size
		}
	}
	return valueLog, memtableLog + int64(len(writes)+2)*entryOverhead
}

// commit syncs all of writes or none.
func (v *values) commit(writes []write) error {
	return v.update(writes, func(txn *badger.Txn) error {
		for _, w := range writes {
			if err := w.applyTo(txn, v.dir.mark); err != nil {
				return err
			}
		}
		return nil
	})
}

// commitInOrder syncs any number of writes. A crash may keep only the first ones.
func (v *values) commitInOrder(writes []write) error {
	for len(writes) > 0 {
		err := v.update(writes, func(txn *badger.Txn) error {
			for ; len(writes) > 0; writes = writes[1:] {
				if err := writes[0].applyTo(txn, v.dir.mark); errors.Is(err, badger.ErrTxnTooBig) {
					break
				} else if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// update waits for room for writes, of which fill puts some or all into a transaction.
func (v *values) update(writes []write, fill func(*badger.Txn) error) error {
	valueLog, memtableLog := footprint(writes)
	return v.room.await(func() error {
		v.updating.Lock()
		defer v.updating.Unlock()
		if err := v.room.check(valueLog + memtableLog + headroom); err != nil {
			return err
		}
		if err := v.reserve(valueLog, memtableLog); err != nil {
			return err
		}
		return v.transact(fill)
	})
}

func (v *values) transact(fill func(*badger.Txn) error) error {
	txn := v.db.NewTransactionAt(v.version, true)
	defer txn.Discard()
	if err := fill(txn); err != nil {
		return err
	}
	v.version++
	if err := txn.CommitAt(v.version, nil); err != nil {
		return err
	}
	if failure := v.log.syncFailure.Load(); failure != nil {
		return errors.New(*failure)
	}
	v.db.SetDiscardTs(v.version)
	return nil
}
