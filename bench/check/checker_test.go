package check

import (
	"bytes"
	"strings"
	"testing"
	"time"
)

func bodyOf(plan Plan, publisher int, n uint64) []byte {
	body := bytes.Clone(plan.Pattern)
	Stamp(body, publisher, n, time.Second)
	return body
}

// deliver gives each consumer of one queue its messages, of four that were sent.
func deliver(size int, consumers ...[]uint64) error {
	plan := Plan{Pattern: Pattern(size), Publishers: 1, Routes: 1, Fanout: 1, Shared: len(consumers) > 1}
	var checkers []*Checker
	for _, numbers := range consumers {
		c := New(plan, []int{0})
		checkers = append(checkers, c)
		for _, n := range numbers {
			if _, err := c.Check(0, bodyOf(plan, 0, n)); err != nil {
				return err
			}
		}
	}
	return Complete(plan, checkers, []uint64{4})
}

func TestSequences(t *testing.T) {
	for _, test := range []struct {
		name      string
		size      int
		consumers [][]uint64
		want      string
	}{
		{"in order", 64, [][]uint64{{0, 1, 2, 3}}, ""},
		{"swapped", 64, [][]uint64{{0, 2, 1, 3}}, "reordered"},
		{"first lost", 64, [][]uint64{{1, 2, 3}}, "lost"},
		{"last lost", 64, [][]uint64{{0, 1, 2}}, "lost messages: 3 of 4"},
		{"repeated", 64, [][]uint64{{0, 1, 1, 2, 3}}, "duplicate message: message 1"},
		{"never sent", 64, [][]uint64{{0, 1, 2, 3, 4}}, "5 arrived instead of 4"},
		{"shared", 64, [][]uint64{{0, 3}, {1, 2}}, ""},
		{"shared and swapped", 64, [][]uint64{{3, 0}, {1, 2}}, "reordered"},
		{"shared and given to both", 64, [][]uint64{{0, 1, 3}, {1, 2}}, "duplicate"},
		{"shared, a duplicate hiding a loss", 64, [][]uint64{{0, 3}, {0, 3}}, "as many others duplicated"},
		{"one byte", 1, [][]uint64{{0, 1, 2, 3}}, ""},
		{"one byte swapped", 1, [][]uint64{{0, 2, 1, 3}}, "reordered"},
		{"empty", 0, [][]uint64{{0, 1, 2, 3}}, ""},
		{"empty and lost", 0, [][]uint64{{0, 1, 2}}, "lost"},
	} {
		err := deliver(test.size, test.consumers...)
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
	}
}

func TestEveryFlippedBitIsCaught(t *testing.T) {
	for _, size := range []int{1, 7, 8, 15, 16, 23, 24, 100} {
		plan := Plan{Pattern: Pattern(size), Publishers: 1, Routes: 1, Fanout: 1}
		body := bodyOf(plan, 0, 0)
		for bit := range size * 8 {
			body[bit/8] ^= 1 << (bit % 8)
			if _, err := New(plan, []int{0}).Check(0, body); err == nil {
				t.Errorf("%d bytes: flipping bit %d passed", size, bit)
			}
			body[bit/8] ^= 1 << (bit % 8)
		}
		if _, err := New(plan, []int{0}).Check(0, body); err != nil {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestCutAndSplicedBodiesAreCaught(t *testing.T) {
	plan := Plan{Pattern: Pattern(64), Publishers: 1, Routes: 1, Fanout: 1}
	for name, body := range map[string][]byte{
		"cut":     bodyOf(plan, 0, 0)[:63],
		"spliced": append(bodyOf(plan, 0, 0)[:32], bodyOf(plan, 0, 1)[32:]...),
	} {
		if _, err := New(plan, []int{0}).Check(0, body); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOrderIsForEachPublisherAndQueue(t *testing.T) {
	plan := Plan{Pattern: Pattern(16), Publishers: 2, Routes: 2, Fanout: 1}
	c := New(plan, []int{0, 1})
	for _, m := range []struct{ publisher, n int }{{1, 1}, {1, 3}, {0, 0}, {1, 0}, {1, 2}, {0, 1}} {
		if publisher, err := c.Check(m.n%2, bodyOf(plan, m.publisher, uint64(m.n))); err != nil || publisher != m.publisher {
			t.Fatalf("%+v: publisher %d, error %v", m, publisher, err)
		}
	}
	if err := Complete(plan, []*Checker{c}, []uint64{2, 4}); err != nil {
		t.Error(err)
	}
	if _, err := c.Check(1, bodyOf(plan, 0, 2)); err == nil || !strings.Contains(err.Error(), "misrouted") {
		t.Errorf("got %v", err)
	}
}

func TestAgeSurvivesTheClockWrapping(t *testing.T) {
	body, sentAt := Pattern(TimedSize), time.Duration(lowMask-5)
	Stamp(body, 0, 0, sentAt)
	if got := Age(body, sentAt+time.Millisecond); got != time.Millisecond {
		t.Errorf("got %v", got)
	}
}

func TestOrderHoldsWithinEachPriority(t *testing.T) {
	plan := Plan{Pattern: Pattern(64), Publishers: 1, Routes: 1, Fanout: 1, Priorities: 2}
	c := New(plan, []int{0})
	for _, n := range []uint64{1, 3, 0, 5} {
		if _, err := c.Check(0, bodyOf(plan, 0, n)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := c.Check(0, bodyOf(plan, 0, 4)); err == nil || !strings.Contains(err.Error(), "came when 2 was due") {
		t.Errorf("got %v", err)
	}
}
