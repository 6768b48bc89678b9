package storage

import (
	"cmp"
	"errors"
	"io"
	"time"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
)

// BackupSummary describes a backup.
type BackupSummary struct {
	Taken time.Time `json:"taken"`
	// Messages counts one for each queue that has it, and the broker's records about them too.
	Messages    uint64 `json:"messages"`
	Definitions uint64 `json:"definitions"`
	Bytes       int64  `json:"bytes"`
}

// backupSink takes what a backup holds.
type backupSink interface {
	define(journal.Definition)
	skipTo(journal.Lane, uint64)
	place(journal.Placement)
}

type nowhere struct{}

func (nowhere) define(journal.Definition)   {}
func (nowhere) skipTo(journal.Lane, uint64) {}
func (nowhere) place(journal.Placement)     {}

type backupReader struct {
	frames   frameReader
	summary  BackupSummary
	expected uint64 // messages
	largest  int64
	ended    bool
}

// VerifyBackup reads all of a backup, and fails where Restore would refuse it.
func VerifyBackup(from io.Reader, progress func(done, total int)) (BackupSummary, error) {
	r, err := openBackup(from)
	for err == nil && !r.ended {
		err = r.readFrame(nowhere{}, progress)
	}
	return r.summary, err
}

// Restore makes a data directory of a backup.
func Restore(from io.Reader, o Options, progress func(done, total int)) (BackupSummary, error) {
	if err := checkVacant(o.Dir, "restore"); err != nil {
		return BackupSummary{}, err
	}
	r, err := openBackup(from)
	if err != nil {
		return r.summary, err
	}
	o.MaxMessageSize = max(o.MaxMessageSize, r.largest)
	err = fill(o, func(f *filler) (err error) {
		for err == nil && !r.ended {
			err = cmp.Or(r.readFrame(f, progress), f.err)
		}
		return err
	})
	return r.summary, err
}

func openBackup(from io.Reader) (*backupReader, error) {
	r := &backupReader{frames: frameReader{from: from}}
	if err := r.frames.readMagic(); err != nil {
		return r, err
	}
	kind, start, err := r.frames.next()
	if err != nil {
		return r, err
	}
	if version := start.uint(); version != backupVersion {
		return r, badBackup("it has format version %d and this Warren reads only %d", version, backupVersion)
	}
	r.summary.Taken, r.expected, r.largest = time.UnixMilli(int64(start.uint())).UTC(), start.uint(), int64(start.uint())
	if kind != frameStart || start.malformed {
		return r, r.malformed()
	}
	return r, nil
}

func (r *backupReader) malformed() error {
	return badBackup("what comes before byte %d is not as Warren writes it", r.frames.offset)
}

func (r *backupReader) readFrame(sink backupSink, progress func(done, total int)) error {
	kind, payload, err := r.frames.next()
	if err != nil {
		return err
	}
	for payload.more() {
		switch kind {
		case frameDefinitions:
			r.readDefinition(payload, sink)
		case frameLanes:
			sink.skipTo(journal.Lane(payload.uint()), payload.uint())
		case frameMessages:
			r.readMessage(payload, sink)
		case frameEnd:
			return r.readEnd(payload)
		case frameFailure:
			return badBackup("the broker gave it up: %q", payload.rest)
		default:
			payload.reject()
		}
	}
	if payload.malformed || r.summary.Messages > r.expected {
		return r.malformed()
	}
	if r.expected > 0 {
		progress(int(r.summary.Messages), int(r.expected))
	}
	return nil
}

func (r *backupReader) readDefinition(payload *records, sink backupSink) {
	d := journal.Definition{Key: string(payload.sized()), Value: append([]byte{}, payload.sized()...)}
	if d.Key == "" {
		payload.reject()
	}
	sink.define(d)
	r.summary.Definitions++
}

func (r *backupReader) readMessage(payload *records, sink backupSink) {
	m, err := message.Decode(payload.sized())
	if err != nil {
		payload.reject()
	}
	for count := payload.uint(); count > 0 && !payload.malformed; count-- {
		p := journal.Placement{Message: m, Lane: journal.Lane(payload.uint()), Seq: payload.uint()}
		if p.Lane == 0 || payload.malformed {
			payload.reject()
			return
		}
		sink.place(p)
		r.summary.Messages++
	}
}

func (r *backupReader) readEnd(payload *records) error {
	if payload.uint() != r.summary.Definitions || payload.uint() != r.summary.Messages || r.summary.Messages != r.expected {
		return r.malformed()
	}
	r.ended, r.summary.Bytes = true, r.frames.offset
	switch _, err := io.ReadFull(r.frames.from, make([]byte, 1)); {
	case err == nil:
		return badBackup("more follows its end, at byte %d", r.frames.offset)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}
