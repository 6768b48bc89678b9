package message

// growthFactor bounds what a Builder allocates by what has arrived, so that
// announcing a large body costs nothing.
const growthFactor = 16

// Builder assembles a message whose body arrives in pieces. It can be reused.
type Builder struct {
	envelope []byte
	data     []byte
	missing  int
}

// Begin starts a message with a copy of e and a body of bodySize bytes.
func (b *Builder) Begin(e *Envelope, bodySize int) {
	b.envelope, b.data, b.missing = e.appendTo(b.envelope[:0]), nil, bodySize
}

// Missing is how many bytes of the body are still to come.
func (b *Builder) Missing() int { return b.missing }

// Append adds a piece of at most Missing bytes. It returns the message once
// the body is complete, and nil until then.
func (b *Builder) Append(piece []byte) *Message {
	if len(piece) > cap(b.data)-len(b.data) || b.data == nil {
		arrived := b.data
		if arrived == nil {
			arrived = b.envelope
		}
		size := min(len(arrived)+b.missing, growthFactor*(len(arrived)+len(piece)))
		b.data = append(make([]byte, 0, size), arrived...)
	}
	b.data = append(b.data, piece...)
	if b.missing -= len(piece); b.missing > 0 {
		return nil
	}
	m := &Message{data: b.data}
	b.data = nil
	return m
}

// Held is how much memory the unfinished message takes.
func (b *Builder) Held() int { return cap(b.data) }
