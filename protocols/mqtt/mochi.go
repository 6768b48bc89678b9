package mqtt

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mochi-mqtt/server/v2/packets"
)

// mochiPacket starts a packet for mochi to encode or decode. The strings and
// slices that mochi decodes alias its input, so callers copy what they keep.
func mochiPacket(t Type, v Version) packets.Packet {
	return packets.Packet{
		FixedHeader:     packets.FixedHeader{Type: byte(t), Qos: shapes[t].flags >> 1},
		ProtocolVersion: byte(v),
	}
}

// takeProperties validates and returns the property block at the given offset of
// a V5 frame, and leaves an empty block in its place, without changing the input.
// So mochi, which accepts repeats, overruns and padding, never reads a property.
func (f *Frame) takeProperties(at int, place places) (Properties, error) {
	if f.Version != V5 {
		return nil, nil
	}
	ps, rest, err := cutProperties(f.Type, place, f.Body[min(at, len(f.Body)):])
	if err == nil && ps != nil {
		f.Body = slices.Concat(f.Body[:at], []byte{0}, rest)
	}
	return ps, err
}

// mochiError gives an error from one of mochi's decoders its type.
func mochiError(t Type, err error) error {
	if err == nil {
		return nil
	}
	return malformed(t, "cannot decode: %s", strings.ReplaceAll(err.Error(), "malformed packet: ", ""))
}

// mochiAppend runs one of mochi's encoders, which fail only for a packet identifier of zero.
func mochiAppend(dst []byte, encode func(*bytes.Buffer) error) []byte {
	buf := bytes.NewBuffer(dst)
	if err := encode(buf); err != nil {
		panic(err)
	}
	return buf.Bytes()
}
