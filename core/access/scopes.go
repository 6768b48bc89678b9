package access

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// scopes are the Rights in a token, in RabbitMQ's syntax.
type scopes []scope

// scope has an expression for each of its parts.
type scope struct {
	verb             Verb
	vhost, name, key string
}

const anything = "(?s:^.*$)"

var verbs = map[string]Verb{"configure": Configure, "write": Write, "read": Read}

// ParseScopes ignores what does not start with the prefix, or is no scope of a broker's.
func ParseScopes(prefix string, texts []string) (_ Rights, tags []string) {
	var all scopes
	for _, text := range texts {
		text, ours := strings.CutPrefix(text, prefix)
		kind, rest, _ := strings.Cut(text, ":")
		verb, known := verbs[kind]
		switch parts := strings.Split(rest, "/"); {
		case ours && kind == "tag":
			tags = append(tags, rest)
		case ours && known && len(parts) == 2:
			all = append(all, scope{verb, expression(parts[0], false), expression(parts[1], false), anything})
		case ours && known && len(parts) == 3:
			all = append(all, scope{verb, expression(parts[0], false), expression(parts[1], false), expression(parts[2], true)})
		}
	}
	return all, tags
}

var scopeVariables = strings.NewReplacer(`\{sub\}`, "{username}", `\{vhost\}`, "{vhost}", `\{client_id\}`, "{client_id}")

// expression translates text in which only "*" is special.
func expression(wildcard string, withVariables bool) string {
	literals := strings.Split(wildcard, "*")
	for i, literal := range literals {
		if unescaped, err := url.PathUnescape(literal); err == nil {
			literal = unescaped
		}
		if literals[i] = regexp.QuoteMeta(strings.ToValidUTF8(literal, "\uFFFD")); withVariables {
			literals[i] = scopeVariables.Replace(literals[i])
		}
	}
	return "(?s:^" + strings.Join(literals, ".*") + "$)"
}

func matches(expression, name string) bool {
	return expression == anything || regexp.MustCompile(expression).MatchString(name)
}

// join returns, for each verb, one expression for the parts of all the scopes that apply.
func (all scopes) join(applies func(scope) bool, part func(scope) string) (p Permissions, found bool) {
	var choices [len(p)][]string
	for _, s := range all {
		if applies(s) {
			choices[s.verb], found = append(choices[s.verb], part(s)), true
		}
	}
	for verb := range p {
		if p[verb] = strings.Join(choices[verb], "|"); slices.Contains(choices[verb], anything) {
			p[verb] = Everything[verb]
		}
	}
	return p, found
}

func (all scopes) In(vhost string) (Permissions, bool) {
	return all.join(func(s scope) bool { return matches(s.vhost, vhost) }, func(s scope) string { return s.name })
}

func (all scopes) HasTopics(vhost string) bool {
	return slices.ContainsFunc(all, func(s scope) bool { return s.key != anything && matches(s.vhost, vhost) })
}

func (all scopes) OnTopics(vhost, exchange string) (Permissions, bool) {
	applies := func(s scope) bool { return matches(s.vhost, vhost) && matches(s.name, exchange) }
	p, _ := all.join(applies, func(s scope) string { return s.key })
	return p, slices.ContainsFunc(all, func(s scope) bool { return s.key != anything && applies(s) })
}
