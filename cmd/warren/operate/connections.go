package operate

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

var (
	connectionColumns = []column{
		nameColumn, {"protocol", "protocol", nil}, {"user", "user", nil}, vhostColumn,
		{"client", "client_id", nil}, {"label", "user_provided_name", nil}, {"state", "state", nil}, {"since", "connected_at", asTime},
	}
	connectionDetails = slices.Concat(connectionColumns, []column{
		{"library", "client_properties.product", nil}, {"version", "client_properties.version", nil}, {"tls", "ssl", nil},
		{"heartbeat", "timeout", nil}, {"received", "recv_oct", asSize}, {"sent", "send_oct", asSize},
	})
	channelColumns = []column{
		{"number", "number", asCount}, {"consumers", "consumer_count", asCount}, {"prefetch", "prefetch_count", asCount},
		unackedColumn, {"unconfirmed", "messages_unconfirmed", asCount}, {"confirms", "confirm", nil},
	}
	subscriptionColumns = []column{{"filter", "filter", nil}, {"qos", "qos", asCount}, {"group", "group", nil}, {"destination", "destination", nil}}
)

func connection(s *remote.Session, name string) resource {
	return global(s, "connection", "connections", name)
}

func connectionsCommand() *cobra.Command {
	list := listing{
		plural: "connections", columns: connectionColumns, searched: []string{"user", "protocol", "client_id", "user_provided_name"},
		example: "warren connections list MQTT",
		fetch: func(s *remote.Session, _ string, query url.Values) ([]object, error) {
			return fetchConnections(s, query)
		},
	}
	return family("connections", "Show and close the connections of every protocol", list.command, showConnectionCommand(), closeCommand())
}

// fetchConnections returns those of every vhost, unless one was chosen.
func fetchConnections(s *remote.Session, query url.Values) (found []object, err error) {
	path := api.Path("api", "connections")
	if s.VHostChosen {
		path = api.Path("api", "vhosts", s.VHost, "connections")
	}
	_, err = s.Client.Call(s.Context, api.Request{Path: path, Query: query}, &found)
	return found, explainVHost(s, err)
}

func showConnectionCommand() *cobra.Command {
	return command(help{
		use: "show CONNECTION", short: "Show a connection, with its channels and subscriptions",
		example: "warren connections show '127.0.0.1:50312 -> 127.0.0.1:5672'",
	}, func(s *remote.Session, args []string) error {
		c := connection(s, args[0])
		o, err := c.get()
		if err != nil {
			return err
		}
		channels, err := c.list("channels")
		if err != nil {
			return err
		}
		return show(s, o, connectionDetails,
			section{"channel_details", channels, channelColumns}, section{"subscriptions", o.list("subscriptions"), subscriptionColumns})
	})
}

func closeCommand() *cobra.Command {
	var reason, owner, client string
	cmd := remote.Destructive(command(help{
		use: "close [CONNECTION...]", short: "Close connections", long: "What they have not acknowledged goes back to its queue.",
		example: `warren connections close --client-id lamp-1
warren connections close --of-user billing --reason 'new password'`,
	}, func(s *remote.Session, names []string) error {
		closing := removal{verb: "close", done: "closed", request: api.Request{Header: http.Header{"X-Reason": {reason}}}}
		if chooses := s.Given("of-user") || s.Given("client-id") || s.Flag("all"); chooses == (len(names) > 0) {
			return exit.Usage.Errorf("name connections, or else choose them with --of-user, --client-id or --all")
		} else if !chooses {
			return closing.run(s, connection, names)
		}
		all, err := fetchConnections(s, url.Values{"columns": {"name,user,client_id"}})
		if err != nil {
			return err
		}
		var chosen []resource
		for _, c := range all {
			if (!s.Given("of-user") || c["user"] == owner) && (!s.Given("client-id") || client != "" && c["client_id"] == client) {
				chosen = append(chosen, connection(s, c.text("name")))
			}
		}
		if len(chosen) == 0 {
			return exit.NotFound.Errorf(`there is no such connection: "warren connections" lists them`)
		}
		return closing.carryOut(s, chosen, nil)
	}))
	cmd.Flags().StringVar(&owner, "of-user", "", "close those of the user with this `name`")
	complete(cmd, "of-user", remote.Names("users"))
	cmd.Flags().StringVar(&client, "client-id", "", "close that of the MQTT client with this `id`")
	cmd.Flags().Bool("all", false, "close all, or with --vhost all in that")
	cmd.Flags().StringVar(&reason, "reason", "closed by an operator", "the `text` that the client is told")
	return cmd
}
