package stomp

import (
	"bytes"
	"strconv"
)

// Text is a header's name or value.
type Text interface{ ~string | ~[]byte }

// unwritable stands in for a byte that a version has no way to put in a header.
const unwritable = "\uFFFD"

// special marks the bytes that some version must escape or replace.
var special = [256]bool{0: true, '\n': true, '\r': true, ':': true, '\\': true}

// AppendCommand starts a frame.
func AppendCommand(dst []byte, c Command) []byte {
	return append(append(dst, c...), '\n')
}

// AppendHeader appends a header with the escapes of version v. In a CONNECT or
// CONNECTED frame, pass v.For(command).
//
// No text can break the frame. A byte that v cannot express becomes U+FFFD: a
// NUL always, CR before 1.2, and in 1.0 LF or a colon in the name. A header with
// an empty name, which the grammar forbids, is left out.
func AppendHeader[N, V Text](dst []byte, v Version, name N, value V) []byte {
	if len(name) == 0 {
		return dst
	}
	dst = append(appendText(dst, v, name, true), ':')
	return append(appendText(dst, v, value, false), '\n')
}

// AppendIntHeader appends a header with a decimal value. The name is not
// escaped, so it must not come from a user.
func AppendIntHeader(dst []byte, name string, value int64) []byte {
	dst = append(append(dst, name...), ':')
	return append(strconv.AppendInt(dst, value, 10), '\n')
}

// AppendHeadersEnd appends the blank line that comes before the body.
func AppendHeadersEnd(dst []byte) []byte { return append(dst, '\n') }

// AppendFrameEnd appends the NUL that ends a frame and, as RabbitMQ does, a newline.
func AppendFrameEnd(dst []byte) []byte { return append(dst, 0, '\n') }

// AppendHeartBeat appends a heart-beat, which may come only between frames.
func AppendHeartBeat(dst []byte) []byte { return append(dst, '\n') }

func appendText[T Text](dst []byte, v Version, text T, isName bool) []byte {
	start := 0
	for i := range len(text) {
		if special[text[i]] {
			dst = append(append(dst, text[start:i]...), v.escape(text[i], isName)...)
			start = i + 1
		}
	}
	return append(dst, text[start:]...)
}

// escape returns what is written for a special byte.
func (v Version) escape(c byte, inName bool) string {
	switch {
	case c == '\r' && v >= V12:
		return `\r`
	case c == '\n' && v >= V11:
		return `\n`
	case c == ':' && v >= V11:
		return `\c`
	case c == '\\' && v >= V11:
		return `\\`
	case c == '\\':
		return `\`
	case c == ':' && !inName:
		return ":"
	}
	return unwritable
}

// FrameSize measures a heart-beat or a frame that this package has written. Data starts
// with its whole head, which has a content-length if there is a body.
func FrameSize(data []byte) int {
	if data[0] == '\n' {
		return 1
	}
	head := data[:bytes.Index(data, []byte("\n\n"))+2]
	_, rest, _ := bytes.Cut(head, []byte("\n"+ContentLength+":"))
	digits, _, _ := bytes.Cut(rest, []byte("\n"))
	body := 0
	if len(digits) > 0 {
		body, _ = strconv.Atoi(string(digits)) // AppendIntHeader wrote them
	}
	return len(head) + body + len("\x00\n")
}
