package operate

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

// errEnough ends a stream early, and is no failure.
var errEnough = errors.New("enough")

// eachLine visits the lines of an answer that are not empty, as they come.
func eachLine(s *remote.Session, request api.Request, began func(), visit func(line []byte) error) error {
	answer, err := s.Client.Open(s.Context, request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	began()
	for lines := bufio.NewReader(answer.Body); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return exit.Unreachable.Errorf("%s has ended the call: it may be stopping", s.Client.URL)
		}
		if line = bytes.TrimSpace(line); err == nil && len(line) > 0 {
			err = visit(line)
		}
		if errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func watchCommand() *cobra.Command {
	var count positive
	cmd := command(help{
		use: "watch EXCHANGE", short: "Show what goes through an exchange, and the queues that it reaches",
		long:    "This takes no message and slows no publisher. If it falls behind, it says how many it missed.",
		example: "warren exchanges watch amq.topic\nwarren exchanges watch amq.default -n 1 --full",
	}, func(s *remote.Session, args []string) error {
		x, seen := exchange(s, args[0]), 0
		request := api.Request{Path: x.path + "/watch", Query: url.Values{"truncate": {truncation(s)}}}
		return x.explain(eachLine(s, request, func() { s.Note("watching %s", x.title) }, func(line []byte) error {
			var m object
			switch err := api.Decode(line, &m); {
			case err != nil:
				return err
			case m["reason"] != nil:
				return fmt.Errorf("the watch has ended: %s", m.text("reason"))
			case m["missed"] != nil:
				s.Note("missed %s", output.Count(m.count("missed"), "message"))
				return nil
			}
			if err := writePassage(s, m); err != nil {
				return err
			}
			if seen++; seen == int(count) {
				return errEnough
			}
			return nil
		}))
	})
	cmd.Flags().VarP(&count, "count", "n", "stop after so many")
	addFullFlag(cmd)
	return cmd
}

func writePassage(s *remote.Session, m object) error {
	if s.JSON || s.Flag("full") {
		return writeMessages(s, []object{m}, nil, false)
	}
	queues := m.text("queues")
	if named, _ := m["queues"].([]any); m.count("routed") == 0 {
		queues = "(no queue)"
	} else if more := m.count("routed") - len(named); more > 0 {
		queues += fmt.Sprintf(" and %d more", more)
	}
	addPreview(m)
	return output.Line(s.Out, fmt.Sprintf("%s  %s -> %s  %s",
		time.Now().Format("15:04:05.000"), cmp.Or(m.text("topic"), m.text("routing_key"), `""`), queues, bodyColumn.of(m)))
}
