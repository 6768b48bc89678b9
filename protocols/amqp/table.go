package amqp

import (
	"encoding/binary"
	"iter"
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
	sizeUnknown  = -2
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
func (t Table) Append(f Field) Table {
	return Table(Array(appendShortString(t, f.Name)).Append(f))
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
func (a Array) Append(f Field) Array {
	a = append(a, f.Type)
	if valueSize(f.Type) == sizePrefixed {
		return appendLong(a, f.Value)
	}
	return append(a, f.Value...)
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

func valueSize(fieldType byte) int {
	switch fieldType {
	case TypeVoid:
		return 0
	case TypeBool, TypeInt8, TypeUint8:
		return 1
	case TypeInt16, TypeUint16:
		return 2
	case TypeInt32, TypeUint32, TypeFloat32:
		return 4
	case TypeDecimal:
		return 5
	case TypeInt64, TypeInt64Alt, TypeFloat64, TypeTimestamp:
		return 8
	case TypeString, TypeBytes, TypeArray, TypeTable:
		return sizePrefixed
	}
	return sizeUnknown
}

// read parses the field at the start of b and returns what follows it.
func (f *Field) read(b []byte, named bool) (rest []byte, err error) {
	at := 0
	if named {
		f.Name, at = shortStringAt(b, 0)
	}
	if at >= len(b) {
		return nil, f.cutShort()
	}
	f.Type, b = b[at], b[at+1:]
	size := int64(valueSize(f.Type))
	if size == sizeUnknown {
		return nil, Errorf(FrameError, "table field %q has unknown type %q", f.Name, f.Type)
	}
	if size == sizePrefixed {
		if len(b) < lengthSize {
			return nil, f.cutShort()
		}
		size, b = int64(binary.BigEndian.Uint32(b)), b[lengthSize:]
	}
	if size > int64(len(b)) {
		return nil, f.cutShort()
	}
	f.Value = b[:size:size]
	return b[size:], nil
}

func (f *Field) cutShort() error {
	return Errorf(FrameError, "table field %q is cut short", f.Name)
}

func each(b []byte, named bool, yield func(Field) bool) {
	var f Field
	for len(b) > 0 {
		rest, err := f.read(b, named)
		if err != nil || !yield(f) {
			return
		}
		b = rest
	}
}

func validate(b []byte, named bool, depth int) (err error) {
	if depth > MaxNesting {
		return Errorf(FrameError, "table is nested more than %d deep", MaxNesting)
	}
	var f Field
	for len(b) > 0 && err == nil {
		b, err = f.read(b, named)
		if err == nil && (f.Type == TypeTable || f.Type == TypeArray) {
			err = validate(f.Value, f.Type == TypeTable, depth+1)
		}
	}
	return err
}
