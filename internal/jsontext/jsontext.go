// Package jsontext reads JSON that people have written, and says what is wrong in their terms.
package jsontext

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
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

var (
	lenientOptions = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsonv2.WithUnmarshalers(jsonv2.UnmarshalFromFunc(keepNumber)))
	strictOptions  = jsonv2.JoinOptions(lenientOptions, jsonv2.RejectUnknownMembers(true))
)

func keepNumber(decoder *jsontext.Decoder, into *any) error {
	if decoder.PeekKind() != jsontext.KindNumber {
		return errors.ErrUnsupported // which leaves it to the library
	}
	number, err := decoder.ReadValue()
	*into = json.Number(number)
	return err
}

// Unmarshal is NewDecoder for a text of one value, which it need not copy.
func Unmarshal(text []byte, into any, strict bool) error {
	if strict {
		return jsonv2.Unmarshal(text, into, strictOptions)
	}
	return jsonv2.Unmarshal(text, into, lenientOptions)
}

// Decode reads one value, in any encoding that textfile takes.
func Decode(raw []byte, into any, strict bool) error {
	text, err := textfile.Decode(raw)
	if err == nil && len(bytes.TrimSpace(text)) == 0 {
		err = io.EOF
	} else if err == nil {
		err = Unmarshal(text, into, strict)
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
