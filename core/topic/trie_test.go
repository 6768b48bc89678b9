package topic

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func matches(s *Syntax, pattern, name []string) bool {
	switch {
	case len(pattern) == 0:
		return len(name) == 0
	case pattern[0] == s.many:
		return matches(s, pattern[1:], name) || len(name) > 0 && matches(s, pattern, name[1:])
	default:
		return len(name) > 0 && (pattern[0] == s.one || pattern[0] == name[0]) && matches(s, pattern[1:], name[1:])
	}
}

func matchNaively(s *Syntax, patterns map[string]bool, name string) (found []string) {
	for pattern := range patterns {
		hidden := s == MQTT && strings.HasPrefix(name, "$") && strings.IndexAny(pattern, "+#") == 0
		if !hidden && matches(s, slices.Collect(s.words(pattern)), slices.Collect(s.words(name))) {
			found = append(found, pattern)
		}
	}
	slices.Sort(found)
	return found
}

func TestTrieAgreesWithANaiveMatcher(t *testing.T) {
	for _, s := range []*Syntax{AMQP, MQTT} {
		random := rand.New(rand.NewPCG(1, 0))
		spell := func(words ...string) string {
			picked := make([]string, random.IntN(5))
			for i := range picked {
				picked[i] = words[random.IntN(len(words))]
			}
			return strings.Join(picked, string(s.separator))
		}
		trie, patterns := New[string](s), map[string]bool{}
		var matcher Matcher[string]
		match := map[*Syntax]func([]byte, *Matcher[string]) []*string{AMQP: trie.Match, MQTT: trie.MatchTopic}[s]
		for range 1500 {
			if pattern := spell("a", "$b", "", s.one, s.many); random.IntN(2) == 0 {
				*trie.At(pattern), patterns[pattern] = pattern, true
			} else {
				trie.Delete(pattern)
				delete(patterns, pattern)
			}
			name := spell("a", "a", "$b", "c", "", s.many)
			var got []string
			for _, pattern := range match([]byte(name), &matcher) {
				got = append(got, *pattern)
			}
			slices.Sort(got)
			if want := matchNaively(s, patterns, name); !slices.Equal(got, want) {
				t.Fatalf("%q matched %q, want %q", name, got, want)
			}
		}
		for pattern := range patterns {
			trie.Delete(pattern)
		}
		if !trie.Empty() {
			t.Error("nodes are left after every pattern was deleted")
		}
	}
}

// A matcher that backtracks would never finish this.
func TestManyWildcardsOnALongKey(t *testing.T) {
	trie := New[int](AMQP)
	trie.At(strings.Repeat("#.", 60) + "end")
	trie.At(strings.Repeat("#.a.", 30) + "end")
	for last, want := range map[string]int{"end": 2, "other": 0} {
		if got := trie.Match([]byte(strings.Repeat("a.", 500)+last), new(Matcher[int])); len(got) != want {
			t.Errorf("a key that ends in %q matched %d patterns, want %d", last, len(got), want)
		}
	}
}

func BenchmarkMatch(b *testing.B) {
	trie := New[int](MQTT)
	for i := range 100_000 {
		trie.At(fmt.Sprintf("site/%d/device/%d/+", i%100, i))
	}
	trie.At("site/+/device/#")
	name, matcher := []byte("site/42/device/4242/temperature"), new(Matcher[int])
	b.ReportAllocs()
	for b.Loop() {
		trie.Match(name, matcher)
	}
}

func TestSelectAgreesWithANaiveMatcher(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	spell := func(words ...string) string {
		picked := make([]string, 1+random.IntN(4))
		for i := range picked {
			picked[i] = words[random.IntN(len(words))]
		}
		return strings.Join(picked, "/")
	}
	trie, names := New[string](MQTT), map[string]bool{}
	for round := range 1000 {
		if name := spell("a", "b", "$c", ""); name != "" {
			*trie.At(name), names[name] = name, true
		}
		if round%50 == 0 {
			condemned := func(name string, _ bool) bool { return len(name)%3 == round%3 }
			trie.DeleteFunc(func(name *string) bool { return condemned(*name, true) }, func() {})
			maps.DeleteFunc(names, condemned)
		}
		filter := strings.TrimPrefix(spell("a", "$c", "", "+", "+")+[]string{"/a", "/+", "/#"}[random.IntN(3)], "a/")
		var got, want []string
		trie.Select(filter, func(name *string) { got = append(got, *name) }, func() {})
		for name := range names {
			if matchNaively(MQTT, map[string]bool{filter: true}, name) != nil {
				want = append(want, name)
			}
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("%q selected %q, want %q", filter, got, want)
		}
	}
	if trie.DeleteFunc(func(*string) bool { return true }, func() {}); !trie.Empty() {
		t.Error("nodes are left after every name was deleted")
	}
}
