package operate

import (
	"bufio"
	"encoding/base64"
	"io"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

const (
	maxPage = 1000
	// previewSize is how many bytes of a body a table shows.
	previewSize = 60
)

var (
	idColumn   = column{"id", "id", nil}
	timeColumn = column{"time", "time", asTime}
	sizeColumn = column{"size", "payload_bytes", asSize}
	keyColumn  = column{"key", "routing_key", nil}
	// bodyColumn needs addPreview.
	bodyColumn = column{"body", "preview", nil}

	messageDetails = []column{
		idColumn, {"state", "state", nil}, timeColumn, {"due", "due", asTime}, {"kind", "kind", nil}, {"held by", "name", nil},
		{"exchange", "exchange", asExchange}, keyColumn, {"topic", "topic", nil}, {"qos", "qos", nil}, {"queues", "queues", nil},
		{"persistent", "persistent", nil}, {"returns", "delivery_count", nil}, sizeColumn,
	}
)

// payload is as much of a listed message's body as was asked for.
func payload(m object) string {
	if m["payload_encoding"] != "base64" {
		return m.text("payload")
	}
	decoded, _ := base64.StdEncoding.DecodeString(m.text("payload")) // the broker has encoded it
	return string(decoded)
}

func addPreview(m object) {
	body := payload(m)
	if m["payload_encoding"] == "base64" {
		body = "(binary)"
	} else if len(body) < m.count("payload_bytes") {
		body += "…"
	}
	m[bodyColumn.field] = body
}

// writeInFull shows all that is known of a message, and then its body.
func writeInFull(w io.Writer, m object) error {
	table := describe(m, messageDetails)
	properties := m.inner("properties")
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if name != "headers" {
			table.Field(name, properties[name])
		}
	}
	headers := properties.inner("headers")
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		table.Row("header "+name, headers[name])
	}
	if err := table.Write(w); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n    "+strings.ReplaceAll(output.EscapeLines(payload(m)), "\n", "\n    ")+"\n\n")
	return err
}

// truncation is how much of each body to ask for.
func truncation(s *remote.Session) string {
	if s.JSON || s.Flag("full") {
		return strconv.Itoa(math.MaxInt32)
	}
	return strconv.Itoa(previewSize)
}

func addFullFlag(cmd *cobra.Command) {
	cmd.Flags().Bool("full", false, "show properties, headers and whole bodies")
}

// pager lists messages a page at a time, so that a backlog of any size can go through it.
type pager struct {
	limit positive
	after string
}

func (p *pager) flags(cmd *cobra.Command) *cobra.Command {
	p.limit = 50
	cmd.Flags().VarP(&p.limit, "count", "n", "show at most so many")
	cmd.Flags().Bool("all", false, "show all")
	cmd.Flags().StringVar(&p.after, "after", "", "begin after the message with this `id`")
	addFullFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("count", "all")
	return cmd
}

// run says none if there is no message. Its caller explains a 404.
func (p *pager) run(s *remote.Session, path string, query url.Values, columns []column, none string) error {
	left := int(p.limit)
	if s.Flag("all") {
		left = math.MaxInt
	}
	query.Set("truncate", truncation(s))
	for after, first := p.after, true; ; first = false {
		query.Set("after", after)
		query.Set("limit", strconv.Itoa(min(left, maxPage)))
		var page struct {
			Items []object
			Next  string
		}
		if _, err := s.Client.Call(s.Context, api.Request{Path: path, Query: query}, &page); err != nil {
			return err
		}
		if first && len(page.Items) == 0 && !s.JSON {
			s.Note("%s", none)
			return nil
		}
		if err := writeMessages(s, page.Items, columns, first); err != nil || page.Next == "" {
			return err
		}
		if after, left = page.Next, left-len(page.Items); left == 0 {
			s.Note("there are more: add --after %s, or --all", after)
			return nil
		}
	}
}

func writeMessages(s *remote.Session, messages []object, columns []column, withHeadings bool) error {
	if !s.JSON && !s.Flag("full") {
		for _, m := range messages {
			addPreview(m)
		}
		return tabulate(messages, columns, withHeadings).Write(s.Out)
	}
	out := bufio.NewWriter(s.Out) // keeps the first error for Flush
	for _, m := range messages {
		if s.JSON {
			_ = output.JSONLine(out, m)
		} else {
			_ = writeInFull(out, m)
		}
	}
	return out.Flush()
}

func browseCommand() *cobra.Command {
	var p pager
	return p.flags(command(help{
		use: "browse QUEUE", short: "Show a queue's messages, and change nothing",
		long: "They come in the order of delivery. With --json each is one line, with its whole body.",
		example: `warren queues browse orders
warren queues browse orders.dead -n 1 --full`,
	}, func(s *remote.Session, args []string) error {
		q := queue(s, args[0])
		columns := []column{idColumn, {"state", "state", nil}, timeColumn, keyColumn, sizeColumn, bodyColumn}
		return q.explain(p.run(s, q.path+"/messages", url.Values{}, columns, "no messages in "+q.title))
	}))
}
