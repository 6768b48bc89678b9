package transport

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/internal/ordered"
)

const (
	// HandshakeTimeout is how long a client has to log in.
	HandshakeTimeout = 10 * time.Second
	// A closing connection has flushTimeout to take what is waiting for it, and
	// lingerTimeout to hang up. Closing beneath unread input would reset the
	// connection, and could destroy the error that was just sent.
	flushTimeout  = 3 * time.Second
	lingerTimeout = time.Second
	// One that goes on sending has that again, this many times.
	lingerRounds = 5
)

// Why a connection ends, other than for a fault.
var (
	// ErrGoodbye is what a handler returns when its client has said goodbye.
	ErrGoodbye = errors.New("the client closed the connection")
	// ErrSilent ends a connection that missed its heartbeats or its handshake.
	ErrSilent = errors.New("the client was silent for too long")
)

// Handler is a protocol's side of a connection. Its methods are called on the
// connection's own goroutine.
type Handler interface {
	// Receive handles the whole frames at the start of data, and returns their
	// length. The rest comes again, with more. Data is valid only during the call.
	Receive(data []byte) (used int, err error)
	// EndRun follows each Receive that succeeded. It may block to slow the client.
	EndRun() error
	// Closed is the last call. What it writes is still sent.
	Closed(cause error)
}

// Conn is a client's connection. An idle one has a goroutine that waits to read,
// and no buffer; a goroutine that writes exists only while there is output.
type Conn struct {
	socket *socket
	raw    syscall.RawConn
	// These are the layers above the socket, and nil where there is none.
	secure *tls.Conn
	web    *webSocket
	// decrypted is the output of the first.
	decrypted    input
	env          *Env
	in           input
	readTimeout  time.Duration
	clientCloses bool
	established  bool
	// blockedBy is the alarm that it waits out, and begun says that AdmitEarly has let a publish in.
	blockedBy   *core.Alarm
	stopWaiting func() bool
	begun       bool
	interrupted atomic.Pointer[error]
	// writes counts the pieces of output that the client has taken.
	reads, writes  atomic.Uint64
	woken, blocked atomic.Bool
	listing        Listing
	// received and sent count the protocol's own bytes.
	received, sent atomic.Uint64

	// mu guards the output, and whatever a handler shares with its Subscribers.
	mu       sync.Mutex
	progress sync.Cond // output was taken, or the connection was interrupted
	out      Output
	// lastSize is how much the last write held, to size the next buffer by.
	lastSize int
	// lockedAt is the size of the output at Lock.
	lockedAt int
	writing  bool
	// broken says that nothing more can be sent.
	broken bool
	// stalled holds the sinks that found the output full.
	stalled      ordered.Deque[*sink]
	stalledAlive int
	heartbeat    *time.Timer
}

// newConn takes what a Gate's listener has accepted.
func newConn(accepted net.Conn, env *Env) *Conn {
	c := &Conn{socket: socketOf(accepted), env: env}
	c.secure, _ = accepted.(*tls.Conn)
	c.raw, _ = c.socket.tcp.SyscallConn() // which fails only for a nil socket
	c.progress.L = &c.mu
	// This and the other deadline calls fail only on a closed socket.
	_ = c.socket.SetReadDeadline(time.Now().Add(HandshakeTimeout))
	return c
}

// Address returns the client's host and port.
func (c *Conn) Address() string { return c.socket.RemoteAddr().String() }

// Traffic returns how many bytes have come and gone.
func (c *Conn) Traffic() (received, sent uint64) { return c.received.Load(), c.sent.Load() }

// Log returns a logger that names the client.
func (c *Conn) Log() *slog.Logger { return c.env.Log.With("client", c.Address()) }

// Established ends the handshake. From now on the client may be silent for
// readTimeout, or for ever if that is zero.
func (c *Conn) Established(readTimeout time.Duration) {
	c.readTimeout, c.established = readTimeout, true
	c.socket.charge(0)
	_ = c.socket.SetReadDeadline(time.Time{})
}

// LetClientClose has a closing connection give its client time to hang up first.
func (c *Conn) LetClientClose() { c.clientCloses = true }

// SendHeartbeats writes frame at every interval at which nothing else is going out.
func (c *Conn) SendHeartbeats(interval time.Duration, frame []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heartbeat = time.AfterFunc(interval, func() {
		out := c.Lock()
		defer c.Unlock()
		if !c.writing {
			out.Bytes = append(out.Bytes, frame...)
		}
		if !c.broken {
			c.heartbeat.Reset(interval)
		}
	})
}

// Interrupt ends the connection from any goroutine, without waiting for that.
// It must not be called with the connection locked.
func (c *Conn) Interrupt(cause error) {
	c.interrupted.CompareAndSwap(nil, &cause)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Wake()
	c.progress.Broadcast()
}

// Wake has EndRun called soon, on an established connection, without waiting for
// input. Any goroutine may call it, with the connection locked.
func (c *Conn) Wake() {
	c.woken.Store(true)
	_ = c.socket.SetReadDeadline(time.Unix(1, 0))
}

// open handles what comes before the first read.
func (c *Conn) open(h Handler) error {
	err := c.greet()
	if err == nil && (len(c.in.data) > 0 || c.secure != nil || c.web != nil) {
		err = c.handle(h) // something may have come with a handshake
	}
	return err
}

func (c *Conn) close(h Handler, cause error) {
	if interrupted := c.interrupted.Load(); interrupted != nil {
		cause = *interrupted
	} else if errors.Is(cause, os.ErrDeadlineExceeded) {
		cause = ErrSilent
	}
	if c.stopWaiting != nil {
		c.stopWaiting()
	}
	c.in.release()
	c.decrypted.release()
	c.socket.charge(0)
	_ = c.contain(func() error { cause = c.listing.end(cause); h.Closed(cause); return nil })
	hungUp := errors.Is(cause, io.EOF) || errors.Is(cause, syscall.ECONNRESET)
	stranger := !c.established && (errors.Is(cause, ErrSilent) || errors.Is(cause, errCrowded))
	if hungUp || stranger || errors.Is(cause, ErrGoodbye) || errors.Is(cause, ErrShutdown) {
		c.env.Log.Debug("connection closed", "client", c.socket.RemoteAddr(), "cause", cause)
	} else {
		c.Log().Warn("closing a connection", "cause", cause)
	}
	c.flushAndBreak()
	c.closeLayers()
	if !hungUp && (c.clientCloses || c.socket.tcp.CloseWrite() == nil) {
		c.linger(errors.Is(cause, ErrShutdown))
	}
	_ = c.socket.Close()
}

// linger discards input until the client hangs up or falls silent.
func (c *Conn) linger(hurried bool) {
	for rounds := lingerRounds; rounds > 0; rounds-- {
		_ = c.socket.SetReadDeadline(time.Now().Add(lingerTimeout))
		if n, err := io.Copy(io.Discard, c.socket.tcp); n == 0 || hurried || !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
	}
}

// readLoop goes on until the connection ends, or with errQuiet until it has dozed.
func (c *Conn) readLoop(h Handler) (err error) {
	for read := c.in.read; err == nil; {
		mayDoze := c.awaitInput()
		// Checked after the deadline is set, which could undo that of a Wake.
		if cause := c.interrupted.Load(); cause != nil {
			return *cause
		}
		if c.woken.Load() {
			c.Guarded(func() {
				_ = c.socket.SetReadDeadline(time.Time{})
				c.woken.Store(false)
			})
			if c.unblock(h) {
				err = c.handle(h)
			} else {
				err = h.EndRun()
			}
		} else if err = c.raw.Read(read); err == nil {
			c.reads.Add(1)
			err = c.handle(h)
		} else if c.woken.Load() && errors.Is(err, os.ErrDeadlineExceeded) {
			err = nil
		} else if mayDoze && errors.Is(err, os.ErrDeadlineExceeded) {
			c.prepareToDoze()
			return errQuiet
		}
	}
	return err
}

func (c *Conn) handle(h Handler) error {
	in, ended := c.unwrap()
	if ended = cmp.Or(c.in.err, ended); c.blockedBy != nil && !c.unblock(h) {
		if ended != nil {
			return c.goneWhileBlocked()
		}
		return c.awaitLift(in)
	}
	used, err := h.Receive(in.data)
	if c.received.Add(uint64(used)); err != nil && c.blockedBy == nil {
		return err
	}
	if in.consume(used); !c.established && !c.socket.charge(int64(cap(in.data))) {
		return errCrowded
	}
	if err := h.EndRun(); err != nil {
		return err
	}
	if c.blockedBy != nil {
		c.block(h, in)
		return c.handle(h)
	}
	c.AwaitReplies()
	return ended
}

func (c *Conn) flushAndBreak() {
	_ = c.socket.SetWriteDeadline(time.Now().Add(flushTimeout))
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.writing {
		c.progress.Wait()
	}
	c.broken = true
	if c.heartbeat != nil {
		c.heartbeat.Stop()
	}
}
