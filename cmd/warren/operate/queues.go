package operate

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

var (
	nameColumn      = column{"name", "name", nil}
	durableColumn   = column{"durable", "durable", nil}
	policyColumn    = column{"policy", "policy", nil}
	argumentsColumn = column{"arguments", "arguments", nil}
	readyColumn     = column{"ready", "messages_ready", asCount}
	unackedColumn   = column{"unacked", "messages_unacknowledged", asCount}

	queueColumns = []column{
		nameColumn, readyColumn, unackedColumn, {"size", "message_bytes", asSize}, {"consumers", "consumers", asCount},
		{"in/s", "message_stats.publish_details.rate", asRate}, {"out/s", "message_stats.deliver_get_details.rate", asRate},
		durableColumn, policyColumn,
	}
	queueDetails = slices.Concat(queueColumns[:1], []column{vhostColumn, {"type", "type", nil}, {"role", "role", nil}}, queueColumns[1:], []column{
		{"operator policy", "operator_policy", nil}, {"from policies", "effective_policy_definition", nil}, argumentsColumn,
		{"auto-delete", "auto_delete", nil}, {"exclusive", "exclusive", nil},
	})
	consumerColumns = []column{
		{"tag", "consumer_tag", nil}, {"connection", "channel_details.connection_name", nil}, {"user", "channel_details.user", nil},
		{"prefetch", "prefetch_count", asCount}, {"acks", "ack_required", nil}, {"active", "active", nil},
	}

	queueArguments = []string{
		"x-message-ttl", "x-expires", "x-max-length", "x-max-length-bytes", "x-overflow", "x-max-priority", "x-queue-type",
		"x-dead-letter-exchange", "x-dead-letter-routing-key", "x-dead-letter-strategy", "x-delivery-limit",
		"x-delayed-retry-type", "x-delayed-retry-min", "x-delayed-retry-max", "x-single-active-consumer",
		"x-consumer-timeout", "x-message-deduplication", "x-cache-size", "x-cache-ttl",
	}
)

func queuesCommand() *cobra.Command {
	list := listing{plural: "queues", columns: queueColumns, inVHost: true, example: `warren queues list --sort ready
warren queues list '^orders\.' --names
warren queues list --all-vhosts --fields name,vhost,arguments`}
	return family("queues", "Show, declare and delete queues, and work on their messages", list.command,
		showQueueCommand(), declareQueueCommand(), deleteQueueCommand(), purgeQueueCommand(),
		browseCommand(), moveCommand(), deleteMessagesCommand())
}

func showQueueCommand() *cobra.Command {
	return command(help{use: "show QUEUE", short: "Show a queue, with its bindings and consumers", example: "warren queues show orders"},
		func(s *remote.Session, args []string) error {
			q := queue(s, args[0])
			o, err := q.get()
			bindings, bindingsErr := q.list("bindings")
			if err := cmp.Or(err, bindingsErr); err != nil {
				return err
			}
			return show(s, o, queueDetails, section{"bindings", explicit(bindings), bindingColumns},
				section{"consumer_details", o.list("consumer_details"), consumerColumns})
		})
}

func declareQueueCommand() *cobra.Command {
	var arguments pairs
	cmd := command(help{
		use: "declare NAME", short: "Create a queue, unless it exists with the same settings", long: pairsHelp,
		example: `warren queues declare orders
warren queues declare orders --arg x-dead-letter-exchange= --arg x-dead-letter-routing-key=orders.dead`,
	}, func(s *remote.Session, args []string) error {
		for name := range arguments {
			if !slices.Contains(queueArguments, name) {
				s.Note("the argument %q has no effect in Warren", name)
			}
		}
		return queue(s, args[0]).put(declaration(s, arguments), "found")
	})
	arguments = declarationFlags(cmd, "its last consumer", queueArguments)
	return cmd
}

// declarationFlags adds those that queues and exchanges share.
func declarationFlags(cmd *cobra.Command, last string, arguments []string) pairs {
	cmd.Flags().Bool("transient", false, "do not keep it across a restart")
	cmd.Flags().Bool("auto-delete", false, "delete it when "+last+" goes")
	return pairsFlag(cmd, "arg", "a", "an argument", arguments...)
}

func declaration(s *remote.Session, arguments pairs) object {
	return object{"durable": !s.Flag("transient"), "auto_delete": s.Flag("auto-delete"), "arguments": arguments}
}

// conditions passes switches on under their own names.
func conditions(s *remote.Session, flags ...string) api.Request {
	query := url.Values{}
	for _, flag := range flags {
		query.Set(flag, strconv.FormatBool(s.Flag(flag)))
	}
	return api.Request{Query: query}
}

func deleteQueueCommand() *cobra.Command {
	cmd := deletion(command(help{
		use: "delete QUEUE...", short: "Delete queues, with their messages",
		example: `warren queues delete orders
warren queues list '^test\.' --names | xargs -r warren queues delete --if-empty --yes`,
	}, func(s *remote.Session, names []string) error {
		return removal{"delete", "deleted", withMessages("messages"), conditions(s, "if-empty", "if-unused")}.run(s, queue, names)
	}))
	cmd.Flags().Bool("if-empty", false, "refuse if it has messages")
	cmd.Flags().Bool("if-unused", false, "refuse if it has consumers")
	return cmd
}

func purgeQueueCommand() *cobra.Command {
	return remote.Destructive(command(help{
		use: "purge QUEUE...", short: "Delete all ready messages of queues", example: "warren queues purge orders",
		long: "Messages that consumers hold, and those that wait for a retry, stay.",
	}, func(s *remote.Session, names []string) error {
		return removal{"purge", "purged", withMessages("messages_ready"), api.Request{Path: "/contents"}}.run(s, queue, names)
	}))
}
