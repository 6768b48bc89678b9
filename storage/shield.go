package storage

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

const (
	// valueLogHeader is the length of a value log without entries. Without
	// encryption, a header of zeros is valid.
	valueLogHeader = 20
	// zeroSlack is kept after a log's last byte that is not zero, since its last
	// entry ends in checksums, which may end in zeros.
	zeroSlack = 64
)

func valueLogName(number uint64) string { return fmt.Sprintf("%06d.vlog", number) }

// shieldValueLog adds an empty value log after the newest. On opening, Badger
// cuts the newest at its first damaged entry, so one flipped bit would destroy
// every message written after it. A torn write needs no cutting: nothing points
// to it.
func (d *directory) shieldValueLog() error {
	names := d.badgerFiles(".vlog")
	if len(names) == 0 {
		return nil
	}
	var newest uint64
	for _, name := range names {
		number, err := strconv.ParseUint(strings.TrimSuffix(name, ".vlog"), 10, 32)
		if err != nil {
			return fmt.Errorf("%q is not the name of a value log", name)
		}
		newest = max(newest, number)
	}
	path := func(number uint64) string { return d.join(badgerDir, valueLogName(number)) }
	if err := trimValueLog(path(newest)); err != nil {
		return err
	}
	return os.WriteFile(path(newest+1), make([]byte, valueLogHeader), 0o600)
}

// trimValueLog cuts off the unwritten end that a crash leaves. Badger would count
// it as live data, and never collect the file.
func trimValueLog(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	buffer := make([]byte, 64<<10)
	for end := size; end > valueLogHeader; {
		chunk := buffer[:min(end-valueLogHeader, int64(len(buffer)))]
		end -= int64(len(chunk))
		if _, err := file.ReadAt(chunk, end); err != nil {
			return err
		}
		if bytes.Count(chunk, []byte{0}) < len(chunk) {
			return file.Truncate(min(size, end+int64(len(bytes.TrimRight(chunk, "\x00")))+zeroSlack))
		}
	}
	return file.Truncate(valueLogHeader)
}
