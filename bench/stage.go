package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warrenmq/warren/bench/check"
	"github.com/warrenmq/warren/bench/client"
	"golang.org/x/sync/errgroup"
)

// parallelDials stays well under a listener's usual backlog.
const parallelDials = 32

// stage is one timed part of a run: publishing, consuming, or both at once.
// Its first failure ends its context, which closes all of its connections.
type stage struct {
	*run
	ctx       context.Context
	fail      context.CancelCauseFunc
	plan      check.Plan
	stopwatch stopwatch

	windows    []*window
	publishers []*publisher
	consumers  []*consumer
	backlog    backlog

	connected    atomic.Int64
	unsubscribed atomic.Int64
	subscribed   signal

	readers sync.WaitGroup
	// leaving ends when the work is done, and makes every client say goodbye.
	leaving context.Context
	leave   context.CancelFunc
}

// runStage gives body a stage under watch for stalls, and ends everything that it started.
func (r *run) runStage(ctx context.Context, phase Phase, body func(*stage) (Measurement, error)) (Measurement, error) {
	s := &stage{run: r, subscribed: newSignal(), stopwatch: stopwatch{process: r.process}}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	s.leaving, s.leave = context.WithCancel(context.Background())
	s.plan = check.Plan{Pattern: check.Pattern(r.Size), Publishers: r.Publishers, Routes: r.Queues, Fanout: r.Fanout, Priorities: r.Priorities, Shared: r.shared()}
	s.backlog.ctx, s.backlog.changed = s.ctx, newSignal()
	for range r.Publishers {
		s.windows = append(s.windows, newWindow(r.Load, phase != FillPhase))
	}
	var watcher sync.WaitGroup
	watcher.Go(s.watch)
	watcher.Go(func() { s.stopwatch.sampleMemory(s.ctx) })

	m, err := body(s)
	if err != nil {
		s.fail(err)
		err = context.Cause(s.ctx)
	}
	s.fail(nil)
	s.leave()
	s.readers.Wait()
	watcher.Wait()
	if s.connected.Load() > 0 {
		r.leftovers = r.footprint()
	}
	m.Phase = phase
	return m, err
}

// live publishes and consumes at once.
func (s *stage) live() (Measurement, error) {
	if err := s.subscribe(); err != nil {
		return Measurement{}, err
	}
	if err := s.publish(); err != nil {
		return Measurement{}, err
	}
	return s.verify(s.stopwatch.stop())
}

// fill publishes with no consumer, and times the confirms.
func (s *stage) fill() (Measurement, error) {
	if err := s.publish(); err != nil {
		return Measurement{}, err
	}
	spent := s.stopwatch.stop()
	s.finish()
	var latency histogram
	for _, p := range s.publishers {
		latency.merge(p.confirms.latency)
	}
	return measure(s.tally().confirmed*uint64(s.Fanout), spent, latency), nil
}

// drain consumes what fill published. Messages flow from the first subscription
// on, so connecting is part of the time.
func (s *stage) drain() (Measurement, error) {
	for i, w := range s.windows {
		w.sent.Store(s.quota(i))
	}
	s.stopwatch.start()
	if err := s.subscribe(); err != nil {
		return Measurement{}, err
	}
	if err := s.settle(); err != nil {
		return Measurement{}, err
	}
	return s.verify(s.stopwatch.stop())
}

// idle times the consumers' connecting, and finds what memory they take once they are at rest.
func (s *stage) idle() (Measurement, error) {
	before := s.process.memory()
	s.stopwatch.start()
	if err := s.subscribe(); err != nil {
		return Measurement{}, err
	}
	m := measure(uint64(len(s.consumers)), s.stopwatch.stop(), nil)
	if err := sleep(s.ctx, s.Duration); err != nil {
		return Measurement{}, err
	}
	m.Cost.Memory = (max(before, s.process.memory()) - before) / m.Messages
	s.finish()
	return m, nil
}

// register leaves stored MQTT sessions behind for a fill to publish to.
func (s *stage) register() (Measurement, error) {
	err := s.subscribe()
	if err == nil {
		s.finish()
	}
	return Measurement{}, err
}

// subscribe starts the consumers and waits until they have all their subscriptions.
func (s *stage) subscribe() error {
	s.consumers = make([]*consumer, s.Load.consumers())
	s.unsubscribed.Store(int64(max(s.totalQueues(), len(s.consumers))))
	err := s.dialEach("consumer", len(s.consumers), func(i int) (func() error, func(), error) {
		conn, err := client.Protocols[s.Consume].Consumer(s.ctx, s.endpoint(s.Consume), s.consumeOptions(i))
		if err != nil {
			return nil, nil, err
		}
		s.consumers[i] = newConsumer(s, i)
		return func() error { return conn.Consume(s.consumers[i]) }, conn.Leave, nil
	})
	if err != nil {
		return err
	}
	return s.subscribed.await(s.ctx, func() bool { return s.unsubscribed.Load() <= 0 })
}

// publish connects the publishers, starts the stopwatch, and waits until all that they send has settled.
func (s *stage) publish() error {
	s.publishers = make([]*publisher, s.Publishers)
	err := s.dialEach("publisher", s.Publishers, func(i int) (func() error, func(), error) {
		conn, err := s.dialPublisher(s.ctx, i)
		if err != nil {
			return nil, nil, err
		}
		s.publishers[i] = newPublisher(s.topology, i, conn, s.windows[i], &s.backlog)
		return func() error { return conn.Listen(&s.publishers[i].confirms) }, conn.Leave, nil
	})
	if err != nil {
		return err
	}
	s.retained = s.Retain
	var senders sync.WaitGroup
	start := s.stopwatch.start()
	for _, p := range s.publishers {
		senders.Go(func() {
			if err := p.publish(s.ctx, start); err != nil {
				// The reader is about to learn the broker's reason, which says more than a broken pipe.
				_ = sleep(s.ctx, time.Second)
				s.fail(fmt.Errorf("publisher %d: %w", p.index, err))
			}
		})
	}
	senders.Wait()
	return s.settle()
}

func (s *stage) dialPublisher(ctx context.Context, i int) (client.Publisher, error) {
	return client.Protocols[s.Publish].Publisher(ctx, s.endpoint(s.Publish), s.publishOptions(i, s.plan.Pattern))
}

// dialEach connects count clients, and runs each one's read until the stage ends or it has left.
func (s *stage) dialEach(role string, count int, dial func(i int) (read func() error, leave func(), err error)) error {
	var dials errgroup.Group
	dials.SetLimit(parallelDials)
	for i := 0; i < count && s.ctx.Err() == nil; i++ {
		dials.Go(func() error {
			read, leave, err := dial(i)
			if err != nil {
				s.fail(err)
				return err
			}
			s.connected.Add(1)
			context.AfterFunc(s.leaving, leave)
			s.readers.Go(func() {
				if err := read(); s.leaving.Err() == nil {
					s.fail(fmt.Errorf("%s %d: %w", role, i, err))
				}
			})
			return nil
		})
	}
	return errors.Join(dials.Wait(), context.Cause(s.ctx))
}

func (s *stage) settle() error {
	for _, w := range s.windows {
		if err := w.opened.await(s.ctx, w.settled); err != nil {
			return err
		}
	}
	return context.Cause(s.ctx)
}

// finish lets the clients leave. Consumers go on checking until the broker has let them go.
func (s *stage) finish() {
	s.leave()
	s.readers.Wait()
}

// verify ends the stage, and checks that everything arrived exactly once.
func (s *stage) verify(spent spending) (Measurement, error) {
	s.finish()
	var (
		checkers []*check.Checker
		sent     []uint64
		latency  histogram
	)
	for _, c := range s.consumers {
		if c.failure != nil {
			return Measurement{}, c.failure
		}
		checkers = append(checkers, c.checker)
		latency.merge(c.latency)
	}
	for _, w := range s.windows {
		sent = append(sent, w.sent.Load())
	}
	return measure(s.tally().sent*uint64(s.Fanout), spent, latency), check.Complete(s.plan, checkers, sent)
}
