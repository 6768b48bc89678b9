package operate

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

var permissionColumns = []column{
	{"user", "user", nil}, {"topics-on", "exchange", nil}, {"configure", "configure", nil}, {"write", "write", nil}, {"read", "read", nil},
}

func permissionsCommand() *cobra.Command {
	list := listing{
		plural: "permissions", columns: permissionColumns, inVHost: true, example: "warren permissions list --all-vhosts",
		fetch: func(s *remote.Session, name string, _ url.Values) ([]object, error) {
			if name == "" {
				return permissionsOf(resource{s: s, path: "/api"})
			}
			return permissionsOf(vhost(s, name))
		},
	}
	return family("permissions", "Show, set and delete permissions and topic permissions", list.command, setPermissionsCommand(), deletePermissionsCommand())
}

// permissionsOf returns both kinds, for a user or vhost. Topic permissions have an exchange.
func permissionsOf(r resource) ([]object, error) {
	onNames, err := r.list("permissions")
	onTopics, topicsErr := r.list("topic-permissions")
	all := slices.Concat(onNames, onTopics)
	slices.SortStableFunc(all, func(a, b object) int {
		return cmp.Or(strings.Compare(a.text("user"), b.text("user")), strings.Compare(a.text("vhost"), b.text("vhost")))
	})
	return all, cmp.Or(err, topicsErr)
}

// grant is a user's permissions in the vhost, or on the topics of one exchange there.
type grant struct {
	resource
	// exchange is empty for the first kind.
	exchange string
	// current is nil if there are none.
	current object
}

func grantCommand(h help, run func(g grant) error) *cobra.Command {
	var g grant
	cmd := command(h, func(s *remote.Session, args []string) error {
		g.resource = scoped(s, "permissions of", "permissions", args[0])
		if s.Given("topics-on") {
			if g.exchange == "" {
				return exit.Usage.Errorf("--topics-on needs an exchange, such as %s", topicExchange)
			}
			g.resource = scoped(s, fmt.Sprintf("topic permissions on %q of", g.exchange), "topic-permissions", args[0])
		}
		all, err := permissionsOf(user(s, args[0]))
		_, vhostErr := vhost(s, s.VHost).get()
		if err := cmp.Or(err, vhostErr); err != nil {
			return err
		}
		for _, p := range all {
			if p["vhost"] == s.VHost && p.text("exchange") == g.exchange {
				g.current = p
			}
		}
		return run(g)
	})
	cmd.Flags().StringVar(&g.exchange, "topics-on", "", "they are topic permissions, for the routing keys of this `exchange`")
	complete(cmd, "topics-on", remote.Names("exchanges"))
	return cmd
}

func setPermissionsCommand() *cobra.Command {
	patterns := map[string]*string{}
	cmd := grantCommand(help{
		use: "set USER", short: "Set a user's permissions in a vhost",
		long: `Each is a regular expression that is searched for in a name, or with --topics-on
in a routing key. An empty one allows nothing. One that is not given stays as it
is, and starts empty.`,
		example: `warren permissions set ada --all
warren permissions set lamp-1 --write '^amq\.topic$' --read '^amq\.topic$'
warren permissions set lamp-1 --topics-on amq.topic --write '^lamps\.{username}\.' --read '^lamps\.{username}\.'`,
	}, func(g grant) error {
		body := object{}
		for right, pattern := range patterns {
			switch {
			case g.s.Given(right):
				body[right] = *pattern
			case g.s.Flag("all"):
				body[right] = ".*"
			default:
				body[right] = g.current.text(right)
			}
		}
		if g.exchange != "" {
			body["exchange"] = g.exchange
			delete(body, "configure")
		}
		return g.put(body, "changed")
	})
	patterns["configure"] = cmd.Flags().String("configure", "", "`pattern` of what the user may declare and delete")
	patterns["write"] = cmd.Flags().String("write", "", "`pattern` of what the user may publish to")
	patterns["read"] = cmd.Flags().String("read", "", "`pattern` of what the user may consume or bind from")
	cmd.Flags().Bool("all", false, "allow everything where no pattern is given")
	cmd.MarkFlagsOneRequired("configure", "write", "read", "all")
	cmd.MarkFlagsMutuallyExclusive("configure", "topics-on")
	return cmd
}

func deletePermissionsCommand() *cobra.Command {
	return deletion(grantCommand(help{
		use: "delete USER", short: "Take away a user's access to a vhost, or lift topic permissions",
		long:    "A user who has no topic permissions on an exchange may use all of its keys.",
		example: "warren permissions delete ada --vhost staging\nwarren permissions delete lamp-1 --topics-on amq.topic",
	}, func(g grant) error {
		request, effect := api.Request{Method: http.MethodDelete}, "which closes the user's connections there"
		if g.exchange != "" {
			request.Path, effect = api.Path(g.exchange), "which allows the user all of its keys"
		}
		if g.current == nil && g.s.Flag("if-exists") {
			return nil
		} else if g.current == nil {
			return exit.NotFound.Errorf(`there are no %s: "warren permissions" lists them`, g.title)
		}
		if err := g.s.Confirm("delete the %s, %s", g.title, effect); err != nil {
			return err
		}
		if _, err := g.call(request, nil); err != nil {
			return err
		}
		return g.done("deleted")
	}))
}
