package transport

import (
	"runtime"
	"time"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/internal/pool"
)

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

// AwaitReplies blocks while the client leaves too many answers unread. Its
// heartbeats are not heard meanwhile, so taking output must stand in for them.
func (c *Conn) AwaitReplies() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.out.replyBytes >= replyLimit && c.readTimeout > 0 {
		done := make(chan struct{})
		defer close(done)
		go c.interruptIfStuck(c.readTimeout, done)
	}
	for c.out.replyBytes >= replyLimit && c.interrupted.Load() == nil {
		c.progress.Wait()
	}
}

func (c *Conn) interruptIfStuck(timeout time.Duration, done <-chan struct{}) {
	for {
		before := c.writes.Load()
		select {
		case <-done:
			return
		case <-time.After(timeout):
		}
		if c.writes.Load() == before {
			c.Interrupt(ErrSilent)
			return
		}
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
	// A new goroutine runs next. Going after those that are ready lets their output share the write.
	runtime.Gosched()
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.out.empty() {
		out, broken := c.out, c.broken
		c.out, c.lastSize = Output{}, min(len(out.Bytes), deliveryLimit)
		c.progress.Broadcast()
		c.mu.Unlock()
		if broken = broken || c.write(&out) != nil; broken {
			c.env.Broker.CountDrop(core.Unsent, out.consumed)
			c.Guarded(func() { c.broken = true })
		}
		out.finish(!broken)
		c.mu.Lock()
		c.resumeStalled()
	}
	pool.Bytes.Put(c.out.Bytes)
	c.out.Bytes, c.writing = nil, false
	c.progress.Broadcast()
}
