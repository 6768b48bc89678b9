package transport

import (
	"context"
	"errors"
	"io"
	"iter"
	"net"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/coder/websocket"

	"github.com/warrenmq/warren/internal/pool"
)

const (
	// webPiece bounds a frame, and how much is gathered for one write.
	webPiece = 256 << 10
	// unwrapPiece is how much of a message is read at a time.
	unwrapPiece = 16 << 10
	// pongSize is the most that the answer to a ping takes.
	pongSize = 128
)

// webSocket puts the library between a connection's buffers and its socket. The library
// reads and writes only memory, so that reading in runs, coalesced writes and time
// limits work as they do for plain TCP.
type webSocket struct {
	// Conn is the socket. Read, Write and Close are the library's view of it.
	net.Conn
	lower     io.Writer
	conn      *websocket.Conn
	frameSize func([]byte) int
	local     bool
	host      string

	// These belong to the connection's goroutine. The library runs as its coroutine,
	// and is suspended whenever it wants more than has arrived.
	arrived []byte
	plain   input
	pings   int
	resume  func() (struct{}, bool)
	suspend func(struct{}) bool
	stop    func()

	wire wire
}

func (w *webSocket) Read(p []byte) (int, error) {
	for len(w.arrived) == 0 {
		if w.suspend == nil || !w.suspend(struct{}{}) {
			return 0, io.EOF
		}
	}
	n := copy(p, w.arrived)
	w.arrived = w.arrived[n:]
	return n, nil
}

func (w *webSocket) Write(p []byte) (int, error) { return w.wire.Write(p) }

func (w *webSocket) Close() error { return nil }

// unwrap takes all that has arrived, and returns how many bytes of answers that calls for.
func (w *webSocket) unwrap(in *input) (owed int) {
	if w.resume == nil {
		w.resume, w.stop = iter.Pull(w.readMessages)
		w.resume() // for what came with the handshake
	}
	w.arrived = in.data
	w.resume()
	owed, w.arrived, w.pings = w.pings*pongSize, nil, 0
	in.release()
	return owed
}

var errTextMessage = errors.New("a WebSocket message is text, and must be binary")

func (w *webSocket) readMessages(suspend func(struct{}) bool) {
	w.suspend = suspend
	var err error
	for err == nil {
		err = w.readMessage()
	}
	if websocket.CloseStatus(err) != -1 {
		err = io.EOF
	}
	w.plain.err, w.suspend = err, nil
}

func (w *webSocket) readMessage() error {
	kind, message, err := w.conn.Reader(context.Background())
	if err != nil {
		return err
	}
	if kind == websocket.MessageText && w.frameSize == nil {
		return errTextMessage // [MQTT-6.0.0-1]
	}
	// The handler takes from plain while this is suspended, so it cannot be read into.
	piece := pool.Bytes.Get(unwrapPiece)[:unwrapPiece]
	defer pool.Bytes.Put(piece)
	for err == nil {
		var n int
		n, err = message.Read(piece)
		w.plain.data = append(pool.Bytes.Grow(w.plain.data, n), piece[:n]...)
	}
	if err == io.EOF { //nolint:errorlint // a wrapped one is the end of the connection, not of the message
		return nil
	}
	return err
}

// write is Output.writeTo.
func (w *webSocket) write(out *Output, writes *atomic.Uint64) error {
	var message net.Buffers
	for rest := out.parts(); len(rest) > 0; {
		kind := websocket.MessageBinary
		if w.frameSize == nil {
			message = rest.take(min(len(rest[0]), webPiece), message[:0])
		} else if message = rest.take(w.frameSize(rest[0]), message[:0]); !slices.ContainsFunc(message, isBinary) {
			kind = websocket.MessageText
		}
		if err := w.writeMessage(kind, message, writes); err != nil {
			return err
		}
	}
	return w.flush(0, writes)
}

func isBinary(part []byte) bool { return !utf8.Valid(part) }

// writeMessage sends a large body in fragments, so that a slow client costs no copy of it.
func (w *webSocket) writeMessage(kind websocket.MessageType, message net.Buffers, writes *atomic.Uint64) error {
	if len(message) == 1 {
		return errors.Join(w.conn.Write(context.Background(), kind, message[0]), w.flush(webPiece, writes))
	}
	fragments, err := w.conn.Writer(context.Background(), kind)
	if err != nil {
		return err
	}
	for _, part := range message {
		for piece := range slices.Chunk(part, webPiece) {
			if _, err := fragments.Write(piece); err != nil {
				return err
			}
			if err := w.flush(webPiece, writes); err != nil {
				return err
			}
		}
	}
	return fragments.Close()
}

// flush writes to the socket if more than above bytes are waiting.
func (w *webSocket) flush(above int, writes *atomic.Uint64) error {
	wrote, err := w.wire.flush(w.lower, above)
	if wrote {
		writes.Add(1)
	}
	return err
}

// close sends the closing frame, or the answer to the client's, once all else is written.
func (w *webSocket) close() {
	if w.stop != nil {
		w.stop()
	}
	w.plain.release()
	// It finds no answer to wait for, and a client that has gone needs no frame.
	_ = w.conn.Close(websocket.StatusNormalClosure, "")
	_ = w.flush(0, new(atomic.Uint64))
}
