package bench

import (
	"reflect"
	"strings"
	"testing"
)

func TestParseBroker(t *testing.T) {
	type ports = map[string]int
	for text, want := range map[string]Broker{
		"localhost":                        {"localhost", "localhost", "guest", "guest", "/", ports{}, nil},
		"w=[::1]":                          {"w", "::1", "guest", "guest", "/", ports{}, nil},
		"h?amqp=1":                         {"h", "h", "guest", "guest", "/", ports{"amqp": 1}, nil},
		"u:a=b@h":                          {"h", "h", "u", "a=b", "/", ports{}, nil},
		"r=u:p%2F@h?amqp=1&http=2&vhost=v": {"r", "h", "u", "p/", "v", ports{"amqp": 1, "http": 2}, nil},
	} {
		if got, err := ParseBroker(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, error %v", text, got, err)
		}
	}
}

func TestPorts(t *testing.T) {
	for text, want := range map[string]map[string]int{
		"h":             {"amqp": 5672, "mqtt": 1883, "stomp": 61613, "http": 15672, "api": 15672, "web-mqtt": 15675, "web-stomp": 15674},
		"h?tls&http=80": {"amqp": 5671, "mqtt": 8883, "stomp": 61614, "http": 80, "api": 80, "web-mqtt": 15676, "web-stomp": 15673},
	} {
		b, err := ParseBroker(text)
		for protocol, port := range want {
			if got := b.port(protocol); err != nil || got != port {
				t.Errorf("%s: %s has port %d, error %v", text, protocol, got, err)
			}
		}
	}
}

func TestParseBrokerRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "is written",
		"amqp://h":         "is written",
		"u:secret%@h":      "is written",
		"u:secret@h:5672":  "its own port",
		"h?kafka=1":        `unknown broker option "kafka"`,
		"h?tls=broker.go":  "has no certificate",
		"h?mqtt=65536":     "from 1 to 65535",
		"u:secret@h?amqp=": "from 1 to 65535",
	} {
		if _, err := ParseBroker(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
