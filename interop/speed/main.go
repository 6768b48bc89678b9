// Command speed measures brokers through the client libraries that users have. Its arguments
// are brokers as warren bench takes them, and the first is compared with the others.
//
// make bench runs it, and sets PYTHON and PERFTEST_CLASSPATH.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/warrenmq/warren/bench"
)

const (
	runs     = 3
	bodySize = 256
	// window is how many messages may be undelivered, or in a safe load unconfirmed.
	window = 1000
	// patience bounds a run, in which a lost message would be waited for for ever.
	patience = 2 * time.Minute
)

// library sends count messages from one connection to another, and returns how many went each second.
type library struct {
	name    string
	count   int
	measure func(b bench.Broker, count int, safe bool) (rate float64, err error)
}

var libraries = []library{
	{"amqp091-go", 100_000, measureAMQP},
	{"Paho Go", 50_000, measurePaho},
	{"pika", 10_000, measurePika},
	{"PerfTest", 300_000, measurePerfTest},
}

func main() {
	log.SetFlags(0)
	var brokers []bench.Broker
	for _, text := range os.Args[1:] {
		b, err := bench.ParseBroker(text)
		if err != nil {
			log.Fatal(err)
		}
		brokers = append(brokers, b)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CLIENT\tLOAD\tBROKER\tMESSAGES/S\tRATIO")
	for _, l := range libraries {
		for _, load := range []string{"plain", "safe"} {
			rates := l.compare(brokers, load)
			for i, b := range brokers {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.2fx\n", l.name, load, b.Name, humanize.Comma(int64(rates[i])), rates[0]/rates[i])
			}
		}
	}
	if err := table.Flush(); err != nil {
		log.Fatal(err)
	}
}

// compare alternates between the brokers, and returns the median rate of each.
func (l library) compare(brokers []bench.Broker, load string) (medians []float64) {
	rates := make([][]float64, len(brokers))
	for range runs {
		for i, b := range brokers {
			label := fmt.Sprintf("%s, %s, on %s", l.name, load, b.Name)
			stall := time.AfterFunc(patience, func() { log.Fatalf("%s: not done after %v", label, patience) })
			rate, err := l.measure(b, l.count, load == "safe")
			if stall.Stop(); err != nil {
				log.Fatalf("%s: %v", label, err)
			}
			log.Printf("%s: %.0f/s", label, rate)
			rates[i] = append(rates[i], rate)
		}
	}
	for _, r := range rates {
		slices.Sort(r)
		medians = append(medians, r[len(r)/2])
	}
	return medians
}
