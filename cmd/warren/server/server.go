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

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/storage"
)

// Server is a running broker.
type Server struct {
	log       *slog.Logger
	store     *storage.Store
	broker    *core.Broker
	endpoints []*endpoint
	adapters  *adapters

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
	s.adapters = newAdapters(s.broker, &settings, log)
	for _, e := range s.endpoints {
		for _, l := range e.listeners {
			e.serve(s.adapters, l)
			log.Info("listening", "protocol", e.name, "address", l.Addr().String())
		}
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
	names := settings.VHosts.All()
	for _, e := range s.endpoints {
		names = append(names, cmp.Or(e.vhost, core.DefaultVHost))
	}
	for _, name := range names {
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
				return fmt.Errorf("cannot serve %s (%s moves it): %w", strings.ToUpper(e.name), e.flag(), err)
			}
		}
	}
	return nil
}

// Addr returns where "amqp", "mqtt", "stomp", "http", "web-mqtt" or "web-stomp" is
// served, or nil. The MQTT listener for a vhost is "mqtt=" and its name.
func (s *Server) Addr(protocol string) net.Addr {
	for _, e := range s.endpoints {
		if e.name == protocol && len(e.listeners) > 0 {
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
	s.adapters.stop()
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
