// Package jsontext reads JSON that people have written, and says what is wrong in their terms.
package jsontext

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/warrenmq/warren/internal/textfile"
)

// NewDecoder keeps numbers exact. A strict one does not let a typo pass for a default.
func NewDecoder(text []byte, strict bool) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.UseNumber(); strict {
		decoder.DisallowUnknownFields()
	}
	return decoder
}

// Decode reads one value, in any encoding that textfile takes.
func Decode(raw []byte, into any, strict bool) error {
	text, err := textfile.Decode(raw)
	if err == nil {
		decoder := NewDecoder(text, strict)
		if err = decoder.Decode(into); err == nil && len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
			err = errors.New("more follows the first value")
		}
	}
	return Explain(err, text)
}

// Explain rewords a decoder's error. It returns nil for nil.
func Explain(err error, text []byte) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:min(max(int(syntax.Offset)-1, 0), len(text))], []byte("\n")), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name := "it"
		if wrong.Field != "" {
			name = fmt.Sprintf("%q", wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:])
		}
		return fmt.Errorf("%s cannot be a JSON %s", name, wrong.Value)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is empty, or ends too early")
	}
	if plain := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "json: "), "encoding: "); plain != err.Error() {
		return errors.New(plain)
	}
	return err
}
