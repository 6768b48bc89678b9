// Package remote is what the commands that talk to a running broker share: their flags, logging
// in, asking before harm is done, and completing names.
package remote

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
)

// Session is one run of a command.
type Session struct {
	// Context ends at the first SIGINT or SIGTERM, with ErrInterrupted as its cause.
	Context context.Context
	Client  *api.Client
	VHost   string
	// VHostChosen is false if VHost is only the default.
	VHostChosen bool
	JSON        bool
	In          io.Reader
	Out, Err    io.Writer

	cmd *cobra.Command
	// unattended forbids questions.
	unattended bool
}

// ErrInterrupted is what a call fails with after a signal.
var ErrInterrupted = exit.Interrupted.Errorf("interrupted")

// Command gives cmd the connection flags and --json, and has it call run.
func Command(cmd *cobra.Command, run func(s *Session, args []string) error) *cobra.Command {
	cmd.Flags().SortFlags = false
	cmd.Flags().Bool("json", false, "print JSON, for scripts")
	addConnectionFlags(cmd.Flags())
	_ = cmd.RegisterFlagCompletionFunc("vhost", Names("vhosts")) // it fails only for a flag that is missing
	cmd.SetUsageTemplate(usageTemplate)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		signalled, stopCatching := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stopCatching()
		ctx, cancel := context.WithCancelCause(cmd.Context())
		// Once one signal has come, the next has its default effect.
		context.AfterFunc(signalled, func() { stopCatching(); cancel(ErrInterrupted) })

		s := &Session{Context: ctx, In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr(), cmd: cmd}
		s.JSON = s.Flag("json")
		if err := s.connect(); exit.Of(err) == exit.Failed {
			return exit.Usage.Errorf("%w", err)
		} else if err != nil {
			return err
		}
		return run(s, args)
	}
	return cmd
}

// Flag reports whether the command has this switch, and it is on.
func (s *Session) Flag(name string) bool {
	on, _ := s.cmd.Flags().GetBool(name)
	return on
}

// Given reports whether a flag is on the command line.
func (s *Session) Given(name string) bool { return s.cmd.Flags().Changed(name) }

// Done says what a command has done: result with --json, and otherwise a line.
func (s *Session) Done(result any, format string, args ...any) error {
	if s.JSON {
		return output.JSON(s.Out, result)
	}
	return output.Line(s.Out, fmt.Sprintf(format, args...))
}

// DoneOne is Done for one of several results, each of which has one line of JSON.
func (s *Session) DoneOne(result any, format string, args ...any) error {
	if s.JSON {
		return output.JSONLine(s.Out, result)
	}
	return s.Done(result, format, args...)
}

// Note writes a line to stderr.
func (s *Session) Note(format string, args ...any) {
	_ = output.Line(s.Err, fmt.Sprintf(format, args...)) // there is nowhere left to report to
}
