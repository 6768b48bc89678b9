package core

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"
)

// stopwatch is a sink that notes when each message came.
type stopwatch struct {
	collector
	times chan time.Time
}

func (s *stopwatch) Offer(d Delivery) Answer {
	s.times <- time.Now()
	return s.collector.Offer(d)
}

type wheelModel struct {
	*rig
	sink    *stopwatch
	upSince time.Time
	waiting map[int]awaited
	lastDue int64
	// lastOf is the number of the last message that came, by its delay.
	lastOf map[int64]int
}

type awaited struct {
	due        time.Time
	delay      int64
	persistent bool
}

const punctuality = 8 * time.Millisecond

func TestDelayedMessagesComeOnTimeAndInOrder(t *testing.T) {
	for seed := range uint64(9) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := &wheelModel{rig: newRig(t, 1000<<(seed%2*10)), waiting: map[int]awaited{}, lastOf: map[int64]int{}}
				m.declare("q", true)
				m.declareDelayed("q")
				m.listen()
				m.run(rand.New(rand.NewPCG(seed, 2)), 13+3*int(seed)) // 1<<37 ms are four years
				m.expectNothingLeft()
			})
		})
	}
}

func (m *wheelModel) run(random *rand.Rand, bits int) {
	upTo := func(bits int) int64 { return 1 + random.Int64N(1<<random.IntN(bits+1)) }
	pause := func(bits int) time.Duration {
		return time.Duration(upTo(bits))*time.Millisecond - time.Duration(random.IntN(1000))*time.Microsecond
	}
	usual := []int64{1, 1023, 1024, 65535, 65536, 1 << bits}
	for n := range 400 {
		a := awaited{delay: oneOf(random, upTo(bits), oneOf(random, usual...)), persistent: random.IntN(5) > 0}
		a.due = time.Now().Add(time.Duration(a.delay) * time.Millisecond)
		m.waiting[n] = a
		m.publish(delayed(numbered("", n, a.persistent, random.IntN(300)), a.delay))
		if m.Flush(); random.IntN(3) == 0 {
			time.Sleep(pause(bits - 6))
		}
		if m.collect(); random.IntN(40) == 0 {
			m.restartAfter(random.IntN(2) == 0, pause(bits))
			for n, a := range m.waiting {
				if !a.persistent {
					delete(m.waiting, n)
				}
			}
			m.listen()
			m.collect()
		}
	}
	m.pass(max(int64(1)<<bits, 65536) + punctuality.Milliseconds())
	if m.collect(); len(m.waiting) > 0 {
		m.t.Fatalf("never released: %v", m.waiting)
	}
}

func (m *wheelModel) listen() {
	m.upSince, m.sink = time.Now(), &stopwatch{collector{deliveries: make(chan Delivery, 400)}, make(chan time.Time, 400)}
	q, err := m.Queue("q")
	m.must(err)
	consumer, err := m.Consume(q, ConsumeOptions{}, m.sink)
	m.must(err)
	consumer.Resume()
}

func (m *wheelModel) collect() {
	for m.pass(0); len(m.sink.deliveries) > 0; m.pass(0) {
		d, at := <-m.sink.deliveries, <-m.sink.times
		n := numberOf(d)
		a, expected := m.waiting[n]
		header, _ := d.Message.Properties().Headers().Get(delayHeader).Int()
		switch late := at.Sub(a.due); {
		case !expected || header != -a.delay:
			m.t.Fatalf("message %d came with x-delay %d, want %+v", n, header, a)
		case late < 0 || late > punctuality && at.After(m.upSince):
			m.t.Fatalf("message %d with a delay of %d ms was %v late", n, a.delay, late)
		case a.due.UnixMilli() < m.lastDue || n < m.lastOf[a.delay]:
			m.t.Fatalf("message %d with a delay of %d ms was overtaken", n, a.delay)
		}
		m.lastDue, m.lastOf[a.delay] = a.due.UnixMilli(), n
		delete(m.waiting, n)
		m.Settle(d.Hold, Ack)
	}
}

func TestABucketLargerThanOneTurnKeepsItsOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count = 2*turnSize + 1
		r := newRig(t, 64<<10)
		q := r.declare("q", true)
		r.declareDelayed("q")
		for n := range count {
			r.publish(delayed(numbered("", n, n%2 == 0, 0), 2000))
		}
		r.pass(2008)
		r.expectCount(q, count)
		for n, d := range r.fetch(q, count) {
			if r.Settle(d.Hold, Ack); numberOf(d) != n {
				t.Fatalf("message %d came in place %d", numberOf(d), n)
			}
		}
		r.expectNothingLeft()
	})
}

func TestAnUnroutableDeadLetterIsTriedAgainLessAndLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1)
		q := r.declare("q", true, deadLettersTo("dead", "x-dead-letter-strategy", "at-least-once")...)
		r.publish(numbered("q", 0, true, 0))
		r.Settle(r.fetch(q, 1)[0].Hold, Reject)
		r.pass(12_000) // it was tried at 5 s and 10 s
		r.restart(false)
		dead := r.declare("dead", true)
		r.pass(7999)
		r.expectCount(dead, 0)
		r.pass(1 + 3*punctuality.Milliseconds())
		r.expectCount(dead, 1)
		r.Settle(r.fetch(dead, 1)[0].Hold, Ack)
		r.expectNothingLeft()
	})
}
