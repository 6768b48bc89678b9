package http

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

const defaultTimeout = 30 * time.Second

// call publishes a request and answers with its reply. That comes through a queue of the
// call's own, so the first message there is the one.
func (s *Server) call(to func(*request) target) func(*request) error {
	return func(r *request) error {
		timeout, err := r.duration("timeout", defaultTimeout, time.Millisecond, maxWait)
		if err != nil {
			return err
		}
		for _, name := range []string{"Warren-Reply-To", idempotencyHeader} {
			if r.Request().Header[name] != nil {
				return refusal(http.StatusBadRequest, "a request that waits for its reply cannot have the header %s", name)
			}
		}
		m, err := s.readMessage(r, to(r), false)
		if err != nil {
			return err
		}
		replies, err := r.client.DeclareQueue(core.QueueSpec{Prefix: core.ReplyPrefix, Exclusive: true, Private: true})
		if err != nil {
			return err
		}
		// No worker can be waiting on a queue that does not exist.
		m = outgoing{Message: asRequest(m.Message, replies.Name(), timeout)}
		if routed, err := r.send(m, core.Unconfirmed); err != nil {
			return err
		} else if routed == 0 {
			return refusal(http.StatusGatewayTimeout, "there will be no reply: no queue or subscriber took the request")
		}
		if err := r.client.Sync(); err != nil {
			return err
		}
		return r.answerWithReply(replies, timeout)
	}
}

func asRequest(m *message.Message, replyTo string, timeout time.Duration) *message.Message {
	e := m.Envelope()
	e.Properties = e.Properties.With(message.ReplyTo, []byte(replyTo))
	if _, given := e.Properties.Get(message.CorrelationID); !given {
		e.Properties = e.Properties.Append(message.CorrelationID, []byte(rand.Text()))
	}
	if _, given := e.Properties.Get(message.Expiration); !given {
		e.Properties = e.Properties.Append(message.Expiration, strconv.AppendInt(nil, timeout.Milliseconds(), 10))
	}
	return message.New(&e, m.Body())
}

func (r *request) answerWithReply(replies *core.Queue, timeout time.Duration) error {
	deliveries, err := r.await(replies, 1, timeout)
	switch {
	case err != nil:
		return err
	case len(deliveries) > 0:
	case r.Request().Context().Err() != nil:
		return refusal(http.StatusServiceUnavailable, "%v", transport.ErrShutdown) // or the client has gone
	default:
		return refusal(http.StatusGatewayTimeout, "no reply came within %v", timeout)
	}
	reply, header := deliveries[0].Message, r.Response().Header()
	r.client.Settle(deliveries[0].Hold, core.Ack)
	setProperties(header, reply)
	// The responder chooses the type, and must not get to run a page under the broker's origin.
	header.Set(echo.HeaderContentSecurityPolicy, "sandbox")
	header.Set(echo.HeaderContentLength, strconv.Itoa(len(reply.Body())))
	return r.Blob(http.StatusOK, cmp.Or(header.Get(echo.HeaderContentType), echo.MIMEOctetStream), reply.Body())
}
