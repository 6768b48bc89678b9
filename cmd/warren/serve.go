package main

import (
	"context"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/server"
	"github.com/warrenmq/warren/configs"
)

func newServeCommand() *cobra.Command {
	return newSettingsCommand("serve", "Run the broker", serve)
}

func serve(cmd *cobra.Command, settings configs.Settings) error {
	log := newLogger(cmd.ErrOrStderr(), settings)
	paceCollector()

	// Caught from before the start, so that a signal during recovery is a clean
	// stop too. Once one has come, the next has its default effect.
	signalled, stopCatching := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stopCatching()
	context.AfterFunc(signalled, stopCatching)

	broker, err := server.Start(settings, log)
	if err != nil {
		return err
	}
	select {
	case <-signalled.Done():
		stopCatching()
		log.Info("stopping; a second signal ends the process at once", "cause", context.Cause(signalled))
	case <-broker.Failed():
	}
	return broker.Stop()
}

func newLogger(w io.Writer, settings configs.Settings) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.LogLevel}
	if settings.LogFormat == configs.LogJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
