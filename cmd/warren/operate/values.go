package operate

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/warrenmq/warren/cmd/warren/output"
	"github.com/warrenmq/warren/internal/jsontext"
)

const pairsHelp = `In NAME=VALUE, a whole number, true and false have those types, and all else is
text. NAME:=JSON gives any type, as in id:='"7"'.`

// pairs is a flag that collects headers, properties or arguments.
type pairs map[string]any

// pairsFlag completes the names that it is given.
func pairsFlag(cmd *cobra.Command, name, shorthand, usage string, names ...string) pairs {
	p := pairs{}
	cmd.Flags().VarP(p, name, shorthand, usage+"; may be repeated")
	complete(cmd, name, pairNames(names))
	return p
}

func pairNames(names []string) cobra.CompletionFunc {
	var begun []string
	for _, name := range names {
		begun = append(begun, name+"=")
	}
	return cobra.FixedCompletions(begun, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace)
}

func (p pairs) Type() string   { return "NAME=VALUE" }
func (p pairs) String() string { return output.Text(map[string]any(p)) }

func (p pairs) Set(pair string) error {
	name, text, found := strings.Cut(pair, "=")
	name, isJSON := strings.CutSuffix(name, ":")
	if !found || name == "" || !utf8.ValidString(pair) {
		return errors.New("want NAME=VALUE or NAME:=JSON, in UTF-8")
	}
	var value any = text
	// A number such as 007 would not come back as it was written.
	if n, _ := strconv.ParseInt(text, 10, 64); isJSON || strconv.FormatInt(n, 10) == text || text == "true" || text == "false" {
		if err := jsontext.Decode([]byte(text), &value, false); err != nil {
			return fmt.Errorf("what follows := is not JSON: %w", err)
		}
	}
	p[name] = value
	return nil
}

// positive is a flag for a count, which is 0 only if it is left out.
type positive int

func (p *positive) Type() string   { return "N" }
func (p *positive) String() string { return strconv.Itoa(int(*p)) }

func (p *positive) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("want a whole number, at least 1")
	}
	*p = positive(n)
	return nil
}
