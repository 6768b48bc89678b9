package bench

import (
	"math"
	"math/bits"
	"slices"
	"time"
)

// subBucketBits gives 64 buckets to each doubling, so a bucket's middle is within 0.8% of its values.
const subBucketBits = 6

// histogram counts durations in buckets that widen with them. The zero value is empty.
type histogram []uint64

func (h *histogram) record(d time.Duration) {
	v := uint64(max(d, 0))
	shift := max(0, bits.Len64(v)-subBucketBits-1)
	i := shift<<subBucketBits + int(v>>shift)
	if i >= len(*h) {
		h.extend(i + 1)
	}
	(*h)[i]++
}

func (h *histogram) extend(size int) {
	*h = append(*h, make([]uint64, max(0, size-len(*h)))...)
}

func (h *histogram) merge(other histogram) {
	h.extend(len(other))
	for i, count := range other {
		(*h)[i] += count
	}
}

// quantile returns the duration that the fraction q of the values do not exceed.
func (h histogram) quantile(q float64) time.Duration {
	var total, seen uint64
	for _, count := range h {
		total += count
	}
	rank := uint64(math.Ceil(q * float64(total)))
	for i, count := range h {
		if seen += count; seen >= rank {
			shift := max(0, i>>subBucketBits-1)
			return time.Duration(i-shift<<subBucketBits)<<shift + time.Duration(1)<<shift/2
		}
	}
	return 0
}

// Latency holds percentiles of the time from sending a message to its delivery
// or, in a fill, to its confirm. It is zero where there is nothing to time.
type Latency struct {
	P50  time.Duration `json:"p50_ns"`
	P99  time.Duration `json:"p99_ns"`
	P999 time.Duration `json:"p999_ns"`
}

// Cost is what a broker on this machine has used, and zero for any other.
type Cost struct {
	// CPU, in nanoseconds, and the bytes Written to disk are for each message.
	CPU     float64 `json:"cpu_ns"`
	Written float64 `json:"written_bytes"`
	// Memory is the peak of anonymous resident bytes or, in an idle load, their growth for each connection.
	Memory uint64 `json:"memory_bytes"`
}

// Measurement is the outcome of one phase of one run.
type Measurement struct {
	Phase Phase `json:"-"`
	// Messages counts deliveries or else confirmed copies of a fill, idle connections or rounds of an operation.
	Messages uint64  `json:"messages"`
	Seconds  float64 `json:"seconds"`
	Rate     float64 `json:"rate"`
	Latency  Latency `json:"latency,omitzero"`
	Cost     Cost    `json:"cost,omitzero"`
}

func measure(messages uint64, spent spending, h histogram) Measurement {
	return Measurement{
		Messages: messages, Seconds: spent.elapsed.Seconds(), Rate: float64(messages) / spent.elapsed.Seconds(),
		Cost:    Cost{float64(spent.cpu) / float64(messages), float64(spent.written) / float64(messages), spent.memory},
		Latency: Latency{h.quantile(0.5), h.quantile(0.99), h.quantile(0.999)},
	}
}

// Result holds the medians of one broker's runs of one phase of a load.
type Result struct {
	Load    Load    `json:"load"`
	Phase   Phase   `json:"phase,omitempty"`
	Broker  string  `json:"broker"`
	Rate    float64 `json:"rate"`
	Latency Latency `json:"latency,omitzero"`
	Cost    Cost    `json:"cost,omitzero"`
	// Ratio is the first broker's rate divided by this one's, and zero for the first.
	Ratio float64       `json:"ratio,omitempty"`
	Runs  []Measurement `json:"runs,omitempty"`
	// Unsupported says what the broker lacks for the load, which then has no figures.
	Unsupported string `json:"unsupported,omitempty"`
}

func summarize(l Load, broker string, runs []Measurement) Result {
	return Result{
		Load: l, Phase: runs[0].Phase, Broker: broker, Runs: runs,
		Rate: median(runs, func(m Measurement) float64 { return m.Rate }),
		Latency: Latency{
			P50:  median(runs, func(m Measurement) time.Duration { return m.Latency.P50 }),
			P99:  median(runs, func(m Measurement) time.Duration { return m.Latency.P99 }),
			P999: median(runs, func(m Measurement) time.Duration { return m.Latency.P999 }),
		},
		Cost: Cost{
			CPU:     median(runs, func(m Measurement) float64 { return m.Cost.CPU }),
			Written: median(runs, func(m Measurement) float64 { return m.Cost.Written }),
			Memory:  median(runs, func(m Measurement) uint64 { return m.Cost.Memory }),
		},
	}
}

func median[T float64 | uint64 | time.Duration](runs []Measurement, of func(Measurement) T) T {
	values := make([]T, len(runs))
	for i, m := range runs {
		values[i] = of(m)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
