package storage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/warrenmq/warren/core/journal"
)

// meddler does something before each write that it passes on.
type meddler struct {
	bytes.Buffer
	meddle func()
}

func (m *meddler) Write(p []byte) (int, error) {
	m.meddle()
	return m.Buffer.Write(p)
}

func noProgress(int, int) {}

func (r *rig) backup(meddle func()) []byte {
	r.t.Helper()
	to := meddler{meddle: meddle}
	r.must(r.Backup(&to))
	return to.Bytes()
}

func (r *rig) restored(backup []byte) *rig {
	r.t.Helper()
	other := &rig{t: r.t, path: r.t.TempDir()}
	_, err := Restore(bytes.NewReader(backup), optionsFor(other.path), noProgress)
	r.must(err)
	other.start()
	r.t.Cleanup(other.stop)
	return other
}

// afterRestart copies what a start would find.
func (m *model) afterRestart() *model {
	then := &model{random: m.random, defined: maps.Clone(m.defined)}
	for _, l := range m.lanes {
		items := maps.Clone(l.items)
		maps.DeleteFunc(items, func(_ uint64, item journal.Item) bool { return item.Spilled })
		then.lanes = append(then.lanes, &modelLane{id: l.id, items: items, next: l.nextStored, nextStored: l.nextStored})
	}
	return then
}

func TestABackupIsOfOneCommitWhateverFollows(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{rig: newRig(t), random: rand.New(rand.NewPCG(seed, 0)), defined: map[string]string{}}
			m.lanes = []*modelLane{m.newLane(), m.newLane(), m.newLane()}
			work := func(commits int) {
				for range commits {
					if m.commitAtRandom(); m.random.IntN(4) == 0 {
						m.must(m.checkpoint())
					}
				}
			}
			work(40)
			then := m.afterRestart()
			then.rig = m.restored(m.backup(func() { work(4) }))
			then.compare(true)
			m.compare(true)
			m.checkpointWithoutOrphans()
		})
	}
}

func TestABackupOutlivesTheCollectionOfItsFiles(t *testing.T) {
	r := newRig(t)
	const count = valueLogFileSize>>19 + 8
	for from := uint64(0); from < count; from += 8 {
		r.fill(from, from+8, 1<<19)
	}
	const kept = 16
	r.drain(kept, count)
	r.settle()
	writes, stored := 0, []int{}
	backup := r.backup(func() {
		if writes++; writes == 1 {
			r.drain(0, kept)
			r.must(errors.Join(r.checkpoint(), r.values.flush(), r.values.collect(nil)))
			if slices.Contains(r.files("badger/*.vlog"), valueLogName(1)) {
				t.Error("the first value log was not collected")
			}
		}
		r.must(r.checkpoint())
		stored = append(stored, r.storedBytes())
	})
	r.restored(backup).expect(0, kept)
	if first, middle := stored[0], stored[len(stored)/2]; first < kept<<19 || middle > first*3/4 {
		t.Errorf("space did not come back as the backup went on: %v", stored)
	}
	if r.upkeep.garbage < count<<19 {
		t.Errorf("%d bytes were counted as garbage, of %d", r.upkeep.garbage, count<<19)
	}
}

func TestABackupGivesWayWhenTheDiskIsLow(t *testing.T) {
	r := newRig(t)
	r.fill(0, 8, 1<<19)
	r.values.room.limit = math.MaxInt64
	r.restored(r.backup(func() { r.must(r.checkpoint()) })).expect(0, 8)

	to := meddler{meddle: func() {
		r.drain(0, 8)
		if r.must(r.checkpoint()); r.storedBytes() > 1<<10 {
			t.Error("the backup kept the space")
		}
	}}
	if err := r.Backup(&to); !errors.Is(err, errBackupInTheWay) {
		t.Errorf("the backup ended with %v", err)
	}
	if _, err := VerifyBackup(&to, noProgress); !errors.Is(err, ErrBadBackup) || !strings.Contains(err.Error(), "the disk is low") {
		t.Errorf("its reader was told %v", err)
	}
}

func TestABackupEndsWithItsReaderOrItsStore(t *testing.T) {
	r := newRig(t)
	r.fill(0, 8, 1<<19)
	from, to := io.Pipe()
	r.must(from.Close())
	if err := r.Backup(to); !errors.Is(err, io.ErrClosedPipe) || len(r.pins.all) > 0 {
		t.Errorf("without a reader: %v, and %d pins are left", err, len(r.pins.all))
	}
	err := r.Backup(&meddler{meddle: func() {
		if r.Store != nil {
			r.drain(0, 8)
			r.stop()
		}
	}})
	if !errors.Is(err, errClosed) {
		t.Errorf("with the store closed: %v", err)
	}
	r.start()
	if r.settle(); r.storedBytes() > 1<<10 {
		t.Errorf("the next start left %d bytes that were pinned", r.storedBytes())
	}
}

func TestEveryCutOrChangedByteOfABackupIsRefused(t *testing.T) {
	r := newRig(t)
	r.fill(0, 3, 10)
	r.must(r.Commit(&journal.Batch{Definitions: []journal.Definition{{Key: "key", Value: []byte("value")}}}))
	sound := r.backup(func() {})
	refused := func(what string, backup []byte, cause string) {
		t.Helper()
		if _, err := VerifyBackup(bytes.NewReader(backup), noProgress); !errors.Is(err, ErrBadBackup) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", what, err, cause)
		}
	}
	for i := range sound {
		refused(fmt.Sprint("cut at ", i), sound[:i], "cut short")
		changed, cause := bytes.Clone(sound), "damaged"
		if changed[i] ^= 1 << (i % 8); i < len(backupMagic) {
			cause = "does not begin"
		}
		refused(fmt.Sprint("changed at ", i), changed, cause)
	}
	refused("twice", slices.Concat(sound, sound), "more follows")

	forge := func(kind frameKind, start []uint64, payload ...byte) []byte {
		var out bytes.Buffer
		w := frameWriter{to: &out, kind: frameStart, payload: appendUints(nil, start...)}
		w.begin(kind)
		w.payload = payload
		w.flush(1)
		return out.Bytes()
	}
	refused("newer", forge(frameEnd, []uint64{backupVersion + 1}), "format version 2")
	for _, kind := range []frameKind{frameDefinitions, frameLanes, frameMessages, frameEnd, 99} {
		refused(fmt.Sprint("nonsense of kind ", kind), forge(kind, []uint64{backupVersion, 0, 1, 0}, 9, 1, 1), "not as Warren writes it")
	}
}

func TestARestoreThatFailsLeavesNothingAndOverwritesNothing(t *testing.T) {
	r := newRig(t)
	r.fill(0, 20, 1<<19)
	backup, parent := r.backup(func() {}), t.TempDir()
	for _, target := range []string{filepath.Join(parent, "new"), parent} {
		for _, bad := range [][]byte{[]byte("{}"), backup[:len(backup)-1]} {
			if _, err := Restore(bytes.NewReader(bad), optionsFor(target), noProgress); !errors.Is(err, ErrBadBackup) {
				t.Errorf("restoring %d bad bytes: %v", len(bad), err)
			}
			if left, err := os.ReadDir(parent); err != nil || len(left) > 0 {
				t.Errorf("%d bad bytes left %v (%v)", len(bad), left, err)
			}
		}
	}
	if _, err := Restore(bytes.NewReader(backup), optionsFor(r.path), noProgress); err == nil || !strings.Contains(err.Error(), "not an empty directory") {
		t.Errorf("restoring over data: %v", err)
	}
	r.expect(0, 20)
}
