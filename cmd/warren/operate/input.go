package operate

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

const (
	standardInput = "-"
	// maxInput is the most that a broker's max_message_size can be.
	maxInput  = 512 << 20
	readAhead = 1 << 20
)

var errTooLarge = fmt.Errorf("the message is larger than %s, which no broker takes", output.Bytes(maxInput))

// interruptible is a reader that gives up when its context ends, and must not be read after that.
type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if i.ctx.Err() != nil {
		return 0, context.Cause(i.ctx)
	}
	return remote.Await(i.ctx, func() (int, error) { return i.r.Read(p) })
}

func readWhole(r io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r, maxInput+1))
	if len(body) > maxInput {
		return nil, errTooLarge
	}
	return body, err
}

// records splits input into lines of text, or at NUL bytes into pieces that are left as they are.
type records struct {
	in    *bufio.Reader
	end   byte
	piece []byte
}

func newRecords(r io.Reader, end byte) (*records, error) {
	in := bufio.NewReaderSize(r, readAhead)
	first, err := in.Peek(1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// Only where a byte order mark may begin, as the search for one would hold back a short first line.
	if end == '\n' && err == nil && bytes.IndexByte([]byte{0xEF, 0xFE, 0xFF}, first[0]) >= 0 {
		in = bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), readAhead)
	}
	return &records{in: in, end: end}, nil
}

// ready reports whether next would return a record without waiting.
func (r *records) ready() bool {
	buffered, _ := r.in.Peek(r.in.Buffered()) // that much cannot fail
	return bytes.IndexByte(buffered, r.end) >= 0
}

// next returns a record, which is good until the next call, or io.EOF.
func (r *records) next() ([]byte, error) {
	r.piece = r.piece[:0]
	for {
		part, err := r.in.ReadSlice(r.end)
		switch r.piece = append(r.piece, part...); {
		case len(r.piece) > maxInput+1:
			return nil, errTooLarge
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil && r.end == '\n':
			return bytes.TrimSuffix(r.piece[:len(r.piece)-1], []byte("\r")), nil
		case err == nil:
			return r.piece[:len(r.piece)-1], nil
		case errors.Is(err, io.EOF) && len(r.piece) > 0:
			return r.piece, nil
		default:
			return nil, err
		}
	}
}
