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

const (
	watchInterval = 100 * time.Millisecond
	// parallelDials stays well under a listener's usual backlog.
	parallelDials = 32
)

// stage is one timed part of a run: publishing, consuming, or both at once.
// Its first failure ends its context, which closes all of its connections.
type stage struct {
	*run
	ctx  context.Context
	fail context.CancelCauseFunc
	plan check.Plan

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
	s := &stage{run: r, subscribed: newSignal()}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	s.leaving, s.leave = context.WithCancel(context.Background())
	s.plan = check.Plan{Pattern: check.Pattern(r.Size), Publishers: r.Publishers, Routes: r.Queues, Fanout: r.Fanout, Shared: r.shared()}
	s.backlog.ctx, s.backlog.changed = s.ctx, newSignal()
	for range r.Publishers {
		s.windows = append(s.windows, newWindow(r.Load, phase != FillPhase))
	}
	var watcher sync.WaitGroup
	watcher.Go(s.watch)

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
	elapsed, err := s.publish()
	if err != nil {
		return Measurement{}, err
	}
	return s.verify(elapsed)
}

// fill publishes with no consumer, and times the confirms.
func (s *stage) fill() (Measurement, error) {
	elapsed, err := s.publish()
	if err != nil {
		return Measurement{}, err
	}
	s.finish()
	var latency histogram
	for _, p := range s.publishers {
		latency.merge(p.confirms.latency)
	}
	return measure(s.tally().confirmed*uint64(s.Fanout), elapsed, latency), nil
}

// drain consumes what fill published. Messages flow from the first subscription
// on, so connecting is part of the time.
func (s *stage) drain() (Measurement, error) {
	for i, w := range s.windows {
		w.sent.Store(s.quota(i))
	}
	start := sinceStart()
	if err := s.subscribe(); err != nil {
		return Measurement{}, err
	}
	if err := s.settle(); err != nil {
		return Measurement{}, err
	}
	return s.verify(sinceStart() - start)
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

// publish connects the publishers, and times them until all that they sent has settled.
func (s *stage) publish() (time.Duration, error) {
	options := client.PublishOptions{Body: s.plan.Pattern, Safe: s.Safe, ExactlyOnce: s.ExactlyOnce, Retain: s.Retain, QueueType: s.QueueType}
	options.Exchange, _ = s.exchange()
	options.Key, _, _ = s.firstKey()
	s.publishers = make([]*publisher, s.Publishers)
	err := s.dialEach("publisher", s.Publishers, func(i int) (func() error, func(), error) {
		options := options
		options.ClientID = fmt.Sprintf("%s-p%d", s.prefix, i)
		conn, err := client.Protocols[s.Publish].Publisher(s.ctx, s.endpoint(s.Publish), options)
		if err != nil {
			return nil, nil, err
		}
		s.publishers[i] = newPublisher(s.topology, i, conn, s.windows[i], &s.backlog)
		return func() error { return conn.Listen(&s.publishers[i].confirms) }, conn.Leave, nil
	})
	if err != nil {
		return 0, err
	}
	s.retained = s.Retain
	var senders sync.WaitGroup
	start := sinceStart()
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
	err = s.settle()
	return sinceStart() - start, err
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
func (s *stage) verify(elapsed time.Duration) (Measurement, error) {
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
	return measure(s.tally().sent*uint64(s.Fanout), elapsed, latency), check.Complete(s.plan, checkers, sent)
}

// tally is how far a stage has come.
type tally struct {
	connected, unsubscribed    int64
	sent, confirmed, delivered uint64
}

func (s *stage) tally() tally {
	n := tally{connected: s.connected.Load(), unsubscribed: s.unsubscribed.Load()}
	for _, w := range s.windows {
		n.sent += w.sent.Load()
		n.confirmed += w.confirmed.Load()
		for i := range w.lanes {
			n.delivered += w.lanes[i].delivered.Load()
		}
	}
	return n
}

func (s *stage) describe(n tally) string {
	if n.unsubscribed > 0 && n.delivered == 0 {
		return fmt.Sprintf("%d connections open, %d subscriptions to go", n.connected, n.unsubscribed)
	}
	text := fmt.Sprintf("%d sent", n.sent)
	if s.windows[0].confirming.Load() {
		text += fmt.Sprintf(", %d confirmed", n.confirmed)
	}
	if s.windows[0].lanes != nil {
		text += fmt.Sprintf(", %d of %d delivered", n.delivered, n.sent*uint64(s.Fanout))
	}
	return text
}

// watch shows progress, and fails the stage when there is none.
func (s *stage) watch() {
	last, changed := s.tally(), time.Now()
	for sleep(s.ctx, watchInterval) == nil && s.leaving.Err() == nil {
		if n := s.tally(); n != last {
			last, changed = n, time.Now()
		} else if time.Since(changed) > s.timeout {
			s.fail(fmt.Errorf("stalled for %v, or messages were lost: %s", s.timeout, s.describe(n)))
		}
		if s.progress.due() {
			s.progress.say(s.describe(last))
		}
	}
}
