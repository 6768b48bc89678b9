package bench

import (
	"reflect"
	"strings"
	"testing"
)

func TestParseBroker(t *testing.T) {
	ports := func(amqp, http int) map[string]int {
		return map[string]int{"amqp": amqp, "mqtt": 1883, "stomp": 61613, "http": http, "web-mqtt": 15675, "web-stomp": 15674}
	}
	for text, want := range map[string]Broker{
		"localhost":                        {"localhost", "localhost", "guest", "guest", "/", ports(5672, 15672)},
		"w=[::1]":                          {"w", "::1", "guest", "guest", "/", ports(5672, 15672)},
		"h?amqp=1":                         {"h", "h", "guest", "guest", "/", ports(1, 15672)},
		"u:a=b@h":                          {"h", "h", "u", "a=b", "/", ports(5672, 15672)},
		"r=u:p%2F@h?amqp=1&http=2&vhost=v": {"r", "h", "u", "p/", "v", ports(1, 2)},
	} {
		if got, err := ParseBroker(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, error %v", text, got, err)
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
		"h?mqtt=65536":     "from 1 to 65535",
		"u:secret@h?amqp=": "from 1 to 65535",
	} {
		if _, err := ParseBroker(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
