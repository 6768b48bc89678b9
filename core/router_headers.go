package core

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/warrenmq/warren/core/message"
)

const matchArgument = "x-match"

// headersRouter looks only at the rules that are filed under one of a message's headers.
type headersRouter struct {
	columns map[string]*headerColumn
	filings map[*binding][]*filing
	// always are the bindings that ask for all of nothing.
	always roster[binding]
}

// headerColumn has the filings under one name, by appendValueKey.
type headerColumn struct{ byValue map[string]roster[filing] }

// filing is a way for a binding to match: by a header like its field, and the rest as well.
type filing struct {
	binding *binding
	field   message.Field
	rest    []message.Field
	place   int
}

func placeOfFiling(f *filing) *int { return &f.place }

func newHeadersRouter(*arguments) router {
	return &headersRouter{columns: map[string]*headerColumn{}, filings: map[*binding][]*filing{}}
}

// appendValueKey gives equal values the same key, and a field without a value the empty one.
func appendValueKey(dst []byte, f message.Field) []byte {
	if n, ok := f.Int(); ok {
		return binary.BigEndian.AppendUint64(dst, uint64(n))
	} else if f.Kind == message.Void {
		return dst
	}
	return append(append(dst, '='), f.Value...)
}

// wantedHeaders returns what a binding's arguments ask for, and whether one of them is enough.
func wantedHeaders(arguments message.Table) (fields []message.Field, anyOne bool, err error) {
	mode := "all"
	if f := arguments.Get(matchArgument); f.Kind == message.String {
		mode = string(f.Value)
	} else if f.Present() {
		text, _ := f.AppendText(nil)
		return nil, false, refuse(Conflict, "Invalid x-match field type %s (value %s); expected longstr", kindNames[f.Kind], text)
	}
	quantifier, withX := strings.CutSuffix(mode, "-with-x")
	if quantifier != "all" && quantifier != "any" {
		return nil, false, refuse(Conflict, "Invalid x-match field value %q; expected all, any, all-with-x, or any-with-x", mode)
	}
	for f := range arguments.All() {
		if string(f.Name) != matchArgument && (withX || !bytes.HasPrefix(f.Name, []byte("x-"))) {
			fields = append(fields, f)
		}
	}
	return fields, quantifier == "any", nil
}

func (h *headersRouter) add(b *binding) error {
	fields, anyOne, err := wantedHeaders(message.Table(b.arguments))
	switch {
	case err != nil:
	case anyOne:
		for _, f := range fields {
			h.file(&filing{binding: b, field: f})
		}
	case len(fields) == 0:
		h.always.add(b, placeInRouter)
	default:
		// The field that the fewest others are filed under is likely to tell it from them.
		rarest := 0
		for i, f := range fields {
			if h.crowd(f) < h.crowd(fields[rarest]) {
				rarest = i
			}
		}
		fields[0], fields[rarest] = fields[rarest], fields[0]
		h.file(&filing{binding: b, field: fields[0], rest: fields[1:]})
	}
	return err
}

func (h *headersRouter) crowd(f message.Field) int {
	if column := h.columns[string(f.Name)]; column != nil {
		return len(column.byValue[string(appendValueKey(nil, f))])
	}
	return 0
}

func (h *headersRouter) file(f *filing) {
	h.filings[f.binding] = append(h.filings[f.binding], f)
	h.refile(f, (*roster[filing]).add)
}

func (h *headersRouter) remove(b *binding) {
	for _, f := range h.filings[b] {
		h.refile(f, (*roster[filing]).remove)
	}
	if delete(h.filings, b); b.inRouter < len(h.always) && h.always[b.inRouter] == b {
		h.always.remove(b, placeInRouter)
	}
}

// refile adds or removes a filing, and keeps no list or column that is empty.
func (h *headersRouter) refile(f *filing, change func(*roster[filing], *filing, func(*filing) *int)) {
	name, key := string(f.field.Name), string(appendValueKey(nil, f.field))
	column := h.columns[name]
	if column == nil {
		column = &headerColumn{map[string]roster[filing]{}}
		h.columns[name] = column
	}
	filed := column.byValue[key]
	change(&filed, f, placeOfFiling)
	if column.byValue[key] = filed; len(filed) == 0 {
		delete(column.byValue, key)
	}
	if len(column.byValue) == 0 {
		delete(h.columns, name)
	}
}

func (h *headersRouter) route(m *message.Message, r *run) {
	r.byContent = true
	r.matchAll(h.always)
	headers, seen := m.Properties().Headers(), make([]*headerColumn, 0, 16)
	for got := range headers.All() {
		// Of headers with one name, only the first counts.
		column := h.columns[string(got.Name)]
		if column == nil || slices.Contains(seen, column) {
			continue
		}
		seen = append(seen, column)
		r.matchFiled(column.byValue[""], got, headers)
		if r.topic = appendValueKey(r.topic[:0], got); len(r.topic) > 0 {
			r.matchFiled(column.byValue[string(r.topic)], got, headers)
		}
	}
}

func (r *run) matchFiled(filed []*filing, got message.Field, headers message.Table) {
	fails := func(wanted message.Field) bool { return !satisfies(headers.Get(string(wanted.Name)), wanted) }
	for _, f := range filed {
		if satisfies(got, f.field) && !slices.ContainsFunc(f.rest, fails) {
			r.matchBinding(f.binding)
		}
	}
}

// satisfies takes an argument without a value to ask only that the header be there.
func satisfies(got, wanted message.Field) bool {
	return got.Present() && (wanted.Kind == message.Void || wanted.Equal(got))
}
