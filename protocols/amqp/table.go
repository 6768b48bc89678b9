package amqp

import (
	"encoding/binary"
	"iter"

	"github.com/warrenmq/warren/internal/alias"
)

// The field types, as RabbitMQ tags them. Numbers are big-endian.
const (
	TypeBool      = 't'
	TypeInt8      = 'b'
	TypeUint8     = 'B'
	TypeInt16     = 's'
	TypeUint16    = 'u'
	TypeInt32     = 'I'
	TypeUint32    = 'i'
	TypeInt64     = 'l'
	TypeInt64Alt  = 'L' // the specification's tag for the same type
	TypeFloat32   = 'f'
	TypeFloat64   = 'd'
	TypeDecimal   = 'D' // an octet of scale and a 32-bit value
	TypeTimestamp = 'T' // 64 bits of Unix seconds
	TypeVoid      = 'V'
	TypeString    = 'S'
	TypeBytes     = 'x'
	TypeArray     = 'A'
	TypeTable     = 'F'
)

// MaxNesting is how deep tables and arrays may nest, counting the outermost.
const MaxNesting = 64

const (
	lengthSize   = 4
	sizePrefixed = -1
)

// Table is an encoded field table without its length prefix. It stays encoded so
// that order, types and repeated names survive. The zero Table is empty.
//
// The Append methods work like the built-in append and never look at what is
// already there, so a table can be built at the end of any buffer.
type Table []byte

// Array is an encoded field array without its length prefix.
type Array []byte

// Field is an entry of a Table, or an element of an Array, which has no Name.
// Value has neither tag nor length prefix, so a nested table is Table(f.Value).
// In a Field that was read, Name and Value alias the table.
type Field struct {
	Name  string
	Type  byte
	Value []byte
}

// Int returns the value of a field of any integer type.
func (f Field) Int() (value int64, ok bool) {
	switch f.Type {
	case TypeInt8:
		return int64(int8(f.Value[0])), true
	case TypeUint8:
		return int64(f.Value[0]), true
	case TypeInt16:
		return int64(int16(binary.BigEndian.Uint16(f.Value))), true
	case TypeUint16:
		return int64(binary.BigEndian.Uint16(f.Value)), true
	case TypeInt32:
		return int64(int32(binary.BigEndian.Uint32(f.Value))), true
	case TypeUint32:
		return int64(binary.BigEndian.Uint32(f.Value)), true
	case TypeInt64, TypeInt64Alt:
		return int64(binary.BigEndian.Uint64(f.Value)), true
	}
	return 0, false
}

// Bool reports whether f is a boolean and true.
func (f Field) Bool() bool { return f.Type == TypeBool && f.Value[0] != 0 }

// Validate checks t and everything nested in it.
func (t Table) Validate() error { return validate(t, true, 1) }

// All yields the fields in order without allocating. It stops at a malformed one.
func (t Table) All() iter.Seq[Field] {
	return func(yield func(Field) bool) { each(t, true, yield) }
}

// All yields the elements in order without allocating. It stops at a malformed one.
func (a Array) All() iter.Seq[Field] {
	return func(yield func(Field) bool) { each(a, false, yield) }
}

// Get returns the first field with the given name.
func (t Table) Get(name string) (Field, bool) {
	for f := range t.All() {
		if f.Name == name {
			return f, true
		}
	}
	return Field{}, false
}

// Append appends f, whose Value must have the size that its Type demands.
func (t Table) Append(f Field) Table { return t.AppendParts(f.Name, f.Type, f.Value) }

// AppendParts is the reverse of Cut.
func (t Table) AppendParts(name string, fieldType byte, value []byte) Table {
	return appendValue(appendShortString(t, name), fieldType, value)
}

// AppendString appends a long string.
func (t Table) AppendString(name, value string) Table {
	return appendLong(t.appendTag(name, TypeString), value)
}

// AppendBool appends a boolean.
func (t Table) AppendBool(name string, value bool) Table {
	return append(t.appendTag(name, TypeBool), bitIf(value, 1))
}

// AppendInt appends a signed 64-bit integer.
func (t Table) AppendInt(name string, value int64) Table {
	return binary.BigEndian.AppendUint64(t.appendTag(name, TypeInt64), uint64(value))
}

// AppendTable appends a nested table.
func (t Table) AppendTable(name string, value Table) Table {
	return appendLong(t.appendTag(name, TypeTable), value)
}

// Begin starts a field of TypeTable or TypeArray to be written in place.
// Append its contents to the result, converted to Array for an array, then call End.
func (t Table) Begin(name string, fieldType byte) (_ Table, mark int) {
	a, mark := Array(appendShortString(t, name)).Begin(fieldType)
	return Table(a), mark
}

func (t Table) appendTag(name string, fieldType byte) Table {
	return append(appendShortString(t, name), fieldType)
}

// Append appends the type and value of f, and ignores its name.
func (a Array) Append(f Field) Array { return appendValue(a, f.Type, f.Value) }

func appendValue(dst []byte, fieldType byte, value []byte) []byte {
	if dst = append(dst, fieldType); valueSizes[fieldType] == sizePrefixed {
		dst = binary.BigEndian.AppendUint32(dst, uint32(len(value)))
	}
	return append(dst, value...)
}

// AppendString appends a long string.
func (a Array) AppendString(value string) Array {
	return appendLong(append(a, TypeString), value)
}

// Begin is Table.Begin for an element.
func (a Array) Begin(fieldType byte) (_ Array, mark int) {
	a = append(a, fieldType, 0, 0, 0, 0)
	return a, len(a)
}

// End closes the value that Begin started at mark, which runs to the end of buf.
func End(buf []byte, mark int) {
	binary.BigEndian.PutUint32(buf[mark-lengthSize:], uint32(len(buf)-mark))
}

// valueSizes holds one more than each type's size, so that zero is for an unknown type.
var valueSizes = [256]int8{
	TypeVoid: 1, TypeBool: 2, TypeInt8: 2, TypeUint8: 2, TypeInt16: 3, TypeUint16: 3, TypeInt32: 5, TypeUint32: 5, TypeFloat32: 5,
	TypeDecimal: 6, TypeInt64: 9, TypeInt64Alt: 9, TypeFloat64: 9, TypeTimestamp: 9,
	TypeString: sizePrefixed, TypeBytes: sizePrefixed, TypeArray: sizePrefixed, TypeTable: sizePrefixed,
}

// locate finds the value of the field whose type is at b[at]. Its end is zero if it is malformed.
func locate(b []byte, at int) (start, end int) {
	if at >= len(b) {
		return 0, 0
	}
	size := int64(valueSizes[b[at]]) - 1
	if start = at + 1; size == sizePrefixed-1 && start+lengthSize <= len(b) {
		size, start = int64(binary.BigEndian.Uint32(b[start:])), start+lengthSize
	}
	if size < 0 || size > int64(len(b)-start) {
		return 0, 0
	}
	return start, start + int(size)
}

// typeAt returns where the first field's type is, after its name if it has one.
func typeAt(b []byte, named bool) int {
	if named {
		return 1 + int(b[0])
	}
	return 0
}

// Cut takes the first field off a table that is not empty. The type of a malformed one is zero, and nothing follows it.
func (t Table) Cut() (name string, fieldType byte, value []byte, rest Table) { return cut(t, true) }

func cut(b []byte, named bool) (name string, fieldType byte, value, rest []byte) {
	at := typeAt(b, named)
	start, end := locate(b, at)
	if end == 0 {
		return "", 0, nil, nil
	}
	return alias.String(b[min(1, at):at]), b[at], b[start:end:end], b[end:]
}

func each(b []byte, named bool, yield func(Field) bool) {
	for len(b) > 0 {
		var f Field
		if f.Name, f.Type, f.Value, b = cut(b, named); f.Type == 0 || !yield(f) {
			return
		}
	}
}

func validate(b []byte, named bool, depth int) error {
	if depth > MaxNesting {
		return Errorf(FrameError, "table is nested more than %d deep", MaxNesting)
	}
	for len(b) > 0 {
		at := typeAt(b, named)
		start, end := locate(b, at)
		if end == 0 {
			return malformedField(b, at)
		}
		if b[at] == TypeTable || b[at] == TypeArray {
			if err := validate(b[start:end], b[at] == TypeTable, depth+1); err != nil {
				return err
			}
		}
		b = b[end:]
	}
	return nil
}

func malformedField(b []byte, at int) error {
	var name string
	if at > 0 {
		name, _ = shortStringAt(b, 0)
	}
	if at < len(b) && valueSizes[b[at]] == 0 {
		return Errorf(FrameError, "table field %q has unknown type %q", name, b[at])
	}
	return Errorf(FrameError, "table field %q is cut short", name)
}
