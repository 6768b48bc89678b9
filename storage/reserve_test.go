package storage

import (
	"bytes"
	"errors"
	"os"
	"testing"
)

// Zeros are written from these ends on, so one that Badger's next version reported too low would destroy data.
func TestLogEndsAreWhereBadgerHasStoppedWriting(t *testing.T) {
	r := newRig(t)
	for seq, padding := range []int{0, valueThreshold, 100, smallWrite, 2 * segmentTarget, 0} {
		r.fill(uint64(seq), uint64(seq)+1, padding)
		valueLog, memtableLog, err := r.values.logEnds()
		r.must(err)
		for _, end := range []logEnd{valueLog, memtableLog} {
			file, err := os.Open(r.file(end.name))
			r.must(err)
			// It starts within the last entry's checksum, or the file's header.
			around := make([]byte, checksumSize+smallAhead)
			_, err = file.ReadAt(around, end.offset-checksumSize)
			r.must(err)
			r.must(file.Close())
			if written := len(bytes.TrimRight(around, "\x00")); written == 0 || written > checksumSize {
				t.Fatalf("after message %d, %s does not end at %d", seq, end.name, end.offset)
			}
		}
	}
}

func TestACommitAfterAFailedReopeningGetsItsCause(t *testing.T) {
	r := newRig(t)
	r.fill(0, 1, valueThreshold)
	r.must(os.Mkdir(r.file(valueLogName(2)), 0o700)) // where the next log belongs
	cause := r.values.reopen()
	if err := r.values.commit([]write{{key: 2, value: []byte("x")}}); cause == nil || !errors.Is(err, cause) {
		t.Errorf("reopening gave %v, and the commit %v", cause, err)
	}
	if err := r.Close(); !errors.Is(err, cause) {
		t.Errorf("closing gave %v", err)
	}
	r.Store = nil
}
