package management

import (
	"math"
	"strconv"
	"time"
)

// maxSamples is how many steps a query may ask for.
const maxSamples = 500

// tenths is a number that is written with one decimal, as clients expect of a rate.
type tenths float64

func toTenths(value float64) tenths { return tenths(math.Round(value*10)/10 + 0) } // adding turns -0 into 0

// MarshalJSON implements json.Marshaler.
func (t tenths) MarshalJSON() ([]byte, error) { return appendJSON(nil, t), nil }

// The spans that a query can ask samples of, with NAME_age and NAME_incr in seconds.
const (
	lengthsSpan  = "lengths"
	messagesSpan = "msg_rates"
	dataSpan     = "data_rates"
	nodeSpan     = "node_stats"
)

// readSpans works out the times of the samples that are asked for, newest first.
func (c *call) readSpans() error {
	if c.Request().URL.RawQuery == "" {
		return nil
	}
	c.spans = map[string][]int64{}
	for _, span := range []string{lengthsSpan, messagesSpan, dataSpan, nodeSpan} {
		age, ageErr := strconv.ParseInt(c.QueryParam(span+"_age"), 10, 32)
		step, stepErr := strconv.ParseInt(c.QueryParam(span+"_incr"), 10, 32)
		if ageErr != nil || stepErr != nil {
			continue // as in RabbitMQ
		}
		if age <= 0 || step <= 0 || age/step > maxSamples {
			return badRequest("Invalid range parameters: age %d, incr %d", age, step)
		}
		last := time.Now().Unix() / step * step
		for at := last; at >= last-age; at -= step {
			c.spans[span] = append(c.spans[span], at)
		}
	}
	return nil
}

// wantsStats is false if the query asks to leave out all that is counted.
func (c *call) wantsStats() bool { return !c.flag("disable_stats") }

// stats sums readings of a panel, and returns each number with its "_details".
func (c *call) stats(p *panel, readings ...reading) object {
	t := &trend{history: &c.api.history, readings: readings, times: c.spans[p.span], present: make([]int64, len(p.names))}
	for _, r := range readings {
		addValues(t.present, r.values)
	}
	described := make(object, 0, 2*len(p.names))
	for i, name := range p.names {
		described = append(described, field{name, t.present[i]}, field{name + "_details", lazy(func() any { return t.details(i) })})
	}
	return described
}

// appendMessageStats leaves them out where there has been no message, as RabbitMQ does.
func (c *call) appendMessageStats(described object, p *panel, readings ...reading) object {
	for _, r := range readings {
		if !isZero(r.values) {
			return append(described, field{"message_stats", lazy(func() any { return c.stats(p, readings...) })})
		}
	}
	return described
}

// trend looks the history of some readings up when it is first needed.
type trend struct {
	history  *history
	readings []reading
	times    []int64
	present  []int64

	start   point
	seconds float64
	samples []point
}

func (t *trend) details(index int) object {
	if t.start == nil {
		t.start = t.history.lookUp(t.readings, t.present, t.history.rateStart())[0]
		t.seconds = max(time.Since(time.Unix(t.start[0], 0)).Seconds(), 1)
		if t.times != nil {
			t.samples = t.history.lookUp(t.readings, t.present, t.times...)
		}
	}
	described := object{{"rate", toTenths(float64(t.present[index]-t.start[1+index]) / t.seconds)}}
	if t.times == nil {
		return described
	}
	type sampleJSON struct {
		Sample    int64 `json:"sample"`
		Timestamp int64 `json:"timestamp"`
	}
	samples, sum := make([]sampleJSON, len(t.times)), 0.0
	for i, at := range t.times {
		samples[i] = sampleJSON{t.samples[i][1+index], at * 1000}
		sum += float64(samples[i].Sample)
	}
	newest, oldest := samples[0], samples[len(samples)-1]
	return append(described, field{"samples", samples}, field{"avg", toTenths(sum / float64(len(samples)))},
		field{"avg_rate", toTenths(float64(newest.Sample-oldest.Sample) * 1000 / float64(max(newest.Timestamp-oldest.Timestamp, 1)))})
}
