package storage

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/warrenmq/warren/core/journal"
)

// rebuilding is recovery that goes on past damage. It starts from the newest root
// that is sound, or from nothing, and takes in every later value that can be found.
type rebuilding struct {
	*Inspection
	root        root
	tags        map[key]tag
	definitions map[string][]byte
}

func (in *Inspection) rebuild(search bool) {
	r := rebuilding{Inspection: in, root: root{nextLog: 1, nextBlob: firstBlobKey}, tags: map[key]tag{}, definitions: map[string][]byte{}}
	_ = in.values.viewSealed(rootKey, r.offerRoot) // without one, the log has a gap
	if search {
		r.searchFiles()
	}
	base := r.root
	if in.index = newShelf(in.values, kindDurableSegment); in.index.readSnapshot(base.snapshot) != nil {
		r.lose("the record of which messages were acknowledged is lost")
		in.index, base = newShelf(in.values, kindDurableSegment), root{nextLog: 1, nextBlob: firstBlobKey}
	}
	for _, g := range in.index.segments {
		in.segments = append(in.segments, g.key)
	}
	for _, k := range r.root.definitions {
		r.takeDefinitions(k)
	}
	keys := slices.Sorted(maps.Keys(in.survey.keys()))
	// Rewritten segments come before the log, whose removals apply to them too.
	for _, k := range keys {
		if k >= base.nextBlob && r.tags[k].kind == kindDurableSegment {
			r.takeSegment(k, false)
		}
	}
	r.takeLog(slices.DeleteFunc(keys, func(k key) bool { return k < base.nextLog || k >= firstBlobKey }))
	// What only the search has found may be a torn write, whose positions were used again.
	slices.SortStableFunc(in.segments, func(a, b key) int {
		return cmp.Compare(min(in.survey.values[b].version, 1), min(in.survey.values[a].version, 1))
	})
	for _, key := range slices.Sorted(maps.Keys(r.definitions)) {
		if value := r.definitions[key]; value != nil {
			in.Definitions = append(in.Definitions, journal.Definition{Key: key, Value: value})
		}
	}
}

func (r *rebuilding) lose(format string, args ...any) {
	r.Incomplete, r.Problems = true, append(r.Problems, fmt.Sprintf(format, args...))
}

func (r *rebuilding) offerRoot(d decoder) {
	var offered root
	if offered.decode(d); cmp.Or(cmp.Compare(offered.nextLog, r.root.nextLog), cmp.Compare(offered.nextBlob, r.root.nextBlob)) > 0 {
		r.root = offered
	}
}

// searchFiles finds values by their tags, to fill in what the tree lacks. A torn
// write's key is used again, so of two such values the later one counts.
func (r *rebuilding) searchFiles() {
	names := slices.Concat(r.dir.badgerFiles(".vlog"), r.dir.badgerFiles(".sst"), r.dir.badgerFiles(".mem"))
	for i, name := range names {
		r.progress("searching files", i, len(names))
		file, err := os.Open(r.dir.join(name))
		if err == nil {
			err = cmp.Or(findTags(file, r.dir.mark, func(t tag, offset int64) { r.adopt(t, name, offset) }), file.Close())
		}
		if err != nil {
			r.survey.faults[name] = whyUnreadable(err)
		}
	}
}

func (r *rebuilding) adopt(t tag, name string, offset int64) {
	if t.key == rootKey {
		value, _ := r.dir.readAt(name, offset, t.size) // what was not read fails its checksum
		if data, err := unseal(uint64(rootKey), value); err == nil {
			r.offerRoot(data)
		}
		return
	}
	r.tags[t.key] = t
	// Only what the tree refers to has a version. A deleted log value may still
	// tell of acknowledgements and definitions.
	known := r.survey.values[t.key]
	if known.version == 0 || known.absence() != "" || known.deleted && t.key < firstBlobKey {
		r.survey.values[t.key] = extent{file: name, offset: offset, size: t.size + tagSize}
	}
}

// takeLog replays log values, and reports those that are not among them.
func (r *rebuilding) takeLog(keys []key) {
	next, lost := r.root.nextLog, key(0)
	covered, parts := r.laterDefinitions(keys)
	if len(parts) > 0 {
		clear(r.definitions)
	}
	for _, k := range parts {
		r.takeDefinitions(k)
	}
	for _, k := range keys {
		if r.takeSegment(k, k >= covered) && k >= next {
			lost, next = lost+k-next, k+1
		}
	}
	last, _ := r.dir.witnessed() // an unreadable witness proves nothing
	if len(keys) > 0 {
		last = max(last, keys[len(keys)-1])
	}
	if lost += max(last+1, next) - next; lost > 0 {
		r.lose("%d log values cannot be read: what they held is unknown, and not counted below", uint64(lost))
	}
}

// laterDefinitions returns the newest merged definitions if they are newer than the
// root and than a gap in the log. Otherwise the log says all that they would.
func (r *rebuilding) laterDefinitions(log []key) (asOf key, parts []key) {
	gap := r.root.nextLog
	for i, _ := slices.BinarySearch(log, gap); i < len(log) && log[i] == gap; i++ {
		gap++
	}
	asOf = r.root.nextLog
	for k, t := range r.tags {
		if t.kind == kindDefinitions && t.asOf > gap && t.asOf >= asOf && !r.survey.values[k].deleted {
			if t.asOf > asOf {
				asOf, parts = t.asOf, nil
			}
			parts = append(parts, k)
		}
	}
	return asOf, parts
}

// takeSegment applies a segment's effects, and reports whether they are sound.
func (r *rebuilding) takeSegment(k key, define bool) bool {
	return r.values.view(k, func(value []byte) error {
		view, err := verifySegment(k, value)
		if err != nil {
			return err
		}
		effects := view.readEffects()
		effects.placements(func(_ ref, id journal.Lane, seq uint64) {
			l := r.index.laneFor(id)
			l.pageFor(seq).live.set(uint8(seq))
			l.next = max(l.next, seq+1)
		})
		effects.others(r.index.remove, func(d journal.Definition) {
			if define {
				r.definitions[d.Key] = d.Value
			}
		})
		r.segments = append(r.segments, k)
		return nil
	}) == nil
}

// takeDefinitions reads what is sound of a value of merged definitions.
func (r *rebuilding) takeDefinitions(k key) {
	skipped, found := 0, false
	_ = r.values.view(k, func(value []byte) error { // the survey notes the file
		found = true
		for rest := decoder(value); len(rest) > checksumSize; {
			if !startsWithDefinition(rest, r.dir.mark) {
				rest, skipped = rest[1:], skipped+1
				continue
			}
			d := readDefinition(&rest)
			r.definitions[d.Key], rest = d.Value, rest[checksumSize:]
		}
		_, err := unseal(uint64(k), value)
		return err
	})
	if skipped > 0 {
		r.lose("%d bytes of definitions are lost", skipped)
	} else if !found {
		r.lose("a set of definitions is lost")
	}
}

func startsWithDefinition(data []byte, m mark) bool {
	end := 0
	for range 2 {
		size, n := binary.Uvarint(data[end:])
		if n <= 0 || size > uint64(len(data)) || end+n+int(size)+checksumSize > len(data) {
			return false
		}
		end += n + int(size)
	}
	_, err := unseal(m.seed(), data[:end+checksumSize])
	return err == nil
}
