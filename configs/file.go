package configs

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/warrenmq/warren/internal/textfile"
)

// TOML returns every setting as a file that loads back to s.
func (s Settings) TOML() ([]byte, error) {
	var out []byte
	current := ""
	for _, row := range s.table() {
		key := row.key
		if section, rest, ok := strings.Cut(key, "."); ok {
			if section != current {
				out, current = fmt.Appendf(out, "\n[%s]\n", section), section
			}
			key = rest
		}
		if row.secret && row.get() != "" {
			out = fmt.Appendf(out, "# %s is set, and not shown\n", key)
			continue
		}
		line, err := toml.Marshal(map[string]string{key: row.get()})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", row.key, err)
		}
		out = append(out, line...)
	}
	return out, nil
}

// file walks a TOML document's syntax tree, which unlike its decoded form knows
// the line of each key.
type file struct {
	path   string
	table  []setting
	parser unstable.Parser
}

func applyFile(table []setting, path string) error {
	text, err := textfile.Read(path)
	if err != nil {
		return fmt.Errorf("reading settings: %w", err)
	}
	// Only decoding applies all of TOML's rules, such as that against repeated keys.
	if err := toml.Unmarshal(text, new(map[string]any)); err != nil {
		if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := decodeErr.Position()
			if strings.Contains(strings.ToLower(lineOf(text, line)), "password") {
				return fmt.Errorf("%s:%d: this line, which is not shown as it has a password, is not valid TOML (single quotes take any other character)", path, line)
			}
			return fmt.Errorf("%s:%d: %w, in %.60q", path, line, err, lineOf(text, line))
		}
		return fmt.Errorf("%s: %w", path, err)
	}
	f := file{path: path, table: table}
	f.parser.Reset(text)
	return f.apply()
}

func lineOf(text []byte, line int) string {
	return strings.TrimSpace(strings.SplitN(string(text), "\n", line+1)[line-1])
}

func (f *file) apply() error {
	section := ""
	for f.parser.NextExpression() {
		node := f.parser.Expression()
		if node.Kind == unstable.KeyValue {
			if err := f.applyKey(section, node); err != nil {
				return err
			}
			continue
		}
		name, place := f.keyOf(node)
		if node.Kind == unstable.ArrayTable {
			return fmt.Errorf("%s: %.100q cannot be a list of tables", place, name)
		}
		if !f.isSection(name) {
			return fmt.Errorf("%s: unknown table %.100q%s", place, name, hint(f.table, setting.tomlKey, name))
		}
		section = name + "."
	}
	return f.parser.Error()
}

func (f *file) applyKey(section string, node *unstable.Node) error {
	name, place := f.keyOf(node)
	key, value := section+name, node.Value()
	if value.Kind == unstable.InlineTable && f.isSection(key) {
		for children := value.Children(); children.Next(); {
			if err := f.applyKey(key+".", children.Node()); err != nil {
				return err
			}
		}
		return nil
	}
	s, ok := find(f.table, setting.tomlKey, key)
	if !ok {
		if _, misplaced := find(f.table, setting.tomlKey, name); misplaced {
			return fmt.Errorf("%s: %s must come before the first [table]", place, name)
		}
		return fmt.Errorf("%s: unknown setting %.100q%s", place, key, hint(f.table, setting.tomlKey, key))
	}
	text, ok := valueText(value)
	if value.Kind == unstable.Array {
		return fmt.Errorf("%s: %s: want one string, with commas between any items", place, key)
	} else if !ok {
		return fmt.Errorf("%s: %s: want a string, a whole number, true or false", place, key)
	}
	if err := s.set(text); err != nil {
		return fmt.Errorf("%s: %s: %w", place, key, err)
	}
	return nil
}

// keyOf returns a node's dotted key and its place as file:line.
func (f *file) keyOf(node *unstable.Node) (key, place string) {
	var parts []string
	var last unstable.Range
	for it := node.Key(); it.Next(); {
		parts, last = append(parts, string(it.Node().Data)), it.Node().Raw
	}
	return strings.Join(parts, "."), fmt.Sprintf("%s:%d", f.path, f.parser.Shape(last).Start.Line)
}

func (f *file) isSection(name string) bool {
	return slices.ContainsFunc(f.table, func(s setting) bool { return strings.HasPrefix(s.key, name+".") })
}

// valueText returns a value as it would be written in a flag.
func valueText(value *unstable.Node) (text string, ok bool) {
	if value.Kind == unstable.Integer {
		n, err := strconv.ParseInt(string(value.Data), 0, 64)
		return strconv.FormatInt(n, 10), err == nil
	}
	return string(value.Data), value.Kind == unstable.String || value.Kind == unstable.Bool
}
