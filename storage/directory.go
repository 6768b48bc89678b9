package storage

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// formatVersion rises with every change to what is stored. See also backupVersion.
const formatVersion = 2

// What a data directory holds.
const (
	formatFile = "format"
	// witnessFile holds the number of the last log value that was synced. Badger
	// silently drops all that follows damage in its own log, and that loss
	// leaves no gap to find. The witness is never synced, so it can lag but
	// cannot lead.
	witnessFile = "witness"
	badgerDir   = "badger"
	// unfinishedFile exists while a salvage or a restore fills the directory.
	unfinishedFile = "unfinished"
)

func valueLogName(number uint32) string    { return fmt.Sprintf("%s/%06d.vlog", badgerDir, number) }
func memtableLogName(number uint32) string { return fmt.Sprintf("%s/%05d.mem", badgerDir, number) }

// fileNumber returns the number in the name of one of Badger's files, or 0.
func fileNumber(name string) uint32 {
	number, _ := strconv.ParseUint(strings.TrimSuffix(path.Base(name), path.Ext(name)), 10, 32)
	return uint32(number)
}

// directory is a locked data directory: all of it that lies outside Badger.
type directory struct {
	path    string
	mark    mark
	lock    *os.File
	witness *os.File // opened by the first attest
}

func lockDirectory(path string) (*directory, error) {
	lock, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(errors.New("it is in use by another process"), lock.Close())
	} else if err != nil {
		return nil, errors.Join(fmt.Errorf("locking it: %w", err), lock.Close())
	}
	return &directory{path: path, lock: lock}, nil
}

func (d *directory) join(names ...string) string {
	return filepath.Join(d.path, filepath.Join(names...))
}

func (d *directory) has(name string) bool {
	_, err := os.Stat(d.join(name))
	return err == nil
}

var errUnused = errors.New("it holds no data of Warren's")

// readFormat learns the mark, which follows the version and is sealed with it.
func (d *directory) readFormat() error {
	text, err := os.ReadFile(d.join(formatFile))
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case d.has(unfinishedFile):
		return errors.New("it is the work of a salvage or a restore that did not finish: delete it, and start that again")
	case len(text) == 0 && !d.has(badgerDir):
		return errUnused
	case len(text) == 0:
		return fmt.Errorf("its %q file is missing or empty: %w", formatFile, ErrDamaged)
	}
	first, second, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	version, _ := strconv.Atoi(first)
	sealed, _ := hex.DecodeString(second)
	m, err := unseal(formatVersion, sealed)
	copy(d.mark[:], m)
	switch {
	case err == nil && version == formatVersion:
		return nil
	case err != nil && version > formatVersion:
		return fmt.Errorf("it has format version %d and this Warren reads up to %d: use a newer Warren", version, formatVersion)
	case err != nil && version > 0 && version < formatVersion:
		return fmt.Errorf("it has format version %d and this Warren reads only %d", version, formatVersion)
	}
	return fmt.Errorf("its %q file does not hold a version and a mark: %w", formatFile, ErrDamaged)
}

// isEmpty overlooks what mkfs leaves at the top of a file system.
func isEmpty(path string) bool {
	entries, err := os.ReadDir(path)
	return err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lost+found" })
}

func (d *directory) create(unfinished bool) error {
	// A directory that others use, or own, keeps its mode. What goes into it is private anyway.
	if isEmpty(d.path) {
		if err := d.lock.Chmod(0o700); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if unfinished {
		if err := errors.Join(os.WriteFile(d.join(unfinishedFile), nil, 0o600), d.lock.Sync()); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(d.join(formatFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, _ = rand.Read(d.mark[:]) // never fails
	_, err = fmt.Fprintf(file, "%d\n%x\n", formatVersion, seal(formatVersion, d.mark[:], 0))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return errors.Join(os.Mkdir(d.join(badgerDir), 0o700), d.lock.Sync())
}

// finish lets a broker use a directory that was created unfinished, and has been closed.
func (d *directory) finish() error {
	dir, err := os.Open(d.path)
	if err != nil {
		return err
	}
	return errors.Join(os.Remove(d.join(unfinishedFile)), dir.Sync(), dir.Close())
}

// abandon empties such a directory instead. To the last, no broker will use it.
func (d *directory) abandon() error {
	for _, name := range []string{badgerDir, witnessFile, formatFile, unfinishedFile} {
		if err := os.RemoveAll(d.join(name)); err != nil {
			return err
		}
	}
	return nil
}

// badgerFiles lists Badger's files with that extension, oldest first.
func (d *directory) badgerFiles(extension string) []string {
	// Glob fails only on a malformed pattern.
	names, _ := fs.Glob(os.DirFS(d.path), badgerDir+"/*"+extension)
	slices.SortFunc(names, func(a, b string) int { return int(fileNumber(a)) - int(fileNumber(b)) })
	return names
}

// newest returns the highest number of a file with that extension, or 0.
func (d *directory) newest(extension string) (number uint32) {
	for _, name := range d.badgerFiles(extension) {
		number = fileNumber(name)
	}
	return number
}

func (d *directory) readAt(name string, offset int64, size int) ([]byte, error) {
	file, err := os.Open(d.join(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, size)
	_, err = file.ReadAt(data, offset)
	return data, err
}

const witnessSize = 8 + checksumSize

func (d *directory) witnessed() (key, error) {
	sealed, err := d.readAt(witnessFile, 0, witnessSize)
	if err != nil {
		return 0, err
	}
	number, err := unseal(0, sealed)
	if err != nil {
		return 0, err
	}
	return key(binary.LittleEndian.Uint64(number)), nil
}

func (d *directory) attest(last key) (err error) {
	if d.witness == nil {
		if d.witness, err = os.OpenFile(d.join(witnessFile), os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return err
		}
	}
	_, err = d.witness.WriteAt(seal(0, binary.LittleEndian.AppendUint64(make([]byte, 0, witnessSize), uint64(last)), 0), 0)
	return err
}

func (d *directory) close() (err error) {
	if d.witness != nil {
		err = d.witness.Close()
	}
	return errors.Join(err, d.lock.Close())
}
