package access

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/internal/pattern"
)

var variable = regexp.MustCompile(`\{(username|vhost|client_id)\}`)

// nameGroup marks where the name of a user or client stands in a key.
const nameGroup = "warren_name"

// TopicRule says which routing keys a principal may use. A nil one allows all.
type TopicRule struct {
	// Source is the expression, with its variables.
	Source string
	re     *pattern.Pattern
	// hasNames says that it has a nameGroup, and oddNames that some name holds a separator.
	hasNames, oddNames bool
}

// TopicRule puts the principal's own values into an expression.
func (p *Principal) TopicRule(source string) *TopicRule {
	r := &TopicRule{Source: source}
	if !variable.MatchString(source) {
		if r.re = p.User.Account().compile(source); r.re == nil {
			return nil
		}
		return r
	}
	r.re = compile(variable.ReplaceAllStringFunc(source, func(name string) string {
		value := p.User.name
		switch name {
		case "{vhost}":
			return "(?:" + regexp.QuoteMeta(p.VHost) + ")"
		case "{client_id}":
			value = p.ClientID
		}
		if value == "" {
			return matchesNothing
		}
		r.hasNames, r.oddNames = true, r.oddNames || strings.ContainsAny(value, "./")
		return "(?P<" + nameGroup + ">" + regexp.QuoteMeta(value) + ")"
	}))
	return r
}

// Allows takes a routing key and, where there is one, the topic or filter that it stands
// for, which is as long. Each name must then lie within one level of that, so that a dot
// in the key cannot pass for the end of one name or the middle of another.
func (r *TopicRule) Allows(key, topic []byte) bool {
	if r == nil {
		return true
	}
	if !r.hasNames || topic == nil || !r.oddNames && bytes.IndexByte(topic, '.') < 0 {
		return r.re.Matches(alias.String(key))
	}
	groups, spans := r.re.Groups(alias.String(key))
	for i, group := range groups {
		if spans == nil || group != nameGroup || spans[2*i] < 0 {
			continue
		}
		from, to := spans[2*i], spans[2*i+1]
		if bytes.IndexByte(topic[from:to], '/') >= 0 || from > 0 && topic[from-1] == '.' || to < len(topic) && topic[to] == '.' {
			return false
		}
	}
	return spans != nil
}
