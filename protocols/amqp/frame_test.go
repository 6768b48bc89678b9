package amqp

import (
	"bytes"
	"errors"
	"testing"
)

func wantBytes(t *testing.T, got []byte, want string) {
	t.Helper()
	if string(got) != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func wantCode(t *testing.T, name string, err error, code ReplyCode) {
	t.Helper()
	if e, ok := errors.AsType[*Error](err); !ok || e.Code != code {
		t.Errorf("%s: got error %v, want %v", name, err, code)
	}
}

func TestParseFrameSaysHowMuchItNeeds(t *testing.T) {
	wire := []byte("\x03\x01\x02\x00\x00\x00\x03abc\xce")
	for n := range wire {
		want := len(wire)
		if n < FrameHeadSize {
			want = FrameOverhead
		}
		if _, size, err := ParseFrame(wire[:n], len(wire)); !errors.Is(err, ErrIncomplete) || size != want {
			t.Errorf("%d bytes: size %d, error %v", n, size, err)
		}
	}
	f, size, err := ParseFrame(append(wire, "next"...), len(wire))
	if err != nil || size != len(wire) || f.Type != FrameBody || f.Channel != 258 || string(f.Payload) != "abc" {
		t.Errorf("got %+v, size %d, error %v", f, size, err)
	}
}

func TestParseFrameRefusesAtOnce(t *testing.T) {
	for name, wire := range map[string]string{
		"type zero":         "\x00",
		"type four":         "\x04",
		"one byte too many": "\x03\x00\x01\x00\x00\x0f\xf9",
		"largest length":    "\x03\x00\x01\xff\xff\xff\xff",
		"bad end":           "\x08\x00\x00\x00\x00\x00\x00\xcd",
	} {
		_, _, err := ParseFrame([]byte(wire), FrameMinSize)
		wantCode(t, name, err, FrameError)
	}
}

func TestBodyAndHeartbeatBytes(t *testing.T) {
	wantBytes(t, AppendHeartbeat(nil), "\x08\x00\x00\x00\x00\x00\x00\xce")
	wantBytes(t, AppendBody(nil, 1, nil, FrameMinSize), "")
	wantBytes(t, AppendBody(nil, 1, []byte("abc"), FrameOverhead+2),
		"\x03\x00\x01\x00\x00\x00\x02ab\xce\x03\x00\x01\x00\x00\x00\x01c\xce")
	pieces := AppendFrameEnd(append(AppendBodyHead(nil, 9, 3), "abc"...))
	if whole := AppendBody(nil, 9, []byte("abc"), 0); !bytes.Equal(pieces, whole) {
		t.Errorf("pieces %q, whole %q", pieces, whole)
	}
}

func TestReplyCodes(t *testing.T) {
	for code, soft := range map[ReplyCode]bool{
		NoRoute: true, AccessRefused: true, PreconditionFailed: true,
		ConnectionForced: false, InvalidPath: false, FrameError: false, NotAllowed: false,
	} {
		if code.IsChannelError() != soft || code.IsConnectionError() == soft {
			t.Errorf("%v has the wrong scope", code)
		}
	}
	wantBytes(t, []byte(Errorf(NotFound, "no queue '%s'", "a").Error()), "NOT_FOUND - no queue 'a'")
}
