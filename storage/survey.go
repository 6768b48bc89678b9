package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
)

// survey is what Badger would find in its files, learnt without opening it.
// Opening cuts logs at their first damage, deletes tables that a damaged manifest
// leaves out, and panics on a damaged table. So recovery runs on a survey, and a
// start that is refused has changed nothing.
type survey struct {
	dir    *directory
	values map[key]extent
	logs   map[uint32]*valueLog
	// faults are files that Badger cannot work with. doubts end in something that
	// Badger would drop: a torn write, or damage if anything turns out to be missing.
	faults, doubts findings
	// thorough also has reads verify Badger's checksums, and note faults.
	thorough bool
}

// findings says, by the name of a file, what is wrong with it.
type findings map[string]string

func (f findings) list() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		lines = append(lines, name+" "+f[name])
	}
	return lines
}

const (
	isDamaged  = "is damaged"
	isMissing  = "is missing"
	isCutShort = "is cut short"
	isTorn     = "has a torn or damaged end"
)

func whyUnreadable(err error) string {
	var failure *fs.PathError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return isMissing
	case errors.Is(err, io.EOF):
		return isCutShort
	case errors.As(err, &failure):
		return "cannot be read: " + failure.Err.Error()
	}
	return isDamaged
}

// extent is where the newest version of a value lies.
type extent struct {
	file    string
	offset  int64
	size    int
	version uint64
	deleted bool
	// log is set if the extent is a whole entry of that value log.
	log *valueLog
}

type valueLog struct {
	name   string
	number uint32
	// size is 0 if the file is missing. The tree points to referenced bytes of it.
	size, referenced int64
}

func takeSurvey(d *directory) *survey {
	s := &survey{dir: d, values: map[key]extent{}, logs: map[uint32]*valueLog{}, faults: findings{}, doubts: findings{}}
	readEach := func(names []string, read func(name string) error) {
		for _, name := range names {
			if err := read(name); err != nil {
				s.faults[name] = whyUnreadable(err)
			}
		}
	}
	readEach(d.badgerFiles(".vlog"), s.readValueLog)
	readEach(s.tables(), s.readTable)
	readEach(d.badgerFiles(".mem"), s.readMemtableLog)
	return s
}

// tables lists those in the manifest or, without one, all.
func (s *survey) tables() []string {
	name, all := path.Join(badgerDir, badger.ManifestFilename), s.dir.badgerFiles(".sst")
	file, err := os.Open(s.dir.join(name))
	if errors.Is(err, fs.ErrNotExist) && len(all) == 0 {
		return nil
	} else if err != nil {
		s.faults[name] = whyUnreadable(err)
		return all
	}
	defer file.Close()
	manifest, end, err := badger.ReplayManifestFile(file, 0, badger.DefaultOptions("").WithLogger(nil))
	if err != nil {
		s.faults[name] = isDamaged
		return all
	}
	var listed []string
	for id := range manifest.Tables {
		listed = append(listed, path.Join(badgerDir, table.IDToFilename(id)))
	}
	if info, err := file.Stat(); err != nil || end < info.Size() {
		s.doubts[name] = isTorn
	} else if len(listed) < len(all) {
		s.doubts[name] = "leaves out a table"
	}
	return listed
}

func (s *survey) readTable(name string) (err error) {
	data, err := os.ReadFile(s.dir.join(name))
	if err != nil {
		return err
	}
	// Badger trusts a table's lengths before it has verified them.
	defer func() {
		if recover() != nil {
			err = ErrDamaged
		}
	}()
	t, err := table.OpenInMemoryTable(data, 0, &table.Options{})
	if err != nil || t.VerifyChecksum() != nil {
		return ErrDamaged
	}
	it := t.NewIterator(table.NOCACHE)
	defer it.Close()
	for it.Rewind(); it.Valid(); it.Next() {
		s.add(name, data, entry{flags: it.Value().Meta, key: it.Key(), value: it.Value().Value})
	}
	return nil
}

// isLogHeader says whether data starts by naming no key for encryption. Badger
// passes over a log that is shorter than its header.
func isLogHeader(data []byte) bool {
	return len(data) < valueLogHeader || binary.BigEndian.Uint64(data) == 0
}

func (s *survey) readValueLog(name string) error {
	file, err := os.Open(s.dir.join(name))
	if err != nil {
		return err
	}
	defer file.Close()
	header, err := io.ReadAll(io.LimitReader(file, valueLogHeader))
	if err == nil {
		s.log(fileNumber(name)).size, err = file.Seek(0, io.SeekEnd)
	}
	if err == nil && !isLogHeader(header) {
		return ErrDamaged
	}
	return err
}

func (s *survey) log(number uint32) *valueLog {
	if s.logs[number] == nil {
		s.logs[number] = &valueLog{name: valueLogName(number), number: number}
	}
	return s.logs[number]
}

// readMemtableLog takes whole transactions, up to the first entry that is not sound.
func (s *survey) readMemtableLog(name string) error {
	data, err := os.ReadFile(s.dir.join(name))
	if err != nil || len(data) < valueLogHeader {
		return err
	}
	var pending []entry
	rest := data[valueLogHeader:]
	for e, ok := readEntry(rest); ok && entryIsSound(rest[:e.size]); e, ok = readEntry(rest) {
		if pending, rest = append(pending, e), rest[e.size:]; e.flags&entryInTxn == 0 {
			for _, e := range pending {
				s.add(name, data, e)
			}
			pending = pending[:0]
		}
	}
	if len(pending) > 0 || bytes.Count(rest, []byte{0}) < len(rest) {
		s.doubts[name] = isTorn
	}
	if !isLogHeader(data) {
		return ErrDamaged
	}
	return nil
}

// add takes in an entry of the tree, whose value is a slice of its file's data.
func (s *survey) add(name string, data []byte, e entry) {
	if len(e.key) != storedKeySize {
		return
	}
	found := extent{
		file: name, offset: int64(cap(data) - cap(e.value)), size: len(e.value),
		version: y.ParseTs(e.key), deleted: e.flags&entryDeletes != 0,
	}
	if e.flags&entryPoints != 0 {
		p := readPointer(e.value)
		found.log = s.log(p.log)
		found.file, found.offset, found.size = found.log.name, int64(p.offset), int(p.size)
		found.log.referenced += int64(p.size)
	}
	k := key(binary.BigEndian.Uint64(e.key))
	old := s.values[k]
	// Collection moves a value to a later log, and keeps its version.
	moved := found.version == old.version && found.log != nil && old.log != nil && found.log.number > old.log.number
	if found.version > old.version || moved {
		s.values[k] = found
	}
}

func (s *survey) keys() map[key]bool {
	keys := make(map[key]bool, len(s.values))
	for k, e := range s.values {
		if !e.deleted {
			keys[k] = true
		}
	}
	return keys
}

// absence says why the file lacks the extent, or nothing if it has it.
func (e extent) absence() string {
	switch {
	case e.log == nil || e.offset+int64(e.size) <= e.log.size:
		return ""
	case e.log.size == 0:
		return isMissing
	}
	return isCutShort
}

// blame notes what is wrong with a file, unless something is already.
func (s *survey) blame(name, what string) error {
	if s.thorough && s.faults[name] == "" {
		s.faults[name] = what
	}
	return fmt.Errorf("%s %s: %w", name, what, ErrDamaged)
}

// lookUp is values.lookUp without Badger.
func (s *survey) lookUp(k key, visit func(tagged []byte) error) error {
	e, ok := s.values[k]
	if !ok || e.deleted {
		return badger.ErrKeyNotFound
	}
	if why := e.absence(); why != "" {
		return s.blame(e.file, why)
	}
	value, err := s.dir.readAt(e.file, e.offset, e.size)
	if err != nil {
		return s.blame(e.file, whyUnreadable(err))
	}
	if e.log != nil {
		if s.thorough && !entryIsSound(value) {
			_ = s.blame(e.file, isDamaged) // our own checksums say how much of it is
		}
		value = entryValue(value)
	}
	if err = visit(value); err == ErrDamaged { //nolint:errorlint // a wrapped one is of another value
		return s.blame(e.file, isDamaged)
	}
	return err
}
