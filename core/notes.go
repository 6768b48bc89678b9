package core

import (
	"encoding/binary"
	"maps"

	"github.com/warrenmq/warren/core/journal"
)

// note is a small record that an adapter keeps with a stored inbox, such as a
// packet id. It is stored with the rest of its run, and deleted with the inbox.
type note struct {
	inbox *Queue
	name  string
	value []byte
	// of is the index of the message that it depends on, or none.
	of int
}

// Note sets one of an inbox's notes or, with a nil value, deletes it. It does nothing
// for an inbox that is not stored, or nil.
func (c *Client) Note(inbox *Queue, name string, value []byte) {
	c.note(note{inbox, name, value, none})
}

// NotePublished sets an empty note in the commit of the message that has just been
// published, unless a queue refuses that.
func (c *Client) NotePublished(inbox *Queue, name string) {
	c.note(note{inbox, name, []byte{}, len(c.run.messages) - 1})
}

func (c *Client) note(n note) {
	if n.inbox != nil && n.inbox.stored {
		r := c.gather()
		r.notes, r.stores = append(r.notes, n), true
	}
}

// Notes returns all of an inbox's notes.
func (c *Client) Notes(inbox *Queue) map[string][]byte {
	c.Flush()
	w := c.broker.journal.Begin()
	defer w.End()
	return maps.Clone(inbox.inbox.notes)
}

func (r *run) writeNotes(w *journal.Writer) {
	for _, n := range r.notes {
		// A queue is deleted under the journal's lock.
		if !n.inbox.deleted && (n.of == none || r.messages[n.of].refusedBy == nil) {
			n.inbox.writeNote(w, n.name, n.value)
		}
	}
}

func (q *Queue) writeNote(w *journal.Writer, name string, value []byte) {
	q.inbox.setNote(name, value)
	w.Define(noteKey(q.id, name), value)
}

func (in *inbox) setNote(name string, value []byte) {
	switch {
	case value == nil:
		if delete(in.notes, name); len(in.notes) == 0 {
			in.notes = nil
		}
	case in.notes == nil:
		in.notes = map[string][]byte{name: value}
	default:
		in.notes[name] = value
	}
}

func noteKey(inbox serial, name string) string {
	return string(append(binary.AppendUvarint(append(make([]byte, 0, 32), kindNote), uint64(inbox)), name...))
}

func readNoteKey(key string) (inbox serial, name string) {
	id, n := binary.Uvarint([]byte(key[1:]))
	return serial(id), key[1+n:]
}
