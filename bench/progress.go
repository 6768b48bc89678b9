package bench

import (
	"fmt"
	"io"
	"time"
)

const progressInterval = time.Second

// progress tells the user how one run is going. It is not safe for concurrent use.
type progress struct {
	out   io.Writer
	label string
	last  time.Time
}

func newProgress(out io.Writer, label string) *progress {
	return &progress{out: out, label: label, last: time.Now()}
}

func (p *progress) due() bool { return time.Since(p.last) >= progressInterval }

func (p *progress) say(text string) {
	p.last = time.Now()
	_, _ = fmt.Fprintf(p.out, "%s: %s\n", p.label, text) // A run is worth finishing unwatched.
}

func (p *progress) step(doing string, done, total int) {
	if p.due() {
		p.say(fmt.Sprintf("%s, %d of %d", doing, done, total))
	}
}
