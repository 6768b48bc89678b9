package management

import (
	"cmp"
	"encoding/base64"
	"net/http"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
)

var publishRoutes = []route{{post, "exchanges/:vhost/:exchange/publish", managers, asClient(publish)}}

func publish(c *call, client *core.Client) error {
	var given struct {
		addressJSON
		Payload  *string `json:"payload"`
		Encoding string  `json:"payload_encoding"`
	}
	if _, err := client.Home().Exchange(c.exchangeName()); err != nil {
		return notFound("exchange_not_found")
	}
	if err := c.checkAlarm(); err != nil {
		return err
	}
	// A payload grows by a third in base64, and text may have as many escapes as characters.
	if err := c.decode(&given, 2*int64(c.api.env.MaxMessageSize)+maxBody, false); err != nil {
		return err
	}
	e, addressErr := given.envelope(c.exchangeName())
	body, bodyErr := decodePayload(given.Payload, given.Encoding)
	if err := cmp.Or(addressErr, bodyErr, c.api.env.CheckSize(uint64(len(body)))); err != nil {
		return err
	}
	queues, err := client.Publish(message.New(&e, body), 1)
	if core.IsForbidden(err) {
		return badRequest("403 ACCESS_REFUSED - %v", err) // RabbitMQ passes on its channel's error
	} else if err != nil {
		return err
	}
	if queues == 0 && !e.Retain {
		client.CountReturn(nil)
	}
	if refused := client.Refused(); len(refused) > 0 {
		return badRequest("rejected Unable to publish message. Check queue limits: %v", refused[0].Err())
	}
	if err := client.Sync(); err != nil {
		return err
	}
	client.Meter().Add(core.Confirmed, 1)
	return c.answer(object{{"routed", queues > 0}})
}

// checkAlarm comes before a call that writes messages.
func (c *call) checkAlarm() error {
	if alarm := c.broker.Alarm(); alarm != nil {
		return &failure{http.StatusServiceUnavailable, "unavailable", "publishers are blocked: " + alarm.Reason}
	}
	return nil
}

func decodePayload(payload *string, encoding string) ([]byte, error) {
	switch {
	case payload == nil:
		return nil, missing("payload")
	case encoding == "":
		return nil, missing("payload_encoding")
	case encoding == "string":
		return alias.Bytes(*payload), nil
	case encoding != "base64":
		return nil, badRequest("payload_encoding must be string or base64, not %.32q", encoding)
	}
	body, err := base64.StdEncoding.DecodeString(*payload)
	if err != nil {
		return nil, badRequest("the payload is not base64: %v", err)
	}
	return body, nil
}
