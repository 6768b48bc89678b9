package operate

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

func explainCommand() *cobra.Command {
	var a address
	return a.flags(command(help{
		use: "explain", short: "Say which bindings a message would match, and which queues would get it",
		long: "It takes the flags of publish, and sends nothing. The exit status is 8 if no queue\nwould get the message.\n\n" + pairsHelp,
		example: `warren explain --exchange shop --key order.new
warren explain --topic sensors/7/temperature
warren explain --exchange amq.headers --header format=pdf`,
	}, func(s *remote.Session, _ []string) error { return explain(s, &a) }))
}

func explain(s *remote.Session, a *address) error {
	if err := a.check(s); err != nil {
		return err
	}
	x, body := exchange(s, a.exchange), object{"routing_key": a.key}
	if a.topic != "" {
		x, body = exchange(s, topicExchange), object{"topic": a.topic}
	}
	body["headers"], body["properties"] = a.headers, a.properties
	var route object
	_, err := x.call(api.Request{Method: http.MethodPost, Path: "/explain", Body: body}, &route)
	if err == nil && s.JSON {
		err = output.JSON(s.Out, route)
	} else if err == nil {
		err = writeRoute(s.Out, route)
	}
	switch queues, _ := route["queues"].([]any); {
	case err != nil:
		return err
	case route["refusal"] != nil:
		return exit.Refused.Errorf("you could not publish it: %s", route.text("refusal"))
	case len(queues) == 0:
		return exit.Unroutable.Errorf("no queue would get it")
	}
	return nil
}

func writeRoute(w io.Writer, route object) error {
	out := bufio.NewWriter(w) // keeps the first error for Flush
	line := func(format string, args ...any) { _ = output.Line(out, fmt.Sprintf(format, args...)) }
	for _, hop := range route.list("exchanges") {
		line("exchange %s (%s)", asExchange(hop["name"]), hop.text("type"))
		if delay := hop.count("delay"); delay > 0 {
			line("  holds it back for %v", time.Duration(delay)*time.Millisecond)
		}
		table, bindings := output.NewTable(), 0
		for _, outcome := range []string{"matched", "withheld", "unmatched"} {
			for _, b := range hop.list(outcome) {
				bindings++
				table.Row("  "+outcome, strings.TrimSpace(b.text("routing_key")+" "+b.text("arguments")), "-> "+b.text("destination_type")+" "+b.text("destination"))
			}
		}
		if _ = table.Write(out); bindings == 0 && hop["name"] != "" {
			line("  has no bindings")
		}
		if more := hop.count("unmatched_count") - len(hop.list("unmatched")); more > 0 {
			line("  and %s more unmatched", output.Text(more))
		}
		if hop["alternate"] != nil {
			line("  passes it to its alternate exchange, %s", asExchange(hop["alternate"]))
		}
	}
	if route["retained"] == true {
		line("it would be retained")
	}
	if queues, _ := route["queues"].([]any); len(queues) > 0 {
		line("%s would get it: %s", output.Count(len(queues), "queue"), output.Text(queues))
	}
	return out.Flush()
}
