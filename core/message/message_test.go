package message

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestMessagesRoundTrip(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	noise := func(limit int) []byte {
		data := make([]byte, []int{0, limit, random.IntN(limit)}[random.IntN(3)])
		_, _ = source.Read(data)
		return data
	}
	var builder Builder
	for range 100 {
		e := Envelope{Exchange: noise(255), Key: noise(MaxKeySize), KeyIsTopic: random.IntN(2) == 0, Persistent: random.IntN(2) == 0}
		e.Properties = e.Properties.Append(MessageID, noise(300))
		body, key := noise(20_000), e.Key
		encoded := New(&e, body).Encoded()
		m, err := Decode(encoded)
		if err != nil {
			t.Fatal(err)
		}
		if e.KeyIsTopic {
			if key = bytes.ReplaceAll(key, []byte("/"), []byte(".")); !bytes.Equal(m.Topic(nil), e.Key) {
				t.Fatal("the topic changed")
			}
		}
		got, want := [][]byte{m.Exchange(), m.Key(), m.Properties(), m.Body()}, [][]byte{e.Exchange, key, e.Properties, body}
		if !slices.EqualFunc(got, want, bytes.Equal) || m.Persistent() != e.Persistent {
			t.Fatal("the message changed")
		}
		if _, err := Decode(encoded[:random.IntN(len(encoded)-len(body))]); err == nil {
			t.Fatal("a message that ends before its body was decoded")
		}
		var built *Message
		for builder.Begin(&e, len(body)); built == nil; {
			built = builder.Append(body[len(body)-builder.Missing():][:min(builder.Missing(), random.IntN(3000))])
		}
		if !bytes.Equal(built.Encoded(), encoded) {
			t.Fatal("the message differs when it is built in pieces")
		}
	}
}

func TestAnAnnouncedBodyIsNotAllocated(t *testing.T) {
	var b Builder
	b.Begin(&Envelope{}, 1<<30)
	if b.Append(make([]byte, 100)); b.Held() > 4096 {
		t.Errorf("100 bytes took %d", b.Held())
	}
}

func TestTopicOfARoutingKey(t *testing.T) {
	for key, want := range map[string]string{"a.b": "a/b", "a/b.c": "a/b/c", "": "", "a.#": "", "a+": "", "\x00": "", "\xff": ""} {
		if got := New(&Envelope{Key: []byte(key)}, nil).Topic(new([]byte)); string(got) != want {
			t.Errorf("key %q has the topic %q, want %q", key, got, want)
		}
	}
}

func TestSameAddress(t *testing.T) {
	addresses := []Envelope{
		{Exchange: []byte("a"), Key: []byte(".b")}, {Exchange: []byte("a."), Key: []byte("b")},
		{Key: []byte("a.b")}, {Key: []byte("a.b"), KeyIsTopic: true}, {Key: []byte("a/b"), KeyIsTopic: true},
	}
	for i := range addresses {
		for j := range addresses {
			if got := New(&addresses[i], nil).SameAddress(New(&addresses[j], []byte("body"))); got != (i == j) {
				t.Errorf("addresses %d and %d are the same: %v", i, j, got)
			}
		}
	}
}

func TestHeadersKeepTypesOrderAndRepeats(t *testing.T) {
	fields := []Field{
		{[]byte("z"), Int16, []byte{0xff, 0xfe}}, {[]byte("a"), Nested, Table{}.AppendBool("inner", true)},
		{[]byte("z"), Bytes, make([]byte, 300)}, {[]byte{}, Void, []byte{}},
	}
	var table Table
	for _, f := range fields {
		table = table.Append(f)
	}
	properties := Properties{}.Append(ReplyTo, nil).Append(Headers, table)
	if got := slices.Collect(properties.Headers().All()); !reflect.DeepEqual(got, fields) {
		t.Errorf("the headers are %v", got)
	}
	if got := slices.Collect(table.Sorted().All()); !reflect.DeepEqual(got, []Field{fields[3], fields[1], fields[0], fields[2]}) {
		t.Errorf("the sorted headers are %v", got)
	}
	if table.Get("z").Kind != Int16 || table.Get("absent").Present() {
		t.Error("Get does not return the first field of a name, or none")
	}
	_, empty := properties.Get(ReplyTo)
	if _, absent := properties.Get(AppID); !empty || absent {
		t.Error("an empty property and an absent one are confused")
	}
}

func TestFieldsAsText(t *testing.T) {
	for want, f := range map[string]Field{
		"-2":                   {Kind: Int16, Value: []byte{0xff, 0xfe}},
		"65534":                {Kind: Uint16, Value: []byte{0xff, 0xfe}},
		"-9223372036854775808": Table{}.AppendInt("n", math.MinInt64).Get("n"),
		"true":                 Table{}.AppendBool("b", true).Get("b"),
		"0.1":                  {Kind: Float32, Value: []byte{0x3d, 0xcc, 0xcc, 0xcd}},
		"-0.05":                {Kind: Decimal, Value: []byte{2, 0xff, 0xff, 0xff, 0xfb}},
		"":                     {Kind: Bytes, Value: []byte("no text form")},
	} {
		if got, ok := f.AppendText(nil); string(got) != want || ok != (want != "") {
			t.Errorf("%v is %q (%v), want %q", f, got, ok, want)
		}
	}
}
