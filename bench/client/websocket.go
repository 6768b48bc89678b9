package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/coder/websocket"
)

const (
	webSocketPath     = "/ws"
	webSocketReadSize = 64 << 10
)

// upgrade puts a WebSocket between the connection's codec and its socket. The
// library reads through c.Read, so replies and flushes still come once for each
// read of the socket, and not for each WebSocket message.
func (c *conn) upgrade(ctx context.Context, address, subprotocol string) error {
	socket := bufferedSocket{c.socket, bufio.NewReaderSize(c, webSocketReadSize)}
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return socket, nil }}
	ws, response, err := websocket.Dial(ctx, "ws://"+address+webSocketPath, &websocket.DialOptions{
		HTTPClient: &http.Client{Transport: transport}, Subprotocols: []string{subprotocol},
	})
	switch {
	case err != nil && response != nil && response.StatusCode == http.StatusNotFound:
		return unsupported("WebSocket at " + address + webSocketPath)
	case err != nil:
		return fmt.Errorf("cannot open a WebSocket: %w", err)
	}
	ws.SetReadLimit(-1) // The codecs have their own.
	stream := &webSocketStream{ws: ws}
	c.reader, c.writer = stream, stream
	return nil
}

type bufferedSocket struct {
	net.Conn
	in *bufio.Reader
}

func (s bufferedSocket) Read(p []byte) (int, error) { return s.in.Read(p) }

// webSocketStream is a WebSocket as a byte stream, which ends when its socket is closed.
// Unlike websocket.NetConn it reads text and binary messages alike: STOMP has both.
type webSocketStream struct {
	ws      *websocket.Conn
	message io.Reader
}

func (s *webSocketStream) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil {
		if s.message == nil {
			if _, s.message, err = s.ws.Reader(context.Background()); err != nil {
				return 0, err
			}
		}
		if n, err = s.message.Read(p); errors.Is(err, io.EOF) {
			s.message, err = nil, nil
		}
	}
	return n, err
}

func (s *webSocketStream) Write(p []byte) (int, error) {
	if err := s.ws.Write(context.Background(), websocket.MessageBinary, p); err != nil {
		return 0, err
	}
	return len(p), nil
}
