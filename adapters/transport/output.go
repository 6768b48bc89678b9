package transport

import (
	"io"
	"net"
	"slices"
	"sync/atomic"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/ordered"
	"github.com/warrenmq/warren/internal/pool"
)

const (
	// No message is delivered into an output of deliveryLimit bytes or more.
	// It leaves room for the last one in a buffer of 128 KiB.
	deliveryLimit = 128<<10 - borrowSize - 2*frameRoom
	// What was read from disk for a client goes in up to readBackLimit, since it
	// might otherwise be paged out and read again.
	readBackLimit = deliveryLimit + 128<<10
	// A client is not read from while replyLimit bytes of answers wait for it.
	// Deliveries do not count: a client may well write before it reads them.
	replyLimit = 4 << 20
	// Bodies of borrowSize or more go out by writev, without a copy.
	borrowSize = 16 << 10
	// writePiece bounds a write, so that a slow client can be told from a dead one.
	writePiece = 2 << 20
	// frameRoom is the space that is kept free for the frames around a body.
	frameRoom = 1 << 10
)

// Output is what waits to be written to a connection.
type Output struct {
	// Bytes is for appending to.
	Bytes []byte

	borrowed      []borrowed
	borrowedBytes int
	replyBytes    int
	// consumed counts the messages that no queue has any more.
	consumed int
	// unwritten are the holds that are settled by the write itself.
	unwritten ordered.Deque[core.Settlement]
}

// borrowed is a body that goes out before Bytes[at].
type borrowed struct {
	at   int
	body []byte
	// owner keeps the message alive, so that other queues that read it share it.
	owner *message.Message
}

func (o *Output) size() int { return len(o.Bytes) + o.borrowedBytes }

// AppendBody appends part of a message's body, which it may keep until written.
func (o *Output) AppendBody(body []byte) {
	if len(body) < borrowSize {
		o.reserve(len(body) + frameRoom)
		o.Bytes = append(o.Bytes, body...)
		return
	}
	o.borrowed = append(o.borrowed, borrowed{at: len(o.Bytes), body: body})
	o.borrowedBytes += len(body)
}

// reserve keeps growth within the pool. Outgrowing it by append is harmless.
func (o *Output) reserve(n int) {
	if cap(o.Bytes)-len(o.Bytes) < n {
		o.Bytes = pool.Bytes.Grow(o.Bytes, n)
	}
}

// AckWhenWritten consumes a held message once the output is written to the
// socket, and requeues it if that fails.
func (o *Output) AckWhenWritten(hold core.Hold) {
	o.unwritten.Push(core.Settlement{Hold: hold, Outcome: core.Written})
}

func (o *Output) empty() bool { return o.size() == 0 && o.unwritten.Len() == 0 && o.replyBytes == 0 }

// writeTo counts each piece of at most writePiece bytes in writes.
func (o *Output) writeTo(socket io.Writer, writes *atomic.Uint64) error {
	if len(o.borrowed) == 0 && len(o.Bytes) <= writePiece {
		_, err := socket.Write(o.Bytes)
		writes.Add(1)
		return err
	}
	for rest := o.parts(); len(rest) > 0; writes.Add(1) {
		piece := rest.take(writePiece, make(net.Buffers, 0, min(len(rest), 64)))
		if _, err := piece.WriteTo(socket); err != nil {
			return err
		}
	}
	return nil
}

// parts are an output's bytes and bodies in order. None is empty.
type parts [][]byte

func (o *Output) parts() parts {
	all, from := make(parts, 0, 2*len(o.borrowed)+1), 0
	for _, b := range o.borrowed {
		all, from = append(all, o.Bytes[from:b.at], b.body), b.at
	}
	return slices.DeleteFunc(append(all, o.Bytes[from:]), func(part []byte) bool { return len(part) == 0 })
}

// take moves the first n bytes, or all if there are fewer, to the end of taken.
func (p *parts) take(n int, taken net.Buffers) net.Buffers {
	for n > 0 && len(*p) > 0 {
		first := &(*p)[0]
		size := min(n, len(*first))
		taken, n = append(taken, (*first)[:size]), n-size
		if *first = (*first)[size:]; len(*first) == 0 {
			*p = (*p)[1:]
		}
	}
	return taken
}

func (o *Output) finish(written bool) {
	pool.Bytes.Put(o.Bytes)
	if o.unwritten.Len() == 0 {
		return
	}
	settlements := o.unwritten.Items()
	if !written {
		for i := range settlements {
			settlements[i].Outcome = core.Requeue
		}
	}
	core.Settle(settlements)
	o.unwritten.Truncate(0)
}
