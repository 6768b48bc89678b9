package mqtt

// Disconnect ends a connection (3.14). Below V5 it has no fields, and only a client sends it.
type Disconnect struct {
	Reason           Reason
	SessionExpiry    uint32
	HasSessionExpiry bool
	ReasonString     string // Append makes it legal and cuts it to 1 KiB
}

// DecodeDisconnect decodes a DISCONNECT frame.
func DecodeDisconnect(f Frame) (Disconnect, error) {
	if len(f.Body) == 0 {
		return Disconnect{}, nil
	}
	reason, ps, err := decodeOutcome(TypeDisconnect, f.Body)
	if err != nil {
		return Disconnect{}, err
	}
	d := Disconnect{Reason: reason}
	for p := range ps.All() {
		switch p.ID {
		case SessionExpiry:
			d.SessionExpiry, d.HasSessionExpiry = p.Number, true
		case ReasonString:
			d.ReasonString = string(p.Value)
		}
	}
	return d, nil
}

// Append appends the packet to dst.
func (d Disconnect) Append(dst []byte, v Version) []byte {
	dst = append(dst, TypeDisconnect.firstByte())
	if v != V5 || d == (Disconnect{}) {
		return append(dst, 0)
	}
	var ps Properties
	if d.HasSessionExpiry {
		ps = ps.AppendNumber(SessionExpiry, d.SessionExpiry)
	}
	if d.ReasonString != "" {
		ps = ps.AppendBytes(ReasonString, reasonText(d.ReasonString))
	}
	// An empty block is written too, because some decoders miss a reason code without one.
	body := ps.appendTo([]byte{d.Reason.code(TypeDisconnect)})
	return append(appendVarint(dst, len(body)), body...)
}

// Pingreq asks whether the server is alive (3.12).
type Pingreq struct{}

// Append appends the packet to dst.
func (Pingreq) Append(dst []byte) []byte { return append(dst, TypePingreq.firstByte(), 0) }

// Pingresp answers a PINGREQ (3.13).
type Pingresp struct{}

// Append appends the packet to dst.
func (Pingresp) Append(dst []byte) []byte { return append(dst, TypePingresp.firstByte(), 0) }
