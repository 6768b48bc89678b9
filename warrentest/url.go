package warrentest

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/warrenmq/warren/core/access"
)

// Addr returns the host:port of a listener: "amqp", "mqtt", "stomp", "http", "web-mqtt",
// "web-stomp", or any other name that [server.Server.Addr] knows. It panics if there is
// no such listener, which is a mistake in the test.
func (b *Broker) Addr(listener string) string {
	address := b.server.Addr(listener)
	if address == nil {
		panic(fmt.Sprintf("warrentest: the listener %q is unknown or off", listener))
	}
	return address.String()
}

// URL returns the same as a URL that logs in as guest, such as amqp://guest:guest@127.0.0.1:40001.
// One for WebSocket ends in /ws and has no user, since the protocol inside does the logging in.
func (b *Broker) URL(listener string) string {
	u := url.URL{Scheme: "http", User: url.UserPassword(access.Guest, access.Guest), Host: b.Addr(listener)}
	name, _, _ := strings.Cut(listener, "=")
	name, secure := strings.CutSuffix(name, "-tls")
	switch name {
	case "amqp", "mqtt", "stomp":
		u.Scheme = name
	case "web-mqtt", "web-stomp":
		u.Scheme, u.User, u.Path = "ws", nil, "/ws"
	}
	if secure {
		u.Scheme += "s"
	}
	return u.String()
}
