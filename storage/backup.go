package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/warrenmq/warren/core/journal"
)

var errBackupInTheWay = errors.New("the disk is low, and the backup kept space from being freed")

// backup is the durable index as of one commit. The values that it has yet to
// read are pinned, and never change, so it needs no lock while it writes.
type backup struct {
	store       *Store
	definitions definitions
	// The pages of lanes have only their bitmaps.
	lanes    map[journal.Lane]*lane
	segments []key
	pin      *pin

	start            BackupSummary
	largest          int64
	out              frameWriter
	defined, written uint64
}

// Backup writes what a start would recover from the last commit, while commits go on.
// If it fails, what it has written says why, as far as that can be written.
func (s *Store) Backup(to io.Writer) error {
	b := s.beginBackup()
	defer s.pins.remove(b.pin)
	b.out.to = to
	err := b.write()
	if err != nil {
		b.out.payload = b.out.payload[:0]
		b.out.begin(frameFailure)
		b.out.payload = append(b.out.payload, err.Error()...)
		b.out.flush(1)
	}
	return err
}

// beginBackup holds commits up for as long as it takes to copy the bitmaps.
func (s *Store) beginBackup() *backup {
	s.index.RLock()
	defer s.index.RUnlock()
	b := &backup{
		store: s, lanes: make(map[journal.Lane]*lane, len(s.durable.lanes)), start: BackupSummary{Taken: time.Now()},
		definitions: definitions{parts: s.definitions.parts, changed: maps.Clone(s.definitions.changed)},
	}
	for id, l := range s.durable.lanes {
		if l.ended {
			continue
		}
		copied := &lane{next: l.next, pages: make([]page, len(l.pages))}
		for i := range l.pages {
			copied.pages[i] = page{number: l.pages[i].number, live: l.pages[i].live}
		}
		b.lanes[id], b.start.Messages = copied, b.start.Messages+uint64(copied.count())
	}
	sizes := make(map[key]int64, len(s.durable.segments))
	for i := range s.durable.segments {
		g := &s.durable.segments[i]
		b.segments, sizes[g.key], b.largest = append(b.segments, g.key), g.size, max(b.largest, g.size)
	}
	for _, k := range b.definitions.parts {
		sizes[k] = 0
	}
	b.pin = s.pins.add(sizes)
	return b
}

func (b *backup) write() error {
	out := &b.out
	out.begin(frameStart)
	out.payload = appendUints(out.payload, backupVersion, uint64(b.start.Taken.UnixMilli()), b.start.Messages, uint64(b.largest))

	out.begin(frameDefinitions)
	for _, k := range b.definitions.parts {
		part := definitions{parts: []key{k}, changed: b.definitions.changed}
		if err := b.step(k, func() error { return part.eachMerged(b.store.values, b.addDefinition) }); err != nil {
			return err
		}
	}
	b.definitions.eachChanged(func(d journal.Definition) { b.addDefinition(d); out.flush(frameTarget) })

	out.begin(frameLanes)
	for _, id := range slices.Sorted(maps.Keys(b.lanes)) {
		out.payload = appendUints(out.payload, uint64(id), b.lanes[id].next)
		out.flush(frameTarget)
	}

	// In the order of the segments, a message that many queues share is written once.
	out.begin(frameMessages)
	for _, k := range b.segments {
		if err := b.step(k, func() error { return b.addSegment(k) }); err != nil {
			return err
		}
	}
	if b.written != b.start.Messages {
		return fmt.Errorf("only %d of %d messages were found: %w", b.written, b.start.Messages, ErrDamaged)
	}
	out.begin(frameEnd)
	out.payload = appendUints(out.payload, b.defined, b.written)
	out.flush(1)
	return out.err
}

// step copies from one value, and lets go of it before it waits for the backup's reader.
func (b *backup) step(k key, read func() error) error {
	s := b.store
	s.reading.RLock()
	err := errClosed
	if !s.closed {
		err = read()
	}
	s.reading.RUnlock()
	if broken := s.pins.release(b.pin, k); broken {
		return errBackupInTheWay
	}
	if err == nil {
		b.out.flush(frameTarget)
	}
	return cmp.Or(err, b.out.err)
}

func (b *backup) addDefinition(d journal.Definition) {
	b.out.payload = appendDefinition(b.out.payload, d)
	b.defined++
}

func (b *backup) addSegment(k key) error {
	return b.store.values.view(k, func(value []byte) error {
		view, err := verifySegment(k, value)
		if err != nil {
			return err
		}
		return view.eachLive(b.lanes, func(_ ref, encoded []byte, placements []journal.Placement) {
			record := appendUints(appendSized(b.out.payload, encoded), uint64(len(placements)))
			for _, p := range placements {
				record = appendUints(record, uint64(p.Lane), p.Seq)
			}
			b.out.payload, b.written = record, b.written+uint64(len(placements))
		})
	})
}
