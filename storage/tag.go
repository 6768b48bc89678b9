package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
)

// mark is a random number that a data directory is given once. No client knows
// it, so nothing inside a message can pass for one of the directory's values.
type mark [8]byte

func (m mark) seed() uint64 { return binary.LittleEndian.Uint64(m[:]) }

// kind says what salvage can do with a value that nothing refers to any more.
type kind byte

const (
	kindOther kind = iota
	kindDurableSegment
	kindDefinitions
)

// A tag ends every value, so that it can be found in a file without Badger's
// help: mark, key u64, asOf u64, size u32, kind u8, checksum.
type tag struct {
	key key
	// asOf is the first log value that is newer than these definitions.
	asOf key
	size int
	kind kind
}

const tagSize = len(mark{}) + 21 + checksumSize

func (t tag) appendTo(value []byte, m mark) []byte {
	start := len(value)
	value = binary.LittleEndian.AppendUint64(append(value, m[:]...), uint64(t.key))
	value = binary.LittleEndian.AppendUint64(value, uint64(t.asOf))
	value = binary.LittleEndian.AppendUint32(value, uint32(t.size))
	return seal(0, append(value, byte(t.kind)), start)
}

// readTag reads the tag with which data starts, whatever its mark.
func readTag(data []byte) (t tag, ok bool) {
	if len(data) < tagSize {
		return t, false
	}
	fields, err := unseal(0, data[:tagSize])
	if err != nil {
		return t, false
	}
	fields = fields[len(mark{}):]
	return tag{
		key: key(binary.LittleEndian.Uint64(fields)), asOf: key(binary.LittleEndian.Uint64(fields[8:])),
		size: int(binary.LittleEndian.Uint32(fields[16:])), kind: kind(fields[20]),
	}, true
}

// findTags visits every sound tag in a file, with the offset of its value. It
// goes on past what cannot be read.
func findTags(file *os.File, m mark, visit func(t tag, offset int64)) error {
	const stride = 1 << 20
	size, err := file.Seek(0, io.SeekEnd)
	buffer := make([]byte, stride+tagSize-1)
	for base := int64(0); base < size; base += stride {
		n, readErr := file.ReadAt(buffer, base)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			err = readErr
		}
		for at := 0; ; at++ {
			i := bytes.Index(buffer[at:n], m[:])
			if i < 0 {
				break
			}
			at += i
			if t, ok := readTag(buffer[at:n]); ok && int64(t.size) <= base+int64(at) {
				visit(t, base+int64(at-t.size))
			}
		}
	}
	return err
}
