// Command warren is a message broker for AMQP, MQTT, STOMP and HTTP clients.
package main

import (
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/operate"
	"github.com/warrenmq/warren/cmd/warren/output"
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
	addGroup(root, "Running a broker:", newServeCommand(), newBenchCommand(), newConfigCommand(), newCheckCommand(), newVersionCommand())
	addGroup(root, "Messages:", operate.Messages()...)
	addGroup(root, "Queues, routes and clients:", operate.Topology()...)
	addGroup(root, "Access:", operate.Access()...)
	addGroup(root, "Saving and restoring:", newDefinitionsCommand(), newBackupCommand(), newRestoreCommand())
	return root
}

// addGroup adds commands that help lists under a title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

var lineBreaks = regexp.MustCompile(`\s*[\r\n]\s*`)

// execute runs a command line and returns the exit status. Any error is one line.
func execute(args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	began := false
	beforeEachRun(root, func() { began = true })
	cmd, err := root.ExecuteC()
	if err != nil && !began {
		err = exit.Usage.Errorf("%w (see %q)", err, cmd.CommandPath()+" --help")
	}
	if err != nil {
		_ = output.Line(stderr, "warren: "+lineBreaks.ReplaceAllString(strings.TrimSpace(err.Error()), " "))
	}
	return int(exit.Of(err))
}

// beforeEachRun tells a command's own errors from those of its command line. Cobra's hooks
// cannot, as it checks required flags after them.
func beforeEachRun(cmd *cobra.Command, hook func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			hook()
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		beforeEachRun(child, hook)
	}
}
