package storage

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// salvage moves a stopped rig to what can be read of its directory.
func (r *rig) salvage() *Inspection {
	r.t.Helper()
	in, err := Inspect(r.path, func(string, int, int) {})
	r.must(err)
	r.path = filepath.Join(r.t.TempDir(), "salvaged")
	r.must(in.Salvage(optionsFor(r.path),
		func(p journal.Placement) journal.Lane { return p.Lane }, func() []journal.Definition { return in.Definitions }))
	r.must(in.Close())
	r.start()
	return in
}

// spoil flips a bit of a stopped rig's value, counting back from its tag.
func (r *rig) spoil(k key, back int) {
	e := takeSurvey(&directory{path: r.path}).values[k]
	if e.log != nil {
		back += checksumSize
	}
	r.flipAt(e.file, e.offset+int64(e.size-tagSize-back))
}

func (r *rig) flipAt(name string, offset int64) {
	file, err := os.OpenFile(r.file(name), os.O_RDWR, 0)
	r.must(err)
	defer file.Close()
	var b [1]byte
	_, err = file.ReadAt(b[:], offset)
	r.must(err)
	_, err = file.WriteAt([]byte{b[0] ^ 1}, offset)
	r.must(err)
}

func (r *rig) define(key string, value []byte) {
	r.must(r.Commit(&journal.Batch{Definitions: []journal.Definition{{Key: key, Value: value}}}))
}

func TestSalvageNeedsNoIndex(t *testing.T) {
	for name, test := range map[string]struct {
		victim func(*rig) key
		// exact says that what was removed stays so.
		exact bool
	}{
		"root":     {func(*rig) key { return rootKey }, false},
		"snapshot": {func(r *rig) key { return r.snapshot[0] }, false},
		"page":     {func(r *rig) key { return r.durable.lanes[1].pages[1].stored }, true},
		"effects":  {func(r *rig) key { return r.durable.segments[1].key }, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.define("deleted", bytes.Repeat([]byte{1}, valueThreshold))
			r.define("kept", []byte{2})
			r.fill(0, 400, 100)
			r.fill(400, 800, 100)
			r.must(r.Commit(&journal.Batch{Spilled: journal.Changes{Placements: []journal.Placement{{Message: numbered(0, 9000), Lane: 1, Seq: 900}}}}))
			r.settle()
			r.drain(0, 300)
			r.define("deleted", nil)
			r.settle()
			r.must(r.values.flush())
			r.fill(800, 810, 100)
			r.drain(300, 310)
			victim := test.victim(r)
			r.crash()
			r.spoil(victim, footerSize+1)

			in := r.salvage()
			if len(in.Problems) == 0 || in.Lanes[1].Lost > 0 {
				t.Errorf("found %q and %+v", in.Problems, in.Lanes[1])
			}
			if r.expect(300, 500); test.exact {
				r.expect(0, 500)
			}
			if len(in.Definitions) != 1 || in.Definitions[0].Key != "kept" {
				t.Errorf("%d definitions, want only the one that was not deleted", len(in.Definitions))
			}
		})
	}
}

func TestSalvageKeepsAMessageSharedAndPositionsUsed(t *testing.T) {
	r := newRig(t)
	var batch journal.Batch
	m := numbered(0, 100_000)
	for lane := range journal.Lane(50) {
		batch.Durable.Placements = append(batch.Durable.Placements, journal.Placement{Message: m, Lane: lane + 1})
	}
	r.must(r.Commit(&batch))
	r.fill(1, 7, 10)
	r.drain(1, 7)
	r.stop()
	r.salvage()
	if size, backlog := r.storedBytes(), r.Backlog(1); size > 102_000 || backlog != (journal.Backlog{Count: 1, Next: 7}) {
		t.Errorf("the salvage takes %d bytes, and lane 1 is %+v", size, backlog)
	}
}

func TestSalvageTakesNoValueFromInsideAMessage(t *testing.T) {
	other := newRig(t)
	other.fill(0, 1, 9000)
	other.fill(1, 2, 9000)
	other.stop()
	r := newRig(t)
	m := message.New(&message.Envelope{}, other.contents(valueLogName(1)))
	r.must(r.Commit(&journal.Batch{Durable: journal.Changes{Placements: []journal.Placement{{Message: m, Lane: 2}}}}))
	r.stop()
	r.must(os.Remove(r.file(r.files("badger/*.sst")[0])))
	r.salvage()
	r.expect(0, 0)
	if items, err := r.Read(2, 0, math.MaxUint64, 1<<20); len(items) != 1 || !bytes.Equal(items[0].Message.Body(), m.Body()) {
		t.Errorf("the message itself read as %d items and %v", len(items), err)
	}
}
