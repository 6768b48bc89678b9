package transport

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// minSpareFiles is the least that is kept for storage, which must never fail to open a file.
	minSpareFiles = 64
	// Connections that have not logged in may hold maxStrangerInput together. Past that,
	// each may hold smallInput, in which any ordinary login fits.
	maxStrangerInput = 32 << 20
	smallInput       = minReadSize
	complaintPause   = 10 * time.Second
)

var errCrowded = errors.New("its login is large, and those of others take too much memory already")

// Gate is what all listeners have in common.
type Gate struct {
	tls     *tls.Config
	proxies []netip.Prefix
	log     *slog.Logger

	maxSockets             int64
	sockets, strangerInput atomic.Int64
	complainedAt           atomic.Int64
}

// NewGate takes the configuration for TLS, and the addresses that send a PROXY header.
func NewGate(config *tls.Config, proxies []netip.Prefix, log *slog.Logger) (*Gate, error) {
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	files := int64(min(limit.Cur, math.MaxInt32))
	return &Gate{tls: config, proxies: proxies, log: log, maxSockets: max(files-max(files/8, minSpareFiles), 2)}, err
}

// crowded is true while some sockets are left, on which to tell clients that there is no room.
func (g *Gate) crowded() bool { return g.sockets.Load() > g.maxSockets-max(g.maxSockets/16, 1) }

// Guard returns the listener for a Server or WebServer to accept from.
func (g *Gate) Guard(l net.Listener, secure bool) net.Listener { return &guarded{l, g, secure} }

type guarded struct {
	net.Listener
	gate   *Gate
	secure bool
}

func (l *guarded) Accept() (net.Conn, error) {
	for g := l.gate; ; {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		s := &socket{Conn: accepted, tcp: accepted.(*net.TCPConn), gate: g}
		if g.sockets.Add(1) > g.maxSockets {
			_ = s.Close() // nothing was written, so nothing can be lost
			g.complain()
			continue
		}
		if len(g.proxies) > 0 {
			from := addressOf(accepted.RemoteAddr().String())
			s.proxied = slices.ContainsFunc(g.proxies, func(p netip.Prefix) bool { return p.Contains(from) })
		}
		if l.secure {
			return tls.Server(s, g.tls), nil
		}
		return s, nil
	}
}

func (g *Gate) complain() {
	if now, last := time.Now().UnixNano(), g.complainedAt.Load(); now-last > int64(complaintPause) && g.complainedAt.CompareAndSwap(last, now) {
		g.log.Error("turning connections away for want of file descriptors: raise the limit (ulimit -n)", "sockets", g.maxSockets)
	}
}

// charge sets how much input a connection holds that has not logged in, and reports whether it may.
func (c *Conn) charge(held int) bool {
	if held <= smallInput {
		held = 0
	}
	change := held - c.charged
	c.charged = held
	return change == 0 || c.socket.gate.strangerInput.Add(int64(change)) <= maxStrangerInput || change < 0
}
