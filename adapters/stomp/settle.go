package stomp

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/protocols/stomp"
)

// acknowledgement is an ACK or a NACK.
type acknowledgement struct {
	*subscription
	tag     uint64
	outcome core.Outcome
}

func outcomeOf(f *stomp.Frame) (core.Outcome, error) {
	if f.Command == stomp.Ack {
		return core.Ack, nil
	}
	requeue := true
	if err := readFlag(f, "requeue", &requeue); err != nil || requeue {
		return core.Requeue, err
	}
	return core.Reject, nil
}

func (c *connection) settle(f *stomp.Frame) error {
	header := "id"
	if c.version < stomp.V12 {
		header = "message-id"
	}
	id, err := requireHeader(f, header)
	if err != nil {
		return err
	}
	outcome, err := outcomeOf(f)
	if err != nil {
		return err
	}
	s, tag := c.parseMessageID(id)
	_, transacted := f.Header("transaction")
	known := false
	if s != nil {
		c.conn.Guarded(func() {
			known = transacted && s.unacked.Get(tag) != nil || !transacted && s.unacked.Settle(c.client, tag, s.mode == ackCumulative, outcome)
		})
	}
	switch {
	case !known:
		return fmt.Errorf("no message with the id %.64q awaits acknowledgement", id)
	case transacted:
		return c.settleAtCommit(f, acknowledgement{s, tag, outcome})
	}
	s.forgetIfDone()
	return nil
}

// parseMessageID returns nil for an id that this connection did not make.
func (c *connection) parseMessageID(id []byte) (s *subscription, tag uint64) {
	session, rest, _ := bytes.Cut(id, []byte("."))
	numberText, tagText, _ := bytes.Cut(rest, []byte("."))
	number, numberErr := strconv.ParseUint(alias.String(numberText), 10, 64)
	tag, tagErr := strconv.ParseUint(alias.String(tagText), 10, 64)
	if string(session) != c.session || numberErr != nil || tagErr != nil {
		return nil, 0
	}
	return c.numbered[number], tag
}
