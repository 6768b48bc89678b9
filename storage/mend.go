package storage

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"syscall"
)

// storedKeySize is the size of every key in a value log: ours, and Badger's version.
const storedKeySize = 16

// mendValueLog prepares a value log for collection. Badger takes an entry that
// fails its checksum for the end of the file, and deletes the file without moving
// what follows. So such an entry gets the checksum of what it now holds; our own
// checksums, inside it, still tell which of its messages are damaged.
func mendValueLog(path string) (mended int, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	log, err := syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return 0, err
	}
	for start := valueLogHeader; err == nil; {
		size := entrySize(log[start:])
		if size == 0 {
			break
		}
		end := start + size
		sum := crc32.Checksum(log[start:end-checksumSize], castagnoli)
		// If nothing sensible follows, the damage is in the length itself.
		framed := len(log)-end <= zeroSlack || entrySize(log[end:]) > 0
		if framed && sum != binary.BigEndian.Uint32(log[end-checksumSize:]) {
			_, err = file.WriteAt(binary.BigEndian.AppendUint32(nil, sum), int64(end-checksumSize))
			mended++
		}
		start = end
	}
	return mended, errors.Join(err, syscall.Munmap(log))
}

// entrySize returns 0 if log does not start with an entry: two bytes of flags,
// the sizes of key and value and an expiry as uvarints, key, value and checksum.
func entrySize(log []byte) int {
	if len(log) < storedKeySize || log[2] != storedKeySize {
		return 0
	}
	valueSize, n := binary.Uvarint(log[3:])
	size := 3 + n + 1 + storedKeySize + int(uint32(valueSize)) + checksumSize
	if n <= 0 || size > len(log) {
		return 0
	}
	return size
}
