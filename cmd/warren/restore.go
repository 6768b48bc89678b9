package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/server"
	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/storage"
)

func newRestoreCommand() *cobra.Command {
	var onlyVerify bool
	cmd := newSettingsCommand("restore FILE", "Make a new data directory from a backup, which - takes from stdin",
		func(cmd *cobra.Command, settings configs.Settings) error {
			return restore(cmd, settings, cmd.Flags().Arg(0), onlyVerify)
		})
	cmd.Args, cmd.Example = cobra.ExactArgs(1), "  warren restore monday.backup --data-dir /var/lib/warren"
	cmd.Flags().BoolVar(&onlyVerify, "verify", false, "only check that the backup is whole, and write nothing")
	return cmd
}

func restore(cmd *cobra.Command, settings configs.Settings, path string, onlyVerify bool) error {
	file, err := openInput(path, cmd.InOrStdin())
	if err != nil {
		return err
	}
	defer file.Close()
	signalled, stopCatching := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stopCatching()
	backup := readUntil(signalled, file)
	var summary storage.BackupSummary
	progress, done := output.NewProgress(cmd.ErrOrStderr()), "verified"
	if onlyVerify {
		summary, err = storage.VerifyBackup(backup, inPercent(progress, "verifying"))
	} else {
		options := storage.Options{Dir: settings.DataDir, Log: server.NewLogger(cmd.ErrOrStderr(), settings)}
		summary, err = storage.Restore(backup, options, inPercent(progress, "restoring"))
		done = fmt.Sprintf("restored into %q", settings.DataDir)
	}
	if progress.End(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return output.Line(cmd.OutOrStdout(), done+" "+describeBackup(summary))
}
