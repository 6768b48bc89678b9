package http

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
)

const topicsPath = "/v1/topics/"

type published struct {
	// Routed is how many queues got the message.
	Routed int `json:"routed"`
}

func (s *Server) publishToQueue(r *request) error {
	name := r.queueName()
	if len(name) > core.MaxNameSize {
		return refusal(http.StatusBadRequest, "the queue name is %d bytes long, and the limit is %d", len(name), core.MaxNameSize)
	}
	return s.publish(r, message.Envelope{Key: []byte(name)}, func(m *message.Message, ref uint64) (int, error) {
		return 1, r.client.Send(m, ref)
	})
}

func (s *Server) publishToTopic(r *request) error {
	topic := []byte(strings.TrimPrefix(r.Request().URL.Path, topicsPath))
	if !message.IsTopic(topic) {
		return refusal(http.StatusBadRequest,
			"%.300q is not a topic: it must be 1 to %d bytes of UTF-8, without +, # or control characters", topic, message.MaxKeySize)
	}
	return s.publish(r, message.Envelope{Exchange: alias.Bytes(core.TopicExchange), Key: topic, KeyIsTopic: true}, r.client.Publish)
}

func (s *Server) publish(r *request, envelope message.Envelope, publish func(*message.Message, uint64) (int, error)) (err error) {
	if envelope.Persistent, err = r.flag("persistent", true); err != nil {
		return err
	}
	if alarm := s.env.Broker.Alarm(); alarm != nil {
		r.Response().Header().Set(echo.HeaderRetryAfter, "5")
		return refusal(http.StatusServiceUnavailable, "the broker takes no messages for now: %s", alarm.Reason)
	}
	for property, header := range map[message.Property]string{
		message.ContentType: echo.HeaderContentType, message.ContentEncoding: echo.HeaderContentEncoding,
	} {
		if value := r.Request().Header.Get(header); value != "" {
			envelope.Properties = envelope.Properties.Append(property, []byte(value))
		}
	}
	body, err := r.readBody(s.env.MaxMessageSize)
	if err != nil {
		return err
	}
	routed, err := publish(message.New(&envelope, body), 1)
	if err != nil {
		return err
	}
	if len(r.client.Refused()) > 0 {
		return core.ErrFull
	}
	if err := r.client.Sync(); err != nil {
		return err
	}
	return r.JSON(http.StatusOK, published{routed})
}

func (r *request) readBody(limit int) ([]byte, error) {
	tooLarge := func() error {
		return refusal(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", limit)
	}
	if r.Request().ContentLength > int64(limit) {
		return nil, tooLarge()
	}
	body, err := io.ReadAll(http.MaxBytesReader(r.Response().Writer, r.Request().Body, int64(limit)))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	} else if err != nil {
		return nil, refusal(http.StatusBadRequest, "cannot read the body: %v", err)
	}
	return body, nil
}
