package storage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math"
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

// sentinel is the key that flush drops. The log will never count up to it.
var sentinel = []byte("sentinel!")

const (
	// memTableSize is small because the tree holds little but pointers.
	memTableSize = 4 << 20
	// Values under valueThreshold stay in the tree, which saves a small commit
	// one of its two syncs.
	valueThreshold = 4 << 10
	// valueLogFileSize is the unit in which space comes back.
	valueLogFileSize = 64 << 20
)

// values is Badger, reduced to what the store needs. Any goroutine may read,
// but only one at a time may write.
type values struct {
	db *badger.DB
	// version is the timestamp of the last write. Badger runs in managed mode,
	// where a read does not wait for a commit's sync.
	version uint64
	// updating keeps writes and the collection of a file apart: Badger's
	// collector reads a memtable's version without a lock that writes respect.
	updating sync.Mutex
	log      badgerLog
}

func openValues(path string, largest int64, log *slog.Logger) (*values, error) {
	v := &values{log: badgerLog{log: log, dir: path}}
	var err error
	v.db, err = badger.OpenManaged(badger.DefaultOptions(path).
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
		WithValueLogFileSize(max(valueLogFileSize, largest)))
	if err != nil {
		return nil, err
	}
	v.version = v.db.MaxVersion()
	return v, nil
}

func (v *values) close() error { return v.db.Close() }

// view calls visit with a value, which is valid only during the call. It names
// the value in any error.
func (v *values) view(k key, visit func(value []byte) error) error {
	err := v.lookUp(k, visit)
	if errors.Is(err, errUnreadable) {
		// Its file may have been collected between finding it and reading it.
		err = v.lookUp(k, visit)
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

func (v *values) lookUp(k key, visit func(value []byte) error) error {
	txn := v.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	item, err := txn.Get(k.bytes())
	if err != nil {
		return err
	}
	return item.Value(func(value []byte) error {
		if len(value) == 0 {
			return errUnreadable
		}
		return visit(value)
	})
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

// keys lists every key, without reading a value.
func (v *values) keys() map[key]bool {
	txn := v.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	it := txn.NewIterator(badger.IteratorOptions{})
	defer it.Close()
	keys := map[key]bool{}
	for it.Rewind(); it.Valid(); it.Next() {
		if name := it.Item().Key(); len(name) != len(sentinel) {
			keys[key(binary.BigEndian.Uint64(name))] = true
		}
	}
	return keys
}

// write is a value to store or, if it has none, a key to delete.
type write struct {
	key   key
	value []byte
}

func (w write) applyTo(txn *badger.Txn) error {
	if w.value == nil {
		return txn.Delete(w.key.bytes())
	}
	return txn.Set(w.key.bytes(), w.value)
}

// commit syncs all of writes or none.
func (v *values) commit(writes []write) error {
	return v.update(func(txn *badger.Txn) error {
		for _, w := range writes {
			if err := w.applyTo(txn); err != nil {
				return err
			}
		}
		return nil
	})
}

// commitInOrder syncs any number of writes. A crash may keep only the first ones.
func (v *values) commitInOrder(writes []write) error {
	for len(writes) > 0 {
		err := v.update(func(txn *badger.Txn) error {
			for ; len(writes) > 0; writes = writes[1:] {
				if err := writes[0].applyTo(txn); errors.Is(err, badger.ErrTxnTooBig) {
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

func (v *values) update(fill func(*badger.Txn) error) error {
	v.updating.Lock()
	defer v.updating.Unlock()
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

// flush moves recent deletions from memory into a compaction, which is the only
// way in which Badger learns of garbage. It counts as a write. Dropping a prefix
// is the one call that forces it.
func (v *values) flush() error {
	if err := v.update(func(txn *badger.Txn) error { return txn.Set(sentinel, nil) }); err != nil {
		return err
	}
	return v.db.DropPrefix(sentinel)
}

// collect frees the files that flush showed to be mostly garbage, until stop is
// closed. Writes go on between files. It must not run beside flush.
func (v *values) collect(stop <-chan struct{}) error {
	err := v.db.Flatten(1)
	for err == nil {
		select {
		case <-stop:
			return nil
		default:
			v.updating.Lock()
			err = v.db.RunValueLogGC(0.5)
			v.updating.Unlock()
		}
	}
	if errors.Is(err, badger.ErrNoRewrite) {
		return nil
	}
	return err
}
