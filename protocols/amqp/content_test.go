package amqp

import (
	"reflect"
	"testing"
)

const headerOfFiveBytes = "\x00\x3c\x00\x00\x00\x00\x00\x00\x00\x00\x00\x05"

var headerSamples = map[string]struct {
	properties Properties
	list       string
}{
	"none":              {Properties{}, "\x00\x00"},
	"delivery mode":     {Properties{Flags: FlagDeliveryMode, DeliveryMode: Persistent}, "\x10\x00\x02"},
	"present but empty": {Properties{Flags: FlagContentType | FlagHeaders | FlagPriority}, "\xa8\x00\x00\x00\x00\x00\x00\x00"},
	"all": {
		Properties{0xFFFC, "a", "b", Table("\x01hV"), 1, 9, "c", "d", "e", "f", 258, "g", "h", "i", "j"},
		"\xff\xfc\x01a\x01b\x00\x00\x00\x03\x01hV\x01\x09\x01c\x01d\x01e\x01f\x00\x00\x00\x00\x00\x00\x01\x02\x01g\x01h\x01i\x01j",
	},
}

func TestContentHeaderBytes(t *testing.T) {
	for name, sample := range headerSamples {
		payload := headerOfFiveBytes + sample.list
		wantBytes(t, AppendContentHeader(nil, 1, 5, &sample.properties),
			"\x02\x00\x01\x00\x00\x00"+string(rune(len(payload)))+payload+"\xce")

		got := Properties{ReplyTo: "left from the last message"}
		size, err := ParseContentHeader([]byte(payload), &got)
		if err != nil || size != 5 || !reflect.DeepEqual(got, sample.properties) {
			t.Errorf("%s: got %+v, size %d, error %v", name, got, size, err)
		}
		for n := range payload {
			_, err := ParseContentHeader([]byte(payload[:n]), &got)
			wantCode(t, name+" cut short", err, FrameError)
		}
	}
}

func TestMalformedContentHeaders(t *testing.T) {
	var p Properties
	for name, list := range map[string]string{
		"second flag word": "\x00\x01\x00\x00",
		"trailing byte":    "\x10\x00\x02\x02",
		"bad table":        "\x20\x00\x00\x00\x00\x03\x01a?",
	} {
		_, err := ParseContentHeader([]byte(headerOfFiveBytes+list), &p)
		wantCode(t, name, err, FrameError)
	}
	_, err := ParseContentHeader([]byte("\x00\x32"+headerOfFiveBytes[2:]+"\x00\x00"), &p)
	wantCode(t, "wrong class", err, UnexpectedFrame)
}
