package management

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/jsontext"
)

// object is one of JSON. Unlike a struct it can be sorted by any field, and cut down to any.
type object []field

// field has a value that encoding/json can write, or a lazy one.
type field struct {
	name  string
	value any
}

// lazy is a value that is worked out only if it is asked for.
type lazy func() any

func resolve(value any) any {
	if work, isLazy := value.(lazy); isLazy {
		return work()
	}
	return value
}

// orNull is for a name that may be missing.
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// MarshalJSON implements json.Marshaler.
func (o object) MarshalJSON() ([]byte, error) { return appendJSON(nil, o), nil }

// appendJSON spares the values of which lists are made encoding/json's reflection and second pass.
func appendJSON(text []byte, value any) []byte {
	switch value := resolve(value).(type) {
	case object:
		text = append(text, '{')
		for i, f := range value {
			if i > 0 {
				text = append(text, ',')
			}
			text = appendJSON(append(appendString(text, f.name), ':'), f.value)
		}
		return append(text, '}')
	case string:
		return appendString(text, value)
	case int:
		return strconv.AppendInt(text, int64(value), 10)
	case int64:
		return strconv.AppendInt(text, value, 10)
	case bool:
		return strconv.AppendBool(text, value)
	case tenths:
		return strconv.AppendFloat(text, float64(value), 'f', 1, 64)
	default:
		return appendMarshaled(text, value)
	}
}

func appendString(text []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return appendMarshaled(text, s)
		}
	}
	return append(append(append(text, '"'), s...), '"')
}

func appendMarshaled(text []byte, value any) []byte {
	marshaled, err := json.Marshal(value)
	if err != nil {
		panic(err) // no client's input is a value that JSON lacks
	}
	return append(text, marshaled...)
}

// opened returns a value whose fields or elements can be reached: an object or a []any, if it has any.
func opened(value any) any {
	switch value := resolve(value).(type) {
	case object, []any, nil, string, bool, int, int64, uint64, tenths, json.Number:
		return value
	case message.Table:
		return opened(message.Field{Kind: message.Nested, Value: value}.JSON())
	case map[string]any:
		o := object{}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			o = append(o, field{name, value[name]})
		}
		return o
	default:
		var plain any
		_ = jsontext.Unmarshal(appendJSON(nil, value), &plain, false) // it has just been written
		return opened(plain)
	}
}

// dig returns the value at a path of names, or nil.
func dig(value any, path []string) any {
	for _, name := range path {
		o, _ := opened(value).(object)
		i := slices.IndexFunc(o, func(f field) bool { return f.name == name })
		if i < 0 {
			return nil
		}
		value = o[i].value
	}
	return opened(value)
}

// columns are the fields that are wanted, each with those of its own. Nil wants all.
type columns map[string]columns

// parseColumns reads paths such as "name,message_stats.publish".
func parseColumns(list string) columns {
	if list == "" {
		return nil
	}
	wanted := columns{}
	for path := range strings.SplitSeq(list, ",") {
		wanted.add(strings.SplitN(strings.TrimSpace(path), ".", maxPathDepth))
	}
	return wanted
}

// maxPathDepth is beyond that of any field.
const maxPathDepth = 32

func (wanted columns) add(path []string) {
	within, known := wanted[path[0]]
	switch {
	case len(path) == 1:
		wanted[path[0]] = nil
	case !known:
		wanted[path[0]] = columns{}
		wanted.add(path)
	case within != nil:
		within.add(path[1:])
	}
}

func (wanted columns) of(value any) any {
	if wanted == nil {
		return value
	}
	switch value := opened(value).(type) {
	case object:
		kept := object{}
		for _, f := range value {
			if within, isWanted := wanted[f.name]; isWanted {
				kept = append(kept, field{f.name, within.of(f.value)})
			}
		}
		return kept
	case []any:
		kept := make([]any, len(value))
		for i, element := range value {
			kept[i] = wanted.of(element)
		}
		return kept
	default:
		return value
	}
}
