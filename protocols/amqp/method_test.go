package amqp

import (
	"reflect"
	"strings"
	"testing"
)

var methodSamples = []struct {
	method  Method
	payload string
}{
	{&ConnectionStart{0, 9, Table("\x01aV"), "PLAIN", "en"}, "\x00\x0a\x00\x0a\x00\x09\x00\x00\x00\x03\x01aV\x00\x00\x00\x05PLAIN\x00\x00\x00\x02en"},
	{&ConnectionTune{2047, 131072, 60}, "\x00\x0a\x00\x1e\x07\xff\x00\x02\x00\x00\x00\x3c"},
	{&ConnectionOpen{"/"}, "\x00\x0a\x00\x28\x01/\x00\x00"},
	{&ConnectionUpdateSecret{"s", "r"}, "\x00\x0a\x00\x46\x00\x00\x00\x01s\x01r"},
	{&ChannelOpenOk{}, "\x00\x14\x00\x0b\x00\x00\x00\x00"},
	{&ChannelClose{NotFound, "no", IDQueueDeclare}, "\x00\x14\x00\x28\x01\x94\x02no\x00\x32\x00\x0a"},
	{&ExchangeDeclare{Exchange: "x", Type: "topic", Durable: true, Internal: true}, "\x00\x28\x00\x0a\x00\x00\x01x\x05topic\x0a\x00\x00\x00\x00"},
	{&ExchangeUnbindOk{}, "\x00\x28\x00\x33"},
	{&QueueDeclare{Queue: "q", Passive: true, NoWait: true}, "\x00\x32\x00\x0a\x00\x00\x01q\x11\x00\x00\x00\x00"},
	{&QueueUnbind{"q", "x", "k", nil}, "\x00\x32\x00\x32\x00\x00\x01q\x01x\x01k\x00\x00\x00\x00"},
	{&BasicQos{0, 1000, true}, "\x00\x3c\x00\x0a\x00\x00\x00\x00\x03\xe8\x01"},
	{&BasicConsume{Queue: "q", ConsumerTag: "c", NoAck: true}, "\x00\x3c\x00\x14\x00\x00\x01q\x01c\x02\x00\x00\x00\x00"},
	{&BasicPublish{"x", "k", true, false}, "\x00\x3c\x00\x28\x00\x00\x01x\x01k\x01"},
	{&BasicDeliver{"c", 258, true, "", "k"}, "\x00\x3c\x00\x3c\x01c\x00\x00\x00\x00\x00\x00\x01\x02\x01\x00\x01k"},
	{&BasicGetOk{1, false, "x", "k", 5}, "\x00\x3c\x00\x47\x00\x00\x00\x00\x00\x00\x00\x01\x00\x01x\x01k\x00\x00\x00\x05"},
	{&BasicAck{3, true}, "\x00\x3c\x00\x50\x00\x00\x00\x00\x00\x00\x00\x03\x01"},
	{&BasicReject{3, true}, "\x00\x3c\x00\x5a\x00\x00\x00\x00\x00\x00\x00\x03\x01"},
	{&BasicNack{3, false, true}, "\x00\x3c\x00\x78\x00\x00\x00\x00\x00\x00\x00\x03\x02"},
	{&ConfirmSelect{}, "\x00\x55\x00\x0a\x00"},
	{&TxRollback{}, "\x00\x5a\x00\x1e"},
}

func TestMethodBytes(t *testing.T) {
	for _, sample := range methodSamples {
		t.Run(sample.method.ID().String(), func(t *testing.T) {
			head := "before\x01\x00\x07\x00\x00\x00" + string(rune(len(sample.payload)))
			wantBytes(t, AppendMethod([]byte("before"), 7, sample.method), head+sample.payload+"\xce")

			payload := []byte(sample.payload)
			got, err := ParseMethod(payload)
			clear(payload)
			if err != nil || !reflect.DeepEqual(got, sample.method) {
				t.Errorf("parsed %+v, error %v", got, err)
			}
		})
	}
}

// Setting each field alone shows that none is left out or shares a bit.
func TestEveryFieldOfEveryMethodSurvives(t *testing.T) {
	for id, known := range methods {
		if got := known.blank().ID(); got != id {
			t.Errorf("%v is listed as %v", got, id)
		}
		for i := range reflect.TypeOf(known.blank()).Elem().NumField() {
			m := known.blank()
			setField(reflect.ValueOf(m).Elem().Field(i))
			payload := payloadOf(AppendMethod(nil, 1, m))
			if got, err := ParseMethod(payload); err != nil || !reflect.DeepEqual(got, m) {
				t.Errorf("%v: got %+v, want %+v, error %v", id, got, m, err)
			}
			checkMethod(t, payload)
		}
	}
}

func setField(field reflect.Value) {
	switch {
	case field.CanUint():
		field.SetUint(7)
	case field.Kind() == reflect.Bool:
		field.SetBool(true)
	case field.Kind() == reflect.String:
		field.SetString("text")
	case field.Kind() == reflect.Slice:
		field.SetBytes(Table{}.AppendInt("n", 1))
	}
}

func TestMalformedMethods(t *testing.T) {
	for _, sample := range methodSamples {
		for n := range len(sample.payload) + 2 {
			if n == len(sample.payload) {
				continue
			}
			payload := []byte(sample.payload + "\x00")[:n]
			_, err := ParseMethod(payload)
			wantCode(t, sample.method.ID().String(), err, FrameError)
			checkMethod(t, payload)
		}
	}
	_, err := ParseMethod([]byte("\x00\x3c\x00\x01"))
	wantCode(t, "unknown method", err, NotImplemented)
	_, err = ParseMethod(payloadOf(AppendMethod(nil, 1, &QueueDeclare{Arguments: Table("\x01a?")})))
	wantCode(t, "bad table", err, FrameError)
}

func TestLongShortStringIsCutBetweenCharacters(t *testing.T) {
	got, err := ParseMethod(payloadOf(AppendMethod(nil, 0, &ConnectionBlocked{strings.Repeat("é", 200)})))
	if want := (&ConnectionBlocked{strings.Repeat("é", 127)}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, error %v", got, err)
	}
}
