package storage

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/warrenmq/warren/core/journal"
)

// Progress hears that a stage of long work has done that many of its steps.
type Progress func(stage string, done, total int)

// Inspection is what a data directory holds, damaged or not. It keeps the directory
// locked, and never writes to it.
type Inspection struct {
	// Problems are the damaged files and records, in words. A sound directory has none.
	Problems []string
	// Notes are oddities that cost nothing.
	Notes []string
	// Incomplete says that records of what was published, acknowledged or defined
	// are lost. Then Lanes may hold too much or too little, and Definitions be old.
	Incomplete  bool
	Definitions []journal.Definition
	Lanes       map[journal.Lane]*LaneReport

	dir      *directory
	survey   *survey
	values   *values
	progress Progress
	// index has the position of every message, but entries only as of a checkpoint.
	index *shelf
	// segments are all that may hold one of them.
	segments []key
}

// LaneReport counts a lane's messages.
type LaneReport struct {
	Sound, Lost int
	// Files are where the lost ones lay, as far as is known.
	Files []string
}

// Inspect verifies everything in a data directory. Damage is no error.
func Inspect(path string, progress Progress) (*Inspection, error) {
	dir, err := lockDirectory(path)
	if err != nil {
		return nil, fmt.Errorf("data directory %q: %w", path, err)
	}
	formatErr := dir.readFormat()
	if formatErr != nil && !errors.Is(formatErr, ErrDamaged) {
		return nil, errors.Join(fmt.Errorf("data directory %q: %w", path, formatErr), dir.close())
	}
	trial := newStore(dir, Options{})
	in := &Inspection{dir: dir, survey: takeSurvey(dir), values: trial.values, progress: progress, Lanes: map[journal.Lane]*LaneReport{}}
	in.values.survey = in.survey
	refusal := trial.recover()
	if formatErr != nil {
		in.relearnMark()
	}
	in.survey.thorough = true
	in.rebuild(refusal != nil)
	in.verify()

	files := in.survey.faults
	if refusal == nil {
		in.Notes = in.survey.doubts.list()
	} else {
		files = in.survey.doubts
		maps.Copy(files, in.survey.faults)
	}
	if in.Problems = append(files.list(), in.Problems...); refusal != nil && len(in.Problems) == 0 {
		in.Problems = []string{refusal.Error()}
	}
	if _, err := dir.witnessed(); err != nil && trial.nextLog > 1 {
		in.Notes = append(in.Notes, witnessFile+" "+whyUnreadable(err))
	}
	return in, nil
}

// Close unlocks the directory.
func (in *Inspection) Close() error { return in.dir.close() }

// Has reports whether there is a sound message at a position.
func (in *Inspection) Has(id journal.Lane, seq uint64) bool {
	l := in.index.lanes[id]
	return l != nil && l.has(seq)
}

// relearnMark stands in for the format file.
func (in *Inspection) relearnMark() {
	in.survey.faults[formatFile] = isDamaged
	if !in.dir.has(formatFile) {
		in.survey.faults[formatFile] = isMissing
	}
	for k := range in.survey.values {
		if in.dir.mark != (mark{}) {
			return
		}
		_ = in.survey.lookUp(k, func(tagged []byte) error { // any other value will do
			end := tagged[max(len(tagged)-tagSize, 0):]
			if _, ok := readTag(end); ok {
				copy(in.dir.mark[:], end)
			}
			return nil
		})
	}
}

// holder returns the segment in which the checkpoint has a message, or a key that
// no value has.
func (in *Inspection) holder(r ref) key {
	if len(in.index.segments) == 0 || r.id < in.index.segments[0].firstID {
		return math.MaxUint64
	}
	return in.index.segmentOf(r.id).key
}

// verify reads every message and page, and takes the lost messages out of the index.
func (in *Inspection) verify() {
	in.walk("verifying", nil)
	for id, l := range in.index.lanes {
		report := new(LaneReport)
		files := map[string]bool{}
		for i := range l.pages {
			p := &l.pages[i]
			// A page that cannot be read has its file blamed, but costs salvage nothing.
			_ = p.visit(in.values, func(position uint8, r ref) {
				if p.weighed.has(position) {
					files[in.survey.values[in.holder(r)].file] = true
				}
			})
			p.live = p.live.without(p.weighed)
			report.Sound, report.Lost = report.Sound+p.live.count(), report.Lost+p.weighed.count()
		}
		if delete(files, ""); report.Sound+report.Lost > 0 {
			report.Files, in.Lanes[id] = slices.Sorted(maps.Keys(files)), report
		}
	}
}
