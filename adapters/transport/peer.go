package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
)

const lookupTimeout = 2 * time.Second

// forwardingHeaders are how a proxy says that it speaks for somebody else.
var forwardingHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip", "Via"}

// Login returns what the connection itself shows of its client, for a handler to add credentials to.
func (c *Conn) Login() access.Login {
	login := access.Login{
		From: addressOf(c.Address()), Loopback: c.socket.isLocal() && (c.web == nil || c.web.local),
		Protocol: c.env.Protocol, Connection: c.socket.name(),
	}
	if c.secure != nil {
		login.Certificate = certificateName(new(c.secure.ConnectionState()))
	}
	return login
}

// Authenticate returns the user of a request, or asks for credentials in the answer's header.
// A token from its URL, if there is one, may also be one that the broker has issued.
func (e *Env) Authenticate(w http.ResponseWriter, r *http.Request, urlToken string) (user *access.User, err error) {
	login := access.Login{
		From: addressOf(r.RemoteAddr), Loopback: e.IsLocal(r), Certificate: certificateName(r.TLS), Token: urlToken, OwnTokens: urlToken != "",
		Protocol: e.Protocol,
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		login.Token = cmp.Or(urlToken, strings.TrimSpace(token))
	}
	var given bool
	if login.User, login.Password, given = r.BasicAuth(); !given && login.Token == "" && login.Certificate == "" {
		err = errors.New("give a user and password by Basic authentication")
	} else if user, err = e.Broker.Authenticate(login); err != nil {
		e.Log.Warn("refusing a login", "client", r.RemoteAddr, "cause", err)
	}
	if err != nil {
		w.Header().Set("WWW-Authenticate", `Basic realm="Warren", charset="UTF-8"`)
	}
	return user, err
}

// Open connects a user to a vhost, for as long as the user has the right to be there.
func (c *Conn) Open(user *access.User, vhost string) (*core.Client, error) {
	if c.socket.gate.crowded() {
		return nil, &core.Error{Reason: core.Full, Text: "the broker has as many connections as its file descriptors allow, which is its limit"}
	}
	client, err := c.env.Broker.Connect(user, vhost, c.env.Protocol)
	if err == nil {
		client.Label = &c.listing
		err = client.Register(c.Interrupt)
	}
	if err != nil {
		return nil, err
	}
	return client, nil
}

func certificateName(state *tls.ConnectionState) string {
	if state == nil || len(state.VerifiedChains) == 0 {
		return ""
	}
	own := state.VerifiedChains[0][0]
	return cmp.Or(append([]string{own.Subject.CommonName}, own.DNSNames...)...)
}

// IsLocal reports whether a request is from a program on this machine that acts for itself.
// A browser here may act for a foreign page, which shows in Origin or, if that page's name
// was pointed at loopback, in Host.
func (e *Env) IsLocal(r *http.Request) bool {
	if !r.Context().Value(socketKey{}).(*socket).isLocal() || !isOwnName(hostOf(r.Host)) ||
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

func addressOf(hostAndPort string) netip.Addr {
	parsed, _ := netip.ParseAddrPort(hostAndPort) // a socket's is well formed
	return parsed.Addr().Unmap().WithZone("")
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
