package management

import (
	"bytes"
	"encoding/json"

	"github.com/warrenmq/warren/adapters/management/definitions"
	"github.com/warrenmq/warren/core/message"
)

// These take what RabbitMQ takes, and its older tools send.

// lenient is a number or boolean, which may be in quotes.
type lenient[T bool | int64] struct{ value T }

func (l *lenient[T]) UnmarshalJSON(text []byte) error {
	if unquoted := bytes.Trim(text, `"`); json.Unmarshal(unquoted, &l.value) == nil {
		return nil
	}
	return json.Unmarshal(text, &l.value)
}

// table is an object, which may be an empty list.
type table message.Table

func (t *table) UnmarshalJSON(text []byte) error {
	var empty []struct{}
	if text[0] == '[' && json.Unmarshal(text, &empty) == nil && len(empty) == 0 {
		return nil
	}
	return (*message.Table)(t).UnmarshalJSON(text)
}

type tags = definitions.Tags
