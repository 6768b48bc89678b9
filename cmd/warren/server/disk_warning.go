package server

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/core"
)

const (
	// warnFactor times disk_free_limit is where the warning starts at the latest.
	warnFactor  = 4
	namedQueues = 5
	// The health check's list is made again after listPause, or listShare times as long as
	// that took. The log gets it after logPause.
	listPause = 2 * time.Second
	listShare = 50
	logPause  = time.Minute
)

// diskWarning names the likely causes while there is still time to act.
type diskWarning struct {
	*watermarks
	loggedAt time.Time
}

func (d *diskWarning) check() time.Duration {
	began := time.Now()
	free, err := freeDisk(d.dir)
	if err != nil || free/warnFactor >= d.diskLimit && free >= diskUsed(d.dir) {
		d.broker.Warn(nil)
		d.loggedAt = time.Time{}
		return max(listPause, listShare*time.Since(began))
	}
	w := &core.Warning{
		Reason:     fmt.Sprintf("the disk has %d MiB free, and publishing stops below %v", free/configs.MiB, d.diskLimit),
		Unconsumed: d.broker.Unconsumed(namedQueues),
	}
	// A first line that could name nothing does not put the next one off.
	if previous := d.broker.Warning(); time.Since(d.loggedAt) > logPause || len(previous.Unconsumed) == 0 && len(w.Unconsumed) > 0 {
		d.loggedAt = time.Now()
		d.log.Warn("the disk is filling up", "reason", w.Reason)
		for _, q := range w.Unconsumed {
			d.log.Warn("nobody consumes this queue", "vhost", q.VHost, "queue", q.Name, "messages", q.Messages, "bytes", q.Bytes)
		}
	}
	d.broker.Warn(w)
	return max(listPause, listShare*time.Since(began))
}

// diskUsed counts blocks, since Badger's files are sparse. A file that has just gone counts for none.
func diskUsed(dir string) (used configs.Size) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil {
			used += configs.Size(stat.Blocks) * 512
		}
		return nil
	})
	return used
}
