package transport

import (
	"bufio"
	"bytes"
	"context"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/coder/websocket"
)

// frameBufferSize is small because the library's buffers only ever copy from and to memory.
const frameBufferSize = 256

// WebSockets returns a handler that serves protocols over WebSocket, and leaves all
// other requests to next. A client that names no subprotocol gets the first protocol
// that has its path.
func (s *Server) WebSockets(next http.Handler, protocols ...*Protocol) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
			next.ServeHTTP(w, r)
		} else if p := chooseProtocol(r, protocols); p == nil {
			http.Error(w, "no protocol with that path and subprotocol is served here", http.StatusNotFound)
		} else {
			s.upgrade(w, r, p)
		}
	})
}

func chooseProtocol(r *http.Request, protocols []*Protocol) *Protocol {
	offered := strings.FieldsFunc(strings.ToLower(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ",")),
		func(c rune) bool { return c == ',' || c == ' ' })
	for _, p := range protocols {
		if slices.Contains(p.Paths, r.URL.Path) &&
			(len(offered) == 0 || slices.ContainsFunc(p.Subprotocols, func(name string) bool { return slices.Contains(offered, name) })) {
			return p
		}
	}
	return nil
}

func (s *Server) upgrade(w http.ResponseWriter, r *http.Request, p *Protocol) {
	web := &webSocket{frameSize: p.FrameSize, local: p.Env.IsLocal(r), host: hostOf(r.Host)}
	h := &hijacker{ResponseWriter: w, web: web}
	var err error
	web.conn, err = websocket.Accept(h, r, &websocket.AcceptOptions{
		Subprotocols: p.Subprotocols,
		// The client logs in within the protocol, and no cookie counts. So any page may
		// try; a foreign one is only not local.
		InsecureSkipVerify: true,
		OnPingReceived:     func(context.Context, []byte) bool { web.pings++; return true },
	})
	if err != nil {
		p.Env.Log.Warn("refusing a WebSocket", "client", r.RemoteAddr, "cause", err)
		return
	}
	web.conn.SetReadLimit(-1) // the protocol has limits of its own
	c := newConn(web.Conn, p.Env)
	c.web, web.arrived, web.lower = web, h.early, c.lower()
	s.start(c, p)
}

// hijacker gives the library a webSocket in place of the socket.
type hijacker struct {
	http.ResponseWriter
	web *webSocket
	// early is what the client sent without waiting for the handshake.
	early []byte
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	socket, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	early, _ := buffers.Peek(buffers.Reader.Buffered()) // that much is there
	h.early, h.web.Conn = bytes.Clone(early), socket
	return h.web, bufio.NewReadWriter(bufio.NewReaderSize(h.web, frameBufferSize), bufio.NewWriterSize(h.web, frameBufferSize)), nil
}
