package storage

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"syscall"
)

const (
	// entryOverhead is more than Badger adds to a value in either log.
	entryOverhead = 64
	// For a write of up to smallWrite bytes, smallAhead are prepared a page at a time,
	// so that the syncs of the next ones have no blocks to allocate.
	smallWrite = 32 << 10
	smallAhead = 256 << 10
)

var zeros [1 << 20]byte

// logEnd is where Badger will go on writing one of its logs.
type logEnd struct {
	name   string
	offset int64
}

var errNoMemtable = errors.New("an earlier failure has left Badger without a memtable")

// logEnds needs values.updating. Badger does not tell, so this reads its private fields.
func (v *values) logEnds() (valueLog, memtableLog logEnd, err error) {
	db := reflect.ValueOf(v.db).Elem()
	if db.FieldByName("mt").IsNil() {
		return valueLog, memtableLog, cmp.Or(v.notReopened, errNoMemtable)
	}
	values, memtable := db.FieldByName("vlog"), db.FieldByName("mt").Elem().FieldByName("wal").Elem()
	valueLog = logEnd{valueLogName(uint32(values.FieldByName("maxFid").Uint())), int64(values.FieldByName("writableLogOffset").FieldByName("v").Uint())}
	memtableLog = logEnd{memtableLogName(uint32(memtable.FieldByName("fid").Uint())), int64(memtable.FieldByName("writeAt").Uint())}
	return valueLog, memtableLog, nil
}

// reservation is how far zeros have been written into a log, ahead of Badger.
//
// That takes the blocks, so that no other program can between a look at the disk and the
// write. It also gives the kernel pages of the size of a commit. For a memory map it would
// choose pages of up to 2 MiB, and write all of one again at each sync.
type reservation logEnd

// reserve prepares both logs for writes of these sizes. It needs values.updating.
func (v *values) reserve(valueLog, memtableLog int64) error {
	valueEnd, memtableEnd, err := v.logEnds()
	if err != nil {
		return err
	}
	return errors.Join(v.valueLog.extend(v.dir, valueEnd, valueLog), v.memtableLog.extend(v.dir, memtableEnd, memtableLog))
}

// extend fails only with ErrDiskFull. After any other failure, as for want of a
// file descriptor, Badger's write may still succeed.
func (r *reservation) extend(dir *directory, end logEnd, size int64) error {
	// Badger has gone past the zeros in a new log, and when it has moved more than it said.
	overtaken := r.name != end.name || r.offset < end.offset
	if size == 0 || !overtaken && end.offset+size <= r.offset {
		return nil
	}
	file, err := os.OpenFile(dir.join(end.name), os.O_WRONLY, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if overtaken {
		*r = reservation(end)
		forgetReadAhead(file, end.offset)
	}
	goal, piece := end.offset+size, int64(len(zeros))
	if size <= smallWrite {
		goal, piece = end.offset+smallAhead, int64(os.Getpagesize())
	}
	for r.offset < goal && err == nil {
		var n int
		n, err = file.WriteAt(zeros[:min(piece-r.offset%piece, goal-r.offset)], r.offset)
		r.offset += int64(n)
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: %w", ErrDiskFull, err)
	}
	return nil
}
