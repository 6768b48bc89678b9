package stomp

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/address"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/protocols/stomp"
)

// Cancelled implements transport.Subscriber. STOMP can say so only with an ERROR.
func (s *subscription) Cancelled(cause error) {
	s.conn.Interrupt(fmt.Errorf("the server cancelled the subscription %.64q: %w", s.id, cause))
}

// Encode implements transport.Subscriber.
func (s *subscription) Encode(out *transport.Output, d core.Delivery) core.Answer {
	m := d.Message
	s.lastTag++
	frame := stomp.AppendHeader(stomp.AppendCommand(out.Bytes, stomp.Message), s.version, "subscription", s.id)
	s.scratch = address.Of(m).Append(s.scratch[:0])
	frame = stomp.AppendHeader(frame, s.version, "destination", asText(s.scratch))
	s.scratch = strconv.AppendUint(append(s.scratch[:0], s.idPrefix...), s.lastTag, 10)
	frame = stomp.AppendHeader(frame, s.version, "message-id", s.scratch)
	if s.mode != ackAuto {
		frame = stomp.AppendHeader(frame, s.version, "ack", s.scratch)
	}
	frame = stomp.AppendHeader(frame, s.version, "redelivered", strconv.FormatBool(d.Redelivered))
	frame = stomp.AppendIntHeader(frame, stomp.ContentLength, int64(len(m.Body())))
	out.Bytes = stomp.AppendHeadersEnd(s.appendProperties(frame, m))
	out.AppendBody(m.Body())
	out.Bytes = stomp.AppendFrameEnd(out.Bytes)
	if s.mode == ackAuto {
		return core.Consumed
	}
	s.unacked.Push(s.lastTag, d.Hold)
	return core.Held
}

func (c *connection) appendProperties(frame []byte, m *message.Message) []byte {
	if m.Persistent() {
		frame = stomp.AppendHeader(frame, c.version, "persistent", "true")
	}
	for property, value := range m.Properties().All() {
		if name := propertyHeaders[property]; name != "" {
			c.scratch = c.scratch[:0]
			if property == message.ReplyTo && !bytes.HasPrefix(value, []byte("/")) {
				// A bare name, as AMQP gives, is a queue.
				c.scratch = address.Address{Kind: address.ReplyQueue, Key: value}.Append(c.scratch)
			} else {
				c.scratch, _ = property.Field(value).AppendText(c.scratch)
			}
			frame = stomp.AppendHeader(frame, c.version, name, asText(c.scratch))
		}
	}
	for f := range m.Properties().Headers().All() {
		var expressible bool
		if c.scratch, expressible = f.AppendText(c.scratch[:0]); expressible && !shadows(f.Name, m) {
			frame = stomp.AppendHeader(frame, c.version, asText(f.Name), asText(c.scratch))
		}
	}
	return frame
}

// shadows reports whether a user's header would repeat one of the frame's own.
// Many clients take the last of repeated headers, though the first counts.
func shadows(name []byte, m *message.Message) bool {
	switch string(name) {
	case "subscription", "destination", "message-id", "ack", "redelivered", "persistent", stomp.ContentLength:
		return true
	}
	property, found := propertyNamed(name)
	if found && property != message.UserID {
		_, found = m.Properties().Get(property)
	}
	return found
}

// asText keeps headers UTF-8, which clients rely on.
func asText(value []byte) []byte {
	if utf8.Valid(value) {
		return value
	}
	return bytes.ToValidUTF8(value, []byte("\uFFFD"))
}
