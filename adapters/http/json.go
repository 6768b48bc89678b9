package http

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/warrenmq/warren/internal/textfile"
)

// strictDecoder does not let a typo pass for a default.
func strictDecoder(text []byte) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	return decoder
}

// decodeJSON shows an example of what it wants in any error.
func decodeJSON(raw []byte, into any, want string) error {
	text, err := textfile.Decode(raw)
	if err == nil {
		decoder := strictDecoder(text)
		if err = decoder.Decode(into); err == nil && len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
			err = errors.New("more follows the first value")
		}
	}
	return explainJSON(err, text, want)
}

// explainJSON says what is wrong in the client's terms, and not in Go's.
func explainJSON(err error, text []byte, want string) error {
	if _, explained := errors.AsType[*problem](err); explained || err == nil {
		return err
	}
	cause := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "json: "), "encoding: ")
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		cause = fmt.Sprintf("line %d: %v", 1+bytes.Count(text[:min(max(int(syntax.Offset)-1, 0), len(text))], []byte("\n")), err)
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name := "it"
		if wrong.Field != "" {
			name = fmt.Sprintf("%q", wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:])
		}
		cause = fmt.Sprintf("%s cannot be a JSON %s", name, wrong.Value)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		cause = "it is empty, or ends too early"
	}
	return refusal(http.StatusBadRequest, "want JSON like %s: %.300s", want, cause)
}
