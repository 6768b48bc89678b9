package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/warrenmq/warren/bench"
	"github.com/warrenmq/warren/bench/client"
)

type benchFlags struct {
	options   bench.Options
	brokers   []string
	scenarios []string
	custom    bench.Load
	list      bool
	asJSON    bool
}

func newBenchCommand() *cobra.Command {
	f := benchFlags{custom: bench.DefaultLoad()}
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure a broker's rate and latency, checking every message",
		Example: `  warren bench --publish mqtt --consume amqp --size 1KiB --safe
  warren bench --scenario amqp-16b,mqtt --broker warren=127.0.0.1 --broker 'other=127.0.0.1?amqp=5673&mqtt=1884'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.brokers, "broker", []string{"localhost"}, "[NAME=][USER:PASSWORD@]HOST[?PROTOCOL=PORT&...&vhost=VHOST&tls=CA_FILE]; repeat to compare")
	flags.StringSliceVar(&f.scenarios, "scenario", nil, "loads or sets of loads to run, which the load flags below then modify")
	flags.BoolVar(&f.list, "list", false, "list the scenarios")
	flags.IntVar(&f.options.Runs, "runs", 0, "runs on each broker, of which the median is reported (default 1, or 3 when comparing)")
	flags.StringVar((*string)(&f.options.Phase), "phase", "", "run only the fill or only the drain")
	flags.DurationVar(&f.options.Timeout, "timeout", 30*time.Second, "fail after this long without progress")
	flags.BoolVar(&f.asJSON, "json", false, "print the results as JSON")
	flags.AddFlagSet(loadFlags(&f.custom))
	return cmd
}

// loadFlags returns flags that change l.
func loadFlags(l *bench.Load) *pflag.FlagSet {
	flags := pflag.NewFlagSet("load", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&l.Publish, "publish", l.Publish, "publishing protocol: "+client.Names)
	flags.StringVar(&l.Consume, "consume", l.Consume, "consuming protocol: "+client.Names)
	flags.IntVar(&l.Publishers, "publishers", l.Publishers, "publishing connections")
	flags.IntVar(&l.Consumers, "consumers", l.Consumers, "consuming connections in all (default one for each queue, up to 100)")
	flags.IntVar(&l.Queues, "queues", l.Queues, "queues or topics that each publisher takes in turn")
	flags.IntVar(&l.Fanout, "fanout", l.Fanout, "queues or subscribers that each message reaches")
	flags.IntVar(&l.Bindings, "bindings", l.Bindings, "route through this many bindings for each queue, each with a key of its own")
	flags.StringVar(&l.ExchangeType, "exchange-type", l.ExchangeType, bench.ExchangeTypeNames+" (default the cheapest that does the job)")
	flags.StringVar(&l.QueueType, "queue-type", l.QueueType, "x-queue-type of the queues, such as classic or quorum")
	flags.IntVar(&l.Priorities, "priorities", l.Priorities, "priorities that the messages take in turn")
	flags.DurationVar(&l.TTL, "ttl", l.TTL, "let each message expire after this long, and consume it as a dead letter")
	flags.DurationVar(&l.Delay, "delay", l.Delay, "hold each message back for this long in a delayed exchange")
	flags.Var((*bodySize)(&l.Size), "size", "body size, from 0 to 16MiB")
	flags.IntVar(&l.Headers, "headers", l.Headers, "headers of text in each message")
	flags.IntVar(&l.Window, "window", l.Window, "messages that each publisher may have unconfirmed or undelivered")
	flags.BoolVar(&l.Safe, "safe", l.Safe, "persistent messages, each confirmed and acknowledged")
	flags.IntVar(&l.Prefetch, "prefetch", l.Prefetch, "unacknowledged messages for each safe consumer")
	flags.BoolVar(&l.Transactions, "transactions", l.Transactions, "publish each window as one transaction")
	flags.BoolVar(&l.Get, "get", l.Get, "poll with basic.get")
	flags.BoolVar(&l.ShuffleAcks, "shuffle-acks", l.ShuffleAcks, "acknowledge in a random order; needs --safe")
	flags.StringVar(&l.MQTTVersion, "mqtt-version", l.MQTTVersion, "3.1, 3.1.1 or 5 (default 3.1.1)")
	flags.BoolVar(&l.ExactlyOnce, "exactly-once", l.ExactlyOnce, "QoS 2 in MQTT; needs --safe")
	flags.BoolVar(&l.Retain, "retain", l.Retain, "retain every message that is published over MQTT")
	flags.DurationVar(&l.Duration, "duration", l.Duration, "how long to publish, if there is no count")
	flags.IntVar(&l.Count, "count", l.Count, "messages to publish in all")
	flags.IntVar(&l.Rate, "rate", l.Rate, "messages to publish each second in all (default no limit)")
	flags.BoolVar(&l.Fill, "fill", l.Fill, "publish everything, then consume it; needs --safe and --count")
	flags.IntVar(&l.Backlog, "backlog", l.Backlog, "keep the consumer this many messages behind")
	flags.StringVar(&l.Operation, "operation", l.Operation, "what each publisher repeats in place of publishing: "+bench.OperationNames)
	flags.BoolVar(&l.Idle, "idle", l.Idle, "only connect the consumers, and find the memory of each")
	return flags
}

// bodySize is a flag that takes 1024 or 1KiB alike.
type bodySize int

func (s *bodySize) Type() string   { return "size" }
func (s *bodySize) String() string { return strconv.Itoa(int(*s)) }

func (s *bodySize) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size > math.MaxInt32 {
		return errors.New("give a size such as 16, 1KiB or 16MiB")
	}
	*s = bodySize(size)
	return nil
}

func (f *benchFlags) run(cmd *cobra.Command) error {
	if f.list {
		return bench.WriteScenarios(cmd.OutOrStdout())
	}
	if err := f.complete(cmd); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first interrupt starts the clean-up, and a second ends the process.
	context.AfterFunc(ctx, stop)

	// Go's idle threads spin, on processors that a local broker needs. Against a
	// local relay, keeping to half of them gives higher rates and lower latency.
	if os.Getenv("GOMAXPROCS") == "" {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)/2)))
	}
	results, err := bench.Run(ctx, f.options)
	if len(results) == 0 {
		return err
	}
	if f.asJSON {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		return errors.Join(err, encoder.Encode(results))
	}
	return errors.Join(err, bench.WriteResults(cmd.OutOrStdout(), results))
}

// complete fills in the options that no single flag sets.
func (f *benchFlags) complete(cmd *cobra.Command) error {
	o := &f.options
	o.Progress = cmd.ErrOrStderr()
	for _, text := range f.brokers {
		broker, err := bench.ParseBroker(text)
		if err != nil {
			return fmt.Errorf("--broker: %w", err)
		}
		o.Brokers = append(o.Brokers, broker)
	}
	if !cmd.Flags().Changed("runs") {
		if o.Runs = 1; len(o.Brokers) > 1 && o.Phase == bench.WholeRun {
			o.Runs = 3
		}
	}
	if len(f.scenarios) == 0 {
		o.Loads = []bench.Load{f.custom}
	}
	for _, name := range f.scenarios {
		loads, err := bench.Scenarios(name)
		if err != nil {
			return fmt.Errorf("%w: see warren bench --list", err)
		}
		for _, load := range loads {
			if err := applyGiven(cmd.Flags(), &load); err != nil {
				return err
			}
			o.Loads = append(o.Loads, load)
		}
	}
	return nil
}

// applyGiven changes a load by the flags that the user gave.
func applyGiven(flags *pflag.FlagSet, load *bench.Load) (err error) {
	loadFlags(load).VisitAll(func(flag *pflag.Flag) {
		if given := flags.Lookup(flag.Name); given.Changed {
			err = errors.Join(err, flag.Value.Set(given.Value.String()))
		}
	})
	return err
}
