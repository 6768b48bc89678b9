package transport

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
)

// Dismissal is why a connection ends that an operator has closed, or whose vhost or user is gone.
type Dismissal struct{ Reason string }

func (d *Dismissal) Error() string { return d.Reason }

// Listing is the Label of a client that is a connection. A long poll is registered too, and has none.
type Listing struct{ current atomic.Pointer[Connection] }

// Place implements core.Label.
func (l *Listing) Place(channel uint16) string {
	switch c := l.current.Load(); {
	case c == nil:
		return ""
	case channel == 0:
		return c.Name()
	default:
		return c.ChannelName(channel)
	}
}

// Connection is a client as operators see it. Any goroutine may use it.
type Connection struct {
	Client *core.Client
	// Meter counts what belongs to no channel of AMQP.
	Meter *core.Meter
	// Since is in milliseconds since 1970.
	Since int64
	Describer

	env     *Env
	socket  *socket
	carrier carrier
}

// carrier is what a connection's bytes go through.
type carrier interface {
	link() Link
	traffic() (received, sent uint64)
}

// Connections returns those that have logged in, in no particular order.
func Connections(broker *core.Broker) []*Connection {
	clients := broker.Clients()
	all := make([]*Connection, 0, len(clients))
	for _, client := range clients {
		if c := ConnectionOf(client); c != nil {
			all = append(all, c)
		}
	}
	return all
}

// FindConnection returns the one with that Name, or nil.
func FindConnection(broker *core.Broker, name string) *Connection {
	from, _, _ := strings.Cut(name, " -> ")
	peer, _ := netip.ParseAddrPort(from) // no connection has the zero address
	for _, c := range Connections(broker) {
		if c.Peer() == peer && c.Name() == name {
			return c
		}
	}
	return nil
}

// ConnectionOf returns nil for a client that is none, such as a request, and for nil.
func ConnectionOf(client *core.Client) *Connection {
	if client != nil {
		if l, ok := client.Label.(*Listing); ok {
			return l.current.Load()
		}
	}
	return nil
}

func (l *Listing) enter(c *Connection) {
	c.Meter, c.Since = c.Client.Meter(), time.Now().UnixMilli()
	l.current.Store(c)
	c.emit(core.ConnectionCreated)
	for _, ch := range c.Channels() {
		c.emitChannel(core.ChannelCreated, ch.Number)
	}
}

// emitEnd comes before the client hears of the end, and before another can take its place.
func (c *Connection) emitEnd() {
	for _, ch := range c.Channels() {
		c.emitChannel(core.ChannelClosed, ch.Number)
	}
	c.emit(core.ConnectionClosed)
}

// List shows operators the connection of a client from Open, until that client is closed. All
// that d reads without a lock must have its final value.
func (c *Conn) List(client *core.Client, d Describer) {
	c.listing.enter(&Connection{Client: client, Describer: d, env: c.env, socket: c.socket, carrier: c})
}

// EmitChannel tells of a channel that opens or closes while its connection stays.
func (c *Conn) EmitChannel(e core.Event, number uint16) {
	c.listing.current.Load().emitChannel(e, number)
}

// end returns the cause to tell the client. When a vhost or user is deleted, what a
// connection meets first is a matter of chance.
func (l *Listing) end(cause error) error {
	c := l.current.Load()
	if c == nil {
		return cause
	}
	c.emitEnd()
	switch user := c.Client.User(); {
	case core.ReasonOf(cause) == 0:
	case c.Client.Home().Deleted():
		return &Dismissal{"vhost '" + c.Client.VHost() + "' is down: it was deleted"}
	case user.Account() == access.Deleted:
		return &Dismissal{"user '" + user.Name() + "' is deleted"}
	}
	return cause
}

func (c *Conn) link() Link {
	l := Link{
		WebSocket: c.web != nil, Blocked: c.blocked.Load(), Closing: c.interrupted.Load() != nil,
		Reads: c.reads.Load(), Writes: c.writes.Load(),
	}
	c.Guarded(func() { l.Pending = c.out.size() })
	if c.secure != nil {
		l.TLS = new(c.secure.ConnectionState())
	}
	return l
}

func (c *Conn) traffic() (received, sent uint64) { return c.received.Load(), c.sent.Load() }

// Stream is the answer to a request, for as long as that is listed as a connection.
type Stream struct {
	http.ResponseWriter
	listing      *Listing
	secure       *tls.ConnectionState
	sent, writes atomic.Uint64
}

// ListStream shows operators a request whose answer goes on. The client is registered, and has
// a *Listing for its Label. The caller writes through the result, and must Close it.
func (e *Env) ListStream(w http.ResponseWriter, r *http.Request, client *core.Client, d Describer) *Stream {
	s := &Stream{ResponseWriter: w, listing: client.Label.(*Listing), secure: r.TLS}
	s.listing.enter(&Connection{Client: client, Describer: d, env: e, socket: r.Context().Value(socketKey{}).(*socket), carrier: s})
	return s
}

func (s *Stream) Write(p []byte) (int, error) {
	s.sent.Add(uint64(len(p)))
	s.writes.Add(1)
	return s.ResponseWriter.Write(p)
}

// Close takes the stream off the list, and returns the cause to tell its client.
func (s *Stream) Close(cause error) error {
	defer s.listing.current.Store(nil)
	return s.listing.end(cause)
}

func (s *Stream) link() Link { return Link{TLS: s.secure, Writes: s.writes.Load()} }

func (s *Stream) traffic() (received, sent uint64) { return 0, s.sent.Load() }

// Traffic counts the protocol's bytes, without TLS or WebSocket. It takes no lock.
func (c *Connection) Traffic() (received, sent uint64) { return c.carrier.traffic() }

// Meters returns the connection's own, and those of its open channels.
func (c *Connection) Meters() []*core.Meter {
	meters := []*core.Meter{c.Meter}
	for _, ch := range c.Channels() {
		if ch.Meter != c.Meter {
			meters = append(meters, ch.Meter)
		}
	}
	return meters
}

// Link returns the state of what lies beneath the protocol.
func (c *Connection) Link() Link { return c.carrier.link() }

// Family is the name under which the connection's traffic is counted, such as "mqtt".
func (c *Connection) Family() string { return c.env.Protocol }

// Peer returns the client's address, which a proxy may have given.
func (c *Connection) Peer() netip.AddrPort { return plainAddress(c.socket.RemoteAddr()) }

// Local returns the address that the client has reached.
func (c *Connection) Local() netip.AddrPort { return plainAddress(c.socket.LocalAddr()) }

func plainAddress(a net.Addr) netip.AddrPort {
	both := a.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(both.Addr().Unmap(), both.Port())
}

// Name has RabbitMQ's form.
func (c *Connection) Name() string { return c.socket.name() }

func (s *socket) name() string {
	peer := plainAddress(s.RemoteAddr()).AppendTo(make([]byte, 0, 64))
	return string(plainAddress(s.LocalAddr()).AppendTo(append(peer, " -> "...)))
}

// ChannelName has RabbitMQ's form.
func (c *Connection) ChannelName(number uint16) string {
	return c.Name() + " (" + strconv.Itoa(int(number)) + ")"
}

// Close has the connection end soon, and tell its client why if its protocol can.
func (c *Connection) Close(reason string) { c.Client.Evict(&Dismissal{reason}) }
