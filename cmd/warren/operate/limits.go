package operate

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

const noLimit = "none"

// limitCommand is for a user or vhost, and has a flag for each limit.
func limitCommand(noun string, kind func(*remote.Session, string) resource, limits ...string) *cobra.Command {
	given := map[string]*string{}
	cmd := command(help{
		use: "limit " + strings.ToUpper(noun), short: "Set or lift the limits of a " + noun,
		example: fmt.Sprintf("warren %ss limit billing --%s 100 --%s %s", noun, limits[0], limits[1], noLimit),
	}, func(s *remote.Session, args []string) error {
		r := kind(s, args[0])
		var requests []api.Request
		for _, limit := range limits {
			path := api.Path("api", noun+"-limits", r.name, limit)
			switch n, err := strconv.ParseUint(*given[limit], 10, 31); {
			case !s.Given(limit):
			case *given[limit] == noLimit:
				requests = append(requests, api.Request{Method: http.MethodDelete, Path: path})
			case err != nil:
				return exit.Usage.Errorf("--%s takes a whole number, or %s", limit, noLimit)
			default:
				requests = append(requests, api.Request{Method: http.MethodPut, Path: path, Body: object{"value": n}})
			}
		}
		if _, err := r.get(); err != nil {
			return err
		}
		for _, request := range requests {
			// A limit that is not there is as good as lifted.
			if _, err := s.Client.Call(s.Context, request, nil); err != nil && (request.Body != nil || !api.HasStatus(err, http.StatusNotFound)) {
				return err
			}
		}
		return r.done("changed")
	})
	for _, limit := range limits {
		given[limit] = cmd.Flags().String(limit, "", "allow at most `N` "+strings.TrimPrefix(limit, "max-")+", or with "+noLimit+" any number")
		complete(cmd, limit, oneOf(noLimit))
	}
	cmd.MarkFlagsOneRequired(limits...)
	return cmd
}
