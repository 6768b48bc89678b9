package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
	"github.com/warrenmq/warren/storage"
)

func newBackupCommand() *cobra.Command {
	return remote.Command(&cobra.Command{
		Use:   "backup FILE",
		Short: "Save all that a running broker has stored",
		Long: `Save all that a running broker has stored, in every vhost, as of one moment.

The backup is verified as it arrives, and FILE is replaced only by a whole one.
It holds messages and password hashes, unencrypted. - is stdout.`,
		Example: "  warren backup monday.backup\n  warren backup - | zstd > monday.backup.zst",
		Args:    cobra.ExactArgs(1),
	}, func(s *remote.Session, args []string) error { return backup(s, args[0]) })
}

func backup(s *remote.Session, path string) (err error) {
	var summary storage.BackupSummary
	fetch := func(to io.Writer) error {
		answer, err := s.Client.Open(s.Context, api.Request{Path: api.Path("api", "backup")})
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		progress := output.NewProgress(s.Err)
		defer progress.End()
		summary, err = storage.VerifyBackup(io.TeeReader(answer.Body, to), inPercent(progress, "saving"))
		return err
	}
	switch {
	case s.Given("vhost"):
		return exit.Usage.Errorf("a backup is of every vhost, so it takes no --vhost")
	case path != standardStream:
		err = writePrivately(path, fetch)
	case output.IsTerminal(s.Out):
		return exit.Usage.Errorf("a backup is not for a terminal: name a file, or use a pipe")
	default:
		err = fetch(s.Out)
		s.Out = s.Err
	}
	if err != nil {
		return err
	}
	return s.Done(summary, "saved and verified %s", describeBackup(summary))
}

func inPercent(progress *output.Progress, doing string) func(done, total int) {
	return func(done, total int) {
		progress.Report("%s: %d%% of %s", doing, 100*done/total, output.Count(total, "message"))
	}
}

func describeBackup(s storage.BackupSummary) string {
	return fmt.Sprintf("the backup of %s: %s and %s, in %s", s.Taken.Format(time.RFC3339),
		output.Count(int(s.Definitions), "definition"), output.Count(int(s.Messages), "message"), output.Bytes(s.Bytes))
}
