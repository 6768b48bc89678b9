package server

import (
	"log/slog"
	"net"
	nethttp "net/http"
	"strings"
	"sync"

	"github.com/warrenmq/warren/adapters/amqp"
	"github.com/warrenmq/warren/adapters/console"
	"github.com/warrenmq/warren/adapters/http"
	"github.com/warrenmq/warren/adapters/management"
	"github.com/warrenmq/warren/adapters/metrics"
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
	secure  bool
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
	var all []*endpoint
	both := func(name string, plain, secure configs.Listener, vhost string, serve func(*adapters, net.Listener)) {
		if all = append(all, &endpoint{name: name, setting: plain, vhost: vhost, serve: serve}); s.TLS.CertFile != "" {
			all = append(all, &endpoint{name: name + "-tls", setting: secure, secure: true, serve: serve})
		}
	}
	serveMQTT := func(vhost string) func(*adapters, net.Listener) {
		return func(a *adapters, l net.Listener) { a.conns.Serve(l, a.mqtt.Protocol(vhost)) }
	}
	both("amqp", s.AMQP, s.TLS.AMQP, "", func(a *adapters, l net.Listener) { a.conns.Serve(l, a.amqp) })
	both("mqtt", s.MQTT, s.TLS.MQTT, s.MQTTVHost, serveMQTT(s.MQTTVHost))
	both("stomp", s.STOMP, s.TLS.STOMP, "", func(a *adapters, l net.Listener) { a.conns.Serve(l, a.stomp) })
	both("http", s.HTTP, s.TLS.HTTP, "", func(a *adapters, l net.Listener) {
		a.serveWeb(l, a.apis(), a.stomp, a.mqtt.Protocol(s.MQTTVHost))
	})
	both("web-mqtt", s.WebMQTT, s.TLS.WebMQTT, s.WebMQTTVHost, func(a *adapters, l net.Listener) {
		a.serveWeb(l, onlyWebSockets, a.mqtt.Protocol(s.WebMQTTVHost))
	})
	both("web-stomp", s.WebSTOMP, s.TLS.WebSTOMP, "", func(a *adapters, l net.Listener) { a.serveWeb(l, onlyWebSockets, a.stomp) })
	both("metrics", s.Metrics, s.TLS.Metrics, "", func(a *adapters, l net.Listener) {
		a.web.Serve(l, nethttp.HandlerFunc(a.metrics.OwnListener), a.webLog)
	})
	for l := range s.MQTTVHostListeners.All() {
		all = append(all, &endpoint{name: "mqtt=" + l.VHost, setting: l.Listener, secure: l.TLS, vhost: l.VHost, serve: serveMQTT(l.VHost)})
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
	management  *management.API
	metrics     *metrics.Server
}

func newAdapters(broker *core.Broker, node *transport.Node, syncs metrics.Syncs, s *configs.Settings, log *slog.Logger) *adapters {
	env := func(protocol string) *transport.Env {
		return &transport.Env{
			Broker: broker, Node: node, Log: log.With("protocol", protocol), Protocol: protocol,
			MaxMessageSize: int(s.MaxMessageSize), Version: Version(), Origins: s.CORSOrigins.All(),
		}
	}
	web := env("http")
	return &adapters{
		web: transport.NewWebServer(), webLog: web.Log, http: http.NewServer(web), management: management.New(web),
		metrics: metrics.New(web, syncs, metrics.Options{Anonymous: metrics.Exposure(s.MetricsAnonymous), Profiles: s.Pprof}),
		amqp:    amqp.Protocol(env("amqp")), stomp: stomp.Protocol(env("stomp")),
		mqtt: mqtt.NewService(env("mqtt"), mqtt.Options{MaxKeepAlive: s.MQTTMaxKeepAlive, TieClientID: s.MQTTTieClientID}),
	}
}

// apis does without a ServeMux, which would take the empty levels out of a topic.
func (a *adapters) apis() nethttp.Handler {
	return nethttp.HandlerFunc(func(w nethttp.ResponseWriter, r *nethttp.Request) {
		switch path := r.URL.Path; {
		case strings.HasPrefix(path, "/api/"):
			a.management.ServeHTTP(w, r)
		case console.Serves(path):
			console.Serve(w, r)
		case a.metrics.Serves(path):
			a.metrics.ServeHTTP(w, r)
		default:
			a.http.ServeHTTP(w, r)
		}
	})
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
	a.management.Stop()
	stopping.Wait()
}
