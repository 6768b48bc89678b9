package storage

import (
	"encoding/binary"
	"hash/crc32"
)

// The flags of a Badger entry.
const (
	entryDeletes  = 1 << 0
	entryPoints   = 1 << 1
	entryInTxn    = 1 << 6
	storedKeySize = 16 // ours, and Badger's version
)

// entry is a record of Badger v4's value logs and memtable logs: two bytes of
// flags, the sizes of key and value and an expiry as uvarints, key, value, checksum.
type entry struct {
	flags      byte
	key, value []byte
	size       int
}

// readEntry reports false unless log starts with something of that shape.
func readEntry(log []byte) (e entry, ok bool) {
	if len(log) < storedKeySize || log[2] < storedKeySize || log[2] > 0x7f {
		return e, false
	}
	valueSize, n := binary.Uvarint(log[3:])
	keyStart := 3 + n + 1
	valueStart := keyStart + int(log[2])
	valueEnd := valueStart + int(uint32(valueSize))
	if n <= 0 || valueEnd+checksumSize > len(log) {
		return e, false
	}
	return entry{log[0], log[keyStart:valueStart], log[valueStart:valueEnd], valueEnd + checksumSize}, true
}

// entryHeader is how the entry of a value of that size starts in a value log.
func entryHeader(valueSize int) []byte {
	return appendUints([]byte{0, 0}, storedKeySize, uint64(valueSize), 0)
}

// entryValue returns the value of a whole entry in a value log. It goes by the
// entry's length, since its header may be damaged.
func entryValue(whole []byte) []byte {
	end := len(whole) - checksumSize
	start := storedKeySize
	for start < storedKeySize+len(entryHeader(end-start)) {
		start++
	}
	return whole[start:end]
}

func entryChecksum(whole []byte) uint32 {
	return crc32.Checksum(whole[:len(whole)-checksumSize], castagnoli)
}

func entryIsSound(whole []byte) bool {
	return entryChecksum(whole) == binary.BigEndian.Uint32(whole[len(whole)-checksumSize:])
}

// pointer is how Badger's tree refers to an entry in a value log.
type pointer struct{ log, size, offset uint32 }

const pointerSize = 12

func readPointer(data []byte) pointer {
	return pointer{binary.NativeEndian.Uint32(data), binary.NativeEndian.Uint32(data[4:]), binary.NativeEndian.Uint32(data[8:])}
}
