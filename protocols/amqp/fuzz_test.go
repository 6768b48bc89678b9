package amqp

import (
	"bytes"
	"reflect"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, sample := range methodSamples {
		f.Add([]byte(sample.payload))
		f.Add(AppendMethod(nil, 1, sample.method))
	}
	for _, sample := range headerSamples {
		f.Add([]byte(headerOfFiveBytes + sample.list))
	}
	f.Add([]byte(Table{}.AppendTable("t", Table{}.AppendInt("n", 1))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if frame, size, err := ParseFrame(data, FrameMinSize); err == nil {
			head := appendHead(nil, frame.Type, frame.Channel, len(frame.Payload))
			wantBytes(t, AppendFrameEnd(append(head, frame.Payload...)), string(data[:size]))
		}
		checkMethod(t, data)
		checkContentHeader(t, data)
		checkTable(t, data)
	})
}

// checkMethod checks that what parses survives encoding, and that the hot
// methods' own code agrees with the codec on both good and bad input.
func checkMethod(t *testing.T, payload []byte) {
	t.Helper()
	m, err := ParseMethod(payload)
	for _, hot := range []hotMethod{new(BasicPublish), new(BasicDeliver), new(BasicAck), new(BasicNack), new(BasicReject)} {
		decoded := hot.Decode(payload) == nil
		if decoded != (err == nil && m.ID() == hot.ID()) {
			t.Fatalf("%v: Decode and ParseMethod disagree on %q", hot.ID(), payload)
		}
		if decoded && (!reflect.DeepEqual(Method(hot), m) || !bytes.Equal(hot.Append(nil, 1), AppendMethod(nil, 1, m))) {
			t.Fatalf("Decode gave %+v, ParseMethod %+v, or they encode differently", hot, m)
		}
	}
	if err != nil {
		return
	}
	if again, err := ParseMethod(payloadOf(AppendMethod(nil, 1, m))); err != nil || !reflect.DeepEqual(again, m) {
		t.Fatalf("%+v came back as %+v, error %v", m, again, err)
	}
}

func checkContentHeader(t *testing.T, payload []byte) {
	var p Properties
	if size, err := ParseContentHeader(payload, &p); err == nil {
		// The weight before the size is unused, and is written as zero.
		wantBytes(t, payloadOf(AppendContentHeader(nil, 1, size, &p))[bodySizeAt:], string(payload[bodySizeAt:]))
	}
}

func checkTable(t *testing.T, table Table) {
	var again Table
	for f := range table.All() {
		again = again.Append(f)
	}
	if table.Validate() == nil {
		wantBytes(t, again, string(table))
	}
}
