package operate

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
	"github.com/warrenmq/warren/internal/textfile"
)

const (
	maxIDsInCall = 10_000
	idsHelp      = `Give the ids that %q shows, or - to read them from stdin.`
)

// selection is the messages that a command is to delete or move.
type selection struct {
	all   bool
	ids   []string
	limit positive
}

func (c *selection) flags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&c.all, "all", false, "take all that are there now")
	return c.countFlag(cmd)
}

func (c *selection) countFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().VarP(&c.limit, "count", "n", "take only the first so many")
	return cmd
}

func (c *selection) choose(s *remote.Session, ids []string) error {
	if c.all = c.all || c.limit > 0; c.all == (len(ids) > 0) {
		return exit.Usage.Errorf("give the ids of messages, or else --count or --all")
	}
	if c.ids = ids; slices.Equal(ids, []string{standardInput}) {
		text, err := io.ReadAll(interruptible{s.Context, s.In})
		if err == nil {
			text, err = textfile.Decode(text)
		}
		c.ids = strings.Fields(string(text))
		return err
	}
	return nil
}

// String is such as "the first 3 messages".
func (c *selection) String() string {
	switch {
	case c.limit > 0:
		return "the first " + output.Count(int(c.limit), "message")
	case c.all:
		return "all messages"
	default:
		return output.Count(len(c.ids), "message")
	}
}

// requests returns the calls that do the work. Each body also has the fields.
func (c *selection) requests(path string, fields object) (requests []api.Request) {
	add := func(body object) {
		maps.Copy(body, fields)
		requests = append(requests, api.Request{Method: http.MethodPost, Path: path, Body: body})
	}
	if c.limit > 0 {
		add(object{"all": true, "limit": c.limit})
	} else if c.all {
		add(object{"all": true})
	}
	for ids := range slices.Chunk(c.ids, maxIDsInCall) {
		add(object{"ids": ids})
	}
	return requests
}

// tally is how far such work has come.
type tally struct {
	Done int `json:"done"`
	// Left counts the messages that stay, by the reason.
	Left     map[string]int `json:"left"`
	Finished bool           `json:"finished"`
	Reason   string         `json:"reason,omitempty"`
}

// rearrange makes the calls, and says what they have done, such as "moved".
func rearrange(s *remote.Session, done string, requests ...api.Request) error {
	total, progress := tally{Left: map[string]int{}, Finished: true}, output.NewProgress(s.Err)
	for _, request := range requests {
		part, err := follow(s, request, func(n int) { progress.Report("%s %s", done, output.Count(total.Done+n, "message")) })
		if total.Done += part.Done; err != nil {
			if progress.End(); total.Done > 0 || errors.Is(err, remote.ErrInterrupted) {
				err = fmt.Errorf("%s at least %s, and then: %w", done, output.Count(total.Done, "message"), err)
			}
			return err
		}
		for reason, n := range part.Left {
			total.Left[reason] += n
		}
	}
	progress.End()
	if err := s.Done(total, "%s %s", done, output.Count(total.Done, "message")); err != nil || len(total.Left) == 0 {
		return err
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(total.Left)) {
		reasons = append(reasons, fmt.Sprintf("%s (%s)", output.Count(total.Left[reason], "message"), reason))
	}
	return exit.Partial.Errorf("left %s", strings.Join(reasons, ", "))
}

func follow(s *remote.Session, request api.Request, report func(done int)) (t tally, err error) {
	request.Header, request.Slow = http.Header{"Accept": {"application/x-ndjson"}}, true
	err = eachLine(s, request, func() {}, func(line []byte) error {
		switch err := api.Decode(line, &t); {
		case err != nil:
			return err
		case t.Reason != "":
			return errors.New(t.Reason)
		case t.Finished:
			return errEnough
		}
		report(t.Done)
		return nil
	})
	if failed, ok := errors.AsType[*api.Error](err); ok {
		_ = api.Decode(failed.Body, &t) // it has a count if the work had begun
	}
	return t, err
}

func deleteMessagesCommand() *cobra.Command {
	var chosen selection
	return remote.Destructive(chosen.flags(command(help{
		use: "delete-messages QUEUE [ID...]", short: "Delete chosen messages", long: fmt.Sprintf(idsHelp, "warren queues browse"),
		example: `warren queues delete-messages orders 0-17-1799000000000
warren queues browse orders --all --json | jq -r 'select(.routing_key == "test").id' |
  warren queues delete-messages orders - --yes`,
	}, func(s *remote.Session, args []string) error {
		q := queue(s, args[0])
		if err := chosen.choose(s, args[1:]); err != nil {
			return err
		}
		if err := s.Confirm("delete %v of %s", &chosen, q.title); err != nil {
			return err
		}
		return q.explain(rearrange(s, "deleted", chosen.requests(q.path+"/messages/delete", nil)...))
	})))
}

func moveCommand() *cobra.Command {
	var chosen selection
	return chosen.flags(command(help{
		use: "move QUEUE DESTINATION [ID...]", short: "Move messages to the end of another queue",
		long:    fmt.Sprintf(idsHelp, "warren queues browse") + "\nNone is lost or doubled, even by a crash. What the destination has no room for stays.",
		example: "warren queues move orders orders.later --count 100\nwarren queues move orders orders.parked 0-17-1799000000000",
	}, func(s *remote.Session, args []string) error {
		q := queue(s, args[0])
		if err := chosen.choose(s, args[2:]); err != nil {
			return err
		}
		if _, err := queue(s, args[1]).get(); err != nil {
			return err
		}
		return q.explain(rearrange(s, "moved", chosen.requests(q.path+"/messages/move", object{"destination": args[1]})...))
	}))
}

func redriveCommand() *cobra.Command {
	var chosen selection
	return chosen.countFlag(command(help{
		use: "redrive QUEUE [ID...]", short: "Send dead letters back to the queues in which they died",
		long:    fmt.Sprintf(idsHelp, "warren queues browse") + "\nWith none it takes all. One that cannot go back stays, and the exit status is then 6.",
		example: "warren redrive orders.dead\nwarren redrive orders.dead --count 10",
	}, func(s *remote.Session, args []string) error {
		q := queue(s, args[0])
		chosen.all = len(args) == 1
		if err := chosen.choose(s, args[1:]); err != nil {
			return err
		}
		return q.explain(rearrange(s, "sent back", chosen.requests(q.path+"/messages/redrive", nil)...))
	}))
}
