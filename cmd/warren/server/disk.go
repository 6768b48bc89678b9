package server

import (
	"context"
	"syscall"
	"time"

	"github.com/warrenmq/warren/configs"
)

const (
	// The disk is looked at again before fastestFill, in bytes a second, could use
	// up the room that is left, within these bounds.
	fastestFill   = 2 << 30
	minDiskPause  = 50 * time.Millisecond
	maxDiskPause  = 2 * time.Second
	diskLowReason = "low on disk"
)

// diskWatch blocks publishers while the data directory's disk is nearly full.
// Badger writes through memory maps, so a full one would kill the process.
type diskWatch struct {
	*Server
	dir   string
	limit configs.Size
	// lift is nil unless the alarm is raised.
	lift func()
}

// check returns how long the next check can wait.
func (d *diskWatch) check() time.Duration {
	var fs syscall.Statfs_t
	if err := syscall.Statfs(d.dir, &fs); err != nil {
		d.log.Error("cannot tell how much disk is free", "error", err)
		return maxDiskPause
	}
	free := configs.Size(fs.Bavail) * configs.Size(fs.Bsize)
	switch low := free < d.limit; {
	case low && d.lift == nil:
		d.log.Warn("publishers are blocked until there is more disk", "free", free.String(), "disk_free_limit", d.limit.String())
		d.lift = d.broker.RaiseAlarm(diskLowReason)
	case !low && d.lift != nil:
		d.log.Info("publishers are unblocked", "free", free.String())
		d.lift()
		d.lift = nil
	}
	seconds := min(max(float64(free-d.limit)/fastestFill, minDiskPause.Seconds()), maxDiskPause.Seconds())
	return time.Duration(seconds * float64(time.Second))
}

// watchDisk looks once before it returns, and then in the background until Stop.
func (s *Server) watchDisk(dir string, limit configs.Size) {
	d := &diskWatch{Server: s, dir: dir, limit: limit}
	ctx, stop := context.WithCancel(context.Background())
	s.stopWatching = stop
	pause := d.check()
	s.watching.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
				pause = d.check()
			}
		}
	})
}
