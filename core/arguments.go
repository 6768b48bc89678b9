package core

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/warrenmq/warren/core/message"
)

// none stands for a number that was not given.
const none = -1

// arguments reads a declaration's arguments, and remembers the first bad one.
type arguments struct {
	table message.Table
	// subject is what is being declared, to name in an error.
	subject string
	// ofPolicy says that the names were given without "x-".
	ofPolicy bool
	err      error
}

func (a *arguments) fail(name, format string, args ...any) {
	if a.ofPolicy {
		name = strings.TrimPrefix(name, "x-")
	}
	if a.err == nil {
		a.err = refuse(Conflict, "invalid arg '%s' for %s: %s", name, a.subject, fmt.Sprintf(format, args...))
	}
}

func (a *arguments) has(name string) bool { return a.table.Get(name).Present() }

func (a *arguments) number(name string, least, most, fallback int64) int64 {
	f := a.table.Get(name)
	value, ok := f.Int()
	switch {
	case !f.Present():
	case !ok:
		a.fail(name, "expected integer, got %s", kindNames[f.Kind])
	case value < least:
		a.fail(name, "%d is less than %d", value, least)
	case value > most:
		a.fail(name, "%d is more than %d", value, most)
	default:
		return value
	}
	return fallback
}

// atLeast returns none for a number that was not given.
func (a *arguments) atLeast(name string, least int64) int64 {
	return a.number(name, least, math.MaxInt64, none)
}

// name reads a short string, for which empty is not absent.
func (a *arguments) name(name string) (value string, given bool) {
	f := a.table.Get(name)
	if f.Present() && f.Kind != message.String {
		a.fail(name, "expected a string, got %s", kindNames[f.Kind])
	} else if len(f.Value) > MaxNameSize {
		a.fail(name, "it is longer than %d bytes", MaxNameSize)
	}
	return string(f.Value), f.Present()
}

// exchange is name, with RabbitMQ's wording for the name of an exchange.
func (a *arguments) exchange(name string) (value string, given bool) {
	if f := a.table.Get(name); f.Present() && f.Kind != message.String && a.err == nil {
		a.err = refuse(Conflict, "invalid type '%s' for arg '%s' in %s", kindNames[f.Kind], name, a.subject)
	}
	return a.name(name)
}

// choice returns the first of the choices if none was made.
func (a *arguments) choice(name string, choices ...string) string {
	value, given := a.name(name)
	if !given {
		return choices[0]
	}
	if !slices.Contains(choices, value) {
		a.fail(name, "'%s' is not one of %q", value, choices)
	}
	return value
}

func (a *arguments) flag(name string) bool {
	f := a.table.Get(name)
	if f.Present() && f.Kind != message.Bool {
		a.fail(name, "expected a boolean, got %s", kindNames[f.Kind])
	}
	return f.True()
}

// kindNames are RabbitMQ's.
var kindNames = map[message.Kind]string{
	message.Bool: "bool", message.Int8: "byte", message.Uint8: "unsignedbyte", message.Int16: "short",
	message.Uint16: "unsignedshort", message.Int32: "signedint", message.Uint32: "unsignedint",
	message.Int64: "long", message.Long: "long", message.Float32: "float", message.Float64: "double",
	message.Decimal: "decimal", message.Time: "timestamp", message.String: "longstr", message.Bytes: "binary",
	message.Nested: "table", message.Array: "array", message.Void: "void",
}

// checkSameArguments compares the named arguments of two declarations.
func checkSameArguments(subject string, received, current message.Table, names ...string) error {
	for _, name := range names {
		got, have := received.Get(name), current.Get(name)
		if !got.Equal(have) {
			withKind := !got.Present() || !have.Present()
			return refuse(Conflict, "inequivalent arg '%s' for %s: received %s but current is %s",
				name, subject, describeArgument(got, withKind), describeArgument(have, withKind))
		}
	}
	return nil
}

func describeArgument(f message.Field, withKind bool) string {
	text, _ := f.AppendText(nil)
	switch {
	case !f.Present():
		return "none"
	case withKind:
		return fmt.Sprintf("the value '%s' of type '%s'", text, kindNames[f.Kind])
	default:
		return fmt.Sprintf("'%s'", text)
	}
}
