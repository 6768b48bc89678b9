package operate

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/warrenmq/warren/cmd/warren/output"
)

// object is one of the API's, kept whole so that --json leaves nothing out.
type object map[string]any

// at follows a path such as "message_stats.publish", and returns nil if there is nothing.
func (o object) at(path string) any {
	first, rest, nested := strings.Cut(path, ".")
	if !nested {
		return o[first]
	}
	return o.inner(first).at(rest)
}

func (o object) inner(path string) object {
	inner, _ := o.at(path).(map[string]any)
	return inner
}

func (o object) list(path string) (objects []object) {
	items, _ := o.at(path).([]any)
	for _, item := range items {
		inner, _ := item.(map[string]any)
		objects = append(objects, inner)
	}
	return objects
}

func (o object) text(path string) string { return output.Text(o.at(path)) }
func (o object) count(path string) int   { return int(number(o.at(path))) }

func number(value any) float64 {
	text, _ := value.(json.Number)
	n, _ := text.Float64() // anything else counts as 0
	return n
}

// column is a field of an object as people see it, in a list or by itself.
type column struct {
	heading, field string
	// format may be nil.
	format func(any) any
}

func (c column) of(o object) any {
	value := o.at(c.field)
	if c.format != nil {
		return c.format(value)
	}
	return value
}

func asCount(value any) any { return int64(number(value)) }
func asSize(value any) any  { return output.Bytes(int64(number(value))) }
func asRate(value any) any  { return output.Number(humanize.FormatFloat("#,###.#", number(value))) }

// asTime takes milliseconds since 1970.
func asTime(value any) any {
	if number(value) == 0 {
		return nil
	}
	return time.UnixMilli(int64(number(value))).Format(time.DateTime)
}

// defaultExchange is what the API's paths call the exchange that has no name.
const defaultExchange = "amq.default"

func asExchange(value any) any {
	if value == "" {
		return defaultExchange
	}
	return value
}

// describe returns a line for each column that has a value.
func describe(o object, columns []column) *output.Table {
	table := output.NewTable()
	for _, c := range columns {
		table.Field(c.heading, c.of(o))
	}
	return table
}

func tabulate(objects []object, columns []column, withHeadings bool) *output.Table {
	var headings []string
	for i := 0; withHeadings && i < len(columns); i++ {
		headings = append(headings, strings.ToUpper(columns[i].heading))
	}
	table, cells := output.NewTable(headings...), make([]any, len(columns))
	for _, o := range objects {
		for i, c := range columns {
			cells[i] = c.of(o)
		}
		table.Row(cells...)
	}
	return table
}
