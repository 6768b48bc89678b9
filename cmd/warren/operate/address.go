package operate

import (
	"fmt"
	"net/url"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

const topicExchange = "amq.topic"

var propertyNames = []string{
	"content_type", "content_encoding", "correlation_id", "reply_to", "expiration", "priority", "message_id", "timestamp", "type", "user_id", "app_id",
}

// vhostQuery is how /v1 takes the vhost.
func vhostQuery(s *remote.Session) url.Values { return url.Values{"vhost": {s.VHost}} }

// address is all of a message that its route can depend on.
type address struct {
	queue, topic        string
	exchange, key       string
	headers, properties pairs
}

func (a *address) flags(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.StringVarP(&a.queue, "queue", "q", "", "straight to the queue with this `name`")
	flags.StringVarP(&a.exchange, "exchange", "x", "", "through the exchange with this `name`")
	flags.StringVarP(&a.key, "key", "k", "", "the routing `key`, for --exchange")
	flags.StringVarP(&a.topic, "topic", "t", "", "to this MQTT `topic`")
	a.headers = pairsFlag(cmd, "header", "H", "a header")
	a.properties = pairsFlag(cmd, "property", "P", "a property, such as content_type, priority or expiration", propertyNames...)
	complete(cmd, "queue", remote.Names("queues"))
	complete(cmd, "exchange", remote.Names("exchanges"))
	return cmd
}

// check leaves the address with a topic, or else with the exchange and key that clients would use.
func (a *address) check(s *remote.Session) error {
	given := 0
	for _, flag := range []string{"queue", "exchange", "topic"} {
		if s.Given(flag) {
			given++
		}
	}
	switch {
	case given != 1:
		return exit.Usage.Errorf("say where the message goes, with one of --queue, --exchange and --topic")
	case s.Given("key") && !s.Given("exchange"):
		return exit.Usage.Errorf("--key is only for --exchange")
	case a.queue+a.topic == "" && !s.Given("exchange"):
		return exit.Usage.Errorf("the queue or topic cannot be empty")
	case !utf8.ValidString(a.queue + a.topic + a.exchange + a.key): // JSON would make another name of it
		return exit.Usage.Errorf("names, keys and topics must be UTF-8")
	case a.queue != "":
		a.key = a.queue
	case a.exchange == defaultExchange:
		a.exchange = ""
	}
	return nil
}

func (a *address) String() string {
	switch {
	case a.topic != "":
		return fmt.Sprintf("topic %q", a.topic)
	case a.queue != "":
		return fmt.Sprintf("queue %q", a.queue)
	default:
		return fmt.Sprintf("exchange %q with key %q", asExchange(a.exchange), a.key)
	}
}
