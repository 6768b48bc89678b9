package conformance

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/coder/websocket"
)

// stompWebSocket is a stream that sends each write as a text message. It reads only messages
// that are a heart-beat or one whole frame, and text exactly if they are UTF-8.
type stompWebSocket struct {
	net.Conn
	t      *testing.T
	ws     *websocket.Conn
	unread strings.Reader
}

// dialWebSTOMP opens /ws on a listener, and sends no CONNECT.
func (b *broker) dialWebSTOMP(listener string, options websocket.DialOptions) (*stompClient, *websocket.Conn) {
	b.t.Helper()
	warrenOnlyIf(b.t, listener == "http")
	ctx, cancel := context.WithTimeout(b.t.Context(), patience)
	defer cancel()
	ws, _, err := websocket.Dial(ctx, "ws://"+b.addresses[listener]+"/ws", &options)
	check(b.t, err)
	// NetConn also lifts the library's limit on the size of a message.
	stream := &stompWebSocket{Conn: websocket.NetConn(b.t.Context(), ws, websocket.MessageText), t: b.t, ws: ws}
	c := &stompClient{socket: &socket{b.t, stream, bufio.NewReader(stream)}}
	b.t.Cleanup(c.drop)
	return c, ws
}

func (s *stompWebSocket) Close() error { return s.ws.CloseNow() }

func (s *stompWebSocket) Read(p []byte) (int, error) {
	if s.unread.Len() == 0 {
		message, err := s.nextMessage()
		if err != nil {
			return 0, err
		}
		s.unread.Reset(message)
	}
	return s.unread.Read(p)
}

func (s *stompWebSocket) nextMessage() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	kind, data, err := s.ws.Read(ctx)
	message := string(data)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "", os.ErrDeadlineExceeded
	case err != nil:
		return "", err
	case (kind == websocket.MessageText) != utf8.Valid(data):
		return "", fmt.Errorf("%s came as %v", abridge(message), kind)
	case message == "\n":
		return message, nil
	}
	alone := &stompClient{socket: &socket{s.t, s, bufio.NewReader(strings.NewReader(message))}}
	if _, err := alone.tryRead(); err != nil || strings.TrimSpace(alone.awaitClose()) != "" {
		return "", errors.Join(fmt.Errorf("the message %s is not one frame", abridge(message)), err)
	}
	return message, nil
}
