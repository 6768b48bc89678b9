package bench

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/warrenmq/warren/bench/client"
)

// Broker is a broker to load.
type Broker struct {
	Name     string
	Host     string
	User     string
	Password string
	VHost    string
	Ports    map[string]int // by protocol
}

// ParseBroker parses [NAME=][USER:PASSWORD@]HOST[?PROTOCOL=PORT&vhost=VHOST].
// Its errors do not repeat the text, which may hold a password.
func ParseBroker(text string) (Broker, error) {
	b := Broker{User: "guest", Password: "guest", VHost: "/", Ports: map[string]int{}}
	for name, protocol := range client.Protocols {
		b.Ports[name] = protocol.Port
	}
	if name, rest, ok := strings.Cut(text, "="); ok && !strings.ContainsAny(name, ":@?") {
		b.Name, text = name, rest
	}
	u, err := url.Parse("//" + text)
	if err != nil || u.Hostname() == "" || u.Path != "" || u.Fragment != "" {
		return b, errors.New("a broker is written [NAME=][USER:PASSWORD@]HOST[?amqp=PORT&...], with URL escapes")
	}
	if u.Port() != "" {
		return b, errors.New("each protocol has its own port: write HOST?amqp=PORT&mqtt=PORT instead of HOST:PORT")
	}
	if b.Host = u.Hostname(); b.Name == "" {
		b.Name = b.Host
	}
	if u.User != nil {
		b.User = u.User.Username()
		b.Password, _ = u.User.Password()
	}
	return b, b.setOptions(u.RawQuery)
}

func (b *Broker) setOptions(query string) error {
	options, err := url.ParseQuery(query)
	if err != nil {
		return fmt.Errorf("broker options: %w", err)
	}
	for name := range options {
		value := options.Get(name)
		if name == "vhost" {
			b.VHost = value
			continue
		}
		if _, ok := b.Ports[name]; !ok {
			return fmt.Errorf("unknown broker option %q: use vhost, %s", name, client.Names)
		}
		port, err := strconv.ParseUint(value, 10, 16)
		if err != nil || port == 0 {
			return fmt.Errorf("the %s port must be from 1 to 65535, not %q", name, value)
		}
		b.Ports[name] = int(port)
	}
	return nil
}

func (b Broker) endpoint(protocol string, timeout time.Duration) client.Endpoint {
	return client.Endpoint{
		Address: net.JoinHostPort(b.Host, strconv.Itoa(b.Ports[protocol])),
		User:    b.User, Password: b.Password, VHost: b.VHost, Timeout: timeout,
		WebSocket: client.Protocols[protocol].WebSocket,
	}
}
