package core

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// model does to plain slices what it does to a broker's queues.
type model struct {
	*rig
	random    *rand.Rand
	queues    []*modelQueue
	published int
}

type modelQueue struct {
	*Queue
	messages []*modelMessage
	consumer *Consumer
	sink     *collector
}

type modelMessage struct {
	number, size     int
	persistent, sent bool
	hold             Hold // zero while it is ready
}

func (m *modelMessage) ready() bool { return m.hold.Consumer == nil }

func (q *modelQueue) filter(keep func(*modelMessage) bool) []*modelMessage {
	return slices.DeleteFunc(slices.Clone(q.messages), func(m *modelMessage) bool { return !keep(m) })
}

func (q *modelQueue) held() []*modelMessage {
	return q.filter(func(m *modelMessage) bool { return !m.ready() })
}

func TestQueuesAgreeWithSlices(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{rig: newRig(t, 2000<<(seed%3*3)), random: rand.New(rand.NewPCG(seed, 0))}
			for i := range 3 {
				m.queues = append(m.queues, &modelQueue{Queue: m.declare(fmt.Sprint("q", i), i > 0)})
			}
			for range 400 {
				m.step(m.queues[m.random.IntN(len(m.queues))])
				m.compare()
			}
			for _, q := range m.queues {
				m.cancel(q)
				for m.settle(q, q.held(), Ack); len(q.messages) > 0; m.settle(q, q.held(), Ack) {
					m.fetchFrom(q, 50)
				}
			}
			m.expectNothingLeft()
		})
	}
}

func (m *model) step(q *modelQueue) {
	switch n := m.random.IntN(118); {
	case n >= 106:
		m.takeOutOf(q, oneOf(m.random, append(m.queues, nil)...))
	case n >= 100:
		m.browse(q)
	case n < 20:
		m.publishTo(q.Name(), q)
	case n < 30:
		m.publishTo("", m.queues...)
	case n < 45:
		m.fetchFrom(q, 1+m.random.IntN(12))
	case n < 83:
		held := q.held()
		m.random.Shuffle(len(held), func(i, j int) { held[i], held[j] = held[j], held[i] })
		m.settle(q, held[:m.random.IntN(len(held)+1)], Outcome(m.random.IntN(4)))
	case n < 94 && q.consumer == nil:
		q.consumer, q.sink = m.consume(q.Queue, m.random.IntN(8))
	case n < 94:
		m.cancel(q)
	case n < 97:
		count, err := m.Purge(q.Name())
		m.expectReady(q, count, err)
		q.messages = q.held()
	case n < 98:
		count, err := m.DeleteQueue(q.Name(), DeleteConditions{})
		m.expectReady(q, count, err)
		if q.consumer != nil && !refusedAs(q.sink.cause, NotFound) {
			m.t.Fatalf("the consumer of a deleted queue heard %v", q.sink.cause)
		}
		m.settle(q, q.held(), Requeue)
		*q = modelQueue{Queue: m.declare(q.Name(), q.stored)}
	default:
		m.restartQueues(n == 98)
	}
}

func (m *model) publishTo(name string, queues ...*modelQueue) {
	for range 1 + m.random.IntN(6) {
		m.published++
		persistent := m.random.IntN(2) == 0
		made := numbered(name, m.published, persistent, m.random.IntN(1<<m.random.IntN(13)))
		m.publish(made)
		for _, q := range queues {
			q.messages = append(q.messages, &modelMessage{number: m.published, size: len(made.Body()), persistent: persistent})
		}
	}
}

func (m *model) fetchFrom(q *modelQueue, limit int) {
	deliveries, left, err := m.Fetch(q.Queue, limit)
	m.expectDelivered(q, deliveries, limit)
	m.expectReady(q, left, err)
}

func (m *model) settle(q *modelQueue, held []*modelMessage, outcome Outcome) {
	for _, settled := range held {
		m.Settle(settled.hold, outcome)
		if settled.hold = (Hold{}); outcome == Ack || outcome == Reject {
			q.messages = q.filter(func(other *modelMessage) bool { return other != settled })
		}
	}
}

// browse checks the queue's contents and sizes, and returns the ids of its messages.
func (m *model) browse(q *modelQueue) (ids []string) {
	var bytes [2]int64
	for page, more := (Page{Limit: 1 + m.random.IntN(20), BodyLimit: 8}), true; more; {
		var found []Glimpse
		var err error
		found, more, err = m.Browse(q.Name(), page)
		m.must(err)
		for _, g := range found {
			want := q.messages[min(len(ids), len(q.messages)-1)]
			if got := numberOf(Delivery{Message: g.Message}); got != want.number || g.Held == want.ready() || g.BodySize != want.size ||
				want.ready() && g.Redelivered != want.sent {
				m.t.Fatalf("%v shows %d as %+v, want %+v", q, got, g, *want)
			}
			if ids, page.After = append(ids, g.ID), g.ID; g.Held {
				bytes[1] += int64(want.size)
			} else {
				bytes[0] += int64(want.size)
			}
		}
	}
	if info := q.Info(); len(ids) != len(q.messages) || info.Unacked != len(q.held()) || [2]int64{info.ReadyBytes, info.UnackedBytes} != bytes {
		m.t.Fatalf("%v shows %d of %d messages, and is %+v, want %d held and %v bytes", q, len(ids), len(q.messages), info, len(q.held()), bytes)
	}
	return ids
}

// takeOutOf moves some messages or, with no destination, removes them.
func (m *model) takeOutOf(q, to *modelQueue) {
	s, chosen := Selection{Limit: m.random.IntN(12)}, q.messages
	if m.random.IntN(3) > 0 {
		s.IDs, chosen = []string{"0-0-1"}, nil // which is no message's
		for i, id := range m.browse(q) {
			if m.random.IntN(3) == 0 {
				s.IDs, chosen = append(s.IDs, id), append(chosen, q.messages[i])
			}
		}
	}
	taken := q.filter(func(other *modelMessage) bool { return other.ready() && slices.Contains(chosen, other) })
	if s.Limit > 0 {
		taken = taken[:min(len(taken), s.Limit)]
	}
	q.messages = q.filter(func(other *modelMessage) bool { return !slices.Contains(taken, other) })
	var p Progress
	var err error
	if to == nil {
		p, err = m.Remove(m.t.Context(), q.Name(), s)
	} else {
		p, err = m.Move(m.t.Context(), q.Name(), to.Name(), s)
		for _, moved := range taken {
			moved.sent, to.messages = false, append(to.messages, moved)
		}
	}
	if err != nil || p.Done != len(taken) || s.IDs != nil && s.Limit == 0 && p.handled() != len(s.IDs) {
		m.t.Fatalf("taking %+v out of %v gave %+v and %v, want %d", s, q, p, err, len(taken))
	}
}

func (m *model) cancel(q *modelQueue) {
	if q.consumer != nil {
		m.Cancel(q.consumer)
		q.consumer = nil
	}
}

func (m *model) restartQueues(clean bool) {
	m.restart(clean)
	for _, q := range m.queues {
		survivors := q.filter(func(kept *modelMessage) bool { return kept.persistent && q.stored })
		for _, kept := range survivors {
			kept.hold, kept.sent = Hold{}, kept.sent || !clean
		}
		recovered, err := m.Queue(q.Name())
		if (err == nil) != q.stored {
			m.t.Fatalf("after a restart, looking up %v gave %v", q, err)
		} else if err != nil {
			recovered = m.declare(q.Name(), false)
		}
		*q = modelQueue{Queue: recovered, messages: survivors}
	}
}

func (m *model) compare() {
	m.Flush()
	m.broker.background.Wait()
	for _, q := range m.queues {
		if c := q.consumer; c != nil {
			credit := len(q.messages)
			if c.prefetch > 0 {
				credit = c.prefetch - len(q.filter(func(held *modelMessage) bool { return held.hold.Consumer == c }))
			}
			var deliveries []Delivery
			for len(q.sink.deliveries) > 0 {
				deliveries = append(deliveries, <-q.sink.deliveries)
			}
			m.expectDelivered(q, deliveries, credit)
		}
		count, consumers := q.Counts()
		if m.expectReady(q, count, nil); (consumers == 1) != (q.consumer != nil) {
			m.t.Fatalf("%v counts %d consumers", q, consumers)
		}
	}
	if used := m.broker.pager.used.Load(); used > m.memory {
		m.t.Fatalf("queues use %d bytes of a budget of %d", used, m.memory)
	}
}

// expectDelivered checks for the first ready messages, and marks them as held.
func (m *model) expectDelivered(q *modelQueue, deliveries []Delivery, limit int) {
	want := q.filter((*modelMessage).ready)
	if want = want[:min(limit, len(want))]; len(deliveries) != len(want) {
		m.t.Fatalf("%v delivered %d messages, want %d", q, len(deliveries), len(want))
	}
	for i, d := range deliveries {
		if numberOf(d) != want[i].number || d.Redelivered != want[i].sent {
			m.t.Fatalf("%v delivered %d with redelivered %v, want %+v", q, numberOf(d), d.Redelivered, *want[i])
		}
		want[i].hold, want[i].sent = d.Hold, true
	}
}

func (m *model) expectReady(q *modelQueue, count int, err error) {
	if want := len(q.filter((*modelMessage).ready)); count != want || err != nil {
		m.t.Fatalf("%v counts %d ready messages, want %d: %v", q, count, want, err)
	}
}
