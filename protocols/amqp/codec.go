package amqp

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/warrenmq/warren/internal/alias"
)

// codec moves fields between a struct and the wire (section 4.2.5), in either
// direction, so that a struct lists its fields once. Decoded strings and tables
// alias buf. A failure is remembered and reported once, at the end.
type codec struct {
	buf       []byte
	pos       int // the next byte to decode
	encoding  bool
	truncated bool
	badTable  error

	// Consecutive bits share an octet, lowest first.
	bitsEnd int  // the offset just after that octet
	bitMask byte // its next free bit, or zero
}

// complete reports whether decoding succeeded and used all of buf.
func (c *codec) complete() bool {
	return !c.truncated && c.badTable == nil && c.pos == len(c.buf)
}

// failure explains why decoding is not complete.
func (c *codec) failure(what string) error {
	switch {
	case c.badTable != nil:
		return c.badTable
	case c.truncated:
		return Errorf(FrameError, "%s is cut short", what)
	default:
		return Errorf(FrameError, "%s has %d bytes too many", what, len(c.buf)-c.pos)
	}
}

// take consumes n bytes, or returns nil if there are fewer.
func (c *codec) take(n uint32) []byte {
	rest := c.buf[c.pos:]
	if uint64(n) > uint64(len(rest)) {
		c.truncated = true
		return nil
	}
	c.pos += int(n)
	return rest[:n:n]
}

func (c *codec) octet(v *uint8) {
	if c.encoding {
		c.buf = append(c.buf, *v)
	} else if b := c.take(1); b != nil {
		*v = b[0]
	}
}

func (c *codec) short(v *uint16) {
	if c.encoding {
		c.buf = binary.BigEndian.AppendUint16(c.buf, *v)
	} else if b := c.take(2); b != nil {
		*v = binary.BigEndian.Uint16(b)
	}
}

func (c *codec) long(v *uint32) {
	if c.encoding {
		c.buf = binary.BigEndian.AppendUint32(c.buf, *v)
	} else if b := c.take(4); b != nil {
		*v = binary.BigEndian.Uint32(b)
	}
}

func (c *codec) longLong(v *uint64) {
	if c.encoding {
		c.buf = binary.BigEndian.AppendUint64(c.buf, *v)
	} else if b := c.take(8); b != nil {
		*v = binary.BigEndian.Uint64(b)
	}
}

func (c *codec) bit(v *bool) {
	if c.encoding {
		if c.bitMask == 0 || c.bitsEnd != len(c.buf) {
			c.buf = append(c.buf, 0)
			c.bitsEnd, c.bitMask = len(c.buf), 1
		}
		c.buf[c.bitsEnd-1] |= bitIf(*v, c.bitMask)
	} else {
		if c.bitMask == 0 || c.bitsEnd != c.pos {
			if c.take(1) == nil {
				return
			}
			c.bitsEnd, c.bitMask = c.pos, 1
		}
		*v = c.buf[c.bitsEnd-1]&c.bitMask != 0
	}
	c.bitMask <<= 1
}

func (c *codec) shortString(v *string) {
	if c.encoding {
		c.buf = appendShortString(c.buf, *v)
	} else if n := c.take(1); n != nil {
		*v = alias.String(c.take(uint32(n[0])))
	}
}

func (c *codec) longString(v *string) {
	if c.encoding {
		c.buf = appendLong(c.buf, *v)
	} else {
		*v = alias.String(c.takeLong())
	}
}

func (c *codec) table(v *Table) {
	if c.encoding {
		c.buf = appendLong(c.buf, *v)
	} else if b := c.takeLong(); len(b) > 0 {
		*v = b
		if err := v.Validate(); err != nil {
			c.badTable = err
		}
	}
}

func (c *codec) takeLong() []byte {
	var n uint32
	c.long(&n)
	return c.take(n)
}

func appendLong[T ~string | ~[]byte](dst []byte, v T) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(v))), v...)
}

func appendShortString(dst []byte, s string) []byte {
	if len(s) > MaxShortString {
		s = cutShort(s)
	}
	return append(append(dst, byte(len(s))), s...)
}

// cutShort keeps whole characters, because some clients fail on broken UTF-8.
func cutShort(s string) string {
	n := MaxShortString
	for n > MaxShortString-(utf8.UTFMax-1) && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

func bitIf(set bool, mask byte) byte {
	if set {
		return mask
	}
	return 0
}
