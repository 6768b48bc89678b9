package output

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"
)

// maxPadding keeps one long name from pushing a column of every other row off the screen.
const maxPadding = 80

// Number is a cell that is aligned to the right, as an int is.
type Number string

// Bytes is a size for people.
func Bytes(size int64) Number { return Number(humanize.IBytes(uint64(max(size, 0)))) }

// Count is such as "1 message" or "1,200 messages".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Table aligns its cells by their width on a terminal, and escapes them.
type Table struct {
	rows  [][]string
	right map[int]bool
}

// NewTable returns a table, which need not have headings.
func NewTable(headings ...string) *Table {
	t := &Table{right: map[int]bool{}}
	if len(headings) > 0 {
		t.rows = append(t.rows, headings)
	}
	return t
}

// Row adds cells, as Text shows them.
func (t *Table) Row(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		switch cell.(type) {
		case int, int64, Number:
			t.right[i] = true
		}
		row[i] = Escape(Text(cell))
	}
	t.rows = append(t.rows, row)
}

// Field adds a label and its value, unless that is empty.
func (t *Table) Field(label string, value any) {
	if text := Text(value); text != "" {
		t.Row(label, text)
	}
}

// Text is a value for people. It is not escaped.
func Text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case int:
		return humanize.Comma(int64(v))
	case int64:
		return humanize.Comma(v)
	case bool:
		return map[bool]string{true: "yes", false: "no"}[v]
	case []string:
		return strings.Join(v, ", ")
	case []any:
		texts := make([]string, len(v))
		for i, item := range v {
			texts[i] = Text(item)
		}
		return Text(texts)
	case map[string]any:
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(v)) {
			text, isText := v[key].(string)
			if !isText || text == "" || strings.Contains(text, " ") {
				var encoded strings.Builder
				_ = JSONLine(&encoded, v[key]) // it came from JSON
				text = strings.TrimSpace(encoded.String())
			}
			pairs = append(pairs, key+"="+text)
		}
		return strings.Join(pairs, " ")
	default:
		return fmt.Sprint(v)
	}
}

// Write shows an empty cell as a dash, so that every row has each column.
func (t *Table) Write(w io.Writer) error {
	widths := map[int]int{}
	for _, row := range t.rows {
		for i := range row {
			if row[i] == "" {
				row[i] = "-"
			}
			if width := uniseg.StringWidth(row[i]); width <= maxPadding {
				widths[i] = max(widths[i], width)
			}
		}
	}
	out := bufio.NewWriter(w) // keeps the first error for Flush
	for _, row := range t.rows {
		for i, cell := range row {
			padding := strings.Repeat(" ", max(0, widths[i]-uniseg.StringWidth(cell)))
			last := i == len(row)-1
			if t.right[i] {
				cell = padding + cell
			} else if !last {
				cell += padding
			}
			_, _ = out.WriteString(cell + map[bool]string{false: "  ", true: "\n"}[last])
		}
	}
	return out.Flush()
}
