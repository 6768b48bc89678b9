package stomp

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

var testLimits = Limits{HeaderBytes: 64, Headers: 3, BodyBytes: 10}

func describe(f *Frame) string { return fmt.Sprintf("%s %q %q", f.Command, f.Headers, f.Body) }

// parseStream feeds wire to a parser in pieces, moving the buffer every time.
func parseStream(v Version, wire []byte, piece int) (frames []string, err error) {
	p := Parser{Version: v, Limits: testLimits}
	var f Frame
	var pending []byte
	for chunk := range slices.Chunk(wire, piece) {
		pending = slices.Concat(pending, chunk)
		for {
			n, err := p.Parse(pending, &f)
			pending = pending[n:]
			if errors.Is(err, ErrIncomplete) {
				break
			}
			if err != nil {
				return frames, err
			}
			frames = append(frames, describe(&f))
		}
	}
	if len(pending) > 0 {
		return frames, ErrIncomplete
	}
	return frames, nil
}

var validFrames = []struct {
	version    Version
	wire, want string
}{
	{V12, "SEND\ndestination:/queue/a\n\nhello\x00", `SEND [{"destination" "/queue/a"}] "hello"`},
	{V12, "\n\r\n\nSEND\r\na:1\r\nb:\r\n\r\nx\r\n\x00\r\n\n", `SEND [{"a" "1"} {"b" ""}] "x\r\n"`},
	{V12, "DISCONNECT\n\n\x00", `DISCONNECT [] ""`},
	{V12, "HELLO\n\n\x00", `HELLO [] ""`},
	{V12, "ACK\n a : b:c \n\n\x00", `ACK [{" a " " b:c "}] ""`},
	{V12, "SEND\ncontent-length:3\ncontent-length:1\n\n\x00a\x00\x00", `SEND [{"content-length" "3"} {"content-length" "1"}] "\x00a\x00"`},
	{V12, "SEND\ncontent-length:0\n\n\x00", `SEND [{"content-length" "0"}] ""`},
	{V12, "SEND\n" + `a\cb:\r\n\\n` + "\n" + `c:x\cy` + "\n\n\\t\x00", `SEND [{"a:b" "\r\n\\n"} {"c" "x:y"}] "\\t"`},
	{V12, "CONNECT\npasscode:a\\tb\\c\n\n\x00", `CONNECT [{"passcode" "a\\tb\\c"}] ""`},
	{V12, "CONNECTED\nserver:a\\\n\n\x00", `CONNECTED [{"server" "a\\"}] ""`},
	{V11, "SEND\na:\\c\n\n\x00", `SEND [{"a" ":"}] ""`},
	{V10, "SEND\na:\\c\n\n\x00", `SEND [{"a" "\\c"}] ""`},
	{V12, "SEND\na:1\nb:2\nc:3\n\n0123456789\x00", `SEND [{"a" "1"} {"b" "2"} {"c" "3"}] "0123456789"`},
	{V12, "SEND\ncontent-length:10\n\n0123456789\x00", `SEND [{"content-length" "10"}] "0123456789"`},
	{V12, strings.Repeat("X", 62) + "\n\n\x00", strings.Repeat("X", 62) + ` [] ""`},
}

// Most of these stop short of a whole frame, to show that the refusal does not wait for one.
var invalidFrames = []struct {
	version Version
	wire    string
	kind    error
	cause   string
}{
	{V12, "SEND\nnonsense\n", ErrMalformed, `"nonsense"`},
	{V12, "SEND\n:value\n", ErrMalformed, `":value"`},
	{V12, "DISCONNECT\n\x00", ErrMalformed, "NUL"},
	{V12, "SEND\na:b\x00c\n\n", ErrMalformed, "NUL"},
	{V12, "SEND\ncontent-length:-1\n\n", ErrMalformed, `"-1"`},
	{V12, "SEND\ncontent-length:\n\n", ErrMalformed, "empty"},
	{V12, "SEND\ncontent-length:1\n\nab", ErrMalformed, "no NUL follows"},
	{V12, "SEND\na:\\t\n\n\x00", ErrInvalidEscape, `\\t`},
	{V12, "SEND\na\\:b\n\n\x00", ErrInvalidEscape, `"a\\"`},
	{V11, "SEND\na:\\r\n\n\x00", ErrInvalidEscape, `\\r`},
	{V12, strings.Repeat("X", 63) + "\n", ErrHeadTooLarge, "64"},
	{V12, "SEND\na:1\nb:2\nc:3\nd:4\n", ErrTooManyHeaders, "3"},
	{V12, "SEND\ncontent-length:11\n\n", ErrBodyTooLarge, `"11"`},
	{V12, "SEND\n\n0123456789a", ErrBodyTooLarge, "10"},
}

func TestParseHoweverSplit(t *testing.T) {
	for _, c := range validFrames {
		wire := []byte(c.wire + c.wire)
		for piece := 1; piece <= len(wire); piece++ {
			got, err := parseStream(c.version, wire, piece)
			if err != nil || !slices.Equal(got, []string{c.want, c.want}) {
				t.Fatalf("%q in pieces of %d: got %s, %v; want %s twice", c.wire, piece, got, err, c.want)
			}
		}
	}
}

func TestInvalidFramesNameTheCause(t *testing.T) {
	for _, c := range invalidFrames {
		for piece := 1; piece <= len(c.wire); piece++ {
			_, err := parseStream(c.version, []byte(c.wire), piece)
			if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.cause) {
				t.Fatalf("%q in pieces of %d: got %v, want %v with %s", c.wire, piece, err, c.kind, c.cause)
			}
		}
	}
}

func TestContentLengthCannotOverflow(t *testing.T) {
	p := Parser{Limits: Limits{HeaderBytes: 64, Headers: 1, BodyBytes: math.MaxInt32}}
	if _, err := p.Parse([]byte("SEND\ncontent-length:18446744073709551617\n\nx\x00"), new(Frame)); !errors.Is(err, ErrBodyTooLarge) {
		t.Error(err)
	}
}

func TestFirstHeaderWins(t *testing.T) {
	f := Frame{Headers: []Header{{[]byte("a"), []byte("1")}, {[]byte("a"), []byte("2")}}}
	if value, ok := f.Header("a"); !ok || string(value) != "1" {
		t.Errorf("got %q, %v", value, ok)
	}
	if _, ok := f.Header("A"); ok {
		t.Error("names are case-sensitive")
	}
}

func TestNeededFollowsContentLength(t *testing.T) {
	p := Parser{Limits: testLimits}
	n, err := p.Parse([]byte("\n\nSEND\ncontent-length:5\n\nab"), new(Frame))
	if want := len("SEND\ncontent-length:5\n\nabcde\x00"); n != 2 || !errors.Is(err, ErrIncomplete) || p.Needed() != want {
		t.Errorf("consumed %d, needs %d, %v; want 2 and %d", n, p.Needed(), err, want)
	}
}

// A NUL planted in bytes already seen would be found if they were scanned again.
func TestIncompleteFrameIsScannedOnce(t *testing.T) {
	wire := []byte("SEND\nname:value\n\nbody\x00")
	p := Parser{Limits: testLimits}
	for have := 2; have < len(wire); have++ {
		if _, err := p.Parse(wire[:have], new(Frame)); !errors.Is(err, ErrIncomplete) {
			t.Fatalf("with %d bytes: %v", have, err)
		}
		if c := wire[have-1]; c != ':' && c != '\n' {
			wire[have-1] = 0
		}
	}
	if n, err := p.Parse(wire, new(Frame)); n != len(wire) || err != nil {
		t.Errorf("consumed %d of %d, %v", n, len(wire), err)
	}
}

func TestAppendExactBytes(t *testing.T) {
	b := AppendCommand(AppendHeartBeat(nil), Message)
	b = AppendHeader(b, V12, "destination", []byte("/queue/a"))
	b = AppendHeader(b, V12, "", "left out")
	b = AppendIntHeader(b, ContentLength, 2)
	b = AppendFrameEnd(append(AppendHeadersEnd(b), "hi"...))
	if want := "\nMESSAGE\ndestination:/queue/a\ncontent-length:2\n\nhi\x00\n"; string(b) != want {
		t.Errorf("got %q, want %q", b, want)
	}
}

func TestAppendEscapesByVersion(t *testing.T) {
	for v, want := range map[Version]string{
		V12:                `a\cb:\c\\\n\r?é`,
		V11:                `a\cb:\c\\\n??é`,
		V12.For(Connected): `a?b::\???é`,
	} {
		want = strings.ReplaceAll(want, "?", "\uFFFD") + "\n"
		if got := AppendHeader(nil, v, "a:b", ":\\\n\r\x00é"); string(got) != want {
			t.Errorf("version %d: got %q, want %q", v, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range validFrames {
		f.Add([]byte(c.wire), uint8(c.version), uint8(0))
	}
	for _, c := range invalidFrames {
		f.Add([]byte(c.wire), uint8(c.version), uint8(2))
	}
	f.Fuzz(func(t *testing.T, wire []byte, version, piece uint8) {
		v, original := Version(version%3), bytes.Clone(wire)
		whole, errWhole := parseStream(v, wire, len(wire)+1)
		split, errSplit := parseStream(v, wire, int(piece)+1)
		_, refusedWhole := errors.AsType[*ParseError](errWhole)
		_, refusedSplit := errors.AsType[*ParseError](errSplit)
		if !slices.Equal(whole, split) || refusedWhole != refusedSplit {
			t.Fatalf("whole: %s, %v; split: %s, %v", whole, errWhole, split, errSplit)
		}
		p := Parser{Version: v, Limits: testLimits}
		if n, _ := p.Parse(wire, new(Frame)); n > len(wire) || !bytes.Equal(wire, original) {
			t.Fatalf("consumed %d bytes of %q and left %q", n, original, wire)
		}
	})
}

func FuzzHeaderText(f *testing.F) {
	for version := range uint8(3) {
		f.Add("a:\n", "\n\nSEND\\\x00\r", version)
	}
	f.Fuzz(func(t *testing.T, name, value string, version uint8) {
		if name == "" || name == ContentLength {
			t.Skip()
		}
		v := Version(version % 3)
		wire := AppendHeader(AppendCommand(nil, Message), v, name, value)
		wire = AppendFrameEnd(append(AppendHeadersEnd(wire), "body"...))
		p := Parser{Version: v, Limits: Limits{HeaderBytes: len(wire), Headers: 1, BodyBytes: 4}}
		var got Frame
		if n, err := p.Parse(wire, &got); err != nil || n != len(wire)-1 || len(got.Headers) != 1 || string(got.Body) != "body" {
			t.Fatalf("%q parsed as %s, %v", wire, describe(&got), err)
		}
		noNUL := strings.NewReplacer("\x00", unwritable).Replace
		if text, _ := got.Header(noNUL(name)); v == V12 && string(text) != noNUL(value) {
			t.Fatalf("%q:%q came back as %s", name, value, describe(&got))
		}
	})
}
