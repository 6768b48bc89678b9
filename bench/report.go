package bench

import (
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

// WriteResults writes results as a table.
func WriteResults(w io.Writer, results []Result) error {
	rows := []string{"SCENARIO\tBROKER\tMESSAGES/S\tP50\tP99\tP99.9"}
	compared := false
	for _, r := range results {
		rate := formatRate(r.Rate)
		if r.Unsupported != "" {
			rate = "unsupported"
		}
		row := strings.Join([]string{
			strings.TrimSpace(r.Load.Name + " " + string(r.Phase)), r.Broker, rate,
			formatLatency(r.Latency.P50), formatLatency(r.Latency.P99), formatLatency(r.Latency.P999),
		}, "\t")
		if r.Ratio != 0 {
			compared = true
			row += fmt.Sprintf("\t%.2fx", r.Ratio)
		} else {
			row += "\t"
		}
		rows = append(rows, row)
	}
	if compared {
		rows[0] += "\tRATIO (" + results[0].Broker + " to this)"
	}
	return writeTable(w, rows)
}

// WriteScenarios writes a table of the standard loads.
func WriteScenarios(w io.Writer) error {
	rows := []string{"SCENARIO\tPROTOCOLS\tBODY\tWINDOW\tLOAD"}
	for _, l := range scenarios {
		l = l.withDefaults()
		rows = append(rows, fmt.Sprintf("%s\t%s to %s\t%s\t%d\t%s", l.Name, l.Publish, l.Consume, humanize.IBytes(uint64(l.Size)), l.Window, l.traits()))
	}
	return writeTable(w, rows)
}

// traits lists what sets a load apart from one publisher feeding one queue.
func (l Load) traits() string {
	var traits []string
	add := func(present bool, format string, args ...any) {
		if present {
			traits = append(traits, fmt.Sprintf(format, args...))
		}
	}
	add(l.MQTTVersion != "", "MQTT %s", l.MQTTVersion)
	add(l.Safe, "safe")
	add(l.ExactlyOnce, "QoS 2")
	add(l.Retain, "retained")
	add(l.shared(), "%d competing consumers", l.Consumers)
	add(l.QueueType != "", "%s queue", l.QueueType)
	add(l.Publishers > 1, "%d publishers", l.Publishers)
	add(l.Queues > 1, "spread over %d queues", l.Queues)
	add(l.Fanout > 1, "fanned out to %d", l.Fanout)
	add(l.Bindings > 0, "%d wildcard bindings", l.Bindings)
	add(l.Count > 0, "%d messages", l.Count)
	add(l.Fill, "fill then drain")
	add(l.Backlog > 0, "consumer %d behind", l.Backlog)
	add(l.Optional, "optional")
	return strings.Join(traits, ", ")
}

func writeTable(w io.Writer, rows []string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, strings.Join(rows, "\n")+"\n"); err != nil {
		return err
	}
	return table.Flush()
}

// String returns a line for the progress log.
func (m Measurement) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %d messages in %.2f s, %s/s", m.Phase, m.Messages, m.Seconds, formatRate(m.Rate)))
}

func formatRate(rate float64) string { return humanize.Comma(int64(math.Round(rate))) }

// formatLatency keeps three digits, which is all that a histogram knows.
func formatLatency(d time.Duration) string {
	if d == 0 {
		return "-"
	}
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}
