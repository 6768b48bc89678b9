package http

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/warrenmq/warren/core"
)

const (
	maxMessages  = 1000
	maxWait      = 5 * time.Minute
	defaultLease = 30 * time.Second
	maxLease     = 12 * time.Hour
	// maxAckSize has room for some 30,000 receipts.
	maxAckSize = 1 << 20
)

func (s *Server) receive(r *request) error {
	limit, limitErr := r.count("max", 1, maxMessages)
	wait, waitErr := r.duration("wait", 0, 0, maxWait)
	term, termErr := r.duration("lease", defaultLease, time.Millisecond, maxLease)
	if err := errors.Join(limitErr, waitErr, termErr); err != nil {
		return err
	}
	// Until the body has been read, net/http does not notice a client that leaves.
	if _, err := r.readBody(maxAckSize); err != nil {
		return err
	}
	q, err := r.client.Queue(r.queueName())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Request().Context(), wait)
	defer cancel()
	deliveries, err := r.client.Await(ctx, q, limit)
	if err != nil {
		return err
	}
	var l *lease
	if len(deliveries) > 0 {
		if l = s.leases.grant(r.holder(), deliveries, term); r.Request().Context().Err() != nil {
			s.leases.expire(l) // the client has gone, or the broker is stopping
			deliveries = nil
		}
	}
	// An answer is of no use after its lease, and must not hold its messages for ever.
	_ = http.NewResponseController(r.Response().Writer).SetWriteDeadline(time.Now().Add(min(max(term, minTransfer), maxTransfer)))
	r.Response().Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	r.Response().Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
	if err = writeMessages(r.Response(), deliveries, l); err != nil && l != nil {
		s.leases.expire(l)
	}
	return err
}

type acknowledged struct {
	Acknowledged int `json:"acknowledged"`
}

// acknowledge consumes every message whose receipt is good, even if others are stale.
func (s *Server) acknowledge(r *request) error {
	body, err := r.readBody(maxAckSize)
	if err != nil {
		return err
	}
	var ack struct {
		Receipts []string `json:"receipts"`
	}
	const want = `the body must be {"receipts":["..."]}`
	if err := json.Unmarshal(body, &ack); err != nil {
		return refusal(http.StatusBadRequest, "%s: %v", want, err)
	} else if ack.Receipts == nil {
		return refusal(http.StatusBadRequest, "%s", want)
	}
	if _, err := r.client.Queue(r.queueName()); err != nil {
		return err
	}
	holds, stale := s.leases.redeem(r.holder(), ack.Receipts)
	for _, hold := range holds {
		r.client.Settle(hold, core.Ack)
	}
	if err := r.client.Sync(); err != nil {
		return err
	}
	if len(stale) > 0 {
		p := refusal(http.StatusConflict,
			"%d of %d receipts are stale: used before, from another queue, or past their lease", len(stale), len(ack.Receipts))
		p.Stale = stale
		return p
	}
	return r.JSON(http.StatusOK, acknowledged{len(holds)})
}

func (r *request) holder() holder { return holder{r.client.User(), r.client.VHost(), r.queueName()} }
