package storage

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	// headroom is left free for the tables that Badger writes when it sees fit. It
	// writes through memory maps, so a block that it cannot get kills the process.
	headroom = 24 << 20
	// collectionHeadroom is enough once the tables have been compacted.
	collectionHeadroom = 8 << 20
	// startingRoom lets a start get through its first commit.
	startingRoom = headroom + 8<<20
	// leastFreeLimit is the lowest level at which publishers may be blocked.
	leastFreeLimit = 64 << 20

	roomPause = 100 * time.Millisecond
)

// ErrDiskFull marks work that was given up for want of disk space.
var ErrDiskFull = errors.New("the disk is full")

// room keeps writes from starting unless the disk can take them.
type room struct {
	dir *directory
	log *slog.Logger
	// limit is the level under which publishers are blocked.
	limit int64

	waiting, stopping, low atomic.Bool
}

func (r *room) free() (int64, error) {
	var fs syscall.Statfs_t
	err := syscall.Fstatfs(int(r.dir.lock.Fd()), &fs)
	return int64(fs.Bavail) * int64(fs.Bsize), err //nolint:unconvert // the types differ between systems
}

// check fails with ErrDiskFull unless that many bytes are free.
func (r *room) check(need int64) error {
	free, err := r.free()
	if err == nil && free < need {
		return fmt.Errorf("%w: %s is free, and Warren needs %s", ErrDiskFull, humanize.IBytes(uint64(free)), humanize.IBytes(uint64(need)))
	}
	return err
}

// isLow reports whether publishers are blocked for want of space.
func (r *room) isLow() bool { return r.check(r.limit) != nil }

// await repeats an attempt while it fails with ErrDiskFull, until a stop begins.
func (r *room) await(attempt func() error) error {
	for waited := false; ; waited = true {
		err := attempt()
		switch {
		case !errors.Is(err, ErrDiskFull) || r.stopping.Load():
			if err == nil && waited && r.waiting.Swap(false) {
				r.log.Info("storage has room again")
			}
			return err
		case !r.waiting.Swap(true):
			r.log.Error("storage waits for room", "error", err)
		}
		time.Sleep(roomPause)
	}
}

// awaitBytes waits until that many bytes can be written. On passing the limit it
// also pauses once, so that publishers are blocked before they can use up the
// room that acknowledgements need.
func (r *room) awaitBytes(size int64) error {
	free, err := r.free()
	if low := free < r.limit; err == nil && !r.low.Swap(low) && low {
		time.Sleep(roomPause)
	} else if err == nil && free >= size+headroom {
		return nil
	}
	return r.await(func() error { return r.check(size + headroom) })
}
