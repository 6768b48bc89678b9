package management

import (
	"cmp"
	"encoding/base64"
	"net/http"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

var fetchRoutes = []route{{post, "queues/:vhost/:queue/get", managers, asClient(fetchMessages)}}

const (
	fetchBatch = 1000
	// maxRequeued bounds the messages that one call holds in order to put them back.
	maxRequeued = 100_000
)

var ackModes = map[string]core.Outcome{
	"ack_requeue_false": core.Ack, "ack_requeue_true": core.Return, "reject_requeue_true": core.Requeue, "reject_requeue_false": core.Reject,
}

type fetchJSON struct {
	Count    *lenient[int64] `json:"count"`
	AckMode  string          `json:"ackmode"`
	Encoding string          `json:"encoding"`
	Truncate *lenient[int64] `json:"truncate"`
}

func (given *fetchJSON) check() error {
	switch _, known := ackModes[given.AckMode]; {
	case given.Count == nil:
		return missing("count")
	case given.Count.value < 0 || given.Truncate != nil && given.Truncate.value < 0:
		return badRequest("count and truncate cannot be negative")
	case !known:
		return badRequest("Invalid ackmode value: %.32s. Valid values are: ack_requeue_true, ack_requeue_false, reject_requeue_true, reject_requeue_false", given.AckMode)
	case given.Encoding != "auto" && given.Encoding != "base64":
		return badRequest("Unsupported encoding. Please use auto or base64.")
	}
	return nil
}

func (given *fetchJSON) describe(d core.Delivery, left int) any {
	g := core.Glimpse{Message: d.Message, BodySize: len(d.Message.Body()), Redelivered: d.Redelivered}
	if given.Truncate != nil && int64(g.BodySize) > given.Truncate.value {
		g.Message = message.New(new(d.Message.Envelope()), d.Message.Body()[:given.Truncate.value])
	}
	described := describeMessage(g)
	if given.Encoding == "base64" {
		described.Payload, described.Encoding = base64.StdEncoding.EncodeToString(g.Message.Body()), "base64"
	}
	return struct {
		messageJSON
		Left int `json:"message_count"`
	}{described, left}
}

// fetchMessages consumes a message only once it has been written to the socket.
func fetchMessages(c *call, client *core.Client) error {
	var given fetchJSON
	q, err := client.Queue(c.Param("queue"))
	if core.IsNotFound(err) {
		return errNoQueue
	}
	if err := cmp.Or(err, c.read(&given)); err != nil {
		return err
	}
	if err := given.check(); err != nil {
		return err
	}
	outcome, fetch, wanted := ackModes[given.AckMode], client.Fetch, given.Count.value
	requeues := outcome == core.Return || outcome == core.Requeue
	if requeues {
		wanted = min(wanted, maxRequeued)
	} else if outcome == core.Ack {
		fetch = client.FetchNoAck
	}
	var held []core.Hold
	settle := func(outcome core.Outcome) {
		for _, hold := range held {
			client.Settle(hold, outcome)
		}
		client.Flush()
		held = held[:0]
	}
	w, text, separator := c.Response(), []byte("["), ""
	w.Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	for wanted > 0 {
		deliveries, left, err := fetch(q, int(min(wanted, fetchBatch)))
		if err != nil && !w.Committed {
			return err
		} else if len(deliveries) == 0 {
			break
		}
		for i, d := range deliveries {
			text, separator = appendJSON(append(text, separator...), given.describe(d, left+len(deliveries)-1-i)), ","
			held = append(held, d.Hold)
		}
		if _, err := w.Write(text); cmp.Or(err, http.NewResponseController(w.Unwrap()).Flush()) != nil {
			settle(core.Requeue)
			return nil // the client has gone
		}
		// What is published meanwhile must not keep the call going.
		if text, wanted = text[:0], min(wanted-int64(len(deliveries)), int64(left)); !requeues {
			settle(outcome)
		}
	}
	settle(outcome)
	_, err = w.Write(append(text, ']'))
	return err
}
