package remote

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/output"
)

// completionTimeout keeps a broker that does not answer from freezing the shell.
const completionTimeout = 3 * time.Second

// Names returns a completion that asks the broker for the names in a list: "users", "vhosts",
// "connections", or one of the chosen vhost, such as "queues". It never asks for a password.
func Names(list string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		names, err := (&Session{Context: ctx, cmd: cmd, unattended: true}).names(list)
		if err != nil {
			cobra.CompDebugln(err.Error(), false)
		}
		// The shell would print a control character, and take a tab or line break for a separator.
		return slices.DeleteFunc(names, func(name string) bool {
			return name == "" || !strings.HasPrefix(name, begun) || output.Escape(name) != name
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

func (s *Session) names(list string) ([]string, error) {
	if err := s.connect(); err != nil {
		return nil, err
	}
	if slices.Contains([]string{"users", "vhosts", "connections"}, list) {
		return s.Client.Names(s.Context, api.Path("api", list))
	}
	return s.Client.Names(s.Context, api.Path("api", list, s.VHost))
}
