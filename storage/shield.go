package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/dgraph-io/badger/v4"
)

const (
	// valueLogHeader is the length of a log without entries. Without
	// encryption, a header of zeros is valid.
	valueLogHeader = 20
	// zeroSlack is kept after a log's last byte that is not zero, since its last
	// entry ends in checksums, which may end in zeros.
	zeroSlack = 64

	// discardFile is Badger's count of garbage: for each value log, its number
	// and a number of bytes, as big-endian u64s. Zeros end the list.
	discardFile = badgerDir + "/DISCARD"
	discardSlot = 16
	discardSize = 1 << 20
)

// prepareForBadger puts right whatever Badger would stumble over.
func (s *survey) prepareForBadger() error {
	// Without encryption the registry holds nothing, and Badger makes it anew.
	if err := os.Remove(s.dir.join(badgerDir, badger.KeyRegistryFileName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := errors.Join(s.dir.removeEmptyLogs(), s.dir.shieldValueLog()); err != nil {
		return err
	}
	return s.recountGarbage()
}

// removeEmptyLogs clears up after a crash between the two steps in which Badger
// creates or deletes a log. Badger would refuse to open beside such a file.
func (d *directory) removeEmptyLogs() error {
	for _, name := range append(d.badgerFiles(".mem"), d.badgerFiles(".vlog")...) {
		info, err := os.Stat(d.join(name))
		if err == nil && info.Size() == 0 {
			err = os.Remove(d.join(name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// shieldValueLog adds an empty value log after the newest. On opening, Badger
// cuts the newest at its first damaged entry, so one flipped bit would destroy
// every message written after it. A torn write needs no cutting: nothing points
// to it. Only the unwritten end goes, which Badger would count as live data.
func (d *directory) shieldValueLog() error {
	newest := d.newest(".vlog")
	if newest == 0 {
		return nil
	}
	file, err := os.OpenFile(d.join(valueLogName(newest)), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := writtenSize(file)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(size), os.WriteFile(d.join(valueLogName(newest+1)), make([]byte, valueLogHeader), 0o600))
}

// writtenSize is the size of a log without its unwritten end.
func writtenSize(file *os.File) (int64, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	buffer := make([]byte, 64<<10)
	for end := size; end > valueLogHeader; {
		chunk := buffer[:min(end-valueLogHeader, int64(len(buffer)))]
		end -= int64(len(chunk))
		if _, err := file.ReadAt(chunk, end); err != nil {
			return 0, err
		}
		if bytes.Count(chunk, []byte{0}) < len(chunk) {
			return min(size, end+int64(len(bytes.TrimRight(chunk, "\x00")))+zeroSlack), nil
		}
	}
	return valueLogHeader, nil
}

// recountGarbage replaces Badger's count, which has no checksum and is not synced.
func (s *survey) recountGarbage() error {
	var slots []byte
	for number, log := range s.logs {
		if info, err := os.Stat(s.dir.join(log.name)); err == nil && info.Size()-valueLogHeader > log.referenced {
			slots = binary.BigEndian.AppendUint64(slots, uint64(number))
			slots = binary.BigEndian.AppendUint64(slots, uint64(info.Size()-valueLogHeader-log.referenced))
		}
	}
	if err := os.WriteFile(s.dir.join(discardFile), slots, 0o600); err != nil {
		return err
	}
	return os.Truncate(s.dir.join(discardFile), discardSize+int64(len(slots)))
}

// mostGarbage returns the value log that Badger would collect next, or 0, how much of it
// is garbage and how much is not, and the garbage in the other finished logs that are worth collecting.
func (d *directory) mostGarbage() (number uint32, garbage, live, older int64, err error) {
	newest := d.newest(".vlog")
	slots, err := os.ReadFile(d.join(discardFile))
	for ; len(slots) >= discardSlot && binary.BigEndian.Uint64(slots) != 0; slots = slots[discardSlot:] {
		n, count := uint32(binary.BigEndian.Uint64(slots)), int64(binary.BigEndian.Uint64(slots[8:]))
		info, err := os.Stat(d.join(valueLogName(n)))
		if err != nil {
			continue
		}
		if count > garbage {
			number, garbage, live = n, count, max(info.Size()-count, 0)
		}
		if n != newest && count >= info.Size()-count {
			older += count
		}
	}
	if number != newest && garbage >= live {
		older -= garbage
	}
	return number, garbage, live, older, err
}
