package amqp

import (
	"encoding/binary"

	"github.com/warrenmq/warren/internal/alias"
)

// The methods in this file cross the wire for every message, so they bypass the
// codec, which costs about twice as much. The fuzz test keeps the two in step.

// Decode parses a method frame's payload without allocating.
// The strings alias payload: clone them to keep them after it is reused.
func (m *BasicPublish) Decode(payload []byte) error {
	const exchangeAt = methodIDSize + 2
	exchange, next := shortStringAt(payload, exchangeAt)
	key, next := shortStringAt(payload, next)
	if next+1 != len(payload) || PeekMethodID(payload) != IDBasicPublish {
		return malformed(IDBasicPublish)
	}
	m.Exchange, m.RoutingKey = exchange, key
	m.Mandatory, m.Immediate = payload[next]&1 != 0, payload[next]&2 != 0
	return nil
}

// Append appends m as a whole frame without allocating.
func (m *BasicPublish) Append(dst []byte, channel uint16) []byte {
	out := append(beginMethod(dst, channel, IDBasicPublish), 0, 0)
	out = appendShortString(out, m.Exchange)
	out = appendShortString(out, m.RoutingKey)
	out = append(out, bitIf(m.Mandatory, 1)|bitIf(m.Immediate, 2))
	return finishFrame(out, len(dst))
}

// Decode parses a method frame's payload without allocating.
// The strings alias payload: clone them to keep them after it is reused.
func (m *BasicDeliver) Decode(payload []byte) error {
	consumer, tagAt := shortStringAt(payload, methodIDSize)
	exchange, next := shortStringAt(payload, tagAt+9)
	key, next := shortStringAt(payload, next)
	if next != len(payload) || PeekMethodID(payload) != IDBasicDeliver {
		return malformed(IDBasicDeliver)
	}
	m.ConsumerTag, m.Exchange, m.RoutingKey = consumer, exchange, key
	m.DeliveryTag, m.Redelivered = binary.BigEndian.Uint64(payload[tagAt:]), payload[tagAt+8]&1 != 0
	return nil
}

// Append appends m as a whole frame without allocating.
func (m *BasicDeliver) Append(dst []byte, channel uint16) []byte {
	out := appendShortString(beginMethod(dst, channel, IDBasicDeliver), m.ConsumerTag)
	out = append(binary.BigEndian.AppendUint64(out, m.DeliveryTag), bitIf(m.Redelivered, 1))
	out = appendShortString(out, m.Exchange)
	out = appendShortString(out, m.RoutingKey)
	return finishFrame(out, len(dst))
}

// Decode parses a method frame's payload without allocating.
func (m *BasicAck) Decode(payload []byte) error {
	tag, bits, err := decodeSettlement(payload, IDBasicAck)
	m.DeliveryTag, m.Multiple = tag, bits&1 != 0
	return err
}

// Append appends m as a whole frame without allocating.
func (m *BasicAck) Append(dst []byte, channel uint16) []byte {
	return appendSettlement(dst, channel, IDBasicAck, m.DeliveryTag, bitIf(m.Multiple, 1))
}

// Decode parses a method frame's payload without allocating.
func (m *BasicNack) Decode(payload []byte) error {
	tag, bits, err := decodeSettlement(payload, IDBasicNack)
	m.DeliveryTag, m.Multiple, m.Requeue = tag, bits&1 != 0, bits&2 != 0
	return err
}

// Append appends m as a whole frame without allocating.
func (m *BasicNack) Append(dst []byte, channel uint16) []byte {
	return appendSettlement(dst, channel, IDBasicNack, m.DeliveryTag, bitIf(m.Multiple, 1)|bitIf(m.Requeue, 2))
}

// Decode parses a method frame's payload without allocating.
func (m *BasicReject) Decode(payload []byte) error {
	tag, bits, err := decodeSettlement(payload, IDBasicReject)
	m.DeliveryTag, m.Requeue = tag, bits&1 != 0
	return err
}

// Append appends m as a whole frame without allocating.
func (m *BasicReject) Append(dst []byte, channel uint16) []byte {
	return appendSettlement(dst, channel, IDBasicReject, m.DeliveryTag, bitIf(m.Requeue, 1))
}

// Ack, nack and reject are each a delivery tag and one octet of bits.
const settlementSize = methodIDSize + 8 + 1

func decodeSettlement(payload []byte, id MethodID) (tag uint64, bits byte, err error) {
	if len(payload) != settlementSize || PeekMethodID(payload) != id {
		return 0, 0, malformed(id)
	}
	return binary.BigEndian.Uint64(payload[methodIDSize:]), payload[settlementSize-1], nil
}

func appendSettlement(dst []byte, channel uint16, id MethodID, tag uint64, bits byte) []byte {
	dst = binary.BigEndian.AppendUint32(appendHead(dst, FrameMethod, channel, settlementSize), uint32(id))
	return append(binary.BigEndian.AppendUint64(dst, tag), bits, FrameEnd)
}

// shortStringAt returns the short string at b[at] and the offset after it.
// If the string does not fit, that offset and all that follow from it are past len(b).
func shortStringAt(b []byte, at int) (s string, next int) {
	next = at + 1
	if at < len(b) {
		if next += int(b[at]); next <= len(b) {
			s = alias.String(b[at+1 : next])
		}
	}
	return s, next
}

func malformed(id MethodID) error {
	return Errorf(FrameError, "malformed %v", id)
}
