// Package mqtt serves MQTT 3.1, 3.1.1 and 5.0. A session is a core.Session, whose
// inbox is a queue, and a subscription is that queue's binding to the topic exchange.
// Statement ids are those of 5.0.
package mqtt

import (
	"sync"
	"time"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
)

// Options configure a Service.
type Options struct {
	// MaxKeepAlive is in seconds. Zero is no limit.
	MaxKeepAlive uint16
	// TieClientID has topic permissions trust only a client id that a certificate or token vouches for.
	TieClientID bool
}

// Service is what the connections of every MQTT listener share.
type Service struct {
	env *transport.Env
	Options
	started time.Time

	mu      sync.Mutex
	tallies map[*core.VHost]*tally

	stop      chan struct{}
	reporting sync.WaitGroup
}

// NewService starts publishing the broker's counters, until Stop.
func NewService(env *transport.Env, o Options) *Service {
	s := &Service{env: env, Options: o, started: time.Now(), tallies: map[*core.VHost]*tally{}, stop: make(chan struct{})}
	s.reporting.Go(s.report)
	return s
}

// Protocol returns MQTT, for a transport.Server to serve. Clients that name no vhost get that one.
func (s *Service) Protocol(vhost string) *transport.Protocol {
	return &transport.Protocol{
		Env: s.env, Paths: []string{"/ws", "/mqtt", "/"}, Subprotocols: []string{"mqtt", "mqttv3.1"},
		Accept: func(conn *transport.Conn) transport.Handler { return &connection{Service: s, conn: conn, vhost: vhost} },
	}
}

// Stop ends the service's own work. Its connections are their server's to end.
func (s *Service) Stop() {
	close(s.stop)
	s.reporting.Wait()
}
