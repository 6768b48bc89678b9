// Package operate has the commands with which people and scripts work on a running broker.
package operate

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/remote"
)

// Messages returns the commands that send, take and follow messages.
func Messages() []*cobra.Command {
	return []*cobra.Command{publishCommand(), consumeCommand(), explainCommand(), redriveCommand(), delayedCommand(), retainedCommand()}
}

// Topology returns the commands for the broker and what is in a vhost.
func Topology() []*cobra.Command {
	return []*cobra.Command{statusCommand(), queuesCommand(), exchangesCommand(), bindingsCommand(), policiesCommand(), connectionsCommand()}
}

// Access returns the commands for who may do what.
func Access() []*cobra.Command {
	return []*cobra.Command{usersCommand(), permissionsCommand(), vhostsCommand()}
}

// help is what a command says of itself. The words of use after the first are its arguments:
// NAME is required, [NAME] is optional, and one with ... may be repeated.
type help struct{ use, short, long, example string }

// argumentLists has the list of the broker's that completes each kind of argument.
var argumentLists = map[string]string{
	"QUEUE": "queues", "DESTINATION": "queues", "EXCHANGE": "exchanges", "POLICY": "policies",
	"CONNECTION": "connections", "USER": "users", "VHOST": "vhosts",
}

// command takes the checking and completion of its arguments from its help.
func command(h help, run func(s *remote.Session, args []string) error) *cobra.Command {
	cmd := remote.Command(&cobra.Command{Use: h.use, Short: h.short, Long: strings.TrimSpace(h.short + ".\n\n" + h.long)}, run)
	if h.example != "" {
		cmd.Example = "  " + strings.ReplaceAll(h.example, "\n", "\n  ")
	}
	words, repeats := strings.Fields(h.use)[1:], strings.Contains(h.use, "...")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		switch n := len(args); {
		case n < len(words) && !strings.HasPrefix(words[n], "["):
			return fmt.Errorf("%s is missing", strings.Trim(words[n], "."))
		case n > len(words) && !repeats:
			// Not quoted, as it may be a password.
			return fmt.Errorf("there are too many arguments for %q", h.use)
		}
		return nil
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) < len(words) || repeats {
			if list, ok := argumentLists[strings.Trim(words[min(len(args), len(words)-1)], "[.]")]; ok {
				return remote.Names(list)(cmd, args, begun)
			}
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}

// family returns a command with subcommands, which by itself does what the one called list does.
func family(name, short string, list func() *cobra.Command, others ...*cobra.Command) *cobra.Command {
	cmd := list()
	cmd.Use, cmd.Short, cmd.Long, cmd.SuggestionsMinimumDistance = name, short, short+". By itself, it lists them.", 2
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.AddCommand(append([]*cobra.Command{list()}, others...)...)
	var examples, verbs []string
	for _, child := range cmd.Commands() {
		first, _, _ := strings.Cut(child.Example, "\n")
		examples, verbs = append(examples, first), append(verbs, child.Name())
	}
	cmd.Example = strings.Join(examples, "\n")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("unknown command %q: there are %s", args[0], strings.Join(verbs, ", "))
		}
		return nil
	}
	return cmd
}

func complete(cmd *cobra.Command, flag string, with cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, with); err != nil {
		panic(err) // the flag's name is misspelt
	}
}

func oneOf(choices ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}
