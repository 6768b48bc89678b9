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
	rows := []string{"SCENARIO\tBROKER\tMESSAGES/S\tP50\tP99\tP99.9\tCPU EACH\tWRITTEN EACH\tMEMORY"}
	compared := false
	for _, r := range results {
		rate, ratio := formatRate(r.Rate), ""
		if r.Unsupported != "" {
			rate = "unsupported"
		}
		if r.Ratio != 0 {
			compared, ratio = true, fmt.Sprintf("%.2fx", r.Ratio)
		}
		rows = append(rows, strings.Join([]string{
			strings.TrimSpace(r.Load.Name + " " + string(r.Phase)), r.Broker, rate,
			formatDuration(r.Latency.P50), formatDuration(r.Latency.P99), formatDuration(r.Latency.P999),
			formatDuration(time.Duration(r.Cost.CPU)), formatSize(uint64(r.Cost.Written)), r.formatMemory(), ratio,
		}, "\t"))
	}
	if compared {
		rows[0] += "\tRATIO (" + results[0].Broker + " to this)"
	}
	return writeTable(w, rows)
}

func (r *Result) formatMemory() string {
	if r.Load.Idle && r.Cost.Memory > 0 {
		return fmt.Sprintf("%.1f KiB each", float64(r.Cost.Memory)/kib)
	}
	return formatSize(r.Cost.Memory)
}

// WriteScenarios writes a table of the named loads.
func WriteScenarios(w io.Writer) error {
	rows := []string{"SET\tSCENARIO\tPROTOCOLS\tBODY\tWINDOW\tLOAD"}
	for _, set := range scenarioSets {
		for _, l := range set.loads {
			l = l.withDefaults()
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s to %s\t%s\t%d\t%s",
				set.name, l.Name, l.Publish, l.Consume, humanize.IBytes(uint64(l.Size)), l.Window, l.traits()))
		}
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
	add(l.Operation != "", "%s, in place of publishing", l.Operation)
	add(l.Idle, "%d idle consumers", l.Consumers)
	add(l.MQTTVersion != "", "MQTT %s", l.MQTTVersion)
	add(l.Safe, "safe")
	add(l.ExactlyOnce, "QoS 2")
	add(l.Retain, "retained")
	add(l.shared(), "%d competing consumers", l.Consumers)
	add(l.QueueType != "", "%s queue", l.QueueType)
	add(l.Publishers > 1, "%d publishers", l.Publishers)
	add(l.Queues > 1, "spread over %d queues", l.Queues)
	add(l.Fanout > 1, "fanned out to %d", l.Fanout)
	add(l.ExchangeType != "", "%s exchange", l.ExchangeType)
	add(l.Bindings > 0, "%d keys", l.Bindings)
	add(l.Headers > 0, "%d headers", l.Headers)
	add(l.Priorities > 0, "%d priorities", l.Priorities)
	add(l.TTL > 0, "dead-lettered after %v", l.TTL)
	add(l.Delay > 0, "delayed by %v", l.Delay)
	add(l.Transactions, "transactions")
	add(l.Get, "basic.get")
	add(l.Prefetch != defaultPrefetch, "prefetch %d", l.Prefetch)
	add(l.ShuffleAcks, "shuffled acknowledgements")
	add(l.Count > 0, "%d messages", l.Count)
	add(l.Fill, "fill then drain")
	add(l.Backlog > 0, "consumer %d behind", l.Backlog)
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

func formatSize(bytes uint64) string {
	if bytes == 0 {
		return "-"
	}
	return humanize.IBytes(bytes)
}

// formatDuration keeps three digits, which is all that a histogram knows.
func formatDuration(d time.Duration) string {
	if d == 0 {
		return "-"
	}
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}
