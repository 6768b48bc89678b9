package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func optionsFor(dir string) Options {
	return Options{Dir: dir, MaxMessageSize: 1 << 20, Log: slog.New(slog.DiscardHandler)}
}

// rig is a store without background upkeep, so that a test decides when
// checkpoints happen.
type rig struct {
	*Store
	t    testing.TB
	path string
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, path: t.TempDir()}
	r.start()
	t.Cleanup(func() {
		if r.Store != nil && !t.Failed() {
			r.stop()
		}
	})
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start() {
	r.t.Helper()
	surveyed := takeSurvey(&directory{path: r.path}).keys()
	s, err := open(optionsFor(r.path))
	r.must(err)
	if opened := s.values.keys(); !maps.Equal(surveyed, opened) {
		r.t.Fatalf("the survey found %v, and Badger %v", surveyed, opened)
	}
	s.upkeep.stop = make(chan struct{})
	r.Store = s
}

func (r *rig) stop() {
	r.t.Helper()
	r.must(r.Close())
	r.Store = nil
}

// crash moves the rig to a copy of the files as they are while the store runs.
func (r *rig) crash() {
	// Badger compacts in the background, and a copy made across that is of no one moment.
	moment := func() string {
		manifest, err := os.ReadFile(r.file(badgerDir + "/" + badger.ManifestFilename))
		r.must(err)
		return fmt.Sprint(r.files("badger/*"), len(manifest))
	}
	var image string
	for before := ""; before != moment(); {
		before, image = moment(), r.t.TempDir()
		r.must(os.Mkdir(filepath.Join(image, badgerDir), 0o700))
		for _, name := range slices.Concat(r.files("badger/*"), r.files(formatFile), r.files(witnessFile)) {
			r.copyFile(r.file(name), filepath.Join(image, name))
		}
	}
	r.must(r.values.close())
	r.must(r.dir.close())
	r.Store, r.path = nil, image
}

// copyFile leaves the unwritten end of a log as a hole.
func (r *rig) copyFile(from, to string) {
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return // crash sees that it has gone, and copies again
	}
	r.must(err)
	defer source.Close()
	var data []byte
	for chunk := make([]byte, 64<<10); ; {
		n, _ := io.ReadFull(source, chunk)
		if bytes.Count(chunk[:n], []byte{0}) == n {
			break
		}
		data = append(data, chunk[:n]...)
	}
	size, err := source.Seek(0, io.SeekEnd)
	r.must(err)
	r.must(os.WriteFile(to, data, 0o600))
	r.must(os.Truncate(to, size))
}

// keys lists every key that Badger has.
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

func (r *rig) file(name string) string { return filepath.Join(r.path, name) }

func (r *rig) files(pattern string) []string {
	names, err := fs.Glob(os.DirFS(r.path), pattern)
	r.must(err)
	return names
}

// allocated is the disk space that Badger's files take.
func (r *rig) allocated() (size int64) {
	for _, name := range r.files("badger/*") {
		if info, err := os.Stat(r.file(name)); err == nil {
			size += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
	}
	return size
}

func label(n uint64) []byte { return fmt.Appendf(nil, "<message %d>", n) }

// numbered returns a message whose body is its label and then padding.
func numbered(n uint64, padding int) *message.Message {
	return message.New(&message.Envelope{Persistent: true}, append(label(n), bytes.Repeat([]byte{'.'}, padding)...))
}

// fill commits numbered messages at from <= seq < to of lane 1.
func (r *rig) fill(from, to uint64, padding int) {
	var batch journal.Batch
	for seq := from; seq < to; seq++ {
		batch.Durable.Placements = append(batch.Durable.Placements, journal.Placement{Message: numbered(seq, padding), Lane: 1, Seq: seq})
	}
	r.must(r.Commit(&batch))
}

func (r *rig) drain(from, to uint64) {
	r.must(r.Commit(&journal.Batch{Durable: journal.Changes{Removals: []journal.Removal{{Lane: 1, From: from, To: to}}}}))
}

// expect checks that lane 1 has count numbered messages from a position on.
func (r *rig) expect(from uint64, count int) {
	r.t.Helper()
	items, err := r.Read(1, from, math.MaxUint64, math.MaxInt32)
	if err != nil || len(items) != count {
		r.t.Fatalf("read %d messages from %d, want %d: %v", len(items), from, count, err)
	}
	for _, item := range items {
		if !bytes.HasPrefix(item.Message.Body(), label(item.Seq)) {
			r.t.Fatalf("position %d holds %.20q", item.Seq, item.Message.Body())
		}
	}
}
