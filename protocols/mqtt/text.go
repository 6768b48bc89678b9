package mqtt

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxReasonString = 1 << 10

// CheckText returns a MalformedPacket error unless text is UTF-8 without NUL, as
// every MQTT string must be (1.5.4).
func CheckText(text []byte) error { return checkText(0, "a string", text) }

func checkText(t Type, what string, text []byte) error {
	switch {
	case !utf8.Valid(text):
		return malformed(t, "%s is not UTF-8", what) // [MQTT-1.5.4-1]
	case bytes.IndexByte(text, 0) >= 0:
		return malformed(t, "%s holds a NUL", what) // [MQTT-1.5.4-2]
	}
	return nil
}

// findUnsafe locates the first thing in text that lets a receiver hang up (1.5.4):
// a byte that is not UTF-8, a control character or a non-character. If there is
// none, at is the length of text and width is 0.
func findUnsafe(text []byte) (at, width int) {
	for at < len(text) {
		if c := text[at]; ' ' <= c && c <= '~' {
			at++
			continue
		}
		r, width := utf8.DecodeRune(text[at:])
		nonCharacter := r&0xFFFE == 0xFFFE || 0xFDD0 <= r && r <= 0xFDEF
		if r == utf8.RuneError && width == 1 || unicode.IsControl(r) || nonCharacter {
			return at, width
		}
		at += width
	}
	return at, 0
}

// AppendText appends text with U+FFFD in place of all that the properties of a
// message may not hold. The text can grow to three times its length.
func AppendText(dst, text []byte) []byte {
	for {
		at, width := findUnsafe(text)
		dst = append(dst, text[:at]...)
		if width == 0 {
			return dst
		}
		dst, text = utf8.AppendRune(dst, utf8.RuneError), text[at+width:]
	}
}

// reasonText makes s fit to be a Reason String.
func reasonText(s string) []byte {
	// Replacing never shortens a character by more than a quarter.
	text := AppendText(nil, []byte(s[:min(len(s), 2*maxReasonString)]))
	end := min(len(text), maxReasonString)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// ValidateFilter returns a TopicFilterInvalid error unless a decoded filter has
// the syntax of 4.7.
func ValidateFilter(filter string) error {
	if filter == "" {
		return Errorf(TopicFilterInvalid, "the filter is empty") // [MQTT-4.7.3-1]
	}
	for rest, more := filter, true; more; {
		var level string
		level, rest, more = strings.Cut(rest, "/")
		if len(level) > 1 && strings.ContainsAny(level, "+#") {
			return Errorf(TopicFilterInvalid, "%.80q has a wildcard that is not a whole level", filter) // [MQTT-4.7.1-2]
		}
		if level == "#" && more {
			return Errorf(TopicFilterInvalid, "%.80q goes on after #", filter) // [MQTT-4.7.1-1]
		}
	}
	return nil
}
