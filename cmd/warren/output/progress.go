package output

import (
	"fmt"
	"io"
	"time"
)

const (
	terminalPause = 200 * time.Millisecond
	logPause      = 2 * time.Second
	clearLine     = "\r\x1b[K"
)

// Progress says how far long work has come: in one line that is redrawn on a terminal, and
// elsewhere in a line every few seconds. Short work shows nothing.
type Progress struct {
	w               io.Writer
	terminal, drawn bool
	last            time.Time
}

// NewProgress returns a Progress, which the caller must End.
func NewProgress(stderr io.Writer) *Progress {
	return &Progress{w: stderr, terminal: IsTerminal(stderr), last: time.Now()}
}

// Report may be called as often as the caller likes.
func (p *Progress) Report(format string, args ...any) {
	switch waited := time.Since(p.last); {
	case p.terminal && waited >= terminalPause:
		p.drawn = true
		_, _ = io.WriteString(p.w, clearLine+Escape(fmt.Sprintf(format, args...)))
	case waited >= logPause:
		_ = Line(p.w, fmt.Sprintf(format, args...)) // the work matters more than its progress
	default:
		return
	}
	p.last = time.Now()
}

// End clears the line, for what is written next.
func (p *Progress) End() {
	if p.drawn {
		p.drawn = false
		_, _ = io.WriteString(p.w, clearLine)
	}
}
