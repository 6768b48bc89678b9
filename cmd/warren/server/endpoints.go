package server

import (
	"log/slog"
	"net"
	nethttp "net/http"
	"strings"
	"sync"

	"github.com/warrenmq/warren/adapters/amqp"
	"github.com/warrenmq/warren/adapters/http"
	"github.com/warrenmq/warren/adapters/mqtt"
	"github.com/warrenmq/warren/adapters/stomp"
	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/core"
)

// endpoint is a listener, and what is served on it.
type endpoint struct {
	name    string
	setting configs.Listener
	// vhost is that of its MQTT clients.
	vhost     string
	serve     func(*adapters, net.Listener)
	listeners []net.Listener
}

func (e *endpoint) flag() string {
	if strings.Contains(e.name, "=") {
		return "--mqtt-vhost-listeners"
	}
	return "--" + e.name + "-listen"
}

// endpoints and adapters are the one place that knows every protocol.
func endpoints(s *configs.Settings) []*endpoint {
	mqttOn := func(name string, setting configs.Listener, vhost string) *endpoint {
		return &endpoint{name: name, setting: setting, vhost: vhost, serve: func(a *adapters, l net.Listener) { a.conns.Serve(l, a.mqtt.Protocol(vhost)) }}
	}
	all := []*endpoint{
		{name: "amqp", setting: s.AMQP, serve: func(a *adapters, l net.Listener) { a.conns.Serve(l, a.amqp) }},
		mqttOn("mqtt", s.MQTT, s.MQTTVHost),
		{name: "stomp", setting: s.STOMP, serve: func(a *adapters, l net.Listener) { a.conns.Serve(l, a.stomp) }},
		{name: "http", setting: s.HTTP, serve: func(a *adapters, l net.Listener) {
			a.serveWeb(l, a.http, a.stomp, a.mqtt.Protocol(s.MQTTVHost))
		}},
		{name: "web-mqtt", setting: s.WebMQTT, vhost: s.WebMQTTVHost, serve: func(a *adapters, l net.Listener) {
			a.serveWeb(l, onlyWebSockets, a.mqtt.Protocol(s.WebMQTTVHost))
		}},
		{name: "web-stomp", setting: s.WebSTOMP, serve: func(a *adapters, l net.Listener) { a.serveWeb(l, onlyWebSockets, a.stomp) }},
	}
	for setting, vhost := range s.MQTTVHostListeners.All() {
		all = append(all, mqttOn("mqtt="+vhost, setting, vhost))
	}
	return all
}

var onlyWebSockets = nethttp.HandlerFunc(func(w nethttp.ResponseWriter, _ *nethttp.Request) {
	w.Header().Set("Upgrade", "websocket")
	nethttp.Error(w, "this port serves only WebSocket, at /ws", nethttp.StatusUpgradeRequired)
})

type adapters struct {
	conns  transport.Server
	web    *transport.WebServer
	webLog *slog.Logger

	amqp, stomp *transport.Protocol
	mqtt        *mqtt.Service
	http        *http.Server
}

func newAdapters(broker *core.Broker, s *configs.Settings, log *slog.Logger) *adapters {
	env := func(protocol string) *transport.Env {
		return &transport.Env{
			Broker: broker, Log: log.With("protocol", protocol),
			MaxMessageSize: int(s.MaxMessageSize), Version: Version(), Origins: s.CORSOrigins.All(),
		}
	}
	web := env("http")
	return &adapters{
		web: transport.NewWebServer(), webLog: web.Log, http: http.NewServer(web),
		amqp: amqp.Protocol(env("amqp")), stomp: stomp.Protocol(env("stomp")), mqtt: mqtt.NewService(env("mqtt"), s.MQTTMaxKeepAlive),
	}
}

func (a *adapters) serveWeb(l net.Listener, rest nethttp.Handler, protocols ...*transport.Protocol) {
	a.web.Serve(l, a.conns.WebSockets(rest, protocols...), a.webLog)
}

func (a *adapters) stop() {
	var stopping sync.WaitGroup
	stopping.Go(a.conns.Stop)
	stopping.Go(a.mqtt.Stop)
	a.web.Stop()
	a.http.Stop()
	stopping.Wait()
}
