package mqtt

import (
	"encoding/binary"
	"math/bits"
)

const (
	maxVarintBytes = 4
	maxVarint      = 1<<(7*maxVarintBytes) - 1
)

// readVarint reads a Variable Byte Integer (1.5.5). The width is 0 if b ends too
// soon, and negative if the number is too long or padded [MQTT-1.5.5-1].
func readVarint(b []byte) (n, width int) {
	for i, c := range b {
		n |= int(c&0x7f) << (7 * i)
		switch {
		case c < 0x80 && (c != 0 || i == 0):
			return n, i + 1
		case c == 0 || i == maxVarintBytes-1:
			return 0, -1
		}
	}
	return 0, 0
}

func appendVarint(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

func varintSize(n int) int { return (bits.Len(uint(n|1)) + 6) / 7 }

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

func appendField(dst, field []byte) []byte {
	return append(binary.BigEndian.AppendUint16(dst, uint16(len(field))), field...)
}

// cutID splits a packet identifier from the start of b.
func cutID(t Type, b []byte) (id uint16, rest []byte, err error) {
	if len(b) < 2 {
		return 0, nil, malformed(t, "packet identifier is missing")
	}
	if id = binary.BigEndian.Uint16(b); id == 0 {
		return 0, nil, violation(t, "packet identifier is zero") // [MQTT-2.2.1-3]
	}
	return id, b[2:], nil
}

// checkEnd refuses a packet that has bytes left after its last field.
func checkEnd(t Type, left int) error {
	if left != 0 {
		return malformed(t, "%d bytes follow the last field", left)
	}
	return nil
}
