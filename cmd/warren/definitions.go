package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/adapters/management/definitions"
	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

func newDefinitionsCommand() *cobra.Command {
	export := remote.Command(&cobra.Command{
		Use:   "export [FILE]",
		Short: "Write the definitions as JSON",
		Long: `Write the definitions as JSON, to FILE or stdout: those of the whole broker, with
password hashes, or with --vhost those of one vhost. WARREN_VHOST has no effect.`,
		Example: "  warren definitions export definitions.json\n  warren definitions export --vhost shop > shop.json",
		Args:    cobra.MaximumNArgs(1),
	}, func(s *remote.Session, args []string) error {
		return exportDefinitions(s, append(args, standardStream)[0])
	})

	load := remote.Command(&cobra.Command{
		Use:   "import FILE",
		Short: "Add the definitions of a file that Warren or RabbitMQ has exported",
		Long: `Add the definitions of a file that Warren or RabbitMQ has exported. - is stdin.

Nothing is deleted, and a bad file changes nothing. What Warren cannot honour is
listed. The file of a single vhost goes into the one that --vhost names.
WARREN_VHOST has no effect.`,
		Example: "  warren definitions import definitions.json --dry-run\n  warren definitions import shop.json --vhost staging",
		Args:    cobra.ExactArgs(1),
	}, func(s *remote.Session, args []string) error { return importDefinitions(s, args[0]) })
	load.Flags().Bool("dry-run", false, "say what would come of it, and change nothing")
	load.Flags().Bool("strict", false, "refuse the file if anything in it would not be honoured")

	cmd := &cobra.Command{
		Use:     "definitions",
		Short:   "Export and import users, vhosts, policies, queues, exchanges and bindings",
		Example: "  warren definitions export definitions.json\n  warren definitions import definitions.json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(export, load)
	return cmd
}

// definitionsPath overlooks WARREN_VHOST, which would silently narrow an export.
func definitionsPath(s *remote.Session) string {
	if s.Given("vhost") {
		return api.Path("api", "definitions", s.VHost)
	}
	return api.Path("api", "definitions")
}

func explainVHost(s *remote.Session, err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Reason == "vhost_not_found" {
		return exit.NotFound.Errorf("there is no vhost %q", s.VHost)
	}
	return err
}

func exportDefinitions(s *remote.Session, path string) error {
	var document json.RawMessage
	if err := s.Client.Get(s.Context, definitionsPath(s), &document); err != nil {
		return explainVHost(s, err)
	}
	write := func(to io.Writer) error { return output.JSON(to, document) }
	if path == standardStream {
		return write(s.Out)
	}
	if err := writePrivately(path, write); err != nil {
		return err
	}
	return s.Done(map[string]string{"file": path}, "exported the definitions to %q", path)
}

func importDefinitions(s *remote.Session, path string) error {
	file, err := openInput(path, s.In)
	if err != nil {
		return err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(readUntil(s.Context, file), definitions.MaxFileSize+1))
	if err != nil {
		return err
	} else if len(raw) > definitions.MaxFileSize {
		return fmt.Errorf("%s: %w", path, definitions.ErrTooLarge)
	}
	var report definitions.Report
	_, err = s.Client.Call(s.Context, api.Request{
		Method: http.MethodPost, Path: definitionsPath(s), Body: bytes.NewReader(raw), Slow: true,
		Header: http.Header{"Content-Type": {"application/json"}},
		Query:  url.Values{"report": {"true"}, "dry_run": {strconv.FormatBool(s.Flag("dry-run"))}, "strict": {strconv.FormatBool(s.Flag("strict"))}},
	}, &report)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusBadRequest {
		return fmt.Errorf("nothing was imported: %s: %w", path, err)
	} else if err != nil {
		return explainVHost(s, err)
	}
	if !s.JSON {
		for _, notice := range report.NotHonoured {
			s.Note("%v", notice)
		}
	}
	return s.Done(report, "%s", describeImport(&report, s.Flag("dry-run")))
}

func describeImport(report *definitions.Report, dryRun bool) string {
	var counts []string
	for _, list := range slices.Sorted(maps.Keys(report.Imported)) {
		counts = append(counts, strings.ReplaceAll(list, "_", " ")+" "+humanize.Comma(int64(report.Imported[list])))
	}
	if len(counts) == 0 {
		counts = []string{"nothing"}
	}
	said := "imported: "
	if dryRun {
		said = "would import: "
	}
	if said += strings.Join(counts, ", "); len(report.NotHonoured) > 0 {
		said += fmt.Sprintf("; not honoured: %s, as listed", humanize.Comma(int64(len(report.NotHonoured))))
	}
	return said
}
