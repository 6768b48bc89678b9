package transport

import (
	"net"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/internal/ordered"
	"github.com/warrenmq/warren/internal/pool"
)

const (
	// No message is delivered into an output of deliveryLimit bytes or more.
	// It leaves room for the last one in a buffer of 128 KiB.
	deliveryLimit = 128<<10 - borrowSize - 2*frameRoom
	// A client is not read from while replyLimit bytes of answers wait for it.
	// Deliveries do not count: a client may well write before it reads them.
	replyLimit = 4 << 20
	// Bodies of borrowSize or more go out by writev, without a copy.
	borrowSize = 16 << 10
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
	// unwritten are the holds that are settled by the write itself.
	unwritten ordered.Deque[core.Settlement]
}

// borrowed is a body that goes out before Bytes[at].
type borrowed struct {
	at   int
	body []byte
}

func (o *Output) size() int { return len(o.Bytes) + o.borrowedBytes }

// AppendBody appends part of a message's body, which it may keep until written.
func (o *Output) AppendBody(body []byte) {
	if len(body) < borrowSize {
		o.reserve(len(body) + frameRoom)
		o.Bytes = append(o.Bytes, body...)
		return
	}
	o.borrowed = append(o.borrowed, borrowed{len(o.Bytes), body})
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
	o.unwritten.Push(core.Settlement{Hold: hold, Outcome: core.Ack})
}

func (o *Output) empty() bool { return o.size() == 0 && o.unwritten.Len() == 0 }

func (o *Output) writeTo(socket net.Conn) error {
	if len(o.borrowed) == 0 {
		_, err := socket.Write(o.Bytes)
		return err
	}
	buffers, from := make(net.Buffers, 0, 2*len(o.borrowed)+1), 0
	for _, b := range o.borrowed {
		buffers, from = append(buffers, o.Bytes[from:b.at], b.body), b.at
	}
	buffers = append(buffers, o.Bytes[from:])
	_, err := buffers.WriteTo(socket)
	return err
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

// Lock returns the output, to append answers to until Unlock. While it is held
// the core must not be called, other than Client.Settle.
func (c *Conn) Lock() *Output {
	c.mu.Lock()
	c.prepare()
	c.lockedAt = c.out.size()
	return &c.out
}

// Unlock sends what was appended.
func (c *Conn) Unlock() {
	c.out.replyBytes += c.out.size() - c.lockedAt
	c.send()
}

// Guarded runs use under the lock of Lock, for a handler that shares state with
// its Subscribers and has nothing to write.
func (c *Conn) Guarded(use func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	use()
}

// Write sends what appendTo appends.
func (c *Conn) Write(appendTo func(dst []byte) []byte) {
	out := c.Lock()
	defer c.Unlock()
	out.Bytes = appendTo(out.Bytes)
}

// AwaitReplies blocks while the client leaves too many answers unread.
func (c *Conn) AwaitReplies() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.out.replyBytes >= replyLimit && c.interrupted.Load() == nil {
		c.progress.Wait()
	}
}

func (c *Conn) prepare() {
	if c.out.Bytes == nil {
		c.out.Bytes = pool.Bytes.Get(c.lastSize + frameRoom)
	}
}

// send unlocks, and starts a writer if there is output and none is running.
func (c *Conn) send() {
	start := !c.writing && !c.out.empty()
	if start {
		c.writing = true
	} else if !c.writing {
		pool.Bytes.Put(c.out.Bytes)
		c.out.Bytes = nil
	}
	c.mu.Unlock()
	if start {
		go c.writeLoop()
	}
}

// writeLoop writes all that has gathered with one call, again and again. A failed
// write does not end the connection: the reader may have input left to handle,
// and will meet the failure itself.
func (c *Conn) writeLoop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.out.empty() {
		out, broken := c.out, c.broken
		c.out, c.lastSize = Output{}, min(len(out.Bytes), deliveryLimit)
		c.progress.Broadcast()
		c.mu.Unlock()
		if broken = broken || out.writeTo(c.socket) != nil; broken {
			c.mu.Lock()
			c.broken = true
			c.mu.Unlock()
		}
		out.finish(!broken)
		c.mu.Lock()
		c.resumeStalled()
	}
	pool.Bytes.Put(c.out.Bytes)
	c.out.Bytes, c.writing = nil, false
	c.progress.Broadcast()
}
