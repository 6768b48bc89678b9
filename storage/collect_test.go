package storage

import (
	"errors"
	"testing"
)

const collected = valueLogFileSize>>19 + 8

func fillALog(t *testing.T) *rig {
	r := newRig(t)
	for seq := range uint64(collected) {
		r.fill(seq, seq+1, 1<<19)
	}
	return r
}

// keepOnly drains all but one message, and collects the garbage.
func (r *rig) keepOnly(seq uint64) {
	r.drain(0, seq)
	r.drain(seq+1, collected)
	r.settle()
	r.must(r.values.flush())
	r.must(r.values.collect(nil))
}

func TestCollectingADamagedLogKeepsItsSoundMessages(t *testing.T) {
	r := fillALog(t)
	r.flip("badger/*.vlog", 0)
	r.keepOnly(50)
	r.expect(0, 1)
}

func TestCollectingGoesOnPastADamagedLength(t *testing.T) {
	r := fillALog(t)
	r.drain(0, 50)
	r.settle()
	r.flipAt(valueLogName(1), valueLogHeader+4)
	r.keepOnly(50)
	r.expect(0, 1)
}

func TestGarbageInTheActiveLogDoesNotHideThatOfOthers(t *testing.T) {
	r := newRig(t)
	var seq uint64
	for i, mebibytes := range []int{20, 20, 30} {
		if i > 0 {
			r.stop()
			r.start()
		}
		for range 2 * mebibytes {
			r.fill(seq, seq+1, 1<<19)
			seq++
		}
	}
	r.drain(0, seq)
	r.settle()
	r.must(r.values.flush())
	r.must(r.values.collect(nil))
	if size := r.allocated(); size > 30<<20 {
		t.Errorf("%d MiB are left, of which none is needed", size>>20)
	}
}

func TestADeadLogIsFreedBesideCommitsAndALiveOneIsMoved(t *testing.T) {
	r := fillALog(t)
	for seq := uint64(collected); seq < 2*collected; seq++ {
		r.fill(seq, seq+1, 1<<19)
	}
	const kept = 2*collected - 20 // so the second log has a few alive
	r.drain(0, kept)
	r.settle()
	r.must(r.values.flush())
	r.must(r.values.db.Flatten(1))
	if first, second := r.values.isDead(1), r.values.isDead(2); !first || second {
		t.Fatalf("the first log is dead: %v, and the second: %v", first, second)
	}
	next := uint64(2 * collected)
	for _, step := range []struct {
		busy bool
		err  error
		left int
	}{{true, errSpared, 1}, {false, nil, 0}} {
		r.values.spareRecentLogs(step.busy)
		done := make(chan error, 1)
		go func() { done <- r.values.collect(nil) }()
		for ; len(done) == 0; next++ {
			r.fill(next, next+1, int(next%2)*2*valueThreshold)
		}
		if err, left := <-done, r.files("badger/00000[12].vlog"); !errors.Is(err, step.err) || len(left) != step.left {
			t.Fatalf("busy is %v: the collection gave %v, and left %v", step.busy, err, left)
		}
	}
	r.crash()
	r.start()
	r.expect(kept, int(next-kept))
}

func TestALogThatIsMostlyAliveDoesNotHideTheGarbageOfSmallerOnes(t *testing.T) {
	r := newRig(t)
	var seq uint64
	for _, mebibytes := range []int{8, 8, 24} {
		for range 2 * mebibytes {
			r.fill(seq, seq+1, 1<<19)
			seq++
		}
		r.stop()
		r.start()
	}
	const kept = 2 * 14
	r.drain(0, seq-kept)
	r.settle()
	r.must(r.values.flush())
	r.must(r.values.collect(nil))
	if size := r.allocated(); size > 20<<20 {
		t.Errorf("%d MiB are left, of which 14 are needed", size>>20)
	}
	r.expect(seq-kept, kept)
}
