// Package pattern has the regular expressions of permissions and policies. They are Go's,
// which take linear time, and may also begin with a negative look-ahead, as in ^(?!amq\.).*,
// which is what RabbitMQ's users write for "all but".
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

const lookAhead = "^(?!"

// Pattern is searched for in a name, unless it is anchored.
type Pattern struct {
	rest     *regexp.Regexp
	excluded []*regexp.Regexp
}

// Compile says in its error what the syntax lacks.
func Compile(source string) (*Pattern, error) { return compile("", source) }

// CompileCaseless is Compile for a pattern that ignores case.
func CompileCaseless(source string) (*Pattern, error) { return compile("(?i)", source) }

func compile(flags, source string) (_ *Pattern, err error) {
	p := new(Pattern)
	for err == nil && strings.HasPrefix(source, lookAhead) {
		source, err = p.exclude(flags, source[len(lookAhead):])
	}
	if err == nil {
		p.rest, err = regexp.Compile(flags + source)
	}
	if err != nil {
		return nil, fmt.Errorf("no regular expression in Go's syntax, where the only look-around is %s...) at the start: %w", lookAhead, err)
	}
	return p, nil
}

// IsBeyondGo reports whether an error of Compile is about something that Perl's syntax
// has, such as a look-behind or a back-reference, rather than about a slip.
func IsBeyondGo(err error) bool {
	wrong, isSyntax := errors.AsType[*syntax.Error](err)
	return err != nil && (!isSyntax || slices.Contains([]syntax.ErrorCode{
		syntax.ErrInvalidPerlOp, syntax.ErrInvalidEscape, syntax.ErrInvalidNamedCapture, syntax.ErrInvalidRepeatOp, syntax.ErrInvalidRepeatSize,
	}, wrong.Code))
}

// exclude takes what follows the opening of a look-ahead, and returns the pattern without it.
func (p *Pattern) exclude(flags, tail string) (rest string, err error) {
	for end := range len(tail) {
		// A parenthesis that is nested, escaped or in a class leaves something unfinished.
		if tail[end] != ')' || parse(tail[:end]) == nil {
			continue
		}
		if strings.IndexAny(tail[end+1:], "?*+{") == 0 {
			return "", errors.New("a look-ahead cannot be repeated or optional")
		}
		if tree := parse("()" + strings.ReplaceAll(tail[end+1:], "(?!", "(")); tree != nil && tree.Op == syntax.OpAlternate {
			return "", errors.New("the alternatives after a look-ahead need parentheses around them")
		}
		excluded, err := regexp.Compile(flags + "^(?:" + tail[:end] + ")")
		p.excluded = append(p.excluded, excluded)
		return "^" + tail[end+1:], err
	}
	return "", fmt.Errorf("the look-ahead in %q is malformed", lookAhead+tail)
}

func parse(source string) *syntax.Regexp {
	tree, _ := syntax.Parse(source, syntax.Perl) // nil says enough
	return tree
}

func (p *Pattern) excludes(name string) bool {
	for _, re := range p.excluded {
		if re.MatchString(name) {
			return true
		}
	}
	return false
}

// Matches reports whether the pattern is found in a name.
func (p *Pattern) Matches(name string) bool { return !p.excludes(name) && p.rest.MatchString(name) }

// Groups returns the names of a match's groups, and their spans as regexp gives them.
// The spans are nil if there is no match.
func (p *Pattern) Groups(name string) (groups []string, spans []int) {
	if p.excludes(name) {
		return nil, nil
	}
	return p.rest.SubexpNames(), p.rest.FindStringSubmatchIndex(name)
}
