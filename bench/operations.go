package bench

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/warrenmq/warren/bench/client"
	"github.com/warrenmq/warren/protocols/amqp"
)

const (
	connectOperation = "connect"

	// OperationNames lists the values of Load.Operation for a person to read.
	OperationNames = "declare, bind, connect or list"
)

// operations holds, by name, what sets a publisher up and gives repeat one round of its work.
var operations = map[string]func(s *stage, publisher int, repeat func(round func(n uint64) error) error) error{
	"declare":        (*stage).declareAndDelete,
	"bind":           (*stage).bindAndUnbind,
	connectOperation: (*stage).connectAndLeave,
	"list":           (*stage).listQueues,
}

// operate times rounds of the load's operation, and counts them as sent.
func (s *stage) operate() (Measurement, error) {
	var (
		publishers sync.WaitGroup
		latencies  = make([]histogram, s.Publishers)
		start      = s.stopwatch.start()
	)
	for i, w := range s.windows {
		repeat := func(round func(uint64) error) error {
			for n, now := uint64(0), sinceStart(); n < s.quota(i) && (s.Count > 0 || n == 0 || now-start < s.Duration); n++ {
				if err := round(n); err != nil || s.ctx.Err() != nil {
					return err
				}
				began := now
				now = sinceStart()
				latencies[i].record(now - began)
				w.sent.Add(1)
			}
			return nil
		}
		publishers.Go(func() {
			if err := operations[s.Operation](s, i, repeat); err != nil {
				s.fail(fmt.Errorf("publisher %d: %w", i, err))
			}
		})
	}
	publishers.Wait()
	spent := s.stopwatch.stop()
	for _, latency := range latencies[1:] {
		latencies[0].merge(latency)
	}
	return measure(s.tally().sent, spent, latencies[0]), context.Cause(s.ctx)
}

func (s *stage) declareAndDelete(publisher int, repeat func(func(uint64) error) error) error {
	return s.withAdmin(s.ctx, func(admin *client.Admin) error {
		return repeat(func(n uint64) error {
			d := s.declaration(0)
			d.Queue, d.Durable, d.Exclusive = fmt.Sprintf("%s.new.%d.%d", s.prefix, publisher, n), s.Safe, !s.Safe
			return admin.Call(d, &amqp.QueueDelete{Queue: d.Queue})
		})
	})
}

func (s *stage) bindAndUnbind(publisher int, repeat func(func(uint64) error) error) error {
	return s.withAdmin(s.ctx, func(admin *client.Admin) error {
		queue := s.declaration(publisher % s.routedQueues()).Queue
		if !s.Safe {
			queue = fmt.Sprintf("%s.new.%d", s.prefix, publisher)
			if err := admin.Call(&amqp.QueueDeclare{Queue: queue, Exclusive: true}); err != nil {
				return err
			}
		}
		return repeat(func(n uint64) error {
			key := fmt.Sprintf("%s.new.%d.%d.#", s.prefix, publisher, n)
			return admin.Call(
				&amqp.QueueBind{Queue: queue, Exchange: client.TopicExchange, RoutingKey: key},
				&amqp.QueueUnbind{Queue: queue, Exchange: client.TopicExchange, RoutingKey: key},
			)
		})
	})
}

func (s *stage) connectAndLeave(publisher int, repeat func(func(uint64) error) error) error {
	return repeat(func(uint64) error {
		ctx, hangUp := context.WithCancel(s.ctx)
		defer hangUp()
		conn, err := s.dialPublisher(ctx, publisher)
		if err == nil {
			conn.Leave()
			_ = conn.Listen(&confirms{window: newWindow(s.Load, false)}) // It ends with the connection.
		}
		return err
	})
}

func (s *stage) listQueues(_ int, repeat func(func(uint64) error) error) error {
	lister, err := client.DialLister(s.ctx, s.endpoint(client.API))
	if err != nil {
		return err
	}
	return repeat(func(uint64) error {
		list, err := lister.Queues()
		if n := bytes.Count(list, []byte(`"name":"`+s.prefix)); err == nil && n != s.declaredQueues() {
			err = fmt.Errorf("the broker listed %d of %d queues", n, s.declaredQueues())
		}
		return err
	})
}
