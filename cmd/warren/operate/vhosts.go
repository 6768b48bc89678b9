package operate

import (
	"cmp"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/remote"
)

var vhostColumns = []column{
	nameColumn, readyColumn, unackedColumn, {"delayed", "messages_delayed", asCount}, {"retained", "retained_messages", asCount},
	{"limits", "limits", nil}, {"tags", "tags", nil}, {"description", "description", nil},
}

func vhostsCommand() *cobra.Command {
	list := listing{plural: "vhosts", columns: vhostColumns, example: "warren vhosts list --sort ready",
		fetch: func(s *remote.Session, _ string, query url.Values) ([]object, error) {
			vhosts, err := getList(s, "vhosts", "", query)
			if err != nil {
				return nil, err
			}
			return vhosts, addLimits(s, vhosts...)
		},
	}
	remove := deletion(command(help{use: "delete VHOST...", short: "Delete vhosts, with all that is in them", example: "warren vhosts delete staging"},
		func(s *remote.Session, names []string) error {
			return removal{verb: "delete", done: "deleted", loss: withMessages("messages")}.run(s, vhost, names)
		}))
	return family("vhosts", "Show, declare, limit and delete vhosts", list.command, showVHostCommand(), declareVHostCommand(),
		limitCommand("vhost", vhost, "max-connections", "max-queues"), remove)
}

func addLimits(s *remote.Session, vhosts ...object) error {
	listed, err := getList(s, "vhost-limits", "", nil)
	limits := map[string]object{}
	for _, l := range listed {
		limits[l.text("vhost")] = l.inner("value")
	}
	for _, v := range vhosts {
		if v["limits"] = map[string]any(limits[v.text("name")]); limits[v.text("name")] == nil {
			v["limits"] = map[string]any{}
		}
	}
	return err
}

func showVHostCommand() *cobra.Command {
	return command(help{use: "show VHOST", short: "Show a vhost, with its limits and permissions", example: "warren vhosts show staging"},
		func(s *remote.Session, args []string) error {
			v := vhost(s, args[0])
			o, err := v.get()
			if err != nil {
				return err
			}
			permissions, err := permissionsOf(v)
			if err := cmp.Or(err, addLimits(s, o)); err != nil {
				return err
			}
			return show(s, o, vhostColumns, section{"permissions", permissions, permissionColumns})
		})
}

func declareVHostCommand() *cobra.Command {
	var description string
	var tags []string
	cmd := command(help{
		use: "declare NAME", short: "Create a vhost, or change its description and tags", long: "Whoever creates a vhost gets all rights in it.",
		example: "warren vhosts declare staging --description 'before release'",
	}, func(s *remote.Session, args []string) error {
		v := vhost(s, args[0])
		existing, err := v.find()
		if err != nil {
			return err
		}
		body, result := object{}, "found"
		for field, given := range (object{"description": description, "tags": append([]string{}, tags...)}) {
			if s.Given(field) {
				body[field], result = given, "changed"
			} else if existing[field] != nil {
				body[field] = existing[field]
			}
		}
		return v.put(body, result)
	})
	cmd.Flags().StringVar(&description, "description", "", "a `text` for people")
	cmd.Flags().StringSliceVar(&tags, "tags", nil, "all of its `tags`")
	return cmd
}
