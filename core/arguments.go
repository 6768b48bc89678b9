package core

import (
	"slices"

	"github.com/warrenmq/warren/core/message"
)

// unsupportedArguments change what RabbitMQ does with messages. To accept and
// ignore one would silently give a wrong result. Any other argument is kept,
// and means nothing.
var unsupportedArguments = []string{
	"alternate-exchange",
	"x-dead-letter-exchange", "x-dead-letter-routing-key", "x-delivery-limit", "x-expires",
	"x-max-length", "x-max-length-bytes", "x-max-priority", "x-message-deduplication",
	"x-message-ttl", "x-single-active-consumer",
}

func checkArguments(what string, arguments message.Table) error {
	for f := range arguments.All() {
		switch name, value := string(f.Name), string(f.Value); {
		case slices.Contains(unsupportedArguments, name):
			return refuse(Conflict, "invalid arg '%s' for %s: Warren does not support it", name, what)
		case name == "x-queue-type" && value != "classic" && value != "quorum":
			return refuse(Conflict, "invalid arg '%s' for %s: Warren has 'classic' and 'quorum' queues, but not '%s'", name, what, value)
		}
	}
	return nil
}
