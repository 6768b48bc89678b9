package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
)

const maxAnswer = 64 << 10

// Destructive gives --yes to a command that calls Confirm.
func Destructive(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolP("yes", "y", false, "do not ask first")
	return cmd
}

// Confirm asks whether to do what the text says, such as `delete queue "orders"`.
// Without a terminal only --yes will do.
func (s *Session) Confirm(format string, args ...any) error {
	if s.Flag("yes") {
		return nil
	}
	action := fmt.Sprintf(format, args...)
	if !output.IsTerminal(s.In) {
		return exit.Usage.Errorf("this would %s: add --yes to do it", action)
	}
	_, _ = fmt.Fprintf(s.Err, "On %s, %s? [y/N] ", s.Client.URL, output.Escape(action))
	answer, err := Await(s.Context, s.readLine)
	if err != nil {
		return err
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was done")
	}
	return nil
}

// AskSecret uses the terminal even if stdin is a pipe. With none, its error has the advice.
func (s *Session) AskSecret(prompt, advice string) (string, error) {
	errNobody := exit.Usage.Errorf("there is no terminal to ask for a password on: %s", advice)
	if s.unattended {
		return "", errNobody
	}
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", errNobody
	}
	defer tty.Close()
	fd := int(tty.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	_, _ = io.WriteString(tty, prompt)
	secret, err := Await(s.Context, func() ([]byte, error) { return term.ReadPassword(fd) })
	_, _ = io.WriteString(tty, "\n")
	// After a signal, the read that is left behind has not turned echo on again.
	return string(secret), errors.Join(err, term.Restore(fd, state))
}

// ReadSecretLine takes a line of stdin.
func (s *Session) ReadSecretLine() (string, error) {
	if s.unattended || output.IsTerminal(s.In) {
		return s.AskSecret("Password: ", "pipe it in")
	}
	line, err := Await(s.Context, s.readLine)
	if err == nil && line == "" {
		err = exit.Usage.Errorf("stdin has no password: pipe one in, on a line of its own")
	}
	return line, err
}

// readLine reads a byte at a time, and so leaves the rest of stdin for the command.
func (s *Session) readLine() (string, error) {
	var line []byte
	for next := make([]byte, 1); len(line) < maxAnswer; line = append(line, next[0]) {
		if _, err := io.ReadFull(s.In, next); errors.Is(err, io.EOF) || err == nil && next[0] == '\n' {
			return strings.TrimSuffix(string(line), "\r"), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", exit.Usage.Errorf("the first line of stdin is longer than %d bytes", maxAnswer)
}

// Await abandons work that cannot be cancelled, such as reading stdin, when ctx ends.
func Await[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
