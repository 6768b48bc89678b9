package message

// growthFactor bounds what a Builder allocates by what has arrived, so that
// announcing a large body costs nothing.
const growthFactor = 16

// Builder assembles a message whose body arrives in pieces. It can be reused.
type Builder struct {
	envelope []byte
	block    []byte
	missing  int
}

// Begin starts a message with a copy of e and a body of bodySize bytes.
func (b *Builder) Begin(e *Envelope, bodySize int) {
	b.envelope, b.block, b.missing = e.appendTo(b.envelope[:0]), nil, bodySize
}

// Missing is how many bytes of the body are still to come.
func (b *Builder) Missing() int { return b.missing }

// Append adds a piece of at most Missing bytes. It returns the message once
// the body is complete, and nil until then.
func (b *Builder) Append(piece []byte) *Message {
	if len(piece) > cap(b.block)-len(b.block) || b.block == nil {
		arrived := b.envelope
		if b.block != nil {
			arrived = b.block[encodedAt:]
		}
		size := min(len(arrived)+b.missing, growthFactor*(len(arrived)+len(piece)))
		b.block = append(newBlock(size), arrived...)
	}
	b.block = append(b.block, piece...)
	if b.missing -= len(piece); b.missing > 0 {
		return nil
	}
	m := seal(b.block)
	b.block = nil
	return m
}

// Held is how much memory the unfinished message takes.
func (b *Builder) Held() int { return cap(b.block) }
