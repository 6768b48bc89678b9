// Package bench is a load generator for any broker that speaks AMQP 0-9-1,
// MQTT, STOMP 1.2 or Warren's HTTP API. It checks every message.
//
// It usually shares processors with the broker, so it works in batches: for one
// message there is no allocation, system call, clock read or shared write.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/warrenmq/warren/bench/client"
)

// Phase is a part of a load that fills and then drains.
type Phase string

// The phases. A load that publishes and consumes at once has only WholeRun.
const (
	WholeRun   Phase = ""
	FillPhase  Phase = "fill"
	DrainPhase Phase = "drain"
)

// Options say what to run where.
type Options struct {
	Brokers []Broker
	Loads   []Load
	// Runs is how many times each broker gets each load. A separate Phase runs once.
	Runs  int
	Phase Phase
	// Timeout is how long a run may go without progress.
	Timeout  time.Duration
	Progress io.Writer
}

func (o Options) validate() error {
	switch {
	case len(o.Brokers) == 0 || o.Runs < 1 || o.Timeout <= 0:
		return errors.New("there must be a broker, at least one run and a positive timeout")
	case o.Phase != WholeRun && o.Phase != FillPhase && o.Phase != DrainPhase:
		return fmt.Errorf("unknown phase %q: use fill or drain", o.Phase)
	case o.Phase != WholeRun && o.Runs > 1:
		return errors.New("a separate phase can run only once")
	}
	for _, l := range o.Loads {
		if err := l.Validate(); err != nil {
			return fmt.Errorf("%s: %w", l.Name, err)
		}
		if o.Phase != WholeRun && !l.Fill {
			return fmt.Errorf("%s: only a load that fills and then drains has phases", l.Name)
		}
	}
	return nil
}

// Run runs each load on each broker. It stops at the first failure, and then
// returns the results of the loads before it along with the error.
func Run(ctx context.Context, o Options) ([]Result, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	var results []Result
	for _, l := range o.Loads {
		rows, err := o.compare(ctx, l)
		if err != nil {
			return results, err
		}
		results = append(results, rows...)
	}
	return results, nil
}

// compare alternates between the brokers, so that a machine's drift affects them alike.
func (o Options) compare(ctx context.Context, l Load) ([]Result, error) {
	phases := l.phases(o.Phase)
	results := make([]Result, len(phases)*len(o.Brokers)) // by phase and then broker
	processes := make([]*process, len(o.Brokers))
	for b, broker := range o.Brokers {
		processes[b] = findProcess(ctx, broker.Host, broker.port(l.Publish))
	}
	for round := range o.Runs {
		for b, broker := range o.Brokers {
			if results[b].Unsupported != "" {
				continue
			}
			label := fmt.Sprintf("%s on %s", l.Name, broker.Name)
			if o.Runs > 1 {
				label += fmt.Sprintf(", run %d of %d", round+1, o.Runs)
			}
			r := run{topology: newTopology(l, o.Phase), broker: broker, process: processes[b], timeout: o.Timeout, progress: newProgress(o.Progress, label)}
			measurements, err := r.execute(ctx, o.Phase)
			// The first broker sets the loads, and one that has run a load cannot lack anything for it.
			if b > 0 && round == 0 && errors.Is(err, client.ErrUnsupported) {
				r.progress.say(err.Error())
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w", label, err)
			}
			for i, phase := range phases {
				if result := &results[i*len(o.Brokers)+b]; err != nil {
					*result = Result{Load: l, Broker: broker.Name, Phase: phase, Unsupported: err.Error()}
				} else {
					*result = summarize(l, broker.Name, append(result.Runs, measurements[i]))
				}
			}
		}
	}
	for i := range results {
		if b := i % len(o.Brokers); b > 0 && results[i].Unsupported == "" {
			results[i].Ratio = results[i-b].Rate / results[i].Rate
		}
	}
	return results, nil
}
