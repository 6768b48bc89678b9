package message

import (
	"encoding/binary"
	"strings"
	"sync/atomic"
	"unsafe"
)

// Message is immutable, and shared by every queue that it reaches. Callers
// must not change the slices that its methods return.
//
// It is the start of a block in which its encoded form follows. So it takes one
// allocation, which the collector need not look into. Only seal may make one.
type Message struct {
	holders atomic.Int32
	// These are places in the encoded form.
	propertiesStart, bodyStart, end uint32
	header                          [headerSize]byte
}

const (
	encodedAt = int(unsafe.Offsetof(Message{}.header))
	// From largeBlock on, clearing a block costs as much as filling it.
	largeBlock = 32 << 10
)

// newBlock returns a block to which that many bytes of an encoded form can be appended.
func newBlock(size int) []byte {
	if size < largeBlock {
		return make([]byte, encodedAt, encodedAt+size)
	}
	// This is Go's one way to memory that it does not clear first. No byte is read before it is appended.
	var b strings.Builder
	b.Grow(encodedAt + size)
	b.Write(make([]byte, encodedAt))
	return unsafe.Slice(unsafe.StringData(b.String()), encodedAt+size)[:encodedAt]
}

// seal turns a block that has at least a header into its message. It returns nil
// if the block is shorter than that header says.
func seal(block []byte) *Message {
	_ = block[encodedAt+headerSize-1]
	m := (*Message)(unsafe.Pointer(unsafe.SliceData(block)))
	properties := m.keyEnd()
	if m.HasTopic() {
		properties += m.keySize()
	}
	body, end := properties+int(binary.LittleEndian.Uint32(m.header[4:])), len(block)-encodedAt
	if body > end {
		return nil
	}
	m.propertiesStart, m.bodyStart, m.end = uint32(properties), uint32(body), uint32(end)
	return m
}

// Encoded returns the stored form.
func (m *Message) Encoded() []byte { return unsafe.Slice(&m.header[0], m.end) }
