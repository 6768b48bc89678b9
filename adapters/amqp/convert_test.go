package amqp

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/warrenmq/warren/protocols/amqp"
)

func BenchmarkTwentyHeadersInAndOut(b *testing.B) {
	var in, out amqp.Table
	for i := range 20 {
		in = in.AppendString(fmt.Sprint("header-", i), fmt.Sprint("the value of ", i))
	}
	var d decoder
	for b.Loop() {
		if err := in.Validate(); err != nil {
			b.Fatal(err)
		}
		d.headers = decodeTable(d.headers[:0], in)
		out = encodeTable(out[:0], d.headers)
	}
	if !bytes.Equal(in, out) {
		b.Errorf("%q came back as %q", in, out)
	}
}
