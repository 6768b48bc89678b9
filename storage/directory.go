package storage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// formatVersion rises with every change to what is stored.
const formatVersion = 1

// What a data directory holds.
const (
	formatFile  = "format"
	witnessFile = "witness"
	badgerDir   = "badger"
	salvageDir  = "salvage"
)

// directory is a locked data directory: all of it that lies outside Badger.
type directory struct {
	path string
	lock *os.File
	// witness holds the number of the last log value that was synced. Badger
	// silently drops all that follows damage in its own log, and that loss
	// leaves no gap to find. The witness is never synced, so it can lag but
	// cannot lead.
	witness *os.File
}

func openDirectory(path string) (*directory, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	d := &directory{path: path, lock: lock}
	if err := d.prepare(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return d, nil
}

func (d *directory) prepare() error {
	err := syscall.Flock(int(d.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errors.New("it is in use by another process")
	} else if err != nil {
		return fmt.Errorf("locking it: %w", err)
	}
	if err := d.checkFormat(); err != nil {
		return err
	}
	if err := d.removeEmptyLogs(); err != nil {
		return err
	}
	if err := d.shieldValueLog(); err != nil {
		return err
	}
	if err := d.keepSalvage(); err != nil {
		return err
	}
	d.witness, err = os.OpenFile(d.join(witnessFile), os.O_RDWR|os.O_CREATE, 0o600)
	return err
}

func (d *directory) join(names ...string) string {
	return filepath.Join(d.path, filepath.Join(names...))
}

func (d *directory) checkFormat() error {
	text, err := os.ReadFile(d.join(formatFile))
	if len(text) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return d.create()
	} else if err != nil {
		return err
	}
	version, err := strconv.Atoi(strings.TrimSpace(string(text)))
	switch {
	case err != nil || version < 1:
		return fmt.Errorf("its %q file does not hold a version number", formatFile)
	case version > formatVersion:
		return fmt.Errorf("it has format version %d and this Warren reads up to %d: use a newer Warren", version, formatVersion)
	}
	return nil
}

func (d *directory) create() error {
	if _, err := os.Stat(d.join(badgerDir)); err == nil {
		return fmt.Errorf("it holds data, but its %q file is missing or empty", formatFile)
	}
	file, err := os.OpenFile(d.join(formatFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, formatVersion)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return errors.Join(os.Mkdir(d.join(badgerDir), 0o700), d.lock.Sync())
}

// badgerFiles lists the files in Badger's directory with that extension.
func (d *directory) badgerFiles(extension string) []string {
	// Glob fails only on a malformed pattern.
	names, _ := fs.Glob(os.DirFS(d.join(badgerDir)), "*"+extension)
	return names
}

// removeEmptyLogs clears up after a crash between the two steps in which Badger
// creates or deletes a log. Badger would refuse to open beside such a file.
func (d *directory) removeEmptyLogs() error {
	for _, name := range append(d.badgerFiles(".mem"), d.badgerFiles(".vlog")...) {
		info, err := os.Stat(d.join(badgerDir, name))
		if err == nil && info.Size() == 0 {
			err = os.Remove(d.join(badgerDir, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keepSalvage copies the logs that an unclean stop left, because opening cuts
// them at the first damage. A copy from an earlier, refused start is kept.
func (d *directory) keepSalvage() error {
	for _, name := range d.badgerFiles(".mem") {
		if _, err := os.Stat(d.join(salvageDir, name)); err == nil {
			continue
		}
		data, err := os.ReadFile(d.join(badgerDir, name))
		if err != nil {
			return err
		}
		if err := os.MkdirAll(d.join(salvageDir), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(d.join(salvageDir, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (d *directory) dropSalvage() error { return os.RemoveAll(d.join(salvageDir)) }

const witnessSize = 8 + checksumSize

// witnessed returns 0 if the witness is unreadable.
func (d *directory) witnessed() key {
	var sealed [witnessSize]byte
	if _, err := d.witness.ReadAt(sealed[:], 0); err != nil {
		return 0
	}
	number, err := unseal(0, sealed[:])
	if err != nil {
		return 0
	}
	return key(binary.LittleEndian.Uint64(number))
}

func (d *directory) attest(last key) error {
	_, err := d.witness.WriteAt(seal(0, binary.LittleEndian.AppendUint64(make([]byte, 0, witnessSize), uint64(last)), 0), 0)
	return err
}

func (d *directory) close() error { return errors.Join(d.witness.Close(), d.lock.Close()) }
