package bench

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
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
	Ports    map[string]int // by protocol, where it is not the usual one
	TLS      *tls.Config    // nil for none
}

// ParseBroker parses [NAME=][USER:PASSWORD@]HOST[?PROTOCOL=PORT&vhost=VHOST&tls=CA_FILE].
// Its errors do not repeat the text, which may hold a password.
func ParseBroker(text string) (Broker, error) {
	b := Broker{User: "guest", Password: "guest", VHost: "/", Ports: map[string]int{}}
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
		if name == "tls" {
			if err := b.trust(value); err != nil {
				return err
			}
			continue
		}
		if client.Protocols[name].Port == 0 {
			return fmt.Errorf("unknown broker option %q: use vhost, tls, amqp, mqtt, stomp, http, web-mqtt or web-stomp", name)
		}
		port, err := strconv.ParseUint(value, 10, 16)
		if err != nil || port == 0 {
			return fmt.Errorf("the %s port must be from 1 to 65535, not %q", name, value)
		}
		b.Ports[name] = int(port)
	}
	return nil
}

// trust turns TLS on, with the authorities in a file, or with the system's if none is named.
func (b *Broker) trust(file string) error {
	b.TLS = &tls.Config{ServerName: b.Host}
	if file == "" {
		return nil
	}
	text, err := os.ReadFile(file)
	if b.TLS.RootCAs = x509.NewCertPool(); err == nil && !b.TLS.RootCAs.AppendCertsFromPEM(text) {
		err = fmt.Errorf("%s has no certificate in PEM", file)
	}
	return err
}

func (b Broker) port(protocol string) int {
	if protocol == client.API {
		protocol = client.HTTP
	}
	if b.TLS != nil {
		return cmp.Or(b.Ports[protocol], client.Protocols[protocol].TLSPort)
	}
	return cmp.Or(b.Ports[protocol], client.Protocols[protocol].Port)
}

// Address returns the host and port at which it serves a protocol.
func (b Broker) Address(protocol string) string {
	return net.JoinHostPort(b.Host, strconv.Itoa(b.port(protocol)))
}

func (b Broker) endpoint(protocol string, timeout time.Duration) client.Endpoint {
	return client.Endpoint{
		Address: b.Address(protocol),
		User:    b.User, Password: b.Password, VHost: b.VHost, Timeout: timeout,
		WebSocket: client.Protocols[protocol].WebSocket, TLS: b.TLS,
	}
}
