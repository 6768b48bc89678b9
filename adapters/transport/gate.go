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
		s := &socket{Conn: accepted, tcp: accepted.(*net.TCPConn), gate: g, metered: true}
		if g.sockets.Add(1) > g.maxSockets {
			_ = s.Close() // nothing was written, so nothing can be lost
			g.complain("turning connections away for want of file descriptors: raise the limit (ulimit -n)")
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

// complain stands for the lines that each of thousands of connections would log.
func (g *Gate) complain(text string) {
	if now, last := time.Now().UnixNano(), g.complainedAt.Load(); now-last > int64(complaintPause) && g.complainedAt.CompareAndSwap(last, now) {
		g.log.Error(text, "sockets", g.sockets.Load())
	}
}

// charge sets how much input is held for a client that has not logged in, and reports whether it may be.
func (s *socket) charge(held int64) bool {
	if held <= smallInput {
		held = 0
	}
	change := held - s.charged.Swap(held)
	if change == 0 || s.gate.strangerInput.Add(change) <= maxStrangerInput || change < 0 {
		return true
	}
	s.gate.complain("closing connections that send large logins, since those of others take too much memory already")
	return false
}

// meter starts or stops charging for what a library reads, and keeps, before any login.
func (s *socket) meter(on bool) {
	s.metered, s.meteredBytes = on, 0
	s.charge(0)
}
