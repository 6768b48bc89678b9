package mqtt

import (
	"bytes"
	"errors"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"
)

var samplePublish = Publish{Topic: []byte("factory/line-7/sensor-12/temperature"), Payload: make([]byte, 16), QoS: 1, ID: 7}

func TestPublishAndPubackDoNotAllocate(t *testing.T) {
	buf := make([]byte, 0, 256)
	allocs := testing.AllocsPerRun(100, func() {
		wire, errAppend := samplePublish.Append(buf)
		wire = Puback{7}.Append(wire)
		first, size, errFirst := ParseFrame(wire, 256)
		_, errPublish := DecodePublish(first)
		second, _, errSecond := ParseFrame(wire[size:], 256)
		_, errPuback := DecodePuback(second)
		if err := errors.Join(errAppend, errFirst, errPublish, errSecond, errPuback); err != nil {
			t.Fatal(err)
		}
		if _, _, err := ParseFrame(wire[:5], 256); !errors.Is(err, ErrIncomplete) {
			t.Fatal(err)
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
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
	wire, _ := samplePublish.Append(nil)
	out, topic := make([]byte, 0, 256), string(samplePublish.Topic)
	run(b, "decode/direct", func() error {
		f, _, _ := ParseFrame(wire, 256)
		_, err := DecodePublish(f)
		return err
	})
	run(b, "decode/mochi", func() error {
		f, _, _ := ParseFrame(wire, 256)
		pk := packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Publish, Qos: 1}}
		if err := pk.PublishDecode(f.Body); err != nil {
			return err
		}
		if code := pk.PublishValidate(0); code.Code != 0 {
			return code
		}
		return nil
	})
	run(b, "append/direct", func() (err error) {
		out, err = samplePublish.Append(out[:0])
		return err
	})
	var buf bytes.Buffer
	run(b, "append/mochi", func() error {
		buf.Reset()
		pk := packets.Packet{
			FixedHeader: packets.FixedHeader{Type: packets.Publish, Qos: 1},
			TopicName:   topic, Payload: samplePublish.Payload, PacketID: 7,
		}
		return pk.PublishEncode(&buf)
	})
}

func BenchmarkPuback(b *testing.B) {
	wire, out := Puback{7}.Append(nil), make([]byte, 0, 4)
	run(b, "decode/direct", func() error {
		f, _, _ := ParseFrame(wire, 256)
		_, err := DecodePuback(f)
		return err
	})
	run(b, "decode/mochi", func() error {
		f, _, _ := ParseFrame(wire, 256)
		var pk packets.Packet
		return pk.PubackDecode(f.Body)
	})
	run(b, "append/direct", func() error {
		out = Puback{7}.Append(out[:0])
		return nil
	})
	var buf bytes.Buffer
	run(b, "append/mochi", func() error {
		buf.Reset()
		pk := packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Puback}, PacketID: 7}
		return pk.PubackEncode(&buf)
	})
}
