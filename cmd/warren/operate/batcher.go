package operate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/cmd/warren/remote"
)

const (
	maxBatch = 10_000
	// maxBatchSize is within what a broker takes, however low its max_message_size is.
	maxBatchSize = 1_000_000
)

// batcher publishes messages in order, many to a call. If it fails, it has published those
// before a certain one and no others, unless the answer to a call was lost.
type batcher struct {
	s        *remote.Session
	to       *address
	progress *output.Progress
	// many says that messages are lines of the input.
	many bool

	waiting [][]byte
	lines   []int
	size    int

	published, unrouted, routed int
}

func (b *batcher) add(m *outgoing, line int) error {
	if m.Body == nil {
		m.Body = []byte{}
	}
	encoded, err := json.Marshal(m)
	if err == nil && (len(b.waiting) == maxBatch || b.size+len(encoded) > maxBatchSize) {
		err = b.flush()
	}
	if err == nil {
		b.waiting, b.lines, b.size = append(b.waiting, encoded), append(b.lines, line), b.size+len(encoded)+1
	}
	return err
}

func (b *batcher) flush() error {
	waiting, lines := b.waiting, b.lines
	if b.waiting, b.lines, b.size = nil, nil, 0; len(waiting) == 0 {
		return nil
	}
	if b.s.Context.Err() != nil {
		return context.Cause(b.s.Context)
	}
	return b.send(waiting, lines)
}

// send halves a batch that is refused, which is taken whole or not at all, to find the one to blame.
func (b *batcher) send(messages [][]byte, lines []int) error {
	var answer struct{ Messages []struct{ Routed int } }
	body := slices.Concat([]byte(`{"messages":[`), bytes.Join(messages, []byte(",")), []byte("]}"))
	request := api.Request{Method: http.MethodPost, Path: "/v1/messages", Query: vhostQuery(b.s), Body: bytes.NewReader(body)}
	connected := false
	// A signal waits for the answer, so that the count is right.
	ctx := httptrace.WithClientTrace(context.WithoutCancel(b.s.Context), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected = true }})
	_, err := b.s.Client.Call(ctx, request, &answer)
	if refused, ok := errors.AsType[*api.Error](err); ok {
		var ofMessage bool
		// The limit that a whole request has passed is that of its encoding, which would only puzzle.
		if refused.Reason, ofMessage = strings.CutPrefix(refused.Reason, "messages[0]: "); !ofMessage && api.HasStatus(err, http.StatusRequestEntityTooLarge) {
			refused.Reason = "the body is larger than the broker's max_message_size"
		}
	}
	switch blamable := api.HasStatus(err, http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusTooManyRequests); {
	case blamable && len(messages) > 1:
		half := len(messages) / 2
		if err := b.send(messages[:half], lines[:half]); err != nil {
			return err
		}
		return b.send(messages[half:], lines[half:])
	case blamable && b.many:
		return fmt.Errorf("line %d: %w", lines[0], err)
	case exit.Of(err) == exit.Unreachable && connected:
		return fmt.Errorf("%w (no answer came for %s, which may have arrived)", err, output.Count(len(messages), "message"))
	case err != nil:
		return err
	}
	for _, m := range answer.Messages {
		if m.Routed == 0 && b.to.queue != "" {
			return b.noQueue()
		} else if m.Routed == 0 {
			b.unrouted++
		}
		b.published, b.routed = b.published+1, b.routed+m.Routed
	}
	b.progress.Report("published %s", output.Count(b.published, "message"))
	return nil
}

func (b *batcher) noQueue() error {
	return exit.NotFound.Errorf("there is no %v%s: --create makes it", b.to, inVHost(b.s))
}

// finish sends what came before a failure of the input, if there was one, and reports.
func (b *batcher) finish(err error, retained bool) error {
	err = cmp.Or(b.flush(), err)
	b.progress.End()
	count := output.Count(b.published, "message")
	if err != nil && b.published > 0 {
		return fmt.Errorf("published %s, and then: %w", count, err)
	} else if err != nil {
		return err
	}
	outcome := fmt.Sprintf("published %s to %v", count, b.to)
	if retained {
		outcome = fmt.Sprintf("published and retained %s on %v", count, b.to)
	} else if !b.many && b.to.queue == "" {
		outcome += ", which reached " + output.Count(b.routed, "queue")
	}
	if lost := b.unrouted > 0 && !retained; !lost || b.s.JSON {
		err = b.s.Done(object{"published": b.published, "unrouted": b.unrouted, "routed": b.routed}, "%s", outcome)
		if !lost || err != nil {
			return err
		}
	}
	if b.unrouted < b.published {
		count = output.Text(b.unrouted) + " of " + count
	}
	return exit.Unroutable.Errorf(`the broker dropped %s to %v, as nothing was routed to a queue: "warren explain" says why`, count, b.to)
}
