package configs

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// Listener says where one protocol is served. The zero value takes a free port.
type Listener struct {
	Host string // "" follows Settings.Bind
	Port int    // 0 picks a free port
	Off  bool
}

const listenerOff = "off"

// Endpoint returns where to listen, given Settings.Bind. An empty host means
// loopback: 127.0.0.1, and ::1 where that exists. An IPv6 host has no brackets.
func (l Listener) Endpoint(bind string) (host string, port int, on bool) {
	if l.Off {
		return "", 0, false
	}
	return cmp.Or(l.Host, bind), l.Port, true
}

// String returns the listener as it is written in a setting.
func (l Listener) String() string {
	switch {
	case l.Off:
		return listenerOff
	case l.Host == "":
		return strconv.Itoa(l.Port)
	}
	return net.JoinHostPort(l.Host, strconv.Itoa(l.Port))
}

// UseFreePorts gives every listener the port 0. One that is off stays off, and
// MQTTVHostListeners stays as it was written.
func (s *Settings) UseFreePorts() {
	for _, row := range s.table() {
		if row.listener != nil {
			row.listener.Port = 0
		}
	}
}

func parseListener(text string) (Listener, error) {
	if strings.EqualFold(text, listenerOff) {
		return Listener{Off: true}, nil
	}
	host, portText, err := net.SplitHostPort(text)
	hasHost := err == nil
	if !hasHost {
		portText = text
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	switch {
	case err != nil:
		return Listener{}, errors.New(`want a port from 0 to 65535, host:port or "off"`)
	case hasHost && host == "":
		// Elsewhere ":5672" means every interface, which must not be opened on a guess.
		return Listener{}, fmt.Errorf("want %d for the bind address or 0.0.0.0:%[1]d for every interface", port)
	case hasHost && !isHost(host):
		return Listener{}, errors.New("want an IP address or host name before the port")
	}
	return Listener{Host: host, Port: int(port)}, nil
}

// VHostListeners is a list whose items are a listener, "=" and a vhost.
type VHostListeners Names

// VHostListener is one of them.
type VHostListener struct {
	Listener
	VHost string
	TLS   bool
}

const tlsPrefix = "tls:"

// All yields the items.
func (list VHostListeners) All() iter.Seq[VHostListener] {
	return func(yield func(VHostListener) bool) {
		for _, item := range Names(list).All() {
			if l, _ := parseVHostListener(item); !yield(l) { // it was checked when it was set
				return
			}
		}
	}
}

func parseVHostListener(item string) (l VHostListener, err error) {
	item, l.TLS = strings.CutPrefix(item, tlsPrefix)
	address, name, _ := strings.Cut(item, "=")
	if l.VHost, err = parseName(name); err != nil {
		return l, errors.New("want port=vhost or host:port=vhost, after tls: for TLS")
	}
	l.Listener, err = parseListener(strings.TrimSpace(address))
	return l, err
}

func parseVHostListeners(text string) (VHostListeners, error) {
	list, err := parseList(text, func(item string) (string, error) {
		_, err := parseVHostListener(item)
		return item, err
	})
	return VHostListeners(list), err
}

func parseBind(text string) (string, error) {
	host := text
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		host = text[1 : len(text)-1]
	}
	if text != "" && !isHost(host) {
		return "", errors.New("want one IP address or host name, without a port")
	}
	return host, nil
}

// hostName wants a letter, so that a port or a mistyped IP address is no name.
var hostName = regexp.MustCompile(`^[\w.-]*[A-Za-z][\w.-]*$`)

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || hostName.MatchString(text)
}
