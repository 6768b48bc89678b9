package amqp

import "testing"

// hotPath lists every operation that runs for each message, and so must not allocate.
func hotPath() map[string]func() error {
	var (
		buf      = make([]byte, 0, 4096)
		body     = make([]byte, 16)
		publish  = BasicPublish{Exchange: "amq.topic", RoutingKey: "a.b.c"}
		deliver  = BasicDeliver{ConsumerTag: "ctag-1", DeliveryTag: 7, Exchange: "amq.topic", RoutingKey: "a.b.c"}
		ack      = BasicAck{DeliveryTag: 7}
		nack     = BasicNack{DeliveryTag: 7}
		frame    = publish.Append(nil, 1)
		headers  = Table{}.AppendString("trace", "abc").AppendInt("attempt", 2).AppendBool("last", true)
		property Properties
	)
	ops := map[string]func() error{
		"frame/parse":      func() error { _, _, err := ParseFrame(frame, FrameMinSize); return err },
		"frame/incomplete": func() error { _, _, _ = ParseFrame(frame[:9], FrameMinSize); return nil },
		"body/append":      func() error { buf = AppendBody(buf[:0], 1, body, FrameMinSize); return nil },
		"table/iterate": func() error {
			for f := range headers.All() {
				buf = Table(buf[:0]).Append(f)
			}
			return nil
		},
	}
	for _, m := range []hotMethod{&publish, &deliver, &ack, &nack} {
		payload := payloadOf(m.Append(nil, 1))
		ops[m.ID().String()+"/decode"] = func() error { return m.Decode(payload) }
		ops[m.ID().String()+"/append"] = func() error { buf = m.Append(buf[:0], 1); return nil }
	}
	for name, p := range map[string]*Properties{
		"bare":       {},
		"persistent": {Flags: FlagDeliveryMode, DeliveryMode: Persistent},
		"rich":       {Flags: FlagContentType | FlagHeaders | FlagMessageID, ContentType: "text/plain", Headers: headers, MessageID: "m"},
	} {
		payload := payloadOf(AppendContentHeader(nil, 1, 16, p))
		ops["header-"+name+"/parse"] = func() error { _, err := ParseContentHeader(payload, &property); return err }
		ops["header-"+name+"/append"] = func() error { buf = AppendContentHeader(buf[:0], 1, 16, p); return nil }
	}
	return ops
}

type hotMethod interface {
	Method
	Decode(payload []byte) error
	Append(dst []byte, channel uint16) []byte
}

func payloadOf(frame []byte) []byte { return frame[FrameHeadSize : len(frame)-1] }

func TestHotPathDoesNotAllocate(t *testing.T) {
	for name, op := range hotPath() {
		var err error
		if allocs := testing.AllocsPerRun(100, func() { err = op() }); allocs != 0 || err != nil {
			t.Errorf("%s: %v allocations, error %v", name, allocs, err)
		}
	}
}

func BenchmarkHotPath(b *testing.B) {
	for name, op := range hotPath() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := op(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkCodecDeliver measures the general codec on a method that bypasses it.
func BenchmarkCodecDeliver(b *testing.B) {
	m := BasicDeliver{ConsumerTag: "ctag-1", DeliveryTag: 7, Exchange: "amq.topic", RoutingKey: "a.b.c"}
	payload := payloadOf(m.Append(nil, 1))
	for b.Loop() {
		m.fields(&codec{buf: payload, pos: methodIDSize})
	}
}
