package mqtt

import (
	"bytes"
	"errors"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"
)

var samplePublish = Publish{
	Topic: []byte("factory/line-7/sensor-12/temperature"), Payload: make([]byte, 16), QoS: 1, ID: 7,
	Properties: Properties(nil).AppendNumber(MessageExpiry, 60).AppendUser([]byte("unit"), []byte("°C")),
}

func TestHotPathDoesNotAllocate(t *testing.T) {
	buf := make([]byte, 0, 256)
	for _, v := range []Version{V311, V5} {
		allocs := testing.AllocsPerRun(100, func() {
			wire := Ack{TypePuback, 7, NoMatchingSubscribers}.Append(samplePublish.Append(buf, v), v)
			first, size, errFirst := ParseFrame(wire, v, 256)
			publish, errPublish := DecodePublish(first)
			second, _, errSecond := ParseFrame(wire[size:], v, 256)
			_, errAck := DecodeAck(second)
			if err := errors.Join(errFirst, errPublish, errSecond, errAck, CheckText(publish.Topic)); err != nil {
				t.Fatal(err)
			}
			for p := range publish.Properties.All() {
				wire = AppendText(wire, p.Value)
			}
			if _, _, err := ParseFrame(wire[:5], v, 256); !errors.Is(err, ErrIncomplete) {
				t.Fatal(err)
			}
		})
		if allocs != 0 {
			t.Errorf("%v: %v allocations", v, allocs)
		}
	}
}

func run(b *testing.B, name string, step func() error) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := step(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkPublish(b *testing.B) {
	header := packets.FixedHeader{Type: packets.Publish, Qos: 1}
	for _, v := range []Version{V311, V5} {
		wire, out := samplePublish.Append(nil, v), make([]byte, 0, 256)
		var decoded packets.Packet
		var buf bytes.Buffer
		mochiDecode := func() error {
			f, _, _ := ParseFrame(wire, v, 256)
			decoded = packets.Packet{FixedHeader: header, ProtocolVersion: byte(v)}
			return decoded.PublishDecode(f.Body)
		}
		if err := mochiDecode(); err != nil {
			b.Fatal(err)
		}
		run(b, v.String()+"/decode/direct", func() error {
			f, _, _ := ParseFrame(wire, v, 256)
			p, err := DecodePublish(f)
			if err != nil {
				return err
			}
			return CheckText(p.Topic) // as mochi does
		})
		run(b, v.String()+"/decode/mochi", mochiDecode)
		run(b, v.String()+"/append/direct", func() error {
			out = samplePublish.Append(out[:0], v)
			return nil
		})
		run(b, v.String()+"/append/mochi", func() error {
			buf.Reset()
			return decoded.PublishEncode(&buf)
		})
	}
}

func BenchmarkPuback(b *testing.B) {
	ack := Ack{Type: TypePuback, ID: 7}
	wire, out := ack.Append(nil, V311), make([]byte, 0, 4)
	run(b, "decode/direct", func() error {
		f, _, _ := ParseFrame(wire, V311, 256)
		_, err := DecodeAck(f)
		return err
	})
	run(b, "decode/mochi", func() error {
		f, _, _ := ParseFrame(wire, V311, 256)
		var pk packets.Packet
		return pk.PubackDecode(f.Body)
	})
	run(b, "append/direct", func() error {
		out = ack.Append(out[:0], V311)
		return nil
	})
	var buf bytes.Buffer
	run(b, "append/mochi", func() error {
		buf.Reset()
		pk := packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Puback}, PacketID: 7}
		return pk.PubackEncode(&buf)
	})
}
