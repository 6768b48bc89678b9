package bench

import (
	"testing"
	"time"
)

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	for _, unit := range []time.Duration{time.Nanosecond, time.Microsecond, time.Second} {
		var odd, even histogram
		for i := range time.Duration(5000) {
			odd.record((2*i + 1) * unit)
			even.record((2*i + 2) * unit)
		}
		odd.merge(even)
		for q, want := range map[float64]time.Duration{0.005: 50 * unit, 0.5: 5000 * unit, 0.99: 9900 * unit, 0.999: 9990 * unit} {
			if got := odd.quantile(q); (got - want).Abs() > want/100 {
				t.Errorf("quantile %v: got %v, want %v", q, got, want)
			}
		}
	}
}

func TestOutliersShowOnlyInTheTail(t *testing.T) {
	var h histogram
	for range 998 {
		h.record(10)
	}
	h.record(100)
	h.record(100)
	m := measure(1000, spending{elapsed: 2 * time.Second}, h)
	if m.Rate != 500 || m.Latency != (Latency{10, 10, 100}) {
		t.Errorf("got %+v", m)
	}
	if got := measure(1, spending{elapsed: time.Second}, nil).Latency; got != (Latency{}) {
		t.Errorf("nothing was timed, but got %+v", got)
	}
}

func TestSummaryTakesMedians(t *testing.T) {
	runs := []Measurement{{Rate: 900, Latency: Latency{P99: 1}}, {Rate: 10, Latency: Latency{P99: 5}}, {Rate: 20, Latency: Latency{P99: 70}}}
	if r := summarize(Load{}, "", runs); r.Rate != 20 || r.Latency.P99 != 5 {
		t.Errorf("of three: got %+v", r)
	}
	if r := summarize(Load{}, "", runs[:2]); r.Rate != 455 || r.Latency.P99 != 3 {
		t.Errorf("of two: got %+v", r)
	}
}

func TestCostIsForEachMessage(t *testing.T) {
	got := measure(4000, spending{elapsed: time.Second, cpu: 10 * time.Millisecond, written: 2000, memory: mib}, nil).Cost
	if want := (Cost{CPU: 2500, Written: 0.5, Memory: mib}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
