package message

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/warrenmq/warren/internal/alias"
)

// Kind is the type of a field. Numbers are big-endian, in their full width.
// The letters are stored, and are RabbitMQ's, whose set of types is the
// largest of any protocol.
type Kind byte

// The kinds of field.
const (
	Bool    Kind = 't'
	Int8    Kind = 'b'
	Uint8   Kind = 'B'
	Int16   Kind = 's'
	Uint16  Kind = 'u'
	Int32   Kind = 'I'
	Uint32  Kind = 'i'
	Int64   Kind = 'l'
	Long    Kind = 'L' // Int64, as the AMQP specification spells it
	Float32 Kind = 'f'
	Float64 Kind = 'd'
	Decimal Kind = 'D' // scale u8, then value i32
	Time    Kind = 'T' // seconds since 1970
	String  Kind = 'S'
	Bytes   Kind = 'x'
	Nested  Kind = 'F' // a Table
	Array   Kind = 'A' // a Table whose names are empty
	Void    Kind = 'V'
)

// Table holds headers or arguments as a sequence of (sized name, kind u8,
// sized value). It keeps their types, order and repeats, and is never a map.
type Table []byte

// spareRoom is enough for what the broker usually adds to a copy of a table.
const spareRoom = 64

// Field is one entry of a Table, and points into it.
type Field struct {
	Name  []byte
	Kind  Kind
	Value []byte
}

// Append adds a field.
func (t Table) Append(f Field) Table { return t.AppendParts(f.Name, f.Kind, f.Value) }

// AppendParts is the reverse of Cut.
func (t Table) AppendParts(name []byte, kind Kind, value []byte) Table {
	return appendSized(append(appendSized(t, name), byte(kind)), value)
}

// AppendString adds a field of text.
func (t Table) AppendString(name, value string) Table {
	return appendSized(append(appendSized(t, name), byte(String)), value)
}

// AppendInt adds an integer.
func (t Table) AppendInt(name string, value int64) Table {
	return binary.BigEndian.AppendUint64(append(appendSized(t, name), byte(Int64), 8), uint64(value))
}

// AppendBool adds a boolean.
func (t Table) AppendBool(name string, value bool) Table {
	encoded := []byte{0}
	if value {
		encoded[0] = 1
	}
	return t.Append(Field{[]byte(name), Bool, encoded})
}

// AppendTable adds a nested table.
func (t Table) AppendTable(name string, value Table) Table {
	return t.Append(Field{[]byte(name), Nested, value})
}

// Cut takes the first field off a table that is not empty. A Field is too large for
// registers, so where every message's headers are converted this is faster than All.
func (t Table) Cut() (name []byte, kind Kind, value []byte, rest Table) {
	name, rest = cutSized(t)
	kind = Kind(rest[0])
	value, rest = cutSized(rest[1:])
	return name, kind, value, rest
}

// All yields the fields in order.
func (t Table) All() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for rest := t; len(rest) > 0; {
			var f Field
			if f.Name, f.Kind, f.Value, rest = rest.Cut(); !yield(f) {
				return
			}
		}
	}
}

// MayHave is false only if no field's name contains the text. For more than a few fields,
// that is many times quicker to find out than by going through them.
func (t Table) MayHave(text string) bool {
	return len(t) > 0 && (len(t) < 64 || strings.Contains(alias.String(t), text))
}

// Get returns the first field of that name, or the zero Field.
func (t Table) Get(name string) Field {
	if !t.MayHave(name) {
		return Field{}
	}
	for f := range t.All() {
		if string(f.Name) == name {
			return f
		}
	}
	return Field{}
}

// Without returns a copy that lacks the fields with those names, and has room for more.
func (t Table) Without(names ...string) Table {
	rest := make(Table, 0, len(t)+spareRoom)
	for f := range t.All() {
		if !slices.Contains(names, alias.String(f.Name)) {
			rest = rest.Append(f)
		}
	}
	return rest
}

// Text returns the value of a field as a string, which is empty if there is none.
func (t Table) Text(name string) string { return string(t.Get(name).Value) }

// Sorted returns the table ordered by name, so that two tables that differ
// only in their order become equal.
func (t Table) Sorted() Table {
	var sorted Table
	for _, f := range slices.SortedStableFunc(t.All(), func(a, b Field) int { return bytes.Compare(a.Name, b.Name) }) {
		sorted = sorted.Append(f)
	}
	return sorted
}

// Present reports whether Get found the field.
func (f Field) Present() bool { return f.Kind != 0 }

// True reports whether the field is a boolean that is set.
func (f Field) True() bool { return f.Kind == Bool && f.Value[0] != 0 }

// Int returns the value of an integer of any width.
func (f Field) Int() (value int64, ok bool) {
	switch f.Kind {
	case Int8, Int16, Int32, Int64, Long:
		value = int64(int8(f.Value[0]))
	case Uint8, Uint16, Uint32:
		value = int64(f.Value[0])
	default:
		return 0, false
	}
	for _, b := range f.Value[1:] {
		value = value<<8 | int64(b)
	}
	return value, true
}

// Float returns the value of a floating-point or decimal number.
func (f Field) Float() (value float64, ok bool) {
	switch f.Kind {
	case Float32:
		return float64(math.Float32frombits(binary.BigEndian.Uint32(f.Value))), true
	case Float64:
		return math.Float64frombits(binary.BigEndian.Uint64(f.Value)), true
	case Decimal:
		return float64(int32(binary.BigEndian.Uint32(f.Value[1:]))) / math.Pow10(int(f.Value[0])), true
	default:
		return 0, false
	}
}

// Equal compares values. Integers may differ in width and text may be bytes,
// because client libraries choose those for their users.
func (f Field) Equal(other Field) bool {
	if a, ok := f.Int(); ok {
		b, ok := other.Int()
		return ok && a == b
	}
	return (f.Kind == other.Kind || f.isText() && other.isText()) && bytes.Equal(f.Value, other.Value)
}

func (f Field) isText() bool { return f.Kind == String || f.Kind == Bytes }

// AppendText writes the value for a protocol whose headers are all text. It
// reports false for the kinds that have no plain text form.
func (f Field) AppendText(dst []byte) (text []byte, ok bool) {
	if value, ok := f.Int(); ok {
		return strconv.AppendInt(dst, value, 10), true
	}
	switch f.Kind {
	case String:
		return append(dst, f.Value...), true
	case Bool:
		return strconv.AppendBool(dst, f.True()), true
	case Time:
		return strconv.AppendUint(dst, binary.BigEndian.Uint64(f.Value), 10), true
	case Float32:
		value, _ := f.Float()
		return strconv.AppendFloat(dst, value, 'g', -1, 32), true
	case Float64, Decimal:
		value, _ := f.Float()
		return strconv.AppendFloat(dst, value, 'g', -1, 64), true
	default:
		return dst, false
	}
}
