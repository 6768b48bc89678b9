package core

import (
	"bytes"
	"strings"

	"github.com/warrenmq/warren/core/message"
)

const matchArgument = "x-match"

type headersRouter struct{ rules roster[headersRule] }

// headersRule is a binding's arguments, made ready for matching.
type headersRule struct {
	binding *binding
	any     bool
	fields  []message.Field
}

func placeOfRule(rule *headersRule) *int { return &rule.binding.inRouter }

func (h *headersRouter) add(b *binding) error {
	arguments := message.Table(b.arguments)
	mode := "all"
	if f := arguments.Get(matchArgument); f.Kind == message.String {
		mode = string(f.Value)
	} else if f.Present() {
		text, _ := f.AppendText(nil)
		return refuse(Conflict, "Invalid x-match field type %s (value %s); expected longstr", kindNames[f.Kind], text)
	}
	quantifier, withX := strings.CutSuffix(mode, "-with-x")
	if quantifier != "all" && quantifier != "any" {
		return refuse(Conflict, "Invalid x-match field value %q; expected all, any, all-with-x, or any-with-x", mode)
	}
	rule := &headersRule{binding: b, any: quantifier == "any"}
	for f := range arguments.All() {
		if string(f.Name) != matchArgument && (withX || !bytes.HasPrefix(f.Name, []byte("x-"))) {
			rule.fields = append(rule.fields, f)
		}
	}
	h.rules.add(rule, placeOfRule)
	return nil
}

func (h *headersRouter) remove(b *binding) { h.rules.remove(h.rules[b.inRouter], placeOfRule) }

func (h *headersRouter) route(m *message.Message, r *run) {
	r.byContent = true
	headers := m.Properties().Headers()
	for _, rule := range h.rules {
		if rule.matches(headers) {
			r.matchBinding(rule.binding)
		}
	}
}

func (rule *headersRule) matches(headers message.Table) bool {
	for _, wanted := range rule.fields {
		got := headers.Get(string(wanted.Name))
		// An argument without a value asks only that the header be there.
		if matched := got.Present() && (wanted.Kind == message.Void || wanted.Equal(got)); matched == rule.any {
			return matched
		}
	}
	return !rule.any
}
