package http

import (
	"bytes"
	"cmp"
	"net/http"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/adapters/transport"
)

const (
	maxMessages  = 1000
	maxWait      = 5 * time.Minute
	defaultLease = 30 * time.Second
	maxLease     = 12 * time.Hour
	// minTransfer is the least time that an answer has to leave.
	minTransfer = 5 * time.Second
)

func (s *Server) receive(r *request) error {
	limit, limitErr := r.count("max", 1, maxMessages)
	wait, waitErr := r.duration("wait", 0, 0, maxWait)
	term, termErr := r.duration("lease", defaultLease, time.Millisecond, maxLease)
	if err := cmp.Or(limitErr, waitErr, termErr); err != nil {
		return err
	}
	if body, err := r.readBody(maxSmallBody); err != nil {
		return err
	} else if len(bytes.TrimSpace(body)) > 0 && decodeJSON(body, new(struct{}), "") != nil {
		return refusal(http.StatusBadRequest, "this call takes no body: put max, wait and lease in the query")
	}
	q, err := r.client.Queue(r.queueName())
	if err != nil {
		return err
	}
	deliveries, err := r.await(q, limit, wait)
	if err != nil {
		return err
	}
	var l *lease
	if len(deliveries) > 0 {
		l = s.leases.grant(r.holder(r.queueName()), r.client, deliveries, term)
		if r.Request().Context().Err() != nil || !r.client.Admitted() {
			s.leases.revoke(l) // the client has gone or must go, or the broker is stopping
			deliveries = nil
		}
	}
	// An answer is of no use after its lease, and must not hold its messages for ever.
	r.allowWrite(min(max(term, minTransfer), transport.MaxTransfer))
	r.Response().Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	if err = writeMessages(r.Response(), deliveries, l); err != nil && l != nil {
		s.leases.revoke(l)
	}
	return err
}

func (r *request) holder(subject string) holder {
	return holder{r.client.User().ID(), r.client.Home(), subject}
}
