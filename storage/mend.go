package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"syscall"
)

// mendValueLog prepares a value log for collection. Badger takes an entry that
// fails its checksum for the end of the file, and deletes the file without moving
// what follows. So such an entry gets its header back, and the checksum of what it
// now holds; our own checksums, inside it, still tell which messages are damaged.
// It reports the log as whole if it has visited every entry, and mended none.
func mendValueLog(path string, m mark, visit func(entry)) (mended int, whole bool, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, false, err
	}
	defer file.Close()
	size, err := writtenSize(file)
	if err != nil {
		return 0, false, err
	}
	log, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return 0, false, err
	}
	start := valueLogHeader
	for err == nil {
		e, ok := readEntry(log[start:])
		if !ok || !entryIsSound(log[start:start+e.size]) {
			remade := remakeEntry(log[start:], m)
			if remade == nil {
				break
			}
			_, err = file.WriteAt(remade, int64(start))
			e.size = len(remade)
			mended++
		} else {
			visit(e)
		}
		start += e.size
	}
	whole = mended == 0 && len(bytes.Trim(log[start:], "\x00")) == 0
	return mended, whole, errors.Join(err, syscall.Munmap(log))
}

// remakeEntry returns nil if neither tag nor header says where log's first entry ends.
func remakeEntry(log []byte, m mark) (whole []byte) {
	if at := bytes.Index(log, m[:]); at >= 0 && at+tagSize+checksumSize <= len(log) {
		t, ok := readTag(log[at:])
		if header := entryHeader(t.size + tagSize); ok && len(header)+storedKeySize+t.size == at {
			whole = append(append(header, t.key.bytes()...), log[at-t.size-8:at+tagSize+checksumSize]...)
		}
	}
	if e, ok := readEntry(log); whole == nil && ok {
		if _, followed := readEntry(log[e.size:]); followed || len(log)-e.size <= zeroSlack {
			whole = bytes.Clone(log[:e.size])
		}
	}
	if whole != nil {
		binary.BigEndian.PutUint32(whole[len(whole)-checksumSize:], entryChecksum(whole))
	}
	return whole
}
