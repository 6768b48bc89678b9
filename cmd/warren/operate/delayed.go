package operate

import (
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

func delayedCommand() *cobra.Command {
	return family("delayed", "Show and cancel delayed messages and retries", listDelayedCommand, cancelDelayedCommand())
}

// delayCommand gives run the exchange or queue of --of, if any, and words for where that is.
func delayCommand(h help, run func(s *remote.Session, ids []string, holder, where string) error) *cobra.Command {
	var holder string
	cmd := command(h, func(s *remote.Session, ids []string) error {
		where := inVHost(s)
		if holder != "" {
			where = fmt.Sprintf(" for %q%s", holder, where)
		} else if s.Given("of") {
			return exit.Usage.Errorf("--of cannot be empty")
		}
		return explainVHost(s, run(s, ids, holder, where))
	})
	cmd.Flags().StringVar(&holder, "of", "", "only those that the exchange or queue with this `name` holds back")
	complete(cmd, "of", func(cmd *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		exchanges, _ := remote.Names("exchanges")(cmd, args, begun)
		queues, directive := remote.Names("queues")(cmd, args, begun)
		return append(exchanges, queues...), directive
	})
	return cmd
}

func listDelayedCommand() *cobra.Command {
	var p pager
	return p.flags(delayCommand(help{use: "list", short: "List delayed messages and retries, soonest first", example: "warren delayed list --of reminders"},
		func(s *remote.Session, _ []string, holder, where string) error {
			columns := []column{idColumn, {"due", "due", asTime}, {"kind", "kind", nil}, {"of", "name", nil}, keyColumn, sizeColumn, bodyColumn}
			return p.run(s, api.Path("api", "delayed", s.VHost), url.Values{"name": {holder}}, columns, "no messages wait"+where)
		}))
}

func cancelDelayedCommand() *cobra.Command {
	var chosen selection
	return remote.Destructive(chosen.flags(delayCommand(help{
		use: "cancel [ID...]", short: "Delete delayed messages and retries", long: fmt.Sprintf(idsHelp, "warren delayed"),
		example: "warren delayed cancel --of reminders --all",
	}, func(s *remote.Session, ids []string, holder, where string) error {
		if err := chosen.choose(s, ids); err != nil {
			return err
		}
		if err := s.Confirm("delete %v waiting%s", &chosen, where); err != nil {
			return err
		}
		return rearrange(s, "cancelled", chosen.requests(api.Path("api", "delayed", s.VHost, "cancel"), object{"name": holder})...)
	})))
}
