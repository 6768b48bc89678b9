package http

import (
	"errors"
	"net/http"

	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/jsontext"
)

func decodeJSON(raw []byte, into any, want string) error {
	return wantJSON(jsontext.Decode(raw, into, true), want)
}

// wantJSON adds an example to what jsontext has explained.
func wantJSON(err error, want string) error {
	if _, explained := errors.AsType[*problem](err); explained || err == nil {
		return err
	}
	return refusal(http.StatusBadRequest, "want JSON like %s: %.300s", want, err)
}

func tableOf(object map[string]any) (message.Table, error) {
	table, err := message.TableOf(object)
	if err != nil {
		return nil, refusal(http.StatusBadRequest, "%v", err)
	}
	return table, nil
}
