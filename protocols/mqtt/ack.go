package mqtt

import "encoding/binary"

// Puback answers a PUBLISH at QoS 1 (3.4).
type Puback struct{ ID uint16 }

// DecodePuback decodes the frame of type TypePuback.
func DecodePuback(f Frame) (Puback, error) {
	id, err := decodeID(f)
	return Puback{id}, err
}

// Append appends the packet to dst.
func (p Puback) Append(dst []byte) []byte { return appendID(dst, TypePuback, p.ID) }

// Pubrec answers a PUBLISH at QoS 2 (3.5).
type Pubrec struct{ ID uint16 }

// DecodePubrec decodes the frame of type TypePubrec.
func DecodePubrec(f Frame) (Pubrec, error) {
	id, err := decodeID(f)
	return Pubrec{id}, err
}

// Append appends the packet to dst.
func (p Pubrec) Append(dst []byte) []byte { return appendID(dst, TypePubrec, p.ID) }

// Pubrel answers a PUBREC (3.6).
type Pubrel struct{ ID uint16 }

// DecodePubrel decodes the frame of type TypePubrel.
func DecodePubrel(f Frame) (Pubrel, error) {
	id, err := decodeID(f)
	return Pubrel{id}, err
}

// Append appends the packet to dst.
func (p Pubrel) Append(dst []byte) []byte { return appendID(dst, TypePubrel, p.ID) }

// Pubcomp answers a PUBREL (3.7).
type Pubcomp struct{ ID uint16 }

// DecodePubcomp decodes the frame of type TypePubcomp.
func DecodePubcomp(f Frame) (Pubcomp, error) {
	id, err := decodeID(f)
	return Pubcomp{id}, err
}

// Append appends the packet to dst.
func (p Pubcomp) Append(dst []byte) []byte { return appendID(dst, TypePubcomp, p.ID) }

// Unsuback answers an UNSUBSCRIBE (3.11).
type Unsuback struct{ ID uint16 }

// DecodeUnsuback decodes the frame of type TypeUnsuback.
func DecodeUnsuback(f Frame) (Unsuback, error) {
	id, err := decodeID(f)
	return Unsuback{id}, err
}

// Append appends the packet to dst.
func (p Unsuback) Append(dst []byte) []byte { return appendID(dst, TypeUnsuback, p.ID) }

// decodeID reads the packet identifier at the start of a body.
func decodeID(f Frame) (uint16, error) {
	if len(f.Body) < 2 {
		return 0, malformed(f.Type, "packet identifier is missing")
	}
	id := binary.BigEndian.Uint16(f.Body)
	if id == 0 {
		return 0, zeroID(f.Type)
	}
	return id, nil
}

func appendID(dst []byte, t Type, id uint16) []byte {
	return append(dst, t.firstByte(), 2, byte(id>>8), byte(id))
}
