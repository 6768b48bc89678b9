package http

import (
	"cmp"
	"net/http"
	"time"

	"github.com/warrenmq/warren/core"
)

const maxDelay = core.MaxTTL * time.Millisecond

func (s *Server) ack(r *request) error {
	return s.settle(r, "acknowledged", func(hold core.Hold) { r.client.Settle(hold, core.Ack) })
}

func (s *Server) nack(r *request) error {
	requeue, requeueErr := r.flag("requeue", true)
	delay, delayErr := r.duration("delay", 0, 0, maxDelay)
	if err := cmp.Or(requeueErr, delayErr); err != nil {
		return err
	}
	if !requeue && delay > 0 {
		return refusal(http.StatusBadRequest, "a message that is not requeued cannot have a delay")
	}
	return s.settle(r, "nacked", func(hold core.Hold) {
		switch {
		case !requeue:
			r.client.Settle(hold, core.Reject)
		case delay > 0:
			r.client.Postpone(hold, max(delay.Milliseconds(), 1))
		default:
			r.client.Settle(hold, core.Return)
		}
	})
}

func (s *Server) settle(r *request, verb string, end func(core.Hold)) error {
	return r.withReceipts(verb, func(receipts []string) []string {
		holds, stale := s.leases.redeem(r.holder(r.queueName()), receipts)
		for _, hold := range holds {
			end(hold)
		}
		return stale
	})
}

func (s *Server) extend(r *request) error {
	term, err := r.duration("lease", defaultLease, time.Millisecond, maxLease)
	if err != nil {
		return err
	}
	return r.withReceipts("extended", func(receipts []string) []string { return s.leases.extend(r.holder(r.queueName()), receipts, term) })
}

// withReceipts acts on every receipt that is good, even if others are stale.
func (r *request) withReceipts(verb string, act func(receipts []string) (stale []string)) error {
	body, err := r.readBody(maxSmallBody)
	if err != nil {
		return err
	}
	var given struct {
		Receipts []string `json:"receipts"`
	}
	const want = `{"receipts":["..."]}`
	if err := decodeJSON(body, &given, want); err != nil {
		return err
	} else if given.Receipts == nil {
		return refusal(http.StatusBadRequest, "want JSON like %s", want)
	}
	if _, err := r.client.Queue(r.queueName()); err != nil {
		return err
	}
	stale := act(given.Receipts)
	if err := r.client.Sync(); err != nil {
		return err
	}
	if len(stale) > 0 {
		p := refusal(http.StatusConflict,
			"%d of %d receipts are stale: used before, from another queue, or past their lease", len(stale), len(given.Receipts))
		p.Stale = stale
		return p
	}
	return r.JSON(http.StatusOK, map[string]int{verb: len(given.Receipts)})
}
