package transport

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pires/go-proxyproto"

	"github.com/warrenmq/warren/internal/pool"
)

// socket is a TCP connection that a Gate has let in. It hides a PROXY header from its readers.
type socket struct {
	net.Conn
	tcp    *net.TCPConn
	gate   *Gate
	closed atomic.Bool
	// charged is its part of the input of those who have not logged in.
	charged      atomic.Int64
	metered      bool
	meteredBytes int64

	proxied bool
	// The header is read by whoever first needs it, and never by the listener, which it would hold up.
	header    sync.Once
	source    net.Addr
	headerErr error

	// pending has been read from the network, and comes before all else.
	pending []byte
	// detached has TLS read only what is pending, and write only to the wire, once its
	// handshake is over. A Conn then does the rest as it does without TLS.
	detached bool
	wire     wire
}

func socketOf(accepted net.Conn) *socket {
	if secure, ok := accepted.(*tls.Conn); ok {
		accepted = secure.NetConn()
	}
	return accepted.(*socket)
}

func (s *socket) readHeader() error {
	if !s.proxied {
		return nil
	}
	s.header.Do(func() {
		// The deadline is not this function's to set: its caller may have one of its own.
		defer time.AfterFunc(HandshakeTimeout, func() { _ = s.tcp.CloseRead() }).Stop()
		reader := bufio.NewReaderSize(s.tcp, 512)
		header, err := proxyproto.Read(reader)
		if err != nil {
			s.headerErr = fmt.Errorf("its address is in proxy_protocol_from, but it sent no valid PROXY header: %w", err)
			return
		}
		if source, _, ok := header.TCPAddrs(); ok && header.Command.IsProxy() {
			s.source = source
		}
		rest, _ := reader.Peek(reader.Buffered()) // that much is there
		s.pending = bytes.Clone(rest)
	})
	return s.headerErr
}

func (s *socket) RemoteAddr() net.Addr {
	if s.readHeader() == nil && s.source != nil {
		return s.source
	}
	return s.tcp.RemoteAddr()
}

func (s *socket) isLocal() bool {
	return !s.proxied && s.tcp.RemoteAddr().(*net.TCPAddr).IP.IsLoopback()
}

func (s *socket) Read(p []byte) (int, error) {
	switch err := s.readHeader(); {
	case err != nil:
		return 0, err
	case len(s.pending) > 0:
		n := copy(p, s.pending)
		s.pending = s.pending[n:]
		return n, nil
	case s.detached:
		return 0, os.ErrDeadlineExceeded // TLS keeps its place after this error, and no other
	}
	n, err := s.tcp.Read(p)
	if s.metered {
		// Beyond a first read, libraries keep about two copies.
		if s.meteredBytes += int64(n); !s.charge(2*s.meteredBytes - smallInput) {
			return 0, errCrowded
		}
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	if s.detached {
		return s.wire.Write(p)
	}
	return s.tcp.Write(p)
}

// CloseWrite lets net/http end an answer without a reset.
func (s *socket) CloseWrite() error { return s.tcp.CloseWrite() }

func (s *socket) Close() error {
	if !s.closed.Swap(true) {
		s.gate.sockets.Add(-1)
	}
	s.charge(0)
	return s.tcp.Close()
}

// wire is what a library has written, and the layer below has yet to get. Writing to it never blocks.
type wire struct {
	mu   sync.Mutex
	data []byte
}

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.data = append(pool.Bytes.Grow(w.data, len(p)), p...)
	return len(p), nil
}

func (w *wire) size() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.data)
}

// flush passes it on if there are more than above bytes. One goroutine at a time calls it.
func (w *wire) flush(to io.Writer, above int) (wrote bool, err error) {
	w.mu.Lock()
	data := w.data
	if len(data) <= above {
		w.mu.Unlock()
		return false, nil
	}
	w.data = nil
	w.mu.Unlock()
	defer pool.Bytes.Put(data)
	_, err = to.Write(data)
	return true, err
}
