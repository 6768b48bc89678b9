package stomp

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
)

var roomyLimits = Limits{HeaderBytes: 64 << 10, Headers: 100, BodyBytes: 16 << 20}

type sample struct {
	command Command
	headers [][2]string
	body    []byte
}

var samples = []sample{
	{Send, [][2]string{{"destination", "/queue/orders"}, {"receipt", "12345"}}, make([]byte, 16)},
	{Message, [][2]string{{"subscription", "1"}, {"destination", "/queue/orders"}, {"message-id", "12345"}, {"time", "12:30"}}, make([]byte, 16)},
	{Ack, [][2]string{{"id", "12345"}}, nil},
	{Receipt, [][2]string{{"receipt-id", "12345"}}, nil},
}

func (s *sample) append(dst []byte) []byte {
	dst = AppendCommand(dst, s.command)
	for _, h := range s.headers {
		dst = AppendHeader(dst, V12, h[0], h[1])
	}
	if s.body != nil {
		dst = AppendIntHeader(dst, ContentLength, int64(len(s.body)))
	}
	return AppendFrameEnd(append(AppendHeadersEnd(dst), s.body...))
}

func TestFrequentFramesDoNotAllocate(t *testing.T) {
	p := Parser{Version: V12, Limits: roomyLimits}
	var f Frame
	var wire []byte
	for _, s := range samples {
		allocs := testing.AllocsPerRun(100, func() {
			wire = s.append(wire[:0])
			if _, err := p.Parse(wire[:10], &f); !errors.Is(err, ErrIncomplete) {
				t.Fatal(err)
			}
			if _, err := p.Parse(wire, &f); err != nil {
				t.Fatal(err)
			}
		})
		if allocs != 0 {
			t.Errorf("%s: %v allocations", s.command, allocs)
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	for _, s := range samples {
		wire := s.append(nil)
		b.Run(string(s.command)+"/parse", func(b *testing.B) {
			b.ReportAllocs()
			p := Parser{Version: V12, Limits: roomyLimits}
			var f Frame
			for b.Loop() {
				if _, err := p.Parse(wire, &f); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(string(s.command)+"/append", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				wire = s.append(wire[:0])
			}
		})
	}
}

// BenchmarkTrickle should show the same throughput at every size.
func BenchmarkTrickle(b *testing.B) {
	for _, size := range []int{64 << 10, 16 << 20} {
		wire := fmt.Appendf(nil, "SEND\n\n%s\x00", bytes.Repeat([]byte("x"), size))
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.SetBytes(int64(size))
			p := Parser{Version: V12, Limits: roomyLimits}
			var f Frame
			for b.Loop() {
				err := ErrIncomplete
				for have := 100; errors.Is(err, ErrIncomplete); have += 100 {
					_, err = p.Parse(wire[:min(have, len(wire))], &f)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
