package conformance

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	amqp "github.com/rabbitmq/amqp091-go"
)

// verdict is granted, or else a protocol and its code, which a colon and a detail may follow.
type verdict string

const granted verdict = "granted"

// verdicts are the ways in which the protocols say one thing.
type verdicts []verdict

var (
	allowed   = verdicts{granted}
	badLogin  = verdicts{"amqp 403", "mqtt3 0x04", "mqtt5 0x86", "stomp ERROR", "http 401"}
	noVHost   = verdicts{"amqp 530", "mqtt3 0x05", "mqtt5 0x87", "stomp ERROR", "http 403"}
	forbidden = verdicts{"amqp 403", "mqtt3 0x05", "mqtt3 0x80", "mqtt3 closed", "mqtt5 0x87", "stomp ERROR", "http 403"}
	hungUpOn  = verdicts{"amqp closed", "mqtt3 closed", "mqtt5 closed", "stomp closed", "http closed"}
)

func (v verdict) among(want verdicts) bool {
	code, _, _ := strings.Cut(string(v), ":")
	return slices.Contains(want, verdict(code))
}

func expectVerdict(t *testing.T, what string, got verdict, want verdicts) {
	t.Helper()
	if !got.among(want) {
		t.Errorf("%s: got %s, want one of %q", what, abridge(got), want)
	}
}

// brokenOff is the verdict for a connection that ended with no answer.
func brokenOff(t *testing.T, protocol string, err error) verdict {
	t.Helper()
	if !mqttHungUp(err) {
		t.Fatal(err)
	}
	return verdict(fmt.Sprintf("%s closed: %v", protocol, err))
}

// caller is who connects, and by what way. Without a user it sends no credentials.
type caller struct {
	broker                *broker
	user, password, vhost string
	session               mqttLogin // its credentials are filled in, and a random id if it has none
	headers               []string  // names and values, for HTTP and WebSocket
	from                  string    // the address to dial from
	proxyHeader           string
	tls                   *tls.Config
	tunnel                func(address string) (net.Conn, error) // takes the place of TCP
}

func (b *broker) as(user, password string) caller {
	return caller{broker: b, user: user, password: password}
}

func (c caller) in(vhost string) caller             { c.vhost = vhost; return c }
func (c caller) over(config *tls.Config) caller     { c.tls = config; return c }
func (c caller) withPassword(secret string) caller  { c.password = secret; return c }
func (c caller) withSession(login mqttLogin) caller { c.session = login; return c }

// during makes the caller's connections a subtest's.
func (c caller) during(t *testing.T) caller {
	c.broker = &broker{t, c.broker.addresses}
	return c
}

// dialingFrom takes an address in 127.0.0.0/8.
func (c caller) dialingFrom(address string) caller {
	if runtime.GOOS != "linux" {
		c.broker.t.Skip("needs more than one loopback address")
	}
	c.from = address
	return c
}

// eachAtOnce runs subtests together, so that their waits for refused logins overlap.
func (c caller) eachAtOnce(names []string, test func(t *testing.T, c caller, name string)) {
	var running sync.WaitGroup
	for _, name := range names {
		running.Go(func() { c.broker.t.Run(name, func(t *testing.T) { test(t, c.during(t), name) }) })
	}
	running.Wait()
}

func (c caller) address(listener string) string {
	if c.tls != nil {
		listener += "-tls"
	}
	return c.broker.addresses[listener]
}

// dial leaves a TLS handshake to the first read or write.
func (c caller) dial(listener string) (conn net.Conn, err error) {
	if c.tunnel != nil {
		conn, err = c.tunnel(c.address(listener))
	} else {
		dialer := net.Dialer{Timeout: patience}
		if c.from != "" {
			dialer.LocalAddr = &net.TCPAddr{IP: net.ParseIP(c.from)}
		}
		conn, err = dialer.Dial("tcp", c.address(listener))
	}
	if err != nil {
		return nil, err
	}
	if c.proxyHeader != "" {
		_, err = io.WriteString(conn, c.proxyHeader)
	}
	if c.tls != nil {
		conn = tls.Client(conn, c.tls)
	}
	return conn, err
}

// socket opens a stream to a listener, which for those named web- is a WebSocket.
func (c caller) socket(listener string) (*socket, verdict) {
	t := c.broker.t
	t.Helper()
	var conn net.Conn
	if protocol, web := strings.CutPrefix(listener, "web-"); web {
		options := &websocket.DialOptions{HTTPClient: c.webClient(listener, ""), Subprotocols: []string{"mqtt"}}
		if protocol == "stomp" {
			options.Subprotocols = []string{"v12.stomp"}
		}
		ws, response, err := websocket.Dial(t.Context(), "ws://"+c.address(listener)+"/ws", options)
		if err != nil {
			return nil, httpVerdict(t, response, err)
		}
		conn = websocket.NetConn(t.Context(), ws, websocket.MessageBinary)
		if protocol == "stomp" {
			conn = &stompWebSocket{Conn: websocket.NetConn(t.Context(), ws, websocket.MessageText), t: t, ws: ws}
		}
		t.Cleanup(func() { _ = ws.CloseNow() })
	} else {
		var err error
		conn, err = c.dial(listener)
		check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
	}
	return &socket{t, conn, bufio.NewReader(conn)}, granted
}

type roundTripper func(*http.Request) (*http.Response, error)

func (send roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return send(r) }

// webClient adds the caller's headers to each request, and a vhost if there is one.
func (c caller) webClient(listener, vhost string) *http.Client {
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return c.dial(listener) }}
	c.broker.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Timeout: patience, Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		for pair := range slices.Chunk(c.headers, 2) {
			r.Header.Set(pair[0], pair[1])
		}
		r.Host = r.Header.Get("Host")
		if query := r.URL.Query(); vhost != "" {
			query.Set("vhost", vhost)
			r.URL.RawQuery = query.Encode()
		}
		return transport.RoundTrip(r)
	})}
}

func (c caller) httpUnder(prefix, vhost string) *httpClient {
	client := &httpClient{c.broker.t, c.webClient("http", vhost), "http://" + c.address("http") + prefix, ""}
	if c.user != "" {
		client.login = c.user + ":" + c.password
	}
	return client
}

func (c caller) http() *httpClient { return c.httpUnder("/v1", c.vhost) }
func (c caller) api() *httpClient  { return c.httpUnder("/api", "") }

// httpVerdict leaves a successful response unread.
func httpVerdict(t *testing.T, response *http.Response, err error) verdict {
	t.Helper()
	if response == nil {
		return brokenOff(t, "http", err)
	}
	reply := httpReply{status: response.StatusCode}
	if reply.verdict() != granted {
		reply.body, _ = io.ReadAll(response.Body)
	}
	return reply.verdict()
}

func (r httpReply) verdict() verdict {
	if r.status/100 == 2 {
		return granted
	}
	return verdict(fmt.Sprintf("http %d: %s", r.status, r.body))
}

// verdictOn takes a call such as "GET /path".
func (c *httpClient) verdictOn(call, body string, headers ...string) verdict {
	c.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	response, err := c.open(method, path, strings.NewReader(body), headers...)
	if err == nil {
		defer response.Body.Close()
	}
	return httpVerdict(c.t, response, err)
}

// bareMechanism is a SASL mechanism that needs no response.
type bareMechanism string

func (m bareMechanism) Mechanism() string { return string(m) }
func (bareMechanism) Response() string    { return "" }

func (c caller) tryAMQP() (*amqpClient, verdict) {
	t := c.broker.t
	t.Helper()
	var login amqp.Authentication = &amqp.PlainAuth{Username: c.user, Password: c.password}
	if c.user == "" && c.tls != nil && c.tls.GetClientCertificate != nil {
		login = &amqp.ExternalAuth{}
	} else if c.user == "" {
		login = bareMechanism("ANONYMOUS")
	}
	s, _ := c.socket("amqp")
	tap := &wiretap{Conn: s.conn}
	dial := func(string, string) (net.Conn, error) { s.renew(); return tap, nil }
	conn, err := c.broker.dialAMQP("", amqp.Config{SASL: []amqp.Authentication{login}, Vhost: cmp.Or(c.vhost, "/"), Dial: dial})
	switch refusal := strings.Fields(tap.firstClose()); {
	case err == nil:
		return c.broker.channelOn(conn), granted
	case len(refusal) > 0:
		return nil, verdict(fmt.Sprintf("amqp %s: %s", refusal[1], refusal[2:]))
	case errors.Is(err, amqp.ErrCredentials) || errors.Is(err, amqp.ErrSASL):
		return nil, verdict("amqp 403: " + err.Error())
	default:
		return nil, brokenOff(t, "amqp", err)
	}
}

// verdictOn takes steps on a channel of their own.
func (c *amqpClient) verdictOn(steps ...step) verdict {
	c.t.Helper()
	s := &scene{amqpClient: c.sibling()}
	for _, take := range steps {
		if err := take(s); err != nil {
			reason := await(c.t, "the close that follows "+err.Error(), s.closed)
			return verdict(fmt.Sprintf("amqp %d: %s", reason.Code, reason.Reason))
		}
	}
	return granted
}

func stepSend(exchange, key string, message amqp.Publishing) step {
	return func(s *scene) error { return errorOf(s.trySend(exchange, key, message)) }
}

// mqttOn sends nothing yet.
func (c caller) mqttOn(s *socket, version mqttVersion) *mqttPeer {
	login := c.session
	login.id, login.user, login.password = cmp.Or(login.id, unique()), c.user, c.password
	if c.vhost != "" {
		login.user = c.vhost + ":" + c.user
	}
	return mqttBench{c.broker, version}.over(s, login)
}

func (c caller) tryMQTT(listener string, version mqttVersion) (*mqttPeer, verdict) {
	c.broker.t.Helper()
	s, v := c.socket(listener)
	if v != granted {
		return nil, v
	}
	peer := c.mqttOn(s, version)
	return peer, peer.verdictOn(version.connectPacket(peer.login))
}

// verdictOn sends packets, and judges the first answer.
func (c *mqttPeer) verdictOn(packets string) verdict {
	c.t.Helper()
	protocol := "mqtt" + c.String()[:1]
	c.offer(packets)
	for {
		switch p, err := c.tryRead(); {
		case err != nil:
			return brokenOff(c.t, protocol, err)
		case p.kind == mqttPublish:
			c.early = append(c.early, p)
		case p.failed() || p.kind == mqttConnack && p.codes != "\x00":
			return verdict(fmt.Sprintf("%s %#x: %v", protocol, p.codes, p))
		default:
			return granted
		}
	}
}

func (c caller) trySTOMP(listener string) (*stompClient, verdict) {
	c.broker.t.Helper()
	s, v := c.socket(listener)
	if v != granted {
		return nil, v
	}
	frame := "CONNECT\naccept-version:1.2\nhost:" + cmp.Or(c.vhost, "/") + "\n"
	if c.user != "" {
		frame += "login:" + c.user + "\npasscode:" + c.password + "\n"
	}
	client := &stompClient{socket: s}
	return client, client.verdictOn(frame + "\n\x00")
}

// verdictOn sends frames, and judges the first answer.
func (c *stompClient) verdictOn(frames string) verdict {
	c.t.Helper()
	c.offer(frames)
	for {
		switch frame, err := c.tryRead(); {
		case err != nil:
			return brokenOff(c.t, "stomp", err)
		case frame.command == "MESSAGE":
			c.early = append(c.early, frame)
		case frame.command == "ERROR":
			return verdict("stomp ERROR: " + frame.headers["message"] + " " + frame.body)
		default:
			return granted
		}
	}
}

func (c caller) require(what string, v verdict) {
	c.broker.t.Helper()
	equal(c.broker.t, what+" as "+c.user, v, granted)
}

func (c caller) amqp() *amqpClient {
	c.broker.t.Helper()
	client, v := c.tryAMQP()
	c.require("AMQP login", v)
	return client
}

func (c caller) mqtt() *mqttPeer {
	c.broker.t.Helper()
	peer, v := c.tryMQTT("mqtt", mqtt5)
	c.require("MQTT login", v)
	return peer
}

func (c caller) stomp() *stompClient {
	c.broker.t.Helper()
	client, v := c.trySTOMP("stomp")
	c.require("STOMP login", v)
	return client
}
