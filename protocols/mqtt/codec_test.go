package mqtt

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func decode(b []byte, v Version) (packet any, size int, err error) {
	f, size, err := ParseFrame(b, v, 1<<20)
	if err != nil {
		return nil, size, err
	}
	switch f.Type {
	case TypeConnect:
		packet, err = DecodeConnect(f)
	case TypeConnack:
		packet, _, err = DecodeConnack(f)
	case TypePublish:
		var p Publish
		p, err = DecodePublish(f)
		packet = &p
	case TypePuback, TypePubrec, TypePubrel, TypePubcomp:
		packet, err = DecodeAck(f)
	case TypeSubscribe:
		packet, err = DecodeSubscribe(f)
	case TypeSuback:
		packet, err = DecodeSuback(f)
	case TypeUnsubscribe:
		packet, err = DecodeUnsubscribe(f)
	case TypeDisconnect:
		packet, err = DecodeDisconnect(f)
	case TypePingreq:
		packet = Pingreq{}
	case TypePingresp:
		packet = Pingresp{}
	default:
		packet = f.Type
	}
	return packet, size, err
}

func encode(dst []byte, packet any, v Version) []byte {
	if p, ok := packet.(interface{ Append([]byte) []byte }); ok {
		return p.Append(dst)
	}
	return packet.(interface{ Append([]byte, Version) []byte }).Append(dst, v)
}

func reasonOf(err error) Reason {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason
	}
	return Success
}

func TestExactBytes(t *testing.T) {
	for _, c := range validPackets {
		t.Run(c.name, func(t *testing.T) {
			if c.only != decodeOnly {
				if got := encode([]byte("before"), c.packet, c.version); string(got) != "before"+c.wire {
					t.Errorf("appended %q, want %q", got, c.wire)
				}
			}
			if c.only != appendOnly {
				got, size, err := decode([]byte(c.wire+"after"), c.version)
				if err != nil || size != len(c.wire) || !reflect.DeepEqual(got, c.packet) {
					t.Errorf("decoded %+v of %d bytes, %v; want %+v", got, size, err, c.packet)
				}
			}
		})
	}
}

func TestInvalidPacketsNameTheCause(t *testing.T) {
	for _, c := range slices.Concat(invalidPackets, mochiFaults) {
		_, _, err := decode([]byte(c.wire), c.version)
		if reasonOf(err) != c.reason || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%q: got %v, want %v with %q", c.wire, err, c.reason, c.cause)
		}
	}
}

func TestErrorText(t *testing.T) {
	_, _, fromPacket := decode([]byte("\x40\x02\x00\x00"), V5)
	for want, err := range map[string]error{
		"PUBACK: protocol error: packet identifier is zero": fromPacket,
		"quota exceeded: 5.0 and 3.1.1 and 3.1":             Errorf(QuotaExceeded, "%v and %v and %v", V5, V311, V31),
		"reason 0xFF: level 9":                              Errorf(0xff, "%v", Version(9)),
	} {
		if err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}

func TestIncompleteTellsTheSizeNeeded(t *testing.T) {
	wire := []byte("\x30\x80\x01\x00\x01t" + strings.Repeat("x", 125))
	for have, want := range map[int]int{0: 2, 1: 2, 2: 3, 3: 131, 130: 131} {
		if _, size, err := ParseFrame(wire[:have], V311, 131); !errors.Is(err, ErrIncomplete) || size != want {
			t.Errorf("with %d bytes: needs %d, %v; want %d", have, size, err, want)
		}
	}
}

// [MQTT-3.2.2-15]
func TestMaxPacketCountsTheFixedHeader(t *testing.T) {
	for _, c := range []struct {
		head    string
		version Version
		want    Reason
	}{
		{"\x30\x80\x01", V311, PacketTooLarge},
		{"\x30\x80\x01", V5, PacketTooLarge},
		{"\x82\x80\x01", V5, PacketTooLarge},
		{"\x82\x80\x01", V311, Success},
		{"\x10\x80\x01", 0, Success},
	} {
		if _, _, err := ParseFrame([]byte(c.head), c.version, 130); reasonOf(err) != c.want {
			t.Errorf("%q in %v: got %v, want %v", c.head, c.version, err, c.want)
		}
	}
}

func TestRefusedConnectTellsItsVersion(t *testing.T) {
	for wire, want := range map[string]Version{
		packet(0x10, start31): V31, packet(0x10, "\x00\x04MQTT\x84"): V311, connect5("\x21\x00\x00"): V5,
		packet(0x10, "\x00\x01x\x05"): V5, packet(0x10, "\x00\x04MQTT\x09"): 0, packet(0x10, "\x00\x04MQTT"): 0,
	} {
		if got, _, err := decode([]byte(wire), 0); err == nil || got != (Connect{Version: want}) {
			t.Errorf("%q: got %+v, %v", wire, got, err)
		}
	}
}

// The strings that mochi decodes alias its input.
func TestOnlyPublishAliasesTheInput(t *testing.T) {
	for _, c := range validPackets {
		if c.only == appendOnly {
			continue
		}
		wire := []byte(c.wire)
		got, _, _ := decode(wire, c.version)
		clear(wire)
		if _, isPublish := got.(*Publish); reflect.DeepEqual(got, c.packet) == isPublish {
			t.Errorf("%s after its input was cleared: %+v", c.name, got)
		}
	}
}

func TestConnackGivesAClientAllItsProperties(t *testing.T) {
	const properties = "\x21\x00\x14\x24\x01\x2a\x00"
	f, _, _ := ParseFrame([]byte(packet(0x20, "\x00\x00"+block(properties))), V5, 100)
	if _, got, err := DecodeConnack(f); err != nil || string(got) != properties {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSizeIsTheHeadAndThePayload(t *testing.T) {
	payload := make([]byte, 1<<21)
	for _, v := range []Version{V311, V5} {
		for _, boundary := range []int{1 << 7, 1 << 14, 1 << 21} {
			for n := boundary - 128; n <= boundary; n++ {
				p := Publish{Topic: []byte("t"), Payload: payload[:n], Properties: payload[:n%2*128], QoS: byte(n % 3), ID: 9}
				head := p.AppendHead(nil, v)
				_, declared, _ := ParseFrame(head, v, MaxPacketSize)
				if size := p.Size(v); size != len(head)+n || size != declared {
					t.Fatalf("%v with %d bytes: size %d, head %d, declared %d", v, n, size, len(head), declared)
				}
			}
		}
	}
	widest := Publish{Topic: payload[:MaxStringLength], Payload: payload, QoS: 1}
	if overhead := widest.Size(V311) - len(payload); overhead != MaxPublishOverhead {
		t.Errorf("the overhead is %d, want %d", overhead, MaxPublishOverhead)
	}
}

func TestPropertiesAreBuiltAndWalkedInOrder(t *testing.T) {
	want := []Property{
		{ID: PayloadFormat, Number: 1, Raw: []byte("\x01\x01")},
		{ID: TopicAlias, Number: 258, Raw: []byte("\x23\x01\x02")},
		{ID: MessageExpiry, Number: 1<<32 - 1, Raw: []byte("\x02\xff\xff\xff\xff")},
		{ID: SubscriptionID, Number: 128, Raw: []byte("\x0b\x80\x01")},
		{ID: CorrelationData, Value: []byte{0}, Raw: []byte("\x09\x00\x01\x00")},
		{ID: UserProperty, Name: []byte("k"), Value: []byte("v"), Raw: []byte(user)},
	}
	var ps Properties
	for _, p := range want[:4] {
		ps = ps.AppendNumber(p.ID, p.Number)
	}
	ps = ps.AppendBytes(CorrelationData, []byte{0}).AppendUser([]byte("k"), []byte("v"))
	if got := slices.Collect(ps.All()); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestText(t *testing.T) {
	for text, want := range map[string]struct {
		safe  string
		legal bool
	}{
		"":                        {"", true},
		"a ~é\ufeff\ufffd😀\u00a0": {"a ~é\ufeff\ufffd😀\u00a0", true}, // [MQTT-1.5.4-3]
		"a\tb\x7f\u009f":          {"a\ufffdb\ufffd\ufffd", true},
		"\ufdcf\ufdd0\ufdef\ufdf0\ufffe\U0010ffff": {"\ufdcf\ufffd\ufffd\ufdf0\ufffd\ufffd", true},
		"a\x00":         {"a\ufffd", false},             // [MQTT-1.5.4-2]
		"\xed\xa0\x80z": {"\ufffd\ufffd\ufffdz", false}, // [MQTT-1.5.4-1]
	} {
		if got := AppendText([]byte("\x00"), []byte(text)); string(got) != "\x00"+want.safe {
			t.Errorf("%q became %q, want %q", text, got[1:], want.safe)
		}
		if err := CheckText([]byte(text)); (reasonOf(err) != MalformedPacket) != want.legal {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// mochi would wrap the length of a string over 64 KiB.
func TestReasonStringsAreCutBetweenCharacters(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("x", 70_000):        strings.Repeat("x", 1024),
		strings.Repeat("€", 1000):          strings.Repeat("€", 341),
		strings.Repeat("\U0010ffff", 1000): strings.Repeat("\ufffd", 341),
	} {
		got, _, err := decode(Disconnect{ReasonString: text}.Append(nil, V5), V5)
		if err != nil || got != (Disconnect{ReasonString: want}) {
			t.Errorf("DISCONNECT with %.10q: got %+v, %v", text, got, err)
		}
		if wire := (Connack{ReasonString: text}).Append(nil, V5); !bytes.HasSuffix(wire, Properties(nil).AppendBytes(ReasonString, []byte(want))) {
			t.Errorf("CONNACK with %.10q: got %q", text, wire)
		}
	}
}

// [MQTT-4.7.1-1] [MQTT-4.7.1-2] [MQTT-4.7.3-1]
func TestValidateFilter(t *testing.T) {
	for want, filters := range map[Reason][]string{
		Success:            {"a", "/", "a//b.c d", "$SYS/é", "#", "+", "+/a/+/#", "é/#"},
		TopicFilterInvalid: {"", "a#", "a/+b", "#/", "#/a", "++"},
	} {
		for _, filter := range filters {
			if err := ValidateFilter(filter); reasonOf(err) != want {
				t.Errorf("%q: %v", filter, err)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range validPackets {
		f.Add([]byte(c.wire))
	}
	for _, c := range slices.Concat(invalidPackets, mochiFaults) {
		f.Add([]byte(c.wire))
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		before := bytes.Clone(wire)
		for _, v := range []Version{0, V31, V311, V5} {
			packet, size, err := decode(wire, v)
			switch {
			case !bytes.Equal(wire, before):
				t.Fatalf("%v changed its input", v)
			case errors.Is(err, ErrIncomplete):
				if size <= len(wire) {
					t.Fatalf("%v needs %d bytes but has %d", v, size, len(wire))
				}
			case err != nil:
				if !reasonOf(err).Failed() || !utf8.ValidString(err.Error()) {
					t.Fatalf("%v gave the error %q", v, err)
				}
			default:
				checkRoundTrip(t, packet, wire[:size], v)
			}
		}
	})
}

// checkRoundTrip wants the same bytes back where a packet has only one encoding,
// so that padding, trailing bytes or stray bits that got through would be missed.
func checkRoundTrip(t *testing.T, packet any, wire []byte, v Version) {
	exact := v == V311
	switch p := packet.(type) {
	case *Publish:
		exact = true
		var walked []byte
		for property := range p.Properties.All() {
			walked = append(walked, property.Raw...)
		}
		if p.Size(v) != len(wire) || !bytes.Equal(walked, p.Properties) {
			t.Fatalf("%v: %q has size %d and properties %q", v, wire, p.Size(v), walked)
		}
	case Connect:
		exact = p.Version == V311 && p.Will == nil && !p.Bridge
		packet = Connect{
			Version: p.Version, ClientID: p.ClientID, CleanStart: p.CleanStart, KeepAlive: p.KeepAlive,
			HasUsername: p.HasUsername, Username: p.Username, HasPassword: p.HasPassword, Password: p.Password,
			SessionExpiry: p.SessionExpiry, ReceiveMaximum: p.ReceiveMaximum,
		}
	case Connack:
		p.SessionPresent = p.SessionPresent && v != V31
		packet = p
	case Disconnect:
		p.ReasonString = string(reasonText(p.ReasonString))
		packet = p
	case Unsubscribe, Type:
		return // Nothing encodes these.
	}
	again := encode(nil, packet, v)
	got, _, err := decode(again, v)
	if err != nil || !reflect.DeepEqual(got, packet) || exact && !bytes.Equal(again, wire) {
		t.Fatalf("%v: %q became %+v, then %q, then %+v, %v", v, wire, packet, again, got, err)
	}
}
