package http

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
)

const (
	tokenParameter = "access_token"
	tokenLifetime  = 24 * time.Hour
	// quietLimit keeps proxies from closing a stream, and finds a client that has gone.
	quietLimit = 15 * time.Second
	// eventTransfer is how long a client may take over one batch of events.
	eventTransfer = time.Minute
	// lastTransfer is how long one may take that has been told to go.
	lastTransfer = time.Second
)

func (s *Server) issueToken(r *request) error {
	token, err := s.env.Broker.IssueToken(r.client.User(), tokenLifetime)
	if err != nil {
		return err
	}
	r.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return r.JSON(http.StatusOK, map[string]any{"token": token, "expires_in": tokenLifetime.Seconds()})
}

func (s *Server) events(r *request) error {
	filter, err := r.filter()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(r.Request().Context())
	defer cancel(nil)
	// The deadline ends a write that is stuck.
	evict := func() { cancel(nil); r.allowWrite(0) }
	lastID, greeting := r.Request().Header.Get("Last-Event-ID"), "retry: 1000\n"
	if err := r.client.CheckBinding(core.BindingSpec{Exchange: message.TopicExchange, Key: filter, Filter: true}); err != nil {
		return err
	}
	st := s.streams.resume(lastID, r.holder(filter), r.client.User(), evict)
	if st == nil {
		client, err := s.env.Broker.Connect(r.client.User(), r.client.VHost(), s.env.Protocol)
		if err == nil {
			st, err = s.streams.open(client, r.holder(filter), evict)
		}
		if err != nil {
			return err
		}
		if lastID != "" {
			greeting += "event: reset\ndata: {}\n"
		}
	}
	defer s.streams.release(st)
	// This may be called after the request, so the socket serves no other.
	control := http.NewResponseController(r.Response().Unwrap())
	dismiss := func(cause error) { cancel(cause); _ = control.SetWriteDeadline(time.Now().Add(lastTransfer)) }
	if err := st.client.Register(dismiss); err != nil {
		return err
	}
	out := s.env.ListStream(r.Response(), r.Request(), st.client, st)
	err = s.sendEvents(ctx, r, st, out, greeting)
	if dismissal, ok := errors.AsType[*transport.Dismissal](out.Close(cmp.Or(context.Cause(ctx), err))); ok {
		data, _ := json.Marshal(map[string]string{"reason": dismissal.Reason}) // text cannot fail
		r.allowWrite(lastTransfer)
		_, err = fmt.Fprintf(out, "event: closed\ndata: %s\n\n", data)
	}
	return err
}

func (s *Server) sendEvents(ctx context.Context, r *request, st *stream, out io.Writer, greeting string) error {
	header := r.Response().Header()
	header.Set(echo.HeaderContentType, "text/event-stream")
	header.Set(echo.HeaderCacheControl, "no-store")
	header.Set(echo.HeaderConnection, "close")
	header.Set("X-Accel-Buffering", "no") // for nginx
	// The first id lets a client resume that has had no event yet.
	_, err := out.Write(append(st.appendID([]byte(greeting+"id: "), st.last), "\n\n"...))
	for err == nil && ctx.Err() == nil {
		if err = http.NewResponseController(r.Response().Unwrap()).Flush(); err == nil {
			err = st.sendNext(ctx, r, out, s.streams.share())
		}
	}
	return err
}

// sendNext writes the events that are ready, or waits for one.
func (st *stream) sendNext(ctx context.Context, r *request, out io.Writer, share int) error {
	quiet, cancel := context.WithTimeout(ctx, quietLimit)
	defer cancel()
	st.forgetOld(time.Now(), share)
	deliveries, err := st.client.Await(quiet, st.inbox, min(share, maxMessages))
	// All are kept before any is written, so that a failure leaves no hold behind.
	first, now := st.last, time.Now()
	for _, d := range deliveries {
		st.keep(d, now)
	}
	if r.allowWrite(eventTransfer); err != nil || ctx.Err() != nil {
		return err
	}
	if len(deliveries) == 0 {
		_, err = out.Write([]byte(":\n\n"))
		return err
	}
	return st.writeEvents(out, deliveries, first)
}

func (st *stream) writeEvents(to io.Writer, deliveries []core.Delivery, after uint64) error {
	w := newMessageWriter(to, len(deliveries))
	for i, d := range deliveries {
		encoded := encodeMessage(d.Message)
		encoded.Retained = d.Tailored()
		_, _ = w.out.Write(append(st.appendID(append(w.out.AvailableBuffer(), "id: "...), after+uint64(i)+1), "\ndata: "...))
		w.write(&encoded, d.Message.Body())
		_ = w.out.WriteByte('\n')
	}
	return w.out.Flush()
}
