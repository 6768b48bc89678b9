package storage

import (
	"slices"

	"github.com/warrenmq/warren/core/journal"
)

// definitions are the small records that say what exists. They go through the
// log like all else, and a checkpoint merges the changes into a few large
// values. So a commit can change any number of them, none costs a key, and one
// that is lost leaves a gap. In those values each also has a checksum of its
// own, for salvage.
type definitions struct {
	parts []key
	// changed holds what was set, or with a nil value deleted, since parts
	// were written.
	changed map[string][]byte
}

func (d *definitions) apply(change journal.Definition) { d.changed[change.Key] = change.Value }

func (d *definitions) each(v *values, visit func(journal.Definition)) error {
	err := d.eachMerged(v, visit)
	if err == nil {
		d.eachChanged(visit)
	}
	return err
}

func (d *definitions) eachMerged(v *values, visit func(journal.Definition)) error {
	for _, part := range d.parts {
		// The part is copied because visit may write, and a write that fills a
		// value log waits until none of that log's values is being viewed.
		var rest decoder
		if err := v.viewSealed(part, func(viewed decoder) { rest = slices.Clone(viewed) }); err != nil {
			return err
		}
		for rest.more() {
			stored := readDefinition(&rest)
			rest.take(checksumSize)
			if _, outdated := d.changed[stored.Key]; !outdated {
				visit(stored)
			}
		}
	}
	return nil
}

func (d *definitions) eachChanged(visit func(journal.Definition)) {
	for key, value := range d.changed {
		if value != nil {
			visit(journal.Definition{Key: key, Value: value})
		}
	}
}

func appendDefinition(dst []byte, d journal.Definition) []byte {
	return appendSized(appendSized(dst, d.Key), d.Value)
}

// readDefinition returns a copy, whose value is never nil.
func readDefinition(d *decoder) journal.Definition {
	return journal.Definition{Key: string(d.sized()), Value: append([]byte{}, d.sized()...)}
}
