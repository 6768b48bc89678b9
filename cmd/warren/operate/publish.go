package operate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
	"github.com/warrenmq/warren/internal/jsontext"
)

func publishCommand() *cobra.Command {
	var a address
	var file string
	cmd := a.flags(command(help{
		use: "publish [BODY]", short: "Send a message, or one for each line",
		long: `The body is the argument, or else --file, or else stdin. Messages are persistent,
and on disk when the command ends. The exit status is 8 if one reached no queue.

` + pairsHelp,
		example: `warren publish --queue orders '{"id":7}' -P content_type=application/json
warren publish --exchange shop --key order.new --file order.json -H tenant=a
warren publish --topic lamps/1/state --retain on
seq 100000 | warren publish --queue numbers --create --lines`,
	}, func(s *remote.Session, args []string) error { return publish(s, &a, file, args) }))
	flags := cmd.Flags()
	flags.StringVarP(&file, "file", "f", "", "read this `file` in place of stdin")
	flags.BoolP("lines", "l", false, "send each line as a message")
	flags.BoolP("null", "0", false, "the same, with NUL bytes in place of line ends")
	flags.Bool("from-json", false, "send each line of \"warren consume --json\", with its headers and properties")
	flags.Bool("create", false, "create the --queue if it is missing")
	flags.Bool("retain", false, "have the --topic retain the message")
	flags.Bool("transient", false, "do not keep it across a restart")
	cmd.MarkFlagsMutuallyExclusive("lines", "null", "from-json")
	return cmd
}

// outgoing is a message of a batch, as /v1 takes it.
type outgoing struct {
	Queue      string  `json:"queue,omitempty"`
	Topic      string  `json:"topic,omitempty"`
	Exchange   *string `json:"exchange,omitempty"`
	RoutingKey string  `json:"routing_key,omitempty"`
	Body       []byte  `json:"body"`
	Encoding   string  `json:"encoding"`
	Persistent *bool   `json:"persistent,omitempty"`
	Retain     bool    `json:"retain,omitempty"`
	Headers    pairs   `json:"headers,omitempty"`
	Properties pairs   `json:"properties,omitempty"`
}

func newOutgoing(s *remote.Session, a *address) (outgoing, error) {
	m := outgoing{Topic: a.topic, Encoding: "base64", Retain: s.Flag("retain"), Headers: a.headers, Properties: a.properties}
	if s.Flag("transient") {
		m.Persistent = new(false)
	}
	switch err := a.check(s); {
	case err != nil:
		return m, err
	case m.Retain && a.topic == "":
		return m, exit.Usage.Errorf("--retain is only for --topic")
	case s.Flag("create") && a.queue == "":
		return m, exit.Usage.Errorf("--create is only for --queue")
	case s.Flag("create"):
		m.Queue = a.queue
	case a.topic == "":
		m.Exchange, m.RoutingKey = &a.exchange, a.key
	}
	return m, nil
}

func publish(s *remote.Session, a *address, file string, args []string) error {
	m, err := newOutgoing(s, a)
	if err != nil {
		return err
	}
	in := s.In
	switch {
	case len(args) > 0 && s.Given("file"):
		return exit.Usage.Errorf("give BODY or --file, but not both")
	case len(args) > 0:
		in = strings.NewReader(args[0])
	case s.Given("file") && file != standardInput:
		opened, err := os.Open(file)
		if err != nil {
			return err
		}
		defer opened.Close()
		in = opened
	case output.IsTerminal(in):
		s.Note("type the message, and end with Ctrl-D")
	}
	in = interruptible{s.Context, in}
	b := &batcher{s: s, to: a, progress: output.NewProgress(s.Err), many: s.Flag("lines") || s.Flag("null") || s.Flag("from-json")}
	if b.many {
		// What is read from "warren consume" is gone from its queue, so a typo must show first.
		if a.queue != "" && !s.Flag("create") && isMissing(queue(s, a.queue)) {
			return b.noQueue()
		}
		err = publishEach(b, m, in)
	} else if m.Body, err = readWhole(in); err == nil {
		err = b.add(&m, 1)
	}
	return b.finish(err, m.Retain)
}

// isMissing is false where the user may not ask, as publishing needs no management tag.
func isMissing(r resource) bool {
	found, err := r.find()
	return found == nil && err == nil
}

// publishEach sends what it has whenever input pauses, so that it can follow a log.
func publishEach(b *batcher, common outgoing, in io.Reader) error {
	end, fromJSON := byte('\n'), b.s.Flag("from-json")
	if b.s.Flag("null") {
		end = 0
	}
	lines, err := newRecords(in, end)
	for n := 1; err == nil; n++ {
		if !lines.ready() {
			if err := b.flush(); err != nil {
				return err
			}
		}
		m := common
		if m.Body, err = lines.next(); err != nil || fromJSON && len(bytes.TrimSpace(m.Body)) == 0 {
			continue
		}
		if fromJSON {
			if err := m.restore(b.s); err != nil {
				return fmt.Errorf(`line %d is not as "warren consume --json" writes it: %w`, n, err)
			}
		}
		err = b.add(&m, n)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// restore replaces a body that is a line of consume's JSON by what that stands for. Flags win over it.
func (m *outgoing) restore(s *remote.Session) (err error) {
	var saved received
	if err := jsontext.Decode(m.Body, &saved, true); err != nil {
		return err
	}
	if m.Body, err = saved.body(); err != nil {
		return err
	}
	if s.Given("queue") {
		delete(saved.Headers, "CC") // it would send copies to other queues
	}
	m.Headers, m.Properties = merge(saved.Headers, m.Headers), merge(saved.Properties, m.Properties)
	if saved.ContentType != "" && m.Properties["content_type"] == nil {
		m.Properties["content_type"] = saved.ContentType
	}
	if m.Persistent == nil {
		m.Persistent = saved.Persistent
	}
	if s.Given("exchange") && !s.Given("key") {
		m.RoutingKey = saved.RoutingKey
	}
	return nil
}

func merge(under, over pairs) pairs {
	merged := pairs{}
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}
