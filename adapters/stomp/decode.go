package stomp

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/warrenmq/warren/core/address"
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

// decoder turns a SEND's headers into properties, reusing its memory.
type decoder struct {
	properties message.Properties
	headers    message.Table
	// These tell what else the frame has.
	shapesQueue, transacted bool
	tempQueue               []byte
}

func (d *decoder) decode(headers []stomp.Header, envelope *message.Envelope) error {
	*d = decoder{properties: d.properties[:0], headers: d.headers[:0]}
	for i, h := range headers {
		// Of repeated headers, the first counts.
		if slices.ContainsFunc(headers[:i], func(earlier stomp.Header) bool { return bytes.Equal(earlier.Name, h.Name) }) {
			continue
		}
		switch string(h.Name) {
		case "destination", "receipt", stomp.ContentLength:
		case "persistent":
			// In doubt the message is kept.
			text := strings.TrimSpace(alias.String(h.Value))
			persistent, err := strconv.ParseBool(text)
			envelope.Persistent = persistent || err != nil && text != ""
		case "transaction":
			d.transacted = true
		case "message-id":
			return errors.New("SEND must not have a 'message-id' header: use 'amqp-message-id'")
		default:
			if err := d.add(h); err != nil {
				return err
			}
		}
	}
	if len(d.headers) > 0 {
		d.properties, envelope.Retain = d.properties.Append(message.Headers, d.headers), message.AsksToRetain(d.headers)
	}
	envelope.Properties = d.properties
	return nil
}

func (d *decoder) add(h stomp.Header) error {
	property, found := propertyNamed(h.Name)
	if !found {
		d.headers = d.headers.Append(message.Field{Name: h.Name, Kind: message.String, Value: h.Value})
		d.shapesQueue = d.shapesQueue || isQueueHeader(alias.String(h.Name))
		return nil
	}
	if property == message.ReplyTo {
		if to, ok := address.Parse(h.Value); ok && to.Kind == address.TempQueue {
			d.tempQueue = bytes.Clone(h.Value)
			return nil
		}
	}
	var err error
	if d.properties, err = d.properties.AppendText(property, h.Value); err != nil {
		return fmt.Errorf("the '%s' header %w", h.Name, err)
	}
	return nil
}
