// Package server wires a broker together: storage, the core and the adapters.
// It is how a Go program runs Warren.
package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/warrenmq/warren/adapters/metrics"
	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/internal/build"
	"github.com/warrenmq/warren/internal/oauth"
	"github.com/warrenmq/warren/storage"
)

// Server is a running broker.
type Server struct {
	log          *slog.Logger
	store        *storage.Store
	syncs        metrics.Syncs
	broker       *core.Broker
	endpoints    []*endpoint
	adapters     *adapters
	gate         *transport.Gate
	certificates *certificates
	tokens       *oauth.Verifier // nil unless tokens are accepted

	stopWatching func()
	watching     sync.WaitGroup
}

// Start recovers the data directory and serves every listener. If it fails, it
// has logged nothing and holds nothing.
func Start(settings configs.Settings, log *slog.Logger) (*Server, error) {
	return start(settings, log, func(store journal.Store) journal.Store { return store })
}

// start lets a test come between the core and its store.
func start(settings configs.Settings, log *slog.Logger, wrap func(journal.Store) journal.Store) (*Server, error) {
	began := time.Now()
	s := &Server{log: log, syncs: metrics.NewSyncs(), endpoints: endpoints(&settings), certificates: &certificates{files: settings.TLS, log: log}}
	err := s.prepare(&settings)
	if err == nil {
		err = s.open(&settings, wrap)
	}
	if err != nil {
		_ = s.release() // the first error is the cause
		return nil, err
	}
	s.watch(&settings)
	s.adapters = newAdapters(s.broker, s.describeNode(&settings, began), s.syncs, &settings, log)
	s.adapters.management.Backup = s.store.Backup
	for _, e := range s.endpoints {
		for _, l := range e.listeners {
			e.serve(s.adapters, s.gate.Guard(l, e.secure))
			log.Info("listening", "protocol", e.name, "address", l.Addr().String())
		}
	}
	s.adviseOnUsers()
	log.Info("ready", "version", Version(), "data_dir", settings.DataDir, "took", time.Since(began).Round(time.Millisecond).String())
	return s, nil
}

// prepare does all that can fail without touching the data directory.
func (s *Server) prepare(settings *configs.Settings) (err error) {
	if err := cmp.Or(settings.Check(), s.certificates.load()); err != nil {
		return err
	}
	if jwt := settings.JWT; jwt.Issuer != "" {
		s.tokens, err = oauth.NewVerifier(oauth.Options{KeyFile: jwt.KeyFile, URL: jwt.JWKSURL, Issuer: jwt.Issuer, Audience: jwt.Audience, Log: s.log})
		if err != nil {
			return err
		}
	}
	if s.gate, err = transport.NewGate(s.certificates.config(), settings.ProxyProtocolFrom.All(), s.log); err != nil {
		return err
	}
	return s.listen(settings.Bind)
}

func (s *Server) open(settings *configs.Settings, wrap func(journal.Store) journal.Store) (err error) {
	var starting *startingDefinitions
	if path := settings.Definitions.Path; path != "" {
		if starting, err = readDefinitions(path); err != nil {
			return fmt.Errorf("definitions.path: %w", err)
		}
	}
	s.store, err = storage.Open(storage.Options{
		Dir: settings.DataDir, MaxMessageSize: int64(settings.MaxMessageSize), DiskFreeLimit: int64(settings.DiskFreeLimit),
		Log: s.log, Synced: s.syncs.Observe,
	})
	if err != nil {
		return err
	}
	options := core.Options{QueueMemory: int64(settings.QueueMemory), Limits: core.Limits(settings.Limits), Log: s.log}
	options.NoGuest = starting != nil && starting.HasUsers()
	if s.tokens != nil {
		options.VerifyToken = s.tokens.Verify
	}
	if s.broker, err = core.Open(wrap(s.store), options); err != nil {
		return fmt.Errorf("data directory %q: %w", settings.DataDir, err)
	}
	// Definitions may refer to what the settings make, and the settings have the last word.
	if err := s.provision(settings); err != nil || starting == nil {
		return err
	}
	if err := s.importDefinitions(starting, settings); err != nil {
		return fmt.Errorf("definitions.path: %w", err)
	}
	return s.provision(settings)
}

// Reload reads the files of certificates and keys again. Those that are bad stay as they were.
func (s *Server) Reload() error {
	err := s.certificates.load()
	if s.tokens != nil {
		err = errors.Join(err, s.tokens.Reload())
	}
	return err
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

// Addr returns where "amqp", "mqtt", "stomp", "http", "web-mqtt", "web-stomp" or "metrics" is
// served, or nil. With "-tls" after it, that is the one for TLS. The MQTT listener for a vhost is "mqtt=" and its name.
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
	s.store.BeginStop()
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
	if s.tokens != nil {
		s.tokens.Close()
	}
	if s.broker != nil {
		err = s.broker.Close()
	}
	if s.store != nil {
		err = cmp.Or(err, s.store.Close())
	}
	return err
}

// Version is Warren's semantic version, also where it is part of another program.
func Version() string { return build.Current().Version }
