package storage

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// A checkpoint is due once this much was written, which bounds the replay
	// after a crash. A large index stretches that, to keep its own cost a small
	// share of all writing.
	checkpointBytes  = 64 << 20
	checkpointValues = 4096
	snapshotShare    = 8

	// Otherwise checkpoints only free space, and take at most one part in
	// tidyShare of the time, within these bounds.
	minTidyPause = 2 * time.Second
	maxTidyPause = 15 * time.Second
	tidyShare    = 50

	// Garbage is collected once there is a file's worth of it, and the store is
	// idle, has put it off for long, or has a great deal.
	collectBytes     = valueLogFileSize / 2
	collectBusyBytes = 1 << 30
	collectBusyPause = 30 * time.Second
	// While publishers are blocked, even this much is worth it.
	collectLowBytes = 1 << 20

	upkeepTick = time.Second
)

// upkeep schedules checkpoints and the collection of garbage. Its counters are
// guarded by Store.writing.
type upkeep struct {
	bytes, values int // written since the last checkpoint
	snapshotBytes int // written by the last checkpoint
	// untidy says that a checkpoint has disk or memory to free.
	untidy bool
	// busy says that much was written since garbage was last considered.
	busy    bool
	garbage int64

	due, stop chan struct{}
	running   sync.WaitGroup
}

func (u *upkeep) noteCommit(writes []write, untidy bool) {
	for _, w := range writes {
		u.bytes += len(w.value)
		u.busy = u.busy || len(w.value) >= valueThreshold
	}
	u.values += len(writes)
	u.untidy = u.untidy || untidy
	if u.overdue() {
		select {
		case u.due <- struct{}{}:
		default:
		}
	}
}

func (u *upkeep) overdue() bool {
	return u.bytes >= max(checkpointBytes, snapshotShare*u.snapshotBytes) ||
		u.values >= max(checkpointValues, u.snapshotBytes/1024)
}

func (u *upkeep) beginCheckpoint() { u.bytes, u.values, u.snapshotBytes, u.untidy = 0, 0, 0, false }

// noteSnapshot counts a snapshot as garbage at once: the next one replaces it.
func (u *upkeep) noteSnapshot(size int) {
	u.snapshotBytes += size
	u.garbage += int64(size)
}

func (s *Store) startUpkeep() {
	u := &s.upkeep
	// What the last run left to do is not known, unless there was none.
	if u.untidy = s.nextLog > 1; u.untidy {
		s.durable.retiredBytes += collectBytes
	}
	u.due, u.stop = make(chan struct{}, 1), make(chan struct{})
	u.running.Go(s.checkpointLoop)
	u.running.Go(s.collectLoop)
}

func (s *Store) stopUpkeep() {
	close(s.upkeep.stop)
	s.upkeep.running.Wait()
}

func (s *Store) checkpointLoop() {
	u := &s.upkeep
	pause := minTidyPause
	for {
		tidy := false
		select {
		case <-u.stop:
			return
		case <-u.due:
		case <-time.After(pause):
			tidy = true
		}
		s.exclusively(func() error {
			if !u.overdue() && (!tidy || !u.untidy) {
				return nil
			}
			start := time.Now()
			err := s.checkpoint()
			pause = min(max(tidyShare*time.Since(start), minTidyPause), maxTidyPause)
			return err
		})
	}
}

func (s *Store) collectLoop() {
	u := &s.upkeep
	ticker := time.NewTicker(upkeepTick)
	defer ticker.Stop()
	last := time.Now()
	// postponed is a collection that ran out of room.
	var wasLow, postponed bool
	for {
		select {
		case <-u.stop:
			return
		case <-ticker.C:
		}
		low, flushed := s.values.room.isLow(), false
		s.exclusively(func() error {
			busy := u.busy && u.garbage < collectBusyBytes && time.Since(last) < collectBusyPause
			urgent := low && (!wasLow || u.garbage >= collectLowBytes)
			s.values.spareRecentLogs(u.busy && !low)
			if u.busy = false; !urgent && (busy || u.garbage < collectBytes) {
				return nil
			}
			u.garbage, flushed = 0, true
			return s.values.flush()
		})
		// A flush can itself free just enough that the garbage it shows is not yet wanted.
		if wasLow = low; flushed || postponed || low {
			postponed, last = s.collect(postponed), time.Now()
		}
	}
}

func (s *Store) collect(wasPostponed bool) (postponed bool) {
	err := s.values.collect(s.upkeep.stop)
	postponed = errors.Is(err, ErrDiskFull)
	switch {
	case errors.Is(err, errSpared):
		s.exclusively(func() error { s.upkeep.garbage += collectBytes; return nil })
	case postponed && !wasPostponed:
		s.log.Warn("freeing disk space waits for room", "error", err)
	case err != nil && !postponed:
		s.exclusively(func() error { return fmt.Errorf("freeing disk space: %w", err) })
	}
	return postponed
}

// exclusively runs work between commits. Its failure fails the next commit.
func (s *Store) exclusively(work func() error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.failure != nil {
		return
	}
	if s.failure = work(); s.failure != nil {
		s.log.Error("storage failed", "error", s.failure)
	}
}
