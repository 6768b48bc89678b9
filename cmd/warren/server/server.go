// Package server wires a broker together: storage, the core and the adapters.
// It is how a Go program runs Warren.
package server

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/warrenmq/warren/adapters/amqp"
	"github.com/warrenmq/warren/adapters/http"
	"github.com/warrenmq/warren/adapters/mqtt"
	"github.com/warrenmq/warren/adapters/stomp"
	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/storage"
)

// adapter serves one protocol.
type adapter interface {
	Serve(net.Listener)
	Stop()
}

// endpoint is a protocol, where it listens and what serves it.
type endpoint struct {
	protocol   string
	setting    configs.Listener
	newAdapter func(*transport.Env) adapter
	listeners  []net.Listener
	adapter    adapter
}

// endpoints is the one place that knows every protocol.
func endpoints(s *configs.Settings) []*endpoint {
	return []*endpoint{
		{protocol: "amqp", setting: s.AMQP, newAdapter: func(env *transport.Env) adapter { return amqp.NewServer(env) }},
		{protocol: "mqtt", setting: s.MQTT, newAdapter: func(env *transport.Env) adapter { return mqtt.NewServer(env) }},
		{protocol: "stomp", setting: s.STOMP, newAdapter: func(env *transport.Env) adapter { return stomp.NewServer(env) }},
		{protocol: "http", setting: s.HTTP, newAdapter: func(env *transport.Env) adapter { return http.NewServer(env) }},
	}
}

// Server is a running broker.
type Server struct {
	log       *slog.Logger
	store     *storage.Store
	broker    *core.Broker
	endpoints []*endpoint

	stopWatching func()
	watching     sync.WaitGroup
}

// Start recovers the data directory and serves every listener. If it fails, it
// has logged nothing and holds nothing.
func Start(settings configs.Settings, log *slog.Logger) (*Server, error) {
	began := time.Now()
	s := &Server{log: log, endpoints: endpoints(&settings)}
	err := s.listen(settings.Bind)
	if err == nil {
		err = s.open(&settings)
	}
	if err != nil {
		_ = s.release() // the first error is the cause
		return nil, err
	}
	s.watchDisk(settings.DataDir, settings.DiskFreeLimit)
	env := transport.Env{Broker: s.broker, MaxMessageSize: int(settings.MaxMessageSize), Version: Version()}
	for _, e := range s.endpoints {
		e.serve(env, log.With("protocol", e.protocol))
	}
	log.Info("ready", "version", Version(), "data_dir", settings.DataDir, "took", time.Since(began).Round(time.Millisecond).String())
	return s, nil
}

func (s *Server) open(settings *configs.Settings) (err error) {
	s.store, err = storage.Open(storage.Options{Dir: settings.DataDir, MaxMessageSize: int64(settings.MaxMessageSize), Log: s.log})
	if err != nil {
		return err
	}
	if s.broker, err = core.Open(s.store, core.Options{QueueMemory: int64(settings.QueueMemory), Log: s.log}); err != nil {
		return fmt.Errorf("data directory %q: %w", settings.DataDir, err)
	}
	for _, name := range settings.VHosts.All() {
		if err := s.broker.AddVHost(name); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) listen(bind string) (err error) {
	for _, e := range s.endpoints {
		if host, port, on := e.setting.Endpoint(bind); on {
			if e.listeners, err = transport.Listen(host, port); err != nil {
				return fmt.Errorf("cannot serve %s (--%s-listen moves it): %w", strings.ToUpper(e.protocol), e.protocol, err)
			}
		}
	}
	return nil
}

func (e *endpoint) serve(env transport.Env, log *slog.Logger) {
	env.Log = log
	e.adapter = e.newAdapter(&env)
	for _, l := range e.listeners {
		e.adapter.Serve(l)
		log.Info("listening", "address", l.Addr().String())
	}
}

// Addr returns where "amqp", "mqtt", "stomp" or "http" is served, or nil.
func (s *Server) Addr(protocol string) net.Addr {
	for _, e := range s.endpoints {
		if e.protocol == protocol && len(e.listeners) > 0 {
			return e.listeners[0].Addr()
		}
	}
	return nil
}

// Failed is closed if storage fails. The broker then confirms nothing more, and
// Stop says why.
func (s *Server) Failed() <-chan struct{} { return s.broker.Failed() }

// Stop ends every connection, and closes the data directory.
func (s *Server) Stop() error {
	s.broker.BeginStop()
	var adapters sync.WaitGroup
	for _, e := range s.endpoints {
		adapters.Go(e.adapter.Stop)
	}
	adapters.Wait()
	s.stopWatching()
	s.watching.Wait()
	if err := s.release(); err != nil {
		return fmt.Errorf("storage failed: %w", err)
	}
	var dropped []any
	for reason, count := range s.broker.Drops() {
		dropped = append(dropped, core.Drop(reason).String(), count)
	}
	s.log.Info("stopped", slog.Group("dropped", dropped...))
	return nil
}

func (s *Server) release() (err error) {
	for _, e := range s.endpoints {
		for _, l := range e.listeners {
			_ = l.Close() // an adapter that ran has closed it already
		}
	}
	if s.broker != nil {
		err = s.broker.Close()
	}
	if s.store != nil {
		err = cmp.Or(err, s.store.Close())
	}
	return err
}

// Version is the version of the module that Warren was built from.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}
