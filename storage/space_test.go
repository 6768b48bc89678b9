package storage

import (
	"bytes"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/warrenmq/warren/core/journal"
)

func (r *rig) storedBytes() (size int) {
	for k := range r.values.keys() {
		r.must(r.values.view(k, func(value []byte) error { size += len(value); return nil }))
	}
	return size
}

// settle takes checkpoints for as long as they ask for another.
func (r *rig) settle() {
	for range 10 {
		if r.must(r.checkpoint()); !r.upkeep.untidy {
			return
		}
	}
	r.t.Fatal("checkpoints never run out of work")
}

func TestOldMessagesDoNotPinTheirSegments(t *testing.T) {
	r := newRig(t)
	for from := uint64(0); from < 4000; from += 500 {
		r.fill(from, from+500, 1000)
		r.drain(from+1, from+500)
	}
	r.settle()
	if size := r.storedBytes(); size > 16<<10 {
		t.Errorf("8 messages of 1 KB keep %d bytes", size)
	}
	r.expect(0, 8)
}

func TestTinyCommitsAreMergedBesideAReader(t *testing.T) {
	r := newRig(t)
	for seq := range uint64(2000) {
		r.fill(seq, seq+1, 10)
	}
	var reader sync.WaitGroup
	reader.Go(func() {
		for range 5 {
			if items, err := r.Read(1, 0, 2000, 1<<20); len(items) != 2000 {
				t.Errorf("read %d messages during a checkpoint: %v", len(items), err)
			}
		}
	})
	r.settle()
	reader.Wait()
	if keys := len(r.values.keys()); keys > 20 {
		t.Errorf("2000 commits keep %d keys", keys)
	}
	r.expect(0, 2000)
}

func TestASharedMessageIsStoredOnce(t *testing.T) {
	r := newRig(t)
	var batch journal.Batch
	m := numbered(0, 100_000)
	for lane := range journal.Lane(50) {
		batch.Durable.Placements = append(batch.Durable.Placements, journal.Placement{Message: m, Lane: lane + 1}, journal.Placement{})
	}
	r.must(r.Commit(&batch))
	if size := r.storedBytes(); size > 101_000 {
		t.Errorf("a message of 100 KB in 50 lanes takes %d bytes", size)
	}
	r.expect(0, 1)
}

func TestADrainGivesDiskSpaceBack(t *testing.T) {
	r := newRig(t)
	const count = valueLogFileSize>>19 + 8
	for from := uint64(0); from < count; from += 8 {
		r.fill(from, from+8, 1<<19)
	}
	full := r.allocated()
	r.drain(1, count)
	r.settle()
	if r.upkeep.garbage < collectBytes {
		t.Errorf("%d bytes are counted as garbage, too few to start a collection", r.upkeep.garbage)
	}
	r.must(r.values.flush())
	r.must(r.values.collect(nil))
	if left := r.allocated(); left > full/4 {
		t.Errorf("the directory went from %d to %d bytes", full, left)
	}
	r.expect(0, 1)
}

// Badger cannot start a new value log while a value in the present one is open.
func TestMergingDefinitionsCanFillAValueLog(t *testing.T) {
	r := newRig(t)
	define := func(n int) {
		d := journal.Definition{Key: fmt.Sprint(n), Value: bytes.Repeat([]byte{'v'}, segmentTarget)}
		r.must(r.Commit(&journal.Batch{Definitions: []journal.Definition{d}}))
	}
	for n := range 10 {
		define(n)
	}
	for len(r.files("badger/*.vlog")) == 1 {
		r.must(r.Commit(&journal.Batch{Definitions: []journal.Definition{{Key: "absent"}}}))
		done := make(chan error)
		go func() { done <- r.checkpoint() }()
		select {
		case err := <-done:
			r.must(err)
		case <-time.After(20 * time.Second):
			t.Fatal("the checkpoint is stuck")
		}
	}
}

func BenchmarkCommit(b *testing.B) {
	const run = 500
	r := newRig(b)
	r.startUpkeep()
	var batch journal.Batch
	for n := range uint64(run) {
		batch.Durable.Placements = append(batch.Durable.Placements, journal.Placement{Message: numbered(n, 1000), Lane: 1})
	}
	b.SetBytes(run * 1000)
	for seq := uint64(0); b.Loop(); seq += run {
		for i := range batch.Durable.Placements {
			batch.Durable.Placements[i].Seq = seq + uint64(i)
		}
		batch.Durable.Removals = []journal.Removal{{Lane: 1, From: max(seq, run) - run, To: seq}}
		r.must(r.Commit(&batch))
	}
}
