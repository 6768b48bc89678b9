package operate

import (
	"context"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// atomicWrite is PIPE_BUF: a pipe takes so much whole or not at all, so a write that is
	// stuck has left nothing in it that has not been counted.
	atomicWrite         = 4096
	firstPoll, lastPoll = 100 * time.Microsecond, 20 * time.Millisecond
	// lastWrite is how long an interruption waits for a write that may be done but not yet counted.
	lastWrite = 250 * time.Millisecond
)

// outlet is stdout for messages that may be acknowledged only once they have arrived: on the
// disk if it is a file, and with the reader if it is a pipe, whose buffer goes when that does.
type outlet struct {
	w              io.Writer
	file           *os.File
	isFile, isPipe bool
}

func newOutlet(w io.Writer) *outlet {
	o := &outlet{w: w}
	if o.file, _ = w.(*os.File); o.file != nil {
		if info, err := o.file.Stat(); err == nil {
			o.isFile, o.isPipe = info.Mode().IsRegular(), info.Mode()&os.ModeNamedPipe != 0
		}
	}
	return o
}

// sending is text on its way out. A write cannot be cancelled, so it has a goroutine.
type sending struct {
	*outlet
	written atomic.Int64
	// result is nil once writing is over, and err then says how.
	result chan error
	err    error
}

func (o *outlet) send(text []byte) *sending {
	s, result := &sending{outlet: o}, make(chan error, 1)
	s.result = result
	go func() { result <- s.write(text) }()
	return s
}

func (s *sending) write(text []byte) error {
	if s.isFile {
		n, err := s.file.Write(text)
		if err := s.file.Sync(); err != nil {
			return err
		}
		s.written.Store(int64(n))
		return err
	}
	for piece := range slices.Chunk(text, atomicWrite) {
		n, err := s.w.Write(piece)
		if s.written.Add(int64(n)); err != nil {
			return err
		}
	}
	return nil
}

// await returns how many bytes have arrived, once all have, or no more can, or patience is over.
func (s *sending) await(ctx context.Context, patience time.Duration) (arrived int, finished bool, err error) {
	if s.isFile {
		ctx = context.WithoutCancel(ctx) // it is soon over, and then nothing comes twice
	}
	for began, pause := time.Now(), firstPoll; ; pause = min(2*pause, lastPoll) {
		// This is read before counting, so that all that arrived before it is counted.
		interrupted := ctx.Err() != nil
		if interrupted && s.result != nil {
			pause = lastWrite
		}
		select {
		case s.err = <-s.result:
			s.result = nil
		case <-time.After(pause):
		}
		// In this order, a write in between makes the count too low and never too high.
		written, unread, closed := int(s.written.Load()), 0, false
		if s.isPipe {
			unread, closed = pipeBacklog(s.file)
		}
		switch arrived = max(written-unread, 0); {
		case s.err != nil:
			return arrived, false, s.err
		case s.result == nil && unread == 0:
			return arrived, true, nil
		case s.result == nil && closed:
			return arrived, false, syscall.EPIPE
		case interrupted:
			return arrived, false, context.Cause(ctx)
		case time.Since(began) >= patience:
			return arrived, false, nil
		}
	}
}
