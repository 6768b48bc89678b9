package management

import (
	"bytes"
	"encoding/json"
	"strings"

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
	if json.Unmarshal(text, &empty) == nil && len(empty) == 0 {
		return nil
	}
	return (*message.Table)(t).UnmarshalJSON(text)
}

// tags come as a list, or as text with commas.
type tags []string

func (t *tags) UnmarshalJSON(text []byte) error {
	var joined *string
	if json.Unmarshal(text, &joined) != nil || joined == nil {
		return json.Unmarshal(text, (*[]string)(t))
	}
	*t = strings.FieldsFunc(*joined, func(r rune) bool { return r == ',' || r == ' ' })
	return nil
}
