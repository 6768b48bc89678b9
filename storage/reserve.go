package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

const (
	// reserveAhead also covers the write that makes Badger start a new log.
	reserveAhead = 1 << 20
	// entryOverhead is more than Badger adds to a value in either log.
	entryOverhead = 64
)

// activeLog allocates the blocks of a log before Badger writes to them, so that no
// other program can take them between a look at the disk and the write.
type activeLog struct {
	dir       *directory
	extension string
	name      func(number uint32) string
	// The appearance of successor says that Badger has moved on from path.
	path, successor string
	// used errs on the high side.
	used, reserved int64
}

// follow takes up the newest log.
func (l *activeLog) follow() {
	number := l.dir.newest(l.extension)
	l.path, l.successor = l.dir.join(l.name(number)), l.dir.join(l.name(number+1))
	var stat syscall.Stat_t
	_ = syscall.Stat(l.path, &stat) // without it, the count starts at 0
	l.used, l.reserved = stat.Blocks*512, 0
}

// reserve fails only with ErrDiskFull. After any other failure, as on a file system
// that cannot allocate ahead, the write may still succeed.
func (l *activeLog) reserve(size int64) error {
	if size == 0 {
		return nil
	}
	if syscall.Access(l.successor, 0) == nil {
		l.follow()
	}
	if end := l.used + size + reserveAhead; end > l.reserved {
		err := allocate(l.path, l.reserved, end+reserveAhead-l.reserved)
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
			return fmt.Errorf("%w: %w", ErrDiskFull, err)
		}
		if l.reserved = end + reserveAhead; errors.Is(err, fs.ErrNotExist) {
			l.follow() // its successor has come and gone
		}
	}
	l.used += size
	return nil
}
