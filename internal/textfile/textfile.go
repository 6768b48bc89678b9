// Package textfile reads text as editors and shells really save it.
package textfile

import (
	"bytes"
	"fmt"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode takes UTF-8, or UTF-16 with a byte order mark, and returns UTF-8 without one.
func Decode(raw []byte) ([]byte, error) {
	text, err := stripMark(raw)
	if err != nil || utf8.Valid(text) {
		return text, err
	}
	valid, _, _ := transform.Bytes(encoding.UTF8Validator, text) // which stops at the fault
	return nil, fmt.Errorf("line %d: invalid UTF-8: save it in that encoding", 1+bytes.Count(valid, []byte("\n")))
}

// Read is Decode for a file, in which it leaves bytes that are not UTF-8 for the parser to judge.
func Read(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return stripMark(raw)
}

func stripMark(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}
