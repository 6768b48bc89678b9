package mqtt

// Ack is a PUBACK, PUBREC, PUBREL or PUBCOMP (3.4 to 3.7).
type Ack struct {
	Type   Type
	ID     uint16
	Reason Reason // ignored below V5
}

// DecodeAck decodes a frame of any of the four types. Properties are validated and dropped.
func DecodeAck(f Frame) (Ack, error) {
	id, rest, err := cutID(f.Type, f.Body)
	if err != nil {
		return Ack{}, err
	}
	a := Ack{Type: f.Type, ID: id}
	if len(rest) > 0 {
		a.Reason, _, err = decodeOutcome(f.Type, rest)
	}
	return a, err
}

// Append appends the packet to dst in its shortest form.
func (a Ack) Append(dst []byte, v Version) []byte {
	if v != V5 || a.Reason == Success {
		return append(dst, a.Type.firstByte(), 2, byte(a.ID>>8), byte(a.ID))
	}
	return append(dst, a.Type.firstByte(), 3, byte(a.ID>>8), byte(a.ID), a.Reason.code(a.Type))
}

// decodeOutcome decodes the end of an Ack or a DISCONNECT: a reason code, and
// then properties, which may be left out (3.4.2.2.1, 3.14.2.2.1).
func decodeOutcome(t Type, b []byte) (Reason, Properties, error) {
	reason := Reason(b[0])
	if err := reason.check(t); err != nil || len(b) == 1 {
		return reason, nil, err
	}
	ps, rest, err := cutProperties(t, t.place(), b[1:])
	if err != nil {
		return 0, nil, err
	}
	return reason, ps, checkEnd(t, len(rest))
}
