package transport

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

const lookupTimeout = 2 * time.Second

// forwardingHeaders are how a proxy says that it speaks for somebody else.
var forwardingHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip", "Via"}

// Loopback reports whether the client is a program on this machine, acting for itself.
func (c *Conn) Loopback() bool {
	if c.web != nil {
		return c.web.local
	}
	return isLoopback(c.Address())
}

// IsLocal is Conn.Loopback for a request. A browser on this machine may act for a foreign
// page, which shows in Origin or, if that page's name was pointed at loopback, in Host.
func (e *Env) IsLocal(r *http.Request) bool {
	if !isLoopback(r.RemoteAddr) || !isOwnName(hostOf(r.Host)) ||
		slices.ContainsFunc(forwardingHeaders, func(name string) bool { return r.Header[name] != nil }) {
		return false
	}
	origin := r.Header.Get("Origin")
	page, err := url.Parse(origin)
	return origin == "" || err == nil && isLoopbackName(page.Hostname()) || IsSameOrigin(r) || origin != "*" && slices.Contains(e.Origins, origin)
}

// IsSameOrigin reports whether a request comes from a page that the broker's own address served.
func IsSameOrigin(r *http.Request) bool {
	_, host, _ := strings.Cut(r.Header.Get("Origin"), "://")
	return host != "" && strings.EqualFold(host, r.Host)
}

// IsServerName reports whether the client could have reached the broker under that name.
func (c *Conn) IsServerName(name string) bool {
	if name = hostOf(name); isOwnName(name) || c.web != nil && strings.EqualFold(name, c.web.host) {
		return true
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	found, _ := net.DefaultResolver.LookupIP(ctx, "ip", name) // what does not resolve is no such name
	return slices.ContainsFunc(found, c.socket.LocalAddr().(*net.TCPAddr).IP.Equal)
}

// hostOf takes off a port, if there is one, and the brackets around an IPv6 address.
func hostOf(name string) string {
	if host, port, err := net.SplitHostPort(name); err == nil && host != "" && strings.Trim(port, "0123456789") == "" {
		return host
	}
	return strings.TrimSuffix(strings.TrimPrefix(name, "["), "]")
}

func isLoopback(address string) bool {
	parsed, err := netip.ParseAddrPort(address)
	return err == nil && parsed.Addr().IsLoopback()
}

func isLoopbackName(name string) bool {
	address, _ := netip.ParseAddr(name) // the zero address is not loopback
	return address.IsLoopback() || strings.HasSuffix("."+strings.ToLower(name), ".localhost")
}

// isOwnName is true of any IP address, which nobody can point somewhere else.
func isOwnName(name string) bool {
	if _, err := netip.ParseAddr(name); err == nil || name == "" || isLoopbackName(name) {
		return true
	}
	own, _ := os.Hostname() // without one, nothing more matches
	return strings.EqualFold(name, own)
}
