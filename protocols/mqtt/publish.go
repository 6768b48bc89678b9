package mqtt

import "encoding/binary"

// PUBLISH and its acknowledgements are coded here and not by mochi, which
// encodes them several times slower and allocates for a long topic.
// BenchmarkPublish and BenchmarkPuback compare the two.

const (
	flagRetain = 0x01
	flagDup    = 0x08
	maxQoS     = 2
)

// Publish carries an application message (3.3).
type Publish struct {
	Topic   []byte
	Payload []byte
	ID      uint16 // absent at QoS 0
	QoS     byte
	Retain  bool
	Dup     bool
}

// DecodePublish decodes a PUBLISH frame. Topic and Payload alias the frame.
func DecodePublish(f Frame) (Publish, error) {
	p := Publish{QoS: f.Flags >> 1 & 3, Retain: f.Flags&flagRetain != 0, Dup: f.Flags&flagDup != 0}
	topic, rest, ok := cutField(f.Body)
	if !ok {
		return Publish{}, malformed(TypePublish, "topic name runs past the end")
	}
	if p.QoS > 0 {
		if len(rest) < 2 {
			return Publish{}, malformed(TypePublish, "packet identifier is missing")
		}
		p.ID, rest = binary.BigEndian.Uint16(rest), rest[2:]
	}
	if err := p.checkDelivery(); err != nil {
		return Publish{}, err
	}
	if err := checkTopic(TypePublish, topic); err != nil {
		return Publish{}, err
	}
	p.Topic, p.Payload = topic, rest
	return p, nil
}

func (p *Publish) checkDelivery() error {
	switch {
	case p.QoS > maxQoS:
		return malformed(TypePublish, "QoS is %d", p.QoS) // [MQTT-3.3.1-4]
	case p.QoS == 0 && p.Dup:
		return malformed(TypePublish, "DUP is set at QoS 0") // [MQTT-3.3.1-2]
	case p.QoS > 0 && p.ID == 0:
		return zeroID(TypePublish)
	}
	return nil
}

// Append appends the packet to dst, which is returned unchanged with an error.
func (p Publish) Append(dst []byte) ([]byte, error) {
	dst, err := p.appendHead(dst)
	if err != nil {
		return dst, err
	}
	return append(dst, p.Payload...), nil
}

// AppendHead is Append without the payload, which the caller must send next.
func (p Publish) AppendHead(dst []byte) ([]byte, error) { return p.appendHead(dst) }

func (p *Publish) appendHead(dst []byte) ([]byte, error) {
	if err := p.checkDelivery(); err != nil {
		return dst, err
	}
	if len(p.Topic) > MaxStringLength {
		return dst, tooLarge(TypePublish, "topic name", len(p.Topic), MaxStringLength)
	}
	first, length := byte(TypePublish)<<4|p.QoS<<1, 2+len(p.Topic)+len(p.Payload)
	if p.QoS > 0 {
		length += 2
	}
	if length > MaxRemainingLength {
		return dst, tooLarge(TypePublish, "remaining length", length, MaxRemainingLength)
	}
	if p.Retain {
		first |= flagRetain
	}
	if p.Dup {
		first |= flagDup
	}
	dst = binary.AppendUvarint(append(dst, first), uint64(length))
	dst = append(binary.BigEndian.AppendUint16(dst, uint16(len(p.Topic))), p.Topic...)
	if p.QoS > 0 {
		dst = binary.BigEndian.AppendUint16(dst, p.ID)
	}
	return dst, nil
}

// cutField splits a field with a two-byte length from the start of b.
func cutField(b []byte) (field, rest []byte, ok bool) {
	if len(b) < 2 {
		return nil, nil, false
	}
	end := 2 + int(binary.BigEndian.Uint16(b))
	if end > len(b) {
		return nil, nil, false
	}
	return b[2:end:end], b[end:], true
}
