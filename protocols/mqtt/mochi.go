package mqtt

import (
	"bytes"

	"github.com/mochi-mqtt/server/v2/packets"
)

// mochiPacket starts a packet for mochi to encode or decode. The version is
// always 3.1.1, which keeps out its MQTT 5 paths: one of them can panic.
func mochiPacket(t Type) packets.Packet {
	return packets.Packet{
		FixedHeader:     packets.FixedHeader{Type: byte(t), Qos: shapes[t].flags >> 1},
		ProtocolVersion: byte(V311),
	}
}

// mochiDecode runs one of mochi's decoders on a copy of the body, because the
// strings that it returns alias their input.
func mochiDecode(f Frame, decode func([]byte) error) error {
	if err := decode(bytes.Clone(f.Body)); err != nil {
		return malformed(f.Type, "%v", err)
	}
	return nil
}

// mochiAppend runs one of mochi's encoders. They silently wrap the length of an
// overlong field, so callers check lengths first.
func mochiAppend(dst []byte, t Type, encode func(*bytes.Buffer) error) ([]byte, error) {
	buf := bytes.NewBuffer(dst)
	if err := encode(buf); err != nil {
		return dst, malformed(t, "%v", err)
	}
	return buf.Bytes(), nil
}
