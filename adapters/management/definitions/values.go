package definitions

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/jsontext"
)

// Tags come as a list, or as text with commas.
type Tags []string

// UnmarshalJSON takes either.
func (t *Tags) UnmarshalJSON(text []byte) error {
	var joined *string
	if json.Unmarshal(text, &joined) != nil || joined == nil {
		return json.Unmarshal(text, (*[]string)(t))
	}
	*t = strings.FieldsFunc(*joined, func(r rune) bool { return r == ',' || r == ' ' })
	return nil
}

// object also takes a list of pairs, which is how rabbitmqctl writes some objects, and [] for none.
func object(text []byte) (members map[string]any, err error) {
	if !bytes.HasPrefix(text, []byte("[")) {
		return members, jsontext.Unmarshal(text, &members, false)
	}
	var pairs [][]any
	err = jsontext.Unmarshal(text, &pairs, false)
	members = map[string]any{}
	for _, pair := range pairs {
		if len(pair) != 2 {
			return nil, errors.New("a list stands where an object should")
		}
		members[fmt.Sprint(pair[0])] = pair[1]
	}
	return members, err
}

type table struct{ message.Table }

func (t *table) UnmarshalJSON(text []byte) error {
	if string(text) == "{}" { // as nearly all are
		return nil
	}
	members, err := object(text)
	if err == nil {
		t.Table, err = message.TableOf(members)
	}
	return err
}

type limits access.Limits

func (l *limits) UnmarshalJSON(text []byte) error {
	members, err := object(text)
	*l = limits{}
	for name, value := range members {
		number, _ := value.(json.Number)
		if (*l)[name], err = number.Int64(); err != nil {
			return fmt.Errorf("the limit %.100q is not a whole number", name)
		}
	}
	return err
}
