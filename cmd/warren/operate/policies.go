package operate

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

var policyKeys = []string{
	"message-ttl", "expires", "max-length", "max-length-bytes", "delivery-limit", "consumer-timeout", "overflow",
	"dead-letter-exchange", "dead-letter-routing-key", "dead-letter-strategy", "alternate-exchange",
}

func policy(s *remote.Session, name string) resource {
	if !s.Flag("operator") {
		return scoped(s, "policy", "policies", name)
	}
	r := scoped(s, "operator policy", "operator-policies", name)
	r.lister = "policies"
	return r
}

func policiesCommand() *cobra.Command {
	list := listing{plural: "policies", inVHost: true, fetch: fetchPolicies, example: "warren policies list --all-vhosts", columns: []column{
		nameColumn, {"operator", "operator", nil}, {"pattern", "pattern", nil}, {"apply-to", "apply-to", nil},
		{"priority", "priority", asCount}, {"definition", "definition", nil},
	}}
	remove := deletion(command(help{use: "delete POLICY...", short: "Delete policies", example: "warren policies delete offline-devices"},
		func(s *remote.Session, names []string) error {
			return removal{verb: "delete", done: "deleted"}.run(s, policy, names)
		}))
	return family("policies", "Show, set and delete policies and operator policies", list.command, forOperators(setPolicyCommand()), forOperators(remove))
}

func forOperators(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("operator", false, "it is an operator policy")
	policies := cmd.ValidArgsFunction
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		switch sets := cmd.Name() == "set"; {
		case sets && len(args) > 1:
			return pairNames(policyKeys)(cmd, args, begun)
		case cmd.Flags().Changed("operator") && (!sets || len(args) == 0):
			return remote.Names("operator-policies")(cmd, args, begun)
		}
		return policies(cmd, args, begun)
	}
	return cmd
}

// fetchPolicies returns both kinds, since one of each applies.
func fetchPolicies(s *remote.Session, vhost string, query url.Values) ([]object, error) {
	policies, err := getList(s, "policies", vhost, query)
	operators, operatorsErr := getList(s, "operator-policies", vhost, query)
	all := slices.Concat(policies, operators)
	for i, p := range all {
		p["operator"] = i >= len(policies)
	}
	return all, cmp.Or(err, operatorsErr)
}

func setPolicyCommand() *cobra.Command {
	var applyTo string
	var priority int
	cmd := command(help{
		use: "set POLICY PATTERN NAME=VALUE...", short: "Create or replace a policy",
		long: "It applies at once to what PATTERN, a regular expression, is found in the name of.\nA lower limit drops the excess.\n\n" + pairsHelp,
		example: `warren policies set offline-devices '^mqtt-session-' max-length=10000 --apply-to queues
warren policies set ceiling '' max-length-bytes=1000000000 --operator`,
	}, func(s *remote.Session, args []string) error {
		definition := pairs{}
		for _, pair := range args[2:] {
			if err := definition.Set(pair); err != nil {
				return exit.Usage.Errorf("%q: %w", pair, err)
			}
		}
		if applyTo == "" && s.Flag("operator") {
			applyTo = "queues"
		}
		body := object{"pattern": args[1], "definition": definition, "priority": priority, "apply-to": cmp.Or(applyTo, "all")}
		return policy(s, args[0]).put(body, "replaced")
	})
	cmd.Flags().StringVar(&applyTo, "apply-to", "", "the `kind` that it applies to: all (the default), queues, exchanges, classic_queues or quorum_queues")
	complete(cmd, "apply-to", oneOf("all", "queues", "exchanges", "classic_queues", "quorum_queues"))
	cmd.Flags().IntVar(&priority, "priority", 0, "of the policies that match, only the highest applies")
	return cmd
}
