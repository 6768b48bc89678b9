package management

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/warrenmq/warren/adapters/transport"
)

// spelling takes apart the many names that RabbitMQ has for a protocol, such as amqp091, mqtts and web_stomp+tls.
var spelling = regexp.MustCompile(`^(web)?[-_]?(amqp|mqtt|stomp|http|prometheus|management|ui)(?:0.?9.?1|3.?1(?:.?1)?|5(?:.?0)?|1.?[0-2]|_api|_ui)?(s|[/+]ssl|[/+]tls)?$`)

// protocolNamed returns what protocolOf would for a listener of that kind.
func protocolNamed(given string) string {
	given = strings.ToLower(given)
	parts := spelling.FindStringSubmatch(given)
	if parts == nil || strings.HasPrefix(given, "amqp1") {
		return given
	}
	l := transport.Listener{Protocol: parts[2], TLS: parts[3] != ""}
	switch {
	case parts[1] != "":
		l.Protocol = "web-" + l.Protocol
	case l.Protocol == "prometheus":
		l.Protocol = "metrics"
	case l.Protocol == "management", l.Protocol == "ui":
		l.Protocol = "http"
	}
	return protocolOf(l)
}

// protocolOf returns RabbitMQ's name for what a listener serves.
func protocolOf(l transport.Listener) string {
	web := "http"
	if l.TLS {
		web = "https"
	}
	switch l.Protocol {
	case "http":
		return web
	case "metrics":
		return web + "/prometheus"
	case "web-mqtt", "web-stomp":
		return web + "/" + l.Protocol
	}
	if l.TLS {
		return l.Protocol + "/ssl"
	}
	return l.Protocol
}

func describeListeners(node *transport.Node) []object {
	all := []object{}
	for _, l := range node.Listeners {
		all = append(all, object{
			{"node", node.Name}, {"protocol", protocolOf(l)}, {"ip_address", l.Address.Addr().String()}, {"port", int(l.Address.Port())},
			{"tls", l.TLS}, {"socket_opts", object{}},
		})
	}
	return all
}

func describeContexts(node *transport.Node) []object {
	all := []object{}
	for _, l := range node.Listeners {
		if l.Protocol == "http" {
			all = append(all, object{
				{"node", node.Name}, {"description", "Warren Management"}, {"path", "/"},
				{"ip", l.Address.Addr().String()}, {"port", strconv.Itoa(int(l.Address.Port()))},
			})
		}
	}
	return all
}
