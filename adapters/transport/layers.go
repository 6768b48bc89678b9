package transport

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/warrenmq/warren/internal/pool"
)

// securePiece bounds how much is encrypted for one write.
const securePiece = 120 << 10

// greet reads what comes before the protocol: a PROXY header, and the handshake of TLS.
func (c *Conn) greet() error {
	s := c.socket
	err := s.readHeader()
	if c.secure != nil && err == nil {
		_ = s.SetWriteDeadline(time.Now().Add(HandshakeTimeout))
		err = c.secure.Handshake()
		_ = s.SetWriteDeadline(time.Time{})
		s.detached = true
	}
	if len(s.pending) > 0 {
		c.in.data = append(pool.Bytes.Get(len(s.pending)), s.pending...)
	}
	s.pending = nil
	s.meter(false)
	return err
}

// unwrap takes all that has arrived through the layers, and returns the protocol's
// input. With an error, that input is the last.
func (c *Conn) unwrap() (in *input, ended error) {
	in, owed := &c.in, 0
	if c.secure != nil {
		ended = c.decrypt()
		in, owed = &c.decrypted, c.socket.wire.size()
	}
	if c.web != nil {
		owed += c.web.unwrap(in)
		in, ended = &c.web.plain, cmp.Or(c.web.plain.err, ended)
	}
	// The layers have answers of their own, which must go out and must not pile up.
	if owed > 0 {
		c.Lock().replyBytes += owed
		c.Unlock()
	}
	return in, ended
}

func (c *Conn) decrypt() (err error) {
	c.socket.pending = c.in.data
	for out := &c.decrypted; err == nil; {
		out.data = pool.Bytes.Grow(out.data, max(len(c.socket.pending), 1))
		var n int
		n, err = c.secure.Read(out.data[len(out.data):cap(out.data)])
		out.data = out.data[:len(out.data)+n]
	}
	c.socket.pending = nil
	if c.in.release(); errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	}
	return err
}

// lower is where the protocol's bytes go, or else WebSocket's.
func (c *Conn) lower() io.Writer {
	if c.secure != nil {
		return encrypter{c}
	}
	return c.socket.tcp
}

// encrypter gathers records, of which TLS would write each by itself.
type encrypter struct{ *Conn }

func (e encrypter) Write(p []byte) (int, error) {
	for piece := range slices.Chunk(p, securePiece) {
		if _, err := e.secure.Write(piece); err != nil {
			return 0, err
		}
		if _, err := e.socket.wire.flush(e.socket.tcp, securePiece/2); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (c *Conn) write(out *Output) (err error) {
	c.sent.Add(uint64(out.size()))
	if c.web != nil {
		err = c.web.write(out, &c.writes)
	} else {
		err = out.writeTo(c.lower(), &c.writes)
	}
	if c.secure != nil && err == nil {
		_, err = c.socket.wire.flush(c.socket.tcp, 0)
	}
	return err
}

// closeLayers says goodbye in each, once all else is written. A client that has gone needs none.
func (c *Conn) closeLayers() {
	if c.web != nil {
		c.web.close()
	}
	if c.secure != nil {
		if !c.clientCloses {
			_ = c.secure.CloseWrite()
		}
		_ = c.socket.SetWriteDeadline(time.Now().Add(lingerTimeout)) // CloseWrite has left one that is past
		_, _ = c.socket.wire.flush(c.socket.tcp, 0)
	}
}
