package core

import (
	"maps"

	"github.com/warrenmq/warren/core/message"
)

// Parameters returns the global ones, whose values mean nothing to the core.
func (b *Broker) Parameters() map[string]string {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return maps.Clone(b.parameters)
}

// SetParameter returns once the value is safe. An empty one deletes the parameter.
func (b *Broker) SetParameter(name, value string) (created bool, err error) {
	if err := checkPlainName("parameter", name); err != nil {
		return false, err
	}
	b.mu.Lock()
	event := ParameterSet
	if created = b.parameters[name] == ""; value != "" {
		b.parameters[name] = value
	} else if created {
		b.mu.Unlock()
		return false, refuse(NotFound, "no parameter '%s'", name)
	} else {
		delete(b.parameters, name)
		event = ParameterCleared
	}
	w := b.journal.Begin()
	w.Define(parameterDefinition(name, value))
	ticket := w.End()
	b.Emit(event, func() message.Table { return named(name)().AppendString("component", "global") })
	b.mu.Unlock()
	return created, b.awaitSafe(ticket)
}
