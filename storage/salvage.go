package storage

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// walk passes each sound message to visit, if there is one, once for each position
// that it has. The positions that it cannot serve stay marked as weighed.
//
// Segments come first, since they say themselves where their messages belong, and
// keep a shared one shared. The pages then speak for those that cannot say it.
func (in *Inspection) walk(stage string, visit func(journal.Placement)) {
	for _, l := range in.index.lanes {
		for i := range l.pages {
			l.pages[i].weighed = l.pages[i].live
		}
	}
	serve := func(p journal.Placement) {
		if l := in.index.lanes[p.Lane]; p.Message != nil && l != nil && l.has(p.Seq) {
			if page := l.pageFor(p.Seq); page.weighed.has(uint8(p.Seq)) {
				if page.weighed.unset(uint8(p.Seq)); visit != nil {
					visit(p)
				}
			}
		}
	}
	for i, k := range in.segments {
		in.progress(stage, i, len(in.segments))
		in.walkSegment(k, serve)
	}
	in.walkPages(serve)
}

// walkSegment passes a damaged message on as nil.
func (in *Inspection) walkSegment(k key, serve func(journal.Placement)) {
	_ = in.values.view(k, func(value []byte) error { // the survey notes the file
		view, err := verifySegment(k, value)
		if err != nil {
			return err
		}
		var current ref
		var m *message.Message
		effects := view.readEffects()
		effects.placements(func(r ref, id journal.Lane, seq uint64) {
			if r != current {
				current = r
				if m, _ = view.decode(r.id); m == nil {
					err = ErrDamaged
				}
			}
			serve(journal.Placement{Message: m, Lane: id, Seq: seq})
		})
		return err
	})
}

func (in *Inspection) walkPages(serve func(journal.Placement)) {
	var open key
	var view segmentView
	for id, l := range in.index.lanes {
		for i := range l.pages {
			p := &l.pages[i]
			if p.weighed == (bitmap{}) {
				continue
			}
			// What cannot be read here is counted as lost.
			_ = p.visit(in.values, func(position uint8, r ref) {
				if !p.weighed.has(position) {
					return
				}
				if k := in.holder(r); k != open {
					open, view = k, segmentView{}
					// The survey reads each value into memory of its own, so it can be kept.
					_ = in.values.view(k, func(value []byte) (err error) { view, err = viewSegment(value); return err })
				}
				m, _ := view.decode(r.id)
				serve(journal.Placement{Message: m, Lane: id, Seq: p.number*pageSpan + uint64(position)})
			})
		}
	}
}

// CheckTarget fails unless a salvage of the directory source can be written to a path.
func CheckTarget(path, source string) error {
	if err := checkVacant(path, "salvage"); err != nil {
		return err
	}
	if liesIn(path, source) {
		return fmt.Errorf("cannot salvage into %q: it is inside the data directory", path)
	}
	return nil
}

// liesIn reports whether a path, which need not exist, is below dir by whatever links.
func liesIn(path, dir string) bool {
	outer, _ := os.Stat(dir) // what is missing is the same as nothing
	for {
		if _, err := os.Stat(path); err == nil || path == filepath.Dir(path) {
			break
		}
		path = filepath.Dir(path)
	}
	// The kernel resolves each "..", which filepath.Join would do by the text.
	for below := fs.FileInfo(nil); ; path += "/.." {
		info, err := os.Stat(path)
		if err != nil || os.SameFile(info, below) {
			return false
		}
		if below = info; os.SameFile(info, outer) {
			return true
		}
	}
}

// Salvage makes a new data directory. Every sound message keeps its position, in the
// lane that route gives it; lane 0 leaves it out. The definitions are asked for last.
func (in *Inspection) Salvage(o Options, route func(journal.Placement) journal.Lane, definitions func() []journal.Definition) error {
	if err := CheckTarget(o.Dir, in.dir.path); err != nil {
		return err
	}
	for _, k := range in.segments {
		o.MaxMessageSize = max(o.MaxMessageSize, int64(in.survey.values[k].size))
	}
	return fill(o, func(f *filler) error {
		in.walk("salvaging", func(p journal.Placement) {
			if p.Lane = route(p); p.Lane != 0 {
				f.place(p)
			}
		})
		for _, d := range definitions() {
			f.define(d)
		}
		for id, l := range in.index.lanes {
			if !l.ended {
				f.skipTo(id, l.next)
			}
		}
		return nil
	})
}
