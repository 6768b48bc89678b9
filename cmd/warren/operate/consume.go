package operate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os/signal"
	"sort"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

const (
	maxReceive = 1000
	// leaseTerm is how long messages stay away from their queue if the command is killed.
	leaseTerm = "30s"
	// settlePause is how often a slow reader's messages are acknowledged, and the rest kept.
	settlePause = time.Second
	// quickBatch is the time within which a reader must take a batch for the next to be larger.
	quickBatch = 100 * time.Millisecond
	longPoll   = 20 * time.Second
)

func consumeCommand() *cobra.Command {
	var c consumer
	var filter string
	cmd := command(help{
		use: "consume [QUEUE]", short: "Take messages from a queue, or follow MQTT topics",
		long: `Each body goes to stdout as it is, followed by a line end. On a terminal, control
characters are escaped. It ends when the queue is empty, unless told to wait.

A message is acknowledged only after it is written out, so a closed pipe or Ctrl-C
puts the rest back. The exit status is 9 if fewer than --count came.`,
		example: `warren consume orders --count 1 --wait 30s
warren consume orders --json > orders.jsonl
warren consume images --count 1 --raw > image.png
warren consume jobs --follow | while read -r job; do echo "$job"; done
warren consume --topic 'sensors/#' --keys`,
	}, func(s *remote.Session, args []string) error {
		c.s, c.layout = s, layoutOf(s)
		switch {
		case s.Given("topic") == (len(args) > 0):
			return exit.Usage.Errorf("give QUEUE, or else --topic")
		case c.wait < 0:
			return exit.Usage.Errorf("--wait cannot be negative")
		case s.Given("topic"):
			return c.end(c.subscribe(filter))
		}
		c.path = api.Path("v1", "queues", args[0])
		return c.end(c.drain())
	})
	flags := cmd.Flags()
	flags.VarP(&c.count, "count", "n", "stop after so many")
	flags.BoolP("follow", "f", false, "wait for more, for ever")
	flags.DurationVarP(&c.wait, "wait", "w", 0, "wait for more, until none has come for this long")
	flags.StringVarP(&filter, "topic", "t", "", "follow this MQTT topic `filter`, beginning with its retained messages")
	flags.Bool("keys", false, "put the topic or routing key, and a tab, before each body")
	flags.BoolP("null", "0", false, "end each body with a NUL byte")
	flags.Bool("raw", false, "end each body with nothing")
	cmd.MarkFlagsMutuallyExclusive("follow", "wait")
	cmd.MarkFlagsMutuallyExclusive("json", "null", "raw")
	cmd.MarkFlagsMutuallyExclusive("json", "keys")
	return cmd
}

type consumer struct {
	s      *remote.Session
	layout layout
	count  positive
	wait   time.Duration
	// path is the queue's under /v1.
	path  string
	taken int
}

func (c *consumer) wanted() int { return cmp.Or(int(c.count), math.MaxInt) - c.taken }

func (c *consumer) end(err error) error {
	taken := output.Count(c.taken, "message")
	switch {
	case err != nil && c.taken > 0:
		return fmt.Errorf("took %s, and then: %w", taken, err)
	case err == nil && c.taken < int(c.count) && c.wait > 0:
		return exit.TimedOut.Errorf("took %s, and no more came in %v", taken, c.wait)
	case err == nil && c.taken < int(c.count):
		return exit.TimedOut.Errorf("took %s, and no more are ready: --wait or --follow waits for them", taken)
	case err == nil && c.taken == 0 && c.layout.terminal:
		c.s.Note("no messages")
	}
	return err
}

// leased is a message that goes back to its queue unless it is acknowledged.
type leased struct {
	received
	Receipt string
}

// drain takes more at a time only while the reader keeps up, since what it holds is kept from
// other consumers, and counts as returned if it has to go back.
func (c *consumer) drain() error {
	signal.Ignore(syscall.SIGPIPE) // or a closed pipe would end the process before it can settle
	out, progress := newOutlet(c.s.Out), output.NewProgress(c.s.Err)
	defer progress.End()
	var wait time.Duration
	for size, lastCame := 1, time.Now(); c.wanted() > 0; {
		messages, err := c.receive(min(size, c.wanted()), wait)
		if err != nil {
			return err
		}
		if len(messages) == 0 {
			if wait = min(c.wait-time.Since(lastCame), longPoll); c.s.Flag("follow") {
				wait = longPoll
			} else if wait <= 0 {
				return nil
			}
			continue
		}
		took, err := c.deliver(out, messages)
		if err != nil {
			return err
		}
		if wait, lastCame = 0, time.Now(); took < quickBatch {
			size = min(2*len(messages), maxReceive)
		} else {
			size = max(len(messages)/2, 1)
		}
		if out.isFile { // elsewhere the messages may be on their way to the same terminal
			progress.Report("took %s", output.Count(c.taken, "message"))
		}
	}
	return nil
}

func (c *consumer) receive(limit int, wait time.Duration) ([]leased, error) {
	ctx, query := c.s.Context, vhostQuery(c.s)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if wait == 0 {
		ctx = context.WithoutCancel(ctx) // or what is on its way would stay leased
	}
	query.Set("max", strconv.Itoa(limit))
	query.Set("wait", wait.String())
	query.Set("lease", leaseTerm)
	client := *c.s.Client
	client.Timeout += wait
	var answer struct{ Messages []leased }
	_, err := client.Call(ctx, api.Request{Method: http.MethodPost, Path: c.path + "/receive", Query: query}, &answer)
	return answer.Messages, err
}

// deliver acknowledges the messages that reach the reader whole, and puts back the others.
// It returns how long the reader took.
func (c *consumer) deliver(out *outlet, messages []leased) (time.Duration, error) {
	var text bytes.Buffer
	receipts, ends := make([]string, len(messages)), make([]int, len(messages))
	for i := range messages {
		if err := c.layout.write(&text, &messages[i].received); err != nil {
			return 0, err
		}
		receipts[i], ends[i] = messages[i].Receipt, text.Len()
	}
	began, sending := time.Now(), out.send(text.Bytes())
	for {
		arrived, finished, err := sending.await(c.s.Context, settlePause)
		took, whole := time.Since(began), sort.SearchInts(ends, arrived+1)
		if ackErr := c.settle("/ack", receipts[:whole]); ackErr != nil {
			return 0, fmt.Errorf("the last %s may come again: %w", output.Count(whole, "message"), ackErr)
		}
		c.taken, receipts, ends = c.taken+whole, receipts[whole:], ends[whole:]
		if errors.Is(err, syscall.EPIPE) {
			err = exit.ClosedPipe.Errorf("the pipe was closed, so the rest stay in the queue")
		}
		if err != nil {
			_ = c.settle("/nack", receipts) // failing that, their lease runs out
			return 0, err
		}
		if err := c.settle("/extend", receipts); err != nil || finished {
			return took, err
		}
	}
}

func (c *consumer) settle(how string, receipts []string) error {
	if len(receipts) == 0 {
		return nil
	}
	request := api.Request{Method: http.MethodPost, Path: c.path + how, Query: vhostQuery(c.s), Body: object{"receipts": receipts}}
	if how == "/extend" {
		request.Query.Set("lease", leaseTerm)
	}
	_, err := c.s.Client.Call(context.WithoutCancel(c.s.Context), request, nil)
	return err
}
