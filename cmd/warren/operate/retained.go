package operate

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

func retainedCommand() *cobra.Command {
	return family("retained", "Show and clear retained MQTT messages", listRetainedCommand, clearRetainedCommand())
}

func listRetainedCommand() *cobra.Command {
	var p pager
	return p.flags(command(help{
		use: "list [FILTER]", short: "List retained messages, oldest first", example: "warren retained list 'lamps/+/state'",
		long: "FILTER is an MQTT topic filter. The default, #, leaves out topics that start with $.",
	}, func(s *remote.Session, args []string) error {
		filter := append(args, "#")[0]
		columns := []column{{"topic", "topic", nil}, {"qos", "qos", asCount}, timeColumn, sizeColumn, bodyColumn}
		none := fmt.Sprintf("no retained messages match %q%s", filter, inVHost(s))
		return explainVHost(s, p.run(s, api.Path("api", "retained", s.VHost), url.Values{"filter": {filter}}, columns, none))
	}))
}

func clearRetainedCommand() *cobra.Command {
	return remote.Destructive(command(help{
		use: "clear FILTER", short: "Delete the retained messages that an MQTT topic filter matches", long: "No subscriber is told.",
		example: "warren retained clear 'lamps/#'",
	}, func(s *remote.Session, args []string) error {
		if err := s.Confirm("clear the retained messages that match %q%s", args[0], inVHost(s)); err != nil {
			return err
		}
		request := api.Request{Method: http.MethodDelete, Path: api.Path("api", "retained", s.VHost), Query: url.Values{"filter": args}}
		return explainVHost(s, rearrange(s, "cleared", request))
	}))
}
