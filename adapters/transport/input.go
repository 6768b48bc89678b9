package transport

import (
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/warrenmq/warren/internal/pool"
)

// The size of a read follows the traffic, between these bounds.
const (
	minReadSize = 4 << 10
	maxReadSize = 256 << 10
)

// input is what was read and not yet handled. It reads from the descriptor
// itself so that it takes a buffer only when there is something to put in it.
type input struct {
	data []byte
	size int
	err  error
}

// read is the function for syscall.RawConn.Read: false waits for more to arrive.
func (in *input) read(fd uintptr) (done bool) {
	// A frame that outgrows its buffer gets a multiple of what has arrived.
	if room := cap(in.data) - len(in.data); room <= cap(in.data)/8 {
		in.data = pool.Bytes.Grow(in.data, max(in.size-len(in.data), minReadSize, len(in.data)/2))
	}
	room := in.data[len(in.data):cap(in.data)]
	n, err := syscall.Read(int(fd), room)
	for errors.Is(err, syscall.EINTR) {
		n, err = syscall.Read(int(fd), room)
	}
	switch {
	case errors.Is(err, syscall.EAGAIN):
		in.consume(0)
		return false
	case err != nil:
		in.err = os.NewSyscallError("read", err)
	case n == 0:
		in.err = io.EOF
	default:
		in.data = in.data[:len(in.data)+n]
		in.adapt(n == len(room))
	}
	return true
}

func (in *input) adapt(filled bool) {
	if filled {
		in.size = min(cap(in.data)*2, maxReadSize)
	} else if len(in.data) < in.size/8 {
		in.size /= 2
	}
}

// consume drops the first n bytes.
func (in *input) consume(n int) {
	switch rest := in.data[n:]; {
	case len(rest) == 0:
		in.release()
	case n == 0:
	case cap(in.data) == in.size:
		in.data = in.data[:copy(in.data, rest)]
	default:
		moved := append(pool.Bytes.Get(max(in.size, minReadSize, len(rest))), rest...)
		in.release()
		in.data = moved
	}
}

func (in *input) release() {
	pool.Bytes.Put(in.data)
	in.data = nil
}
