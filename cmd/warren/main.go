// Command warren is a message broker for AMQP, MQTT, STOMP and HTTP clients.
package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/server"
)

func main() {
	os.Exit(execute(os.Args[1:], os.Stdout, os.Stderr))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "warren",
		Short:         "Warren is a message broker for AMQP, MQTT, STOMP and HTTP clients",
		Version:       server.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newServeCommand(), newBenchCommand(), newConfigCommand(), newCheckCommand())
	return root
}

var lineBreaks = regexp.MustCompile(`\s*[\r\n]\s*`)

// execute runs a command line and returns the exit status. Any error is one line.
func execute(args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.Execute(); err != nil {
		_, _ = fmt.Fprintln(stderr, "warren:", lineBreaks.ReplaceAllString(strings.TrimSpace(err.Error()), " "))
		return 1
	}
	return 0
}
