package storage

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
)

// recover loads the last checkpoint and replays the log after it. It reads no
// backlog, but checks that every value that it will need is there. It writes nothing.
func (s *Store) recover() error {
	survey := s.values.survey
	if len(survey.faults) > 0 {
		return fmt.Errorf("%s: %w", strings.Join(survey.faults.list(), ", "), ErrDamaged)
	}
	err := s.replay(survey.keys())
	if errors.Is(err, ErrDamaged) && len(survey.doubts) > 0 {
		return fmt.Errorf("%s: %w", strings.Join(survey.doubts.list(), ", "), err)
	}
	return err
}

func (s *Store) replay(present map[key]bool) error {
	if present[rootKey] {
		var r root
		if err := s.values.viewSealed(rootKey, r.decode); err != nil {
			return err
		}
		s.nextLog, s.nextBlob, s.durable.nextID = r.nextLog, r.nextBlob, r.nextID
		s.snapshot, s.definitions.parts = r.snapshot, r.definitions
		if err := s.durable.readSnapshot(r.snapshot); err != nil {
			return err
		}
	}
	for ; present[s.nextLog]; s.nextLog++ {
		err := s.values.view(s.nextLog, func(value []byte) error {
			return s.durable.apply(s.nextLog, value, s.definitions.apply)
		})
		if err != nil {
			return err
		}
	}
	if err := s.sweep(present); err != nil {
		return err
	}
	// An unreadable witness proves nothing.
	if witnessed, _ := s.dir.witnessed(); witnessed >= s.nextLog {
		if doubts := s.values.survey.doubts; len(doubts) == 0 {
			doubts[badgerDir+"/*.mem"] = "is missing or cut short" // nothing records these files' names
		}
		return fmt.Errorf("log values %d to %d were synced but are gone: %w", uint64(s.nextLog), uint64(witnessed), ErrDamaged)
	}
	if len(s.values.survey.values) == 0 {
		return s.refuseOrphanedLogs()
	}
	return nil
}

// refuseOrphanedLogs keeps a store that has lost its whole tree, and its witness too, from
// passing for a new one, whose value logs would be collected. Only log value 1 can be torn there.
func (s *Store) refuseOrphanedLogs() error {
	for _, name := range s.dir.badgerFiles(".vlog") {
		file, err := os.Open(s.dir.join(name))
		if err != nil {
			return err
		}
		used := false
		if err := cmp.Or(findTags(file, s.dir.mark, func(t tag, _ int64) { used = used || t.key != 1 }), file.Close()); err != nil {
			return err
		}
		if used {
			s.values.survey.doubts[name] = "holds values that nothing points to"
			return fmt.Errorf("the tables and memtable logs are missing: %w", ErrDamaged)
		}
	}
	return nil
}

// sweep retires the values that nothing refers to: spilled messages, the work of
// a checkpoint that was cut short, and deleted keys that Badger brought back.
func (s *Store) sweep(present map[key]bool) error {
	for _, k := range s.needed() {
		if !present[k] {
			return missing(k)
		}
		if e := s.values.survey.values[k]; e.absence() != "" {
			return s.values.survey.blame(e.file, e.absence())
		}
		delete(present, k)
	}
	delete(present, rootKey)
	for k := range present {
		switch {
		case k >= firstBlobKey:
			s.nextBlob = max(s.nextBlob, k+1)
		case k > s.nextLog:
			return missing(s.nextLog)
		}
		s.durable.retire(k, 0)
	}
	return nil
}

// needed lists the values that the last checkpoint and the log after it use.
func (s *Store) needed() []key {
	var keys []key
	for _, list := range [][]key{s.snapshot, s.definitions.parts, s.durable.retired} {
		keys = append(keys, list...)
	}
	for _, g := range s.durable.segments {
		keys = append(keys, g.key)
	}
	for _, l := range s.durable.lanes {
		for i := range l.pages {
			if k := l.pages[i].stored; k != 0 {
				keys = append(keys, k)
			}
		}
	}
	return keys
}
