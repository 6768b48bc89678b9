package server

import (
	"context"
	"runtime/debug"
	"strings"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/configs"
)

const (
	// A resource is looked at again before fastestFill, in bytes a second, could use
	// up the room that is left, within these bounds.
	fastestFill = 2 << 30
	minPause    = 50 * time.Millisecond
	maxPause    = 2 * time.Second

	// memoryPercent of what there is leaves the rest to the page cache, and to what is under way.
	memoryPercent = 60
	liftPercent   = 90
	// reclaimPause is the least time between two forced collections.
	reclaimPause = time.Second
)

// watermarks block publishers while the disk or the memory is nearly full.
type watermarks struct {
	*Server
	dir                    string
	diskLimit, memoryLimit configs.Size

	diskLow, memoryHigh bool
	reclaimedAt         time.Time
	// lift is nil unless the alarm is raised, for that reason.
	lift   func()
	reason string
}

// watch looks once before it returns, and then in the background until Stop.
func (s *Server) watch(settings *configs.Settings) {
	w := &watermarks{Server: s, dir: settings.DataDir, diskLimit: settings.DiskFreeLimit, memoryLimit: memoryLimit(settings)}
	ctx, stop := context.WithCancel(context.Background())
	s.stopWatching = stop
	s.repeat(ctx, w.check(), w.check)
	s.repeat(ctx, 0, (&diskWarning{watermarks: w}).check)
}

// repeat calls check after a pause, and again after each one that it returns.
func (s *Server) repeat(ctx context.Context, pause time.Duration, check func() time.Duration) {
	s.watching.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
				pause = check()
			}
		}
	})
}

func memoryLimit(settings *configs.Settings) configs.Size {
	if settings.MemoryLimit != 0 {
		return settings.MemoryLimit
	}
	total, _ := memlimit.FromSystem() // every system that Warren runs on can tell
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return configs.Size(total) / 100 * memoryPercent
}

// check returns how long the next check can wait.
func (w *watermarks) check() time.Duration {
	room := min(w.checkDisk(), w.checkMemory())
	var reasons []string
	if w.diskLow {
		reasons = append(reasons, transport.Disk)
	}
	if w.memoryHigh {
		reasons = append(reasons, transport.Memory)
	}
	if reason := strings.Join(reasons, " & "); reason != w.reason {
		// The new alarm comes first, so that those who are let go by the last one find it.
		lift := w.lift
		if w.reason, w.lift = reason, nil; reason != "" {
			w.lift = w.broker.RaiseAlarm("low on " + reason)
		}
		if lift != nil {
			lift()
		}
		if reason == "" {
			w.log.Info("publishers are unblocked")
		}
	}
	seconds := min(max(float64(room)/fastestFill, minPause.Seconds()), maxPause.Seconds())
	return time.Duration(seconds * float64(time.Second))
}

func rounded(s configs.Size) string { return (s / configs.MiB * configs.MiB).String() }

func freeDisk(dir string) (configs.Size, error) {
	free, err := transport.DiskFree(dir)
	return configs.Size(free), err
}

// checkDisk and checkMemory return the room that is left.
func (w *watermarks) checkDisk() configs.Size {
	free, err := freeDisk(w.dir)
	if err != nil {
		w.log.Error("cannot tell how much disk is free", "error", err)
		return fastestFill
	}
	if free < w.diskLimit && !w.diskLow {
		w.log.Warn("publishers are blocked until there is more disk", "free", rounded(free), "disk_free_limit", w.diskLimit.String())
	}
	w.diskLow = free < w.diskLimit
	return free - w.diskLimit
}

func (w *watermarks) checkMemory() configs.Size {
	limit := w.memoryLimit
	if w.memoryHigh {
		limit = limit / 100 * liftPercent
	}
	used := usedMemory()
	if used <= limit {
		w.memoryHigh = false
		return w.memoryLimit - used
	}
	// Garbage, and messages that can go to disk, are no reason to stop anybody for long.
	if time.Since(w.reclaimedAt) > reclaimPause {
		w.shed()
		debug.FreeOSMemory()
		if w.reclaimedAt, used = time.Now(), usedMemory(); used <= limit {
			w.memoryHigh = false
			return 0
		}
	}
	if !w.memoryHigh {
		w.log.Warn("publishers are blocked until less memory is in use", "used", rounded(used), "memory_limit", rounded(w.memoryLimit))
	}
	w.memoryHigh = true
	return 0
}

// shed is left out when the disk is low too, where it would write and might wait.
func (w *watermarks) shed() {
	if !w.diskLow {
		w.broker.Shed()
	}
}

func usedMemory() configs.Size { return configs.Size(transport.MemoryUsed()) }
