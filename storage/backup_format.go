package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A backup is backupMagic and then frames, each of which is:
//
//	head      kind u8, size u32, checksum
//	payload   size bytes, checksum
//
// Both checksums are seeded with the frame's number, so a frame that is missing or
// out of place fails too. Nothing in it says how a store lays its data out.
const (
	backupMagic = "Warren backup\n"
	// backupVersion rises with this format, and with the encoding of messages or definitions.
	backupVersion = 1

	frameHeadSize = 5 + checksumSize
	// frameTarget is the size from which records go on in another frame.
	frameTarget = 1 << 20
)

type frameKind byte

// The payload of a frame is a sequence of records of its kind.
const (
	frameStart       frameKind = iota + 1 // version, time, placements to come, size of the largest value
	frameDefinitions                      // key, value
	frameLanes                            // lane, next position
	frameMessages                         // message, count, then that many of: lane, position
	frameEnd                              // definitions, placements
	frameFailure                          // why the broker gave up
)

// ErrBadBackup marks a file that cannot be restored.
var ErrBadBackup = errors.New("the backup is unusable")

func badBackup(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrBadBackup, fmt.Sprintf(format, args...))
}

// frameWriter gathers records, and writes only when it is told to.
type frameWriter struct {
	to      io.Writer
	number  uint64
	kind    frameKind
	payload []byte
	err     error
}

// begin makes the records that follow those of a kind.
func (w *frameWriter) begin(kind frameKind) {
	w.flush(1)
	w.kind = kind
}

// flush writes a frame if there are that many bytes for it.
func (w *frameWriter) flush(least int) {
	if len(w.payload) < least {
		return
	}
	head := seal(w.number, binary.LittleEndian.AppendUint32([]byte{byte(w.kind)}, uint32(len(w.payload))), 0)
	if w.number == 0 {
		head = append([]byte(backupMagic), head...)
	}
	w.payload = seal(w.number, w.payload, 0)
	for _, part := range [][]byte{head, w.payload} {
		if w.err == nil {
			_, w.err = w.to.Write(part)
		}
	}
	w.number, w.payload = w.number+1, w.payload[:0]
}

type frameReader struct {
	from   io.Reader
	number uint64
	offset int64
	buffer bytes.Buffer
}

// read returns bytes that are valid until the next call. Memory grows only as they arrive.
func (r *frameReader) read(size int) ([]byte, error) {
	r.buffer.Reset()
	n, err := io.CopyN(&r.buffer, r.from, int64(size))
	if r.offset += n; errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = badBackup("it is cut short, after %d bytes", r.offset)
	}
	return r.buffer.Bytes(), err
}

func (r *frameReader) readMagic() error {
	magic, err := r.read(len(backupMagic))
	if !bytes.HasPrefix([]byte(backupMagic), magic) {
		return badBackup("it does not begin as Warren's backups do (if it is compressed, unpack it)")
	}
	return err
}

func (r *frameReader) readSealed(size int) ([]byte, error) {
	start := r.offset
	sealed, err := r.read(size + checksumSize)
	if err != nil {
		return nil, err
	}
	data, err := unseal(r.number, sealed)
	if err != nil {
		return nil, badBackup("it is damaged between bytes %d and %d", start, r.offset)
	}
	return data, nil
}

func (r *frameReader) next() (frameKind, *records, error) {
	head, err := r.readSealed(frameHeadSize - checksumSize)
	if err != nil {
		return 0, nil, err
	}
	kind := frameKind(head[0])
	payload, err := r.readSealed(int(binary.LittleEndian.Uint32(head[1:])))
	r.number++
	return kind, &records{rest: payload}, err
}

// records reads a payload. Unlike a decoder it checks, since the file comes from outside.
type records struct {
	rest      []byte
	malformed bool
}

func (r *records) more() bool { return len(r.rest) > 0 }

func (r *records) reject() { r.rest, r.malformed = nil, true }

func (r *records) uint() uint64 {
	value, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.reject()
		return 0
	}
	r.rest = r.rest[n:]
	return value
}

func (r *records) sized() (value []byte) {
	if size := r.uint(); size > uint64(len(r.rest)) {
		r.reject()
	} else {
		value, r.rest = slices.Clip(r.rest[:size]), r.rest[size:]
	}
	return value
}
