package message

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/internal/jsontext"
)

// maxJSONNesting limits the objects and arrays in a table that comes as JSON.
const maxJSONNesting = 16

// MarshalJSON writes an object, in which the first of fields with one name counts.
func (t Table) MarshalJSON() ([]byte, error) {
	if len(t) == 0 {
		return []byte("{}"), nil
	}
	return json.Marshal(Field{Kind: Nested, Value: t}.JSON())
}

// UnmarshalJSON reads an object, and orders its fields by name.
func (t *Table) UnmarshalJSON(text []byte) (err error) {
	var object map[string]any
	if err = jsontext.Unmarshal(text, &object, false); err == nil {
		*t, err = TableOf(object)
	}
	return err
}

// TableOf is the reverse of Field.JSON, for an object whose numbers are json.Number.
func TableOf(object map[string]any) (Table, error) { return tableOf(object, 0) }

func tableOf(object map[string]any, depth int) (table Table, err error) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if table, err = table.appendJSON(name, object[name], depth); err != nil {
			return nil, err
		}
	}
	return table, nil
}

func (t Table) appendJSON(name string, value any, depth int) (_ Table, err error) {
	if depth > maxJSONNesting {
		return nil, fmt.Errorf("headers are nested deeper than the limit of %d", maxJSONNesting)
	}
	f := Field{Name: []byte(name), Kind: Void}
	switch value := value.(type) {
	case string:
		return t.AppendString(name, value), nil
	case bool:
		return t.AppendBool(name, value), nil
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return t.AppendInt(name, whole), nil
		}
		number, err := value.Float64()
		if err != nil {
			return nil, fmt.Errorf("the header %.64q is out of range", name)
		}
		f.Kind, f.Value = Float64, binary.BigEndian.AppendUint64(nil, math.Float64bits(number))
	case map[string]any:
		f.Kind = Nested
		f.Value, err = tableOf(value, depth+1)
	case []any:
		f.Kind = Array
		for i := 0; i < len(value) && err == nil; i++ {
			f.Value, err = Table(f.Value).appendJSON("", value[i], depth+1)
		}
	}
	return t.Append(f), err
}

// JSON returns a value that encoding/json cannot fail to write. It points into the field.
func (f Field) JSON() any {
	switch f.Kind {
	case String:
		return alias.String(f.Value)
	case Bytes:
		return f.Value // as base64
	case Nested:
		object := map[string]any{}
		for member := range Table(f.Value).All() {
			if _, repeated := object[string(member.Name)]; !repeated {
				object[string(member.Name)] = member.JSON()
			}
		}
		return object
	case Array:
		array := []any{}
		for element := range Table(f.Value).All() {
			array = append(array, element.JSON())
		}
		return array
	}
	text, ok := f.AppendText(nil)
	if number, _ := f.Float(); !ok || math.IsNaN(number) || math.IsInf(number, 0) {
		return nil
	}
	return json.RawMessage(text)
}

// IsText says whether a body goes into JSON as it is. That rules out control characters,
// which would take six bytes each.
func IsText(body []byte) bool {
	return utf8.Valid(body) && !slices.ContainsFunc(body, func(c byte) bool { return c < ' ' && c != '\t' && c != '\r' && c != '\n' })
}
