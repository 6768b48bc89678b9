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
	Topic      []byte
	Payload    []byte
	Properties Properties // ignored below V5
	ID         uint16     // absent at QoS 0
	QoS        byte
	Retain     bool
	Dup        bool
}

// DecodePublish decodes a PUBLISH frame, which the result aliases. The topic is
// not checked at all, and may be empty.
func DecodePublish(f Frame) (p Publish, err error) {
	p.QoS, p.Retain, p.Dup = f.Flags>>1&3, f.Flags&flagRetain != 0, f.Flags&flagDup != 0
	topic, rest, ok := cutField(f.Body)
	switch {
	case p.QoS > maxQoS:
		err = malformed(TypePublish, "QoS is %d", p.QoS) // [MQTT-3.3.1-4]
	case !ok:
		err = malformed(TypePublish, "topic name runs past the end")
	case p.QoS > 0:
		p.ID, rest, err = cutID(TypePublish, rest)
	case p.Dup:
		err = violation(TypePublish, "DUP is set at QoS 0") // [MQTT-3.3.1-2]
	}
	if err == nil && f.Version == V5 {
		p.Properties, rest, err = cutProperties(TypePublish, inPublish, rest)
	}
	if err != nil {
		return Publish{}, err
	}
	p.Topic, p.Payload = topic, rest
	return p, nil
}

// Size returns the size of the whole packet, which may be over MaxPacketSize.
func (p *Publish) Size(v Version) int {
	length := p.remainingLength(v)
	return 1 + varintSize(length) + length
}

func (p *Publish) remainingLength(v Version) int {
	length := 2 + len(p.Topic) + len(p.Payload)
	if p.QoS > 0 {
		length += 2
	}
	if v == V5 {
		length += varintSize(len(p.Properties)) + len(p.Properties)
	}
	return length
}

// Append appends the packet to dst. Its Size must be at most MaxPacketSize.
func (p *Publish) Append(dst []byte, v Version) []byte {
	return append(p.AppendHead(dst, v), p.Payload...)
}

// AppendHead is Append without the payload, which the caller must send next.
func (p *Publish) AppendHead(dst []byte, v Version) []byte {
	first := byte(TypePublish)<<4 | p.QoS<<1
	if p.Retain {
		first |= flagRetain
	}
	if p.Dup {
		first |= flagDup
	}
	dst = appendField(appendVarint(append(dst, first), p.remainingLength(v)), p.Topic)
	if p.QoS > 0 {
		dst = binary.BigEndian.AppendUint16(dst, p.ID)
	}
	if v == V5 {
		dst = p.Properties.appendTo(dst)
	}
	return dst
}
