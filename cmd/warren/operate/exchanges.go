package operate

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/remote"
)

var (
	exchangeColumns = []column{
		{"name", "name", asExchange}, {"type", "type", nil},
		{"in/s", "message_stats.publish_in_details.rate", asRate}, {"out/s", "message_stats.publish_out_details.rate", asRate},
		durableColumn, policyColumn, argumentsColumn,
	}
	exchangeDetails = slices.Concat(exchangeColumns[:1], []column{vhostColumn}, exchangeColumns[1:],
		[]column{{"auto-delete", "auto_delete", nil}, {"internal", "internal", nil}})
)

func exchangesCommand() *cobra.Command {
	list := listing{plural: "exchanges", columns: exchangeColumns, inVHost: true, example: "warren exchanges list --sort in/s"}
	return family("exchanges", "Show, declare, delete and watch exchanges", list.command,
		showExchangeCommand(), declareExchangeCommand(), deleteExchangeCommand(), watchCommand())
}

func showExchangeCommand() *cobra.Command {
	return command(help{use: "show EXCHANGE", short: "Show an exchange, with the bindings from and to it", example: "warren exchanges show shop"},
		func(s *remote.Session, args []string) error {
			x := exchange(s, args[0])
			o, err := x.get()
			from, fromErr := x.list("bindings", "source")
			to, toErr := x.list("bindings", "destination")
			if err := cmp.Or(err, fromErr, toErr); err != nil {
				return err
			}
			to = slices.DeleteFunc(to, func(b object) bool { return b.text("source") == x.name }) // from has those
			return show(s, o, exchangeDetails, section{"bindings", append(from, to...), bindingColumns})
		})
}

func declareExchangeCommand() *cobra.Command {
	var kind string
	var arguments pairs
	cmd := command(help{
		use: "declare NAME", short: "Create an exchange, unless it exists with the same settings", long: pairsHelp,
		example: `warren exchanges declare shop --type topic
warren exchanges declare later --type x-delayed-message --arg x-delayed-type=direct`,
	}, func(s *remote.Session, args []string) error {
		body := declaration(s, arguments)
		body["type"], body["internal"] = kind, s.Flag("internal")
		return exchange(s, args[0]).put(body, "found")
	})
	cmd.Flags().StringVarP(&kind, "type", "t", "direct", "its `type`: direct, fanout, topic, headers, x-consistent-hash or x-delayed-message")
	complete(cmd, "type", oneOf("direct", "fanout", "topic", "headers", "x-consistent-hash", "x-delayed-message"))
	cmd.Flags().Bool("internal", false, "take messages only from other exchanges")
	arguments = declarationFlags(cmd, "its last binding", []string{"alternate-exchange", "x-delayed-type", "hash-header", "hash-property"})
	return cmd
}

func deleteExchangeCommand() *cobra.Command {
	cmd := deletion(command(help{use: "delete EXCHANGE...", short: "Delete exchanges, with their bindings", example: "warren exchanges delete shop"},
		func(s *remote.Session, names []string) error {
			return removal{"delete", "deleted", nil, conditions(s, "if-unused")}.run(s, exchange, names)
		}))
	cmd.Flags().Bool("if-unused", false, "refuse if anything is bound to it")
	return cmd
}
