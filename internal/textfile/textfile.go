// Package textfile reads text as editors and shells really save it.
package textfile

import (
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode takes UTF-8, or UTF-16 with a byte order mark, and returns UTF-8 without one.
func Decode(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), raw)
	return text, err
}

// Read is Decode for a file, in which it leaves bytes that are not UTF-8 for the parser to judge.
func Read(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}
