package output

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON writes a value, indented.
func JSON(w io.Writer, value any) error { return writeJSON(w, value, "  ") }

// JSONLine writes a value on one line, as part of a stream.
func JSONLine(w io.Writer, value any) error { return writeJSON(w, value, "") }

// writeJSON also escapes what JSON allows but a terminal obeys, such as U+009B.
func writeJSON(w io.Writer, value any, indent string) error {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	var safe []byte
	for text := buffer.Bytes(); ; {
		at := bytes.IndexFunc(text, func(r rune) bool { return r > '~' && isUnsafe(r) })
		if at < 0 {
			_, err := w.Write(append(safe, text...))
			return err
		}
		r, size := utf8.DecodeRune(text[at:])
		safe, text = append(safe, text[:at]...), text[at+size:]
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
}
