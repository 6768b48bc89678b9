package amqp

import (
	"encoding/binary"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/protocols/amqp"
)

// textProperty ties a property that is a short string to its place on the wire.
type textProperty struct {
	flag  amqp.PropertyFlags
	field func(*amqp.Properties) *string
}

var textProperties = [...]textProperty{
	message.ContentType:     {amqp.FlagContentType, func(p *amqp.Properties) *string { return &p.ContentType }},
	message.ContentEncoding: {amqp.FlagContentEncoding, func(p *amqp.Properties) *string { return &p.ContentEncoding }},
	message.CorrelationID:   {amqp.FlagCorrelationID, func(p *amqp.Properties) *string { return &p.CorrelationID }},
	message.ReplyTo:         {amqp.FlagReplyTo, func(p *amqp.Properties) *string { return &p.ReplyTo }},
	message.Expiration:      {amqp.FlagExpiration, func(p *amqp.Properties) *string { return &p.Expiration }},
	message.MessageID:       {amqp.FlagMessageID, func(p *amqp.Properties) *string { return &p.MessageID }},
	message.Type:            {amqp.FlagType, func(p *amqp.Properties) *string { return &p.Type }},
	message.UserID:          {amqp.FlagUserID, func(p *amqp.Properties) *string { return &p.UserID }},
	message.AppID:           {amqp.FlagAppID, func(p *amqp.Properties) *string { return &p.AppID }},
	message.ClusterID:       {amqp.FlagClusterID, func(p *amqp.Properties) *string { return &p.ClusterID }},
}

// decoder turns properties from the wire into the core's, reusing its memory.
type decoder struct {
	wire       amqp.Properties
	properties message.Properties
	headers    message.Table
}

// decode converts d.wire, and clears it so that it pins no read buffer.
func (d *decoder) decode(envelope *message.Envelope) {
	w, p := &d.wire, d.properties[:0]
	envelope.Persistent = w.DeliveryMode == amqp.Persistent
	if w.Has(amqp.FlagDeliveryMode) {
		p = p.Append(message.DeliveryMode, []byte{w.DeliveryMode})
	}
	if w.Has(^amqp.FlagDeliveryMode) {
		p = d.appendRest(p)
		envelope.Retain = w.Has(amqp.FlagHeaders) && len(envelope.Exchange) > 0 && message.AsksToRetain(d.headers)
		d.wire = amqp.Properties{}
	}
	d.properties, envelope.Properties = p, p
}

func (d *decoder) appendRest(p message.Properties) message.Properties {
	w := &d.wire
	if w.Has(amqp.FlagHeaders) {
		d.headers = decodeTable(d.headers[:0], w.Headers)
		p = p.Append(message.Headers, d.headers)
	}
	if w.Has(amqp.FlagPriority) {
		p = p.Append(message.Priority, []byte{w.Priority})
	}
	if w.Has(amqp.FlagTimestamp) {
		p = p.Append(message.Timestamp, binary.BigEndian.AppendUint64(make([]byte, 0, 8), w.Timestamp))
	}
	for name, text := range textProperties {
		if w.Has(text.flag) {
			p = p.Append(message.Property(name), alias.Bytes(*text.field(w)))
		}
	}
	return p
}

func decodeTable(dst message.Table, table amqp.Table) message.Table {
	for len(table) > 0 {
		name, fieldType, value, rest := table.Cut() // the codec has validated it
		dst, table = dst.AppendParts(alias.Bytes(name), message.Kind(fieldType), decodeValue(fieldType, value)), rest
	}
	return dst
}

func decodeValue(fieldType byte, value []byte) []byte {
	switch fieldType {
	case amqp.TypeTable:
		return decodeTable(nil, value)
	case amqp.TypeArray:
		var elements message.Table
		for f := range amqp.Array(value).All() {
			elements = elements.Append(message.Field{Kind: message.Kind(f.Type), Value: decodeValue(f.Type, f.Value)})
		}
		return elements
	}
	return value
}

// encoder is the reverse of decoder. It leaves out what AMQP cannot carry: a
// property or header name over 255 bytes.
type encoder struct {
	wire    amqp.Properties
	headers amqp.Table
}

func (e *encoder) encode(m *message.Message) *amqp.Properties {
	w := &e.wire
	w.Flags = 0
	if m.Persistent() {
		w.Flags, w.DeliveryMode = amqp.FlagDeliveryMode, amqp.Persistent
	}
	for name, value := range m.Properties().All() {
		switch name {
		case message.DeliveryMode:
			w.Flags, w.DeliveryMode = w.Flags|amqp.FlagDeliveryMode, value[0]
		case message.Priority:
			w.Flags, w.Priority = w.Flags|amqp.FlagPriority, value[0]
		case message.Timestamp:
			w.Flags, w.Timestamp = w.Flags|amqp.FlagTimestamp, binary.BigEndian.Uint64(value)
		case message.Headers:
			e.headers = encodeTable(e.headers[:0], value)
			w.Flags, w.Headers = w.Flags|amqp.FlagHeaders, e.headers
		default:
			if text := textProperties[name]; len(value) <= amqp.MaxShortString {
				w.Flags, *text.field(w) = w.Flags|text.flag, alias.String(value)
			}
		}
	}
	return w
}

func encodeTable(dst amqp.Table, table message.Table) amqp.Table {
	for len(table) > 0 {
		name, kind, value, rest := table.Cut()
		switch table = rest; {
		case len(name) > amqp.MaxShortString:
		case kind == message.Nested || kind == message.Array:
			begun, mark := dst.Begin(alias.String(name), byte(kind))
			dst = encodeContents(begun, mark, message.Field{Kind: kind, Value: value})
		default:
			dst = dst.AppendParts(alias.String(name), byte(kind), value)
		}
	}
	return dst
}

// encodeContents finishes a table or array that was begun at mark.
func encodeContents(dst []byte, mark int, f message.Field) []byte {
	if f.Kind == message.Nested {
		dst = encodeTable(dst, f.Value)
	} else {
		dst = encodeArray(dst, f.Value)
	}
	amqp.End(dst, mark)
	return dst
}

func encodeArray(dst amqp.Array, elements message.Table) amqp.Array {
	for f := range elements.All() {
		if f.Kind == message.Nested || f.Kind == message.Array {
			begun, mark := dst.Begin(byte(f.Kind))
			dst = encodeContents(begun, mark, f)
		} else {
			dst = dst.Append(amqp.Field{Type: byte(f.Kind), Value: f.Value})
		}
	}
	return dst
}

// appendContent writes a message's header and body frames, with the connection locked.
func (ch *channel) appendContent(out *transport.Output, m *message.Message) {
	body, properties, start := m.Body(), ch.encoder.encode(m), len(out.Bytes)
	out.Bytes = amqp.AppendContentHeader(out.Bytes, ch.number, uint64(len(body)), properties)
	if size := len(out.Bytes) - start; size > ch.frameMax {
		if headers := m.Properties().Headers(); headers.Get(core.DeliveryCountHeader).Present() {
			out.Bytes = out.Bytes[:start]
			ch.appendContent(out, m.WithHeaders(headers.Without(core.DeliveryCountHeader)))
			return
		}
		// A header cannot be split, and a frame that is too large would end the
		// connection of every consumer that the message reached.
		ch.conn.Log().Warn("delivering a message without its headers, which exceed frame_max", "size", size, "frame_max", ch.frameMax)
		properties.Flags &^= amqp.FlagHeaders
		out.Bytes = amqp.AppendContentHeader(out.Bytes[:start], ch.number, uint64(len(body)), properties)
	}
	if properties.Has(^amqp.FlagDeliveryMode) {
		*properties = amqp.Properties{} // or it would pin the message
	}
	for len(body) > 0 {
		size := min(len(body), ch.frameMax-amqp.FrameOverhead)
		out.Bytes = amqp.AppendBodyHead(out.Bytes, ch.number, size)
		out.AppendBody(body[:size])
		out.Bytes, body = amqp.AppendFrameEnd(out.Bytes), body[size:]
	}
}
