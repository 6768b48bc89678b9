package core

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/warrenmq/warren/core/message"
)

// randomHeaders has few names and values, of which some are equal across kinds and some only look alike.
func randomHeaders(random *rand.Rand, most int) (table message.Table) {
	for range random.IntN(most + 1) {
		f := oneOf(random,
			message.Field{Kind: message.Void}, message.Field{Kind: message.String}, message.Field{Kind: message.Bool, Value: []byte{1}},
			message.Field{Kind: message.String, Value: []byte{1}}, message.Field{Kind: message.Bytes, Value: []byte{1}},
			message.Field{Kind: message.Int8, Value: []byte{1}}, message.Field{Kind: message.Uint16, Value: []byte{0, 1}},
			message.Field{Kind: message.Int64, Value: []byte("=1234567")}, message.Field{Kind: message.String, Value: []byte("1234567")},
		)
		f.Name = []byte(oneOf(random, "a", "b", "c", "x-a"))
		table = table.Append(f)
	}
	return table
}

func matchesByDefinition(mode string, arguments, headers message.Table) bool {
	var met []bool
	for wanted := range arguments.All() {
		if got := headers.Get(string(wanted.Name)); strings.HasSuffix(mode, "-x") || string(wanted.Name) != "x-a" {
			met = append(met, got.Present() && (wanted.Kind == message.Void || wanted.Equal(got)))
		}
	}
	if strings.HasPrefix(mode, "any") {
		return slices.Contains(met, true)
	}
	return !slices.Contains(met, false)
}

func TestHeadersExchangeMatchesByDefinition(t *testing.T) {
	r, random := newRig(t, ampleMemory), rand.New(rand.NewPCG(1, 2))
	specs := map[string]BindingSpec{}
	for range 2000 {
		name := fmt.Sprint("q", random.IntN(30))
		if spec, bound := specs[name]; bound {
			r.must(r.Unbind(name, spec))
			delete(specs, name)
		} else {
			r.declare(name, false)
			mode := oneOf(random, "all", "any", "all-with-x", "any-with-x")
			specs[name] = BindingSpec{Exchange: "amq.headers", Key: mode, Arguments: randomHeaders(random, 3).AppendString(matchArgument, mode)}
			r.must(r.Bind(name, specs[name]))
		}
		headers := randomHeaders(random, 6)
		var want []string
		for name, spec := range specs {
			if matchesByDefinition(spec.Key, spec.Arguments.Without(matchArgument), headers) {
				want = append(want, name)
			}
		}
		slices.Sort(want)
		x, err := r.Explain(message.New(&message.Envelope{Exchange: []byte("amq.headers")}, nil).WithHeaders(headers))
		if r.must(err); !slices.Equal(x.Queues, want) {
			t.Fatalf("%q goes to %v, want %v", headers, x.Queues, want)
		}
	}
	for name, spec := range specs {
		r.must(r.Unbind(name, spec))
	}
	if h := r.vhost.exchanges["amq.headers"].router.(*headersRouter); len(h.columns)+len(h.filings)+len(h.always) > 0 {
		t.Errorf("without bindings, the router has %+v", h)
	}
}
