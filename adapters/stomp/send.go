package stomp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/protocols/stomp"
)

// propertyHeaders names the properties that STOMP has.
var propertyHeaders = [message.ClusterID + 1]string{
	message.ContentType: "content-type", message.ContentEncoding: "content-encoding", message.Priority: "priority",
	message.CorrelationID: "correlation-id", message.ReplyTo: "reply-to", message.Expiration: "expiration",
	message.MessageID: "amqp-message-id", message.Timestamp: "timestamp", message.Type: "type",
	message.UserID: "user-id", message.AppID: "app-id",
}

func propertyNamed(header []byte) (property message.Property, found bool) {
	for property, name := range propertyHeaders {
		if name == string(header) && name != "" {
			return message.Property(property), true
		}
	}
	return 0, false
}

func (c *connection) send(f *stomp.Frame) error {
	text, err := requireHeader(f, "destination")
	if err != nil {
		return err
	}
	to, err := parseDestination(text)
	if err != nil {
		return err
	}
	envelope := message.Envelope{Key: to.name}
	if err := c.decoder.decode(f.Headers, &envelope); err != nil {
		return err
	}
	if err := c.conn.Admit(c); err != nil {
		return err
	}
	// Even without a receipt of its own, any later one would vouch for it.
	ref := c.receipts.Ref()
	switch {
	case to.topic:
		envelope.Exchange = alias.Bytes(core.TopicExchange)
	case !to.reply:
		return c.client.Send(message.New(&envelope, f.Body), ref)
	}
	_, err = c.client.Publish(message.New(&envelope, f.Body), ref)
	return err
}

// decoder turns a SEND's headers into properties, reusing its memory.
type decoder struct {
	properties message.Properties
	headers    message.Table
}

func (d *decoder) decode(headers []stomp.Header, envelope *message.Envelope) error {
	d.properties, d.headers = d.properties[:0], d.headers[:0]
	for i, h := range headers {
		// Of repeated headers, the first counts.
		if slices.ContainsFunc(headers[:i], func(earlier stomp.Header) bool { return bytes.Equal(earlier.Name, h.Name) }) {
			continue
		}
		switch string(h.Name) {
		case "destination", "receipt", stomp.ContentLength:
		case "persistent":
			envelope.Persistent = string(h.Value) == "true"
		case "transaction":
			return errTransactions
		case "message-id":
			return errors.New("SEND must not have a 'message-id' header: use 'amqp-message-id'")
		default:
			if err := d.add(h); err != nil {
				return err
			}
		}
	}
	if len(d.headers) > 0 {
		d.properties = d.properties.Append(message.Headers, d.headers)
	}
	envelope.Properties = d.properties
	return nil
}

func (d *decoder) add(h stomp.Header) error {
	property, found := propertyNamed(h.Name)
	if !found {
		d.headers = d.headers.Append(message.Field{Name: h.Name, Kind: message.String, Value: h.Value})
		return nil
	}
	value := h.Value
	if width := numberWidth(property); width > 0 {
		number, err := strconv.ParseUint(string(value), 10, 8*width)
		if err != nil {
			return fmt.Errorf("the '%s' header must be a whole number of at most %d bits, not %.32q", h.Name, 8*width, value)
		}
		value = binary.BigEndian.AppendUint64(make([]byte, 0, 8), number)[8-width:]
	}
	d.properties = d.properties.Append(property, value)
	return nil
}

// numberWidth is the size of a property that is a number, and zero for text.
func numberWidth(property message.Property) int {
	switch property {
	case message.Priority:
		return 1
	case message.Timestamp:
		return 8
	default:
		return 0
	}
}
