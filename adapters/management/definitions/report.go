package definitions

import (
	"fmt"
	"log/slog"
	"strings"
)

// maxLogged is how many notices of one import are logged.
const maxLogged = 1000

// position is where an entry begins. RabbitMQ exports all in one line, so it goes with a name.
type position struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line"`
	// order rises through all the files of a set.
	order int
}

func (p position) prefix() string {
	var parts []string
	if p.File != "" {
		parts = append(parts, p.File+": ")
	}
	if p.Line > 0 {
		parts = append(parts, fmt.Sprintf("line %d: ", p.Line))
	}
	return strings.Join(parts, "")
}

// Error is why definitions were refused, before any change was made.
type Error struct {
	position
	cause error
}

func (e *Error) Error() string { return e.prefix() + e.cause.Error() }

// Notice says what of an entry is not honoured.
type Notice struct {
	position
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
}

func (n Notice) String() string { return n.prefix() + n.Subject + ": " + n.Reason }

// Report is the outcome of an import.
type Report struct {
	// Imported counts, by the name of their list, the entries that are in force, new or not.
	Imported    map[string]int `json:"imported"`
	NotHonoured []Notice       `json:"not_honoured"`
}

// Log writes a line for each notice, and one for the whole.
func (r *Report) Log(log *slog.Logger) {
	for _, n := range r.NotHonoured[:min(len(r.NotHonoured), maxLogged)] {
		log.Warn("a definition is not honoured", "what", n.String())
	}
	log.Info("imported definitions", "imported", r.Imported, "not_honoured", len(r.NotHonoured))
}
