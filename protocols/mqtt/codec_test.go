package mqtt

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"
)

const connectStart = "\x00\x04MQTT\x04"

var validPackets = []struct {
	name   string
	wire   string
	packet any
}{
	{"bare CONNECT", "\x10\x0c" + connectStart + "\x02\x00\x3c\x00\x00", Connect{Version: V311, CleanSession: true, KeepAlive: 60}},
	{"full CONNECT", "\x10\x1a" + connectStart + "\xec\x01\x02\x00\x01c\x00\x01t\x00\x02\x00\xff\x00\x01u\x00\x01\xfe", Connect{
		Version: V311, ClientID: "c", KeepAlive: 258, Will: &Will{Topic: "t", Payload: []byte{0, 0xff}, QoS: 1, Retain: true},
		HasUsername: true, Username: "u", HasPassword: true, Password: "\xfe",
	}},
	{"empty will payload", "\x10\x11" + connectStart + "\x04\x00\x00\x00\x00\x00\x01t\x00\x00", Connect{Version: V311, Will: &Will{Topic: "t", Payload: []byte{}}}},
	{"empty credentials", "\x10\x10" + connectStart + "\xc0\x00\x00\x00\x00\x00\x00\x00\x00", Connect{Version: V311, HasUsername: true, HasPassword: true}},
	{"CONNACK", "\x20\x02\x01\x00", Connack{SessionPresent: true}},
	{"CONNACK refusal", "\x20\x02\x00\x01", Connack{Code: RefusedProtocolVersion}},
	{"PUBLISH QoS 0", "\x30\x07\x00\x03a/bhi", Publish{Topic: []byte("a/b"), Payload: []byte("hi")}},
	{"PUBLISH with every flag", "\x3d\x06\x00\x02é\x01\x02", Publish{Topic: []byte("é"), Payload: []byte{}, ID: 258, QoS: 2, Retain: true, Dup: true}},
	{"PUBLISH of 128 bytes", "\x32\x80\x01\x00\x01t\x00\x01" + strings.Repeat("x", 123), Publish{Topic: []byte("t"), Payload: bytes.Repeat([]byte("x"), 123), ID: 1, QoS: 1}},
	{"PUBACK", "\x40\x02\x01\x02", Puback{258}},
	{"PUBREC", "\x50\x02\x01\x02", Pubrec{258}},
	{"PUBREL", "\x62\x02\x01\x02", Pubrel{258}},
	{"PUBCOMP", "\x70\x02\x01\x02", Pubcomp{258}},
	{"SUBSCRIBE", "\x82\x0c\x00\x07\x00\x03a/+\x01\x00\x01#\x02", Subscribe{7, []Subscription{{"a/+", 1}, {"#", 2}}}},
	{"SUBACK", "\x90\x04\x00\x07\x01\x80", Suback{7, []byte{1, SubackFailure}}},
	{"UNSUBSCRIBE", "\xa2\x08\x00\x07\x00\x01a\x00\x01#", Unsubscribe{7, []string{"a", "#"}}},
	{"UNSUBACK", "\xb0\x02\x00\x07", Unsuback{7}},
	{"PINGREQ", "\xc0\x00", Pingreq{}},
	{"PINGRESP", "\xd0\x00", Pingresp{}},
	{"DISCONNECT", "\xe0\x00", Disconnect{}},
}

var invalidPackets = []struct {
	wire  string
	kind  error
	cause string
}{
	{"\x00", ErrMalformed, "reserved"},
	{"\xf0", ErrMalformed, "reserved"},
	{"\x11", ErrMalformed, "reserved flags"},
	{"\x60", ErrMalformed, "reserved flags"},
	{"\x80", ErrMalformed, "reserved flags"},
	{"\xc0\x80\x00", ErrMalformed, "padded"},
	{"\x30\x80\x80\x80\x80", ErrMalformed, "four bytes"},
	{"\xc0\x01", ErrMalformed, "length is 1, not 0"},
	{"\x40\x03", ErrMalformed, "length is 3, not 2"},
	{"\x30\xff\xff\xff\x7f", ErrTooLarge, "268435455 bytes"},
	{"\x82\x81\x80\x20", ErrTooLarge, "limit of 524288"},
	{"\x10\x00", ErrMalformed, "protocol name"},
	{"\x10\x07\x00\x04HTTP\x04", ErrMalformed, `"HTTP"`},
	{"\x10\x07" + connectStart, ErrMalformed, "flags"},
	{"\x10\x0c" + connectStart + "\x03\x00\x00\x00\x00", ErrMalformed, "reserved flag"},
	{"\x10\x0c" + connectStart + "\x08\x00\x00\x00\x00", ErrMalformed, "without a will"},
	{"\x10\x0c" + connectStart + "\x20\x00\x00\x00\x00", ErrMalformed, "without a will"},
	{"\x10\x11" + connectStart + "\x1c\x00\x00\x00\x00\x00\x01t\x00\x00", ErrMalformed, "will QoS is 3"},
	{"\x10\x11" + connectStart + "\x04\x00\x00\x00\x00\x00\x01#\x00\x00", ErrInvalidTopic, "wildcard"},
	{"\x10\x0e" + connectStart + "\x40\x00\x00\x00\x00\x00\x00", ErrMalformed, "no user name"},
	{"\x10\x0f" + connectStart + "\x80\x00\x00\x00\x00\x00\x01\xff", ErrMalformed, "user name is not UTF-8"},
	{"\x10\x0d" + connectStart + "\x02\x00\x00\x00\x01\x00", ErrMalformed, "client identifier"},
	{"\x10\x0e" + connectStart + "\x02\x00\x00\x00\x00xx", ErrMalformed, "2 bytes follow"},
	{"\x20\x02\x02\x00", ErrMalformed, "reserved"},
	{"\x20\x02\x00\x06", ErrMalformed, "return code 6"},
	{"\x20\x02\x01\x05", ErrMalformed, "session present"},
	{"\x30\x03\x00\x02t", ErrMalformed, "past the end"},
	{"\x32\x04\x00\x01t\x01", ErrMalformed, "identifier is missing"},
	{"\x32\x05\x00\x01t\x00\x00", ErrMalformed, "identifier is zero"},
	{"\x36\x05\x00\x01t\x00\x01", ErrMalformed, "QoS is 3"},
	{"\x38\x03\x00\x01t", ErrMalformed, "DUP"},
	{"\x30\x02\x00\x00", ErrInvalidTopic, "empty"},
	{"\x30\x03\x00\x01+", ErrInvalidTopic, "wildcard"},
	{"\x40\x02\x00\x00", ErrMalformed, "identifier is zero"},
	{"\x82\x02\x00\x01", ErrMalformed, "no topic filter"},
	{"\x82\x06\x00\x00\x00\x01a\x00", ErrMalformed, "identifier is zero"},
	{"\x82\x05\x00\x01\x00\x01a", ErrMalformed, "qos"},
	{"\x82\x06\x00\x01\x00\x01a\x04", ErrMalformed, "qos"},
	{"\x82\x07\x00\x01\x00\x02a#\x00", ErrInvalidFilter, "whole level"},
	{"\x90\x02\x00\x01", ErrMalformed, "no return code"},
	{"\x90\x03\x00\x01\x03", ErrMalformed, "reserved"},
	{"\xa2\x02\x00\x01", ErrMalformed, "no topic filter"},
	{"\xa2\x06\x00\x01\x00\x01ax", ErrMalformed, "topic"},
}

func boxed[P any](decode func(Frame) (P, error)) func(Frame) (any, error) {
	return func(f Frame) (any, error) { return decode(f) }
}

func bodiless(packet any) func(Frame) (any, error) {
	return func(Frame) (any, error) { return packet, nil }
}

var decoders = map[Type]func(Frame) (any, error){
	TypeConnect: boxed(DecodeConnect), TypeConnack: boxed(DecodeConnack),
	TypePublish: boxed(DecodePublish), TypePuback: boxed(DecodePuback),
	TypePubrec: boxed(DecodePubrec), TypePubrel: boxed(DecodePubrel), TypePubcomp: boxed(DecodePubcomp),
	TypeSubscribe: boxed(DecodeSubscribe), TypeSuback: boxed(DecodeSuback),
	TypeUnsubscribe: boxed(DecodeUnsubscribe), TypeUnsuback: boxed(DecodeUnsuback),
	TypePingreq: bodiless(Pingreq{}), TypePingresp: bodiless(Pingresp{}), TypeDisconnect: bodiless(Disconnect{}),
}

func decode(b []byte) (packet any, size int, err error) {
	f, size, err := ParseFrame(b, 1<<20)
	if err != nil {
		return nil, size, err
	}
	packet, err = decoders[f.Type](f)
	return packet, size, err
}

func encode(dst []byte, packet any) ([]byte, error) {
	if p, ok := packet.(interface{ Append([]byte) []byte }); ok {
		return p.Append(dst), nil
	}
	return packet.(interface{ Append([]byte) ([]byte, error) }).Append(dst)
}

func TestExactBytes(t *testing.T) {
	for _, c := range validPackets {
		t.Run(c.name, func(t *testing.T) {
			if got, err := encode([]byte("before"), c.packet); err != nil || string(got) != "before"+c.wire {
				t.Errorf("appended %q, %v; want %q", got, err, c.wire)
			}
			got, size, err := decode([]byte(c.wire + "after"))
			if err != nil || size != len(c.wire) || !reflect.DeepEqual(got, c.packet) {
				t.Errorf("decoded %+v of %d bytes, %v; want %+v", got, size, err, c.packet)
			}
		})
	}
}

func TestInvalidPacketsNameTheCause(t *testing.T) {
	for _, c := range invalidPackets {
		_, _, err := decode([]byte(c.wire))
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%q: got %v, want %v with %q", c.wire, err, c.kind, c.cause)
		}
	}
}

func TestIncompleteTellsTheSizeNeeded(t *testing.T) {
	wire := []byte("\x30\x80\x01\x00\x01t" + strings.Repeat("x", 125))
	for have, want := range map[int]int{0: 2, 1: 2, 2: 3, 3: 131, 130: 131} {
		if _, size, err := ParseFrame(wire[:have], 128); !errors.Is(err, ErrIncomplete) || size != want {
			t.Errorf("with %d bytes: needs %d, %v; want %d", have, size, err, want)
		}
	}
	if _, _, err := ParseFrame(wire[:3], 127); !errors.Is(err, ErrTooLarge) {
		t.Errorf("one byte over the limit: %v", err)
	}
}

func TestOtherProtocolLevelsAreRecognised(t *testing.T) {
	for wire, want := range map[string]Version{
		"\x10\x0f\x00\x06MQIsdp\x03\x02\x00\x00\x00\x01c":  V31,
		"\x10\x0d\x00\x04MQTT\x05\x02\x00\x00\x00\x00\x00": V5,
		"\x10\x07\x00\x04MQTT\x09":                         9,
	} {
		got, _, err := decode([]byte(wire))
		if !errors.Is(err, ErrUnsupportedVersion) || got.(Connect).Version != want {
			t.Errorf("%q: got %+v, %v", wire, got, err)
		}
	}
}

func TestOnlyPublishAliasesTheInput(t *testing.T) {
	for _, c := range validPackets {
		wire := []byte(c.wire)
		got, _, _ := decode(wire)
		clear(wire)
		if _, isPublish := got.(Publish); reflect.DeepEqual(got, c.packet) == isPublish {
			t.Errorf("%s after its input was cleared: %+v", c.name, got)
		}
	}
}

func TestAppendHeadLeavesOutOnlyThePayload(t *testing.T) {
	p := Publish{Topic: []byte("t"), Payload: make([]byte, 20000), QoS: 1, ID: 9}
	if got, err := p.AppendHead(nil); err != nil || string(got) != "\x32\xa5\x9c\x01\x00\x01t\x00\x09" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAppendRefusesWhatTheWireCannotExpress(t *testing.T) {
	long := strings.Repeat("x", MaxStringLength+1)
	for i, c := range []struct {
		packet any
		kind   error
	}{
		{Publish{Topic: []byte(long)}, ErrTooLarge},
		{Publish{Topic: []byte("t"), Payload: make([]byte, MaxRemainingLength-2)}, ErrTooLarge},
		{Publish{Topic: []byte("t"), QoS: 1}, ErrMalformed},
		{Connect{Username: long}, ErrTooLarge},
		{Connect{Password: "p"}, ErrMalformed},
		{Subscribe{1, []Subscription{{long, 0}}}, ErrInvalidFilter},
		{Subscribe{1, []Subscription{{"a", 3}}}, ErrMalformed},
		{Unsubscribe{ID: 1}, ErrMalformed},
		{Suback{Codes: []byte{0}}, ErrMalformed},
	} {
		if got, err := encode([]byte("before"), c.packet); !errors.Is(err, c.kind) || string(got) != "before" {
			t.Errorf("case %d: appended %.20q, %v; want %v", i, got, err, c.kind)
		}
	}
}

func TestTopicsAndFilters(t *testing.T) {
	for text, want := range map[string]struct{ topic, filter bool }{
		"a": {true, true}, "/": {true, true}, "a//b.c d": {true, true}, "$SYS/é": {true, true},
		"#": {false, true}, "+": {false, true}, "+/a/+/#": {false, true}, "é/#": {false, true},
		"": {}, "a#": {}, "a/+b": {}, "#/": {}, "#/a": {}, "++": {}, "a\x00": {}, "\xff": {}, "\xed\xa0\x80": {},
		strings.Repeat("x", MaxStringLength): {true, true}, strings.Repeat("x", MaxStringLength+1): {},
	} {
		if err := ValidateTopic(text); (err == nil) != want.topic {
			t.Errorf("topic %.20q: %v", text, err)
		}
		if err := ValidateFilter(text); (err == nil) != want.filter {
			t.Errorf("filter %.20q: %v", text, err)
		}
	}
}

// FuzzDecode relies on a valid packet having exactly one encoding: padding,
// trailing bytes or stray bits that got through would be missing on the way back.
func FuzzDecode(f *testing.F) {
	for _, c := range validPackets {
		f.Add([]byte(c.wire))
	}
	for _, c := range invalidPackets {
		f.Add([]byte(c.wire))
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		packet, size, err := decode(wire)
		switch {
		case errors.Is(err, ErrIncomplete):
			if size <= len(wire) {
				t.Fatalf("needs %d bytes but has %d", size, len(wire))
			}
		case err != nil:
			if _, ok := errors.AsType[*Error](err); !ok {
				t.Fatalf("untyped error %v", err)
			}
		default:
			if again, err := encode(nil, packet); err != nil || !bytes.Equal(again, wire[:size]) {
				t.Fatalf("%q became %+v, then %q, %v", wire[:size], packet, again, err)
			}
		}
	})
}
