package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/server"
	"github.com/warrenmq/warren/configs"
)

func newServeCommand() *cobra.Command {
	return newSettingsCommand("serve", "Run the broker", serve)
}

func serve(cmd *cobra.Command, settings configs.Settings) error {
	log := server.NewLogger(cmd.ErrOrStderr(), settings)
	paceCollector()
	go releaseWhenQuiet(cmd.Context())

	// Caught from before the start, so that a signal during recovery is a clean
	// stop too. Once one has come, the next has its default effect.
	signalled, stopCatching := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stopCatching()
	context.AfterFunc(signalled, stopCatching)

	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	defer signal.Stop(reloads)

	broker, err := server.Start(settings, log)
	if err != nil {
		return err
	}
	// Under systemd, units that need the broker wait for this. Elsewhere it does nothing.
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		log.Warn("cannot tell systemd that the broker is ready", "error", err)
	}
	for {
		select {
		case <-reloads:
			if err := broker.Reload(); err != nil {
				log.Error("cannot reload, so what was loaded before stays", "error", err)
			} else {
				log.Info("reloaded certificates and keys")
			}
		case <-signalled.Done():
			stopCatching()
			log.Info("stopping; a second signal ends the process at once", "cause", context.Cause(signalled))
			return broker.Stop()
		case <-broker.Failed():
			return broker.Stop()
		}
	}
}
