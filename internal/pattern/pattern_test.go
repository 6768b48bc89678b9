package pattern

import (
	"strings"
	"testing"
)

func TestALeadingLookAheadExcludes(t *testing.T) {
	names := []string{"amq.gen", "amqp", "orders", "tmp)", "x.amq.y"}
	for source, want := range map[string]string{
		`amq\.`:                    "amq.gen x.amq.y",
		`^(?!amq\.).*`:             "amqp orders tmp) x.amq.y",
		`^(?!amq\.|ord)`:           "amqp tmp) x.amq.y",
		`^(?!(amq|tmp))(?!x).+`:    "orders",
		`^(?!tmp\))(?!.*[)y]$)a?.`: "amq.gen amqp orders",
		`^(?!.*gen$)(amq|ord)`:     "amqp orders",
	} {
		p, err := Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		var matched []string
		for _, name := range names {
			if _, spans := p.Groups(name); p.Matches(name) != (spans != nil) {
				t.Errorf("%s: Matches and Groups disagree on %s", source, name)
			} else if spans != nil {
				matched = append(matched, name)
			}
		}
		if got := strings.Join(matched, " "); got != want {
			t.Errorf("%s matches %q, want %q", source, got, want)
		}
	}
}

func TestOtherLookAroundsAreRefused(t *testing.T) {
	for _, source := range []string{`a(?!b)`, `^(?=a)`, `^(?!a`, `^(?!a)b|c`, `^(?!a)(`, `^((?!a).)*$`, `^(?!a)?b`, `^(?!a)*b`, `^(?!a){0}b`} {
		if _, err := Compile(source); err == nil {
			t.Errorf("%s was accepted", source)
		}
	}
}
