package operate

import (
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

var bindingColumns = []column{
	{"source", "source", asExchange}, {"key", "routing_key", nil}, {"destination", "destination", nil},
	{"type", "destination_type", nil}, argumentsColumn,
}

// explicit leaves out the binding that each queue has from the default exchange.
func explicit(bindings []object) []object {
	return slices.DeleteFunc(bindings, func(b object) bool { return b.text("source") == "" })
}

func bindingsCommand() *cobra.Command {
	list := listing{
		plural: "bindings", columns: bindingColumns, searched: []string{"destination", "routing_key"}, inVHost: true,
		example: "warren bindings list orders",
		fetch: func(s *remote.Session, vhost string, query url.Values) ([]object, error) {
			bindings, err := getList(s, "bindings", vhost, query)
			return explicit(bindings), err
		},
	}
	return family("bindings", "Show, add and delete the routes from exchanges", list.command,
		bindingCommand(help{
			use: "add EXCHANGE DESTINATION [KEY]", short: "Bind a queue or exchange to an exchange", long: pairsHelp,
			example: `warren bindings add shop orders 'order.*'
warren bindings add amq.topic readings 'sensors/+/temperature' --mqtt
warren bindings add amq.headers reports --arg x-match=all --arg format=pdf`,
		}, binding.add),
		deletion(bindingCommand(help{
			use: "delete EXCHANGE DESTINATION [KEY]", short: "Delete a binding", long: "Give the key and arguments that it was added with.",
			example: "warren bindings delete shop orders 'order.*'",
		}, binding.delete)))
}

type binding struct {
	s                   *remote.Session
	source, destination resource
	key                 string
	arguments           pairs
	// path is that of the bindings between the two.
	path string
}

func bindingCommand(h help, run func(binding) error) *cobra.Command {
	var arguments pairs
	cmd := command(h, func(s *remote.Session, args []string) error {
		b := binding{s: s, source: exchange(s, args[0]), destination: queue(s, args[1]), key: append(args, "")[2], arguments: arguments}
		kind := "q"
		if s.Flag("to-exchange") {
			b.destination, kind = exchange(s, args[1]), "e"
		}
		if s.Flag("mqtt") && (b.source.name != topicExchange || b.key == "") {
			return exit.Usage.Errorf("--mqtt needs the exchange %s, and a topic filter as KEY", topicExchange)
		}
		b.path = api.Path("api", "bindings", s.VHost, "e", b.source.name, kind, b.destination.name)
		return run(b)
	})
	cmd.Flags().Bool("to-exchange", false, "DESTINATION is an exchange, not a queue")
	cmd.Flags().Bool("mqtt", false, "KEY is an MQTT topic filter")
	arguments = pairsFlag(cmd, "arg", "a", "an argument", "x-match")
	cmd.MarkFlagsMutuallyExclusive("mqtt", "to-exchange")
	cmd.MarkFlagsMutuallyExclusive("mqtt", "arg")
	return cmd
}

func (b binding) String() string {
	return fmt.Sprintf("binding with key %q from exchange %q to %s", b.key, b.source.name, b.destination.title)
}

func (b binding) add() error {
	request := api.Request{Method: http.MethodPost, Path: b.path, Body: object{"routing_key": b.key, "arguments": b.arguments}}
	if b.s.Flag("mqtt") {
		request = api.Request{Method: http.MethodPut, Path: api.Path("v1", "queues", b.destination.name, "topics", b.key), Query: vhostQuery(b.s)}
	}
	if _, err := b.s.Client.Call(b.s.Context, request, nil); err != nil {
		return b.explain(err)
	}
	return b.done("added")
}

func (b binding) delete() error {
	var between []object
	err := b.explain(b.s.Client.Get(b.s.Context, b.path, &between))
	at := slices.IndexFunc(between, b.is)
	if err == nil && at < 0 {
		err = exit.NotFound.Errorf(`there is no %v with these arguments: "warren bindings" lists them`, b)
	}
	if exit.Of(err) == exit.NotFound && b.s.Flag("if-exists") {
		return nil
	} else if err != nil {
		return err
	}
	if err := b.s.Confirm("delete the %v", b); err != nil {
		return err
	}
	request := api.Request{Method: http.MethodDelete, Path: b.path + api.Path(between[at].text("properties_key"))}
	if _, err := b.s.Client.Call(b.s.Context, request, nil); err != nil {
		return err
	}
	return b.done("deleted")
}

func (b binding) is(listed object) bool {
	arguments := listed.inner("arguments")
	return listed.text("routing_key") == b.key && (listed["topic_filter"] == true || !b.s.Flag("mqtt")) &&
		(len(arguments)+len(b.arguments) == 0 || reflect.DeepEqual(pairs(arguments), b.arguments))
}

// explain finds out which end is missing.
func (b binding) explain(err error) error {
	if api.HasStatus(err, http.StatusNotFound) {
		for _, end := range []resource{b.source, b.destination} {
			if _, missing := end.get(); exit.Of(missing) == exit.NotFound {
				return missing
			}
		}
	}
	return err
}

func (b binding) done(result string) error {
	answer := object{"vhost": b.s.VHost, "source": b.source.name, "destination": b.destination.name, "routing_key": b.key, "result": result}
	return b.s.DoneOne(answer, "%s the %v", result, b)
}
