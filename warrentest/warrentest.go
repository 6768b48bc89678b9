// Package warrentest runs a real broker inside a test's process, on free loopback
// ports and with a data directory of its own. Any number can run at once.
//
//	broker := warrentest.Start(t)
//	conn, err := amqp.Dial(broker.URL("amqp"))
package warrentest

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"sync"
	"testing"

	"github.com/warrenmq/warren/cmd/warren/server"
	"github.com/warrenmq/warren/configs"
)

// Broker is a running broker.
type Broker struct {
	server *server.Server
	stop   func() error
}

// Option changes the settings. It is given the defaults, except that every listener
// has a free port, the data directory is temporary and the log starts at warnings.
// A data directory that it names instead is not removed.
type Option func(*configs.Settings)

// Start returns a broker that is ready for clients, or ends the test. The broker
// logs to the test's output, and stops when the test and its subtests are over.
func Start(t testing.TB, options ...Option) *Broker {
	t.Helper()
	b, err := start(t.Output(), options)
	if err != nil {
		t.Fatalf("cannot start Warren: %v", err)
	}
	t.Cleanup(func() {
		if err := b.Stop(); err != nil {
			t.Errorf("stopping Warren: %v", err)
		}
	})
	return b
}

// New is Start for where there is no test, as in TestMain. The broker logs to
// standard error, and the caller must stop it.
func New(options ...Option) (*Broker, error) { return start(os.Stderr, options) }

func start(log io.Writer, options []Option) (*Broker, error) {
	dir, err := os.MkdirTemp("", "warrentest-")
	if err != nil {
		return nil, err
	}
	settings := configs.Default()
	// With both loopback addresses, a port that is free on one may be taken on the other.
	settings.DataDir, settings.Bind, settings.LogLevel = dir, "127.0.0.1", slog.LevelWarn
	settings.UseFreePorts()
	for _, change := range options {
		change(&settings)
	}
	s, err := server.Start(settings, server.NewLogger(log, settings))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &Broker{server: s, stop: sync.OnceValue(func() error { return errors.Join(s.Stop(), os.RemoveAll(dir)) })}, nil
}

// Stop ends every connection and goroutine, and removes the temporary directory.
// It may be called more than once.
func (b *Broker) Stop() error { return b.stop() }
