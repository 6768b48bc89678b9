package bench

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/protocols/amqp"
)

const testCount = 200

func optionsFor(l Load, brokers ...Broker) Options {
	l.Count, l.Window = testCount, 16
	return Options{Brokers: brokers, Loads: []Load{l.withDefaults()}, Runs: 1, Timeout: 20 * time.Second, Progress: io.Discard}
}

func (m *mockBroker) wantQueues(t *testing.T, want int) {
	t.Helper()
	m.locked(func() {
		if len(m.queues) != want {
			t.Errorf("%d queues are left, want %d", len(m.queues), want)
		}
	})
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func TestLoadsDeliverEverything(t *testing.T) {
	for name, l := range map[string]Load{
		"empty bodies":         {},
		"tail across frames":   {Size: 2*(amqp.FrameMinSize-amqp.FrameOverhead) + 3},
		"many to many":         {Size: 16, Safe: true, Publishers: 3, Queues: 11, Fanout: 2, Consumers: 5},
		"competing":            {Size: 16, Safe: true, Consumers: 3},
		"wide fan-out":         {Size: 8, Fanout: maxLanes + 2, Consumers: 2},
		"fixed rate":           {Size: 16, Publishers: 2, Rate: 20_000},
		"backlog":              {Size: 16, Safe: true, Publishers: 3, Backlog: 50},
		"fill":                 {Size: 64, Safe: true, Fill: true, Publishers: 3, Queues: pipelineTestQueues, Consumers: 1},
		"HTTP to AMQP":         {Size: 64, Publish: "http", Queues: 2},
		"HTTP topics to HTTP":  {Size: 64, Safe: true, Publish: "http", Consume: "http", Queues: 2, Fanout: 2},
		"AMQP to HTTP as text": {Size: 1, Safe: true, Consume: "http"},
	} {
		t.Run(name, func(t *testing.T) {
			m := startMock(t, nil)
			results, err := Run(t.Context(), optionsFor(l, m.Broker))
			if err != nil {
				t.Fatal(err)
			}
			want := testCount * max(1, l.Fanout)
			for _, r := range results {
				if got := r.Runs[0].Messages; got != uint64(want) {
					t.Errorf("counted %d messages, want %d", got, want)
				}
			}
			m.locked(func() {
				if m.published != testCount || l.Safe && m.acked != want {
					t.Errorf("the broker saw %d publishes and %d acknowledgements", m.published, m.acked)
				}
			})
			m.wantQueues(t, 0)
		})
	}
}

// pipelineTestQueues is more queues than one pipeline of requests holds.
const pipelineTestQueues = 300

func TestFaultsFailTheRun(t *testing.T) {
	for want, fault := range map[string]func([]byte) [][]byte{
		"lost or reordered message": func([]byte) [][]byte { return nil },
		"duplicate message":         func(body []byte) [][]byte { return [][]byte{body, body} },
		"damaged message":           func(body []byte) [][]byte { body[30]++; return [][]byte{body} },
	} {
		for _, protocol := range []string{"amqp", "http"} {
			m := startMock(t, func(n int, body []byte) [][]byte {
				if n == 50 {
					return fault(body)
				}
				return [][]byte{body}
			})
			_, err := Run(t.Context(), optionsFor(Load{Size: 64, Consume: protocol}, m.Broker))
			wantError(t, err, want)
			m.wantQueues(t, 0)
		}
	}
}

func dropAll(int, []byte) [][]byte { return nil }

func TestStallFailsTheRunAtAFullWindow(t *testing.T) {
	o := optionsFor(Load{}, startMock(t, dropAll).Broker)
	o.Timeout = time.Second
	_, err := Run(t.Context(), o)
	wantError(t, err, "stalled for 1s, or messages were lost: 16 sent, 0 of 16 delivered")
}

func TestInterruptCleansUp(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	m := startMock(t, func(int, []byte) [][]byte { interrupt(); return nil })
	if _, err := Run(ctx, optionsFor(Load{Queues: 3}, m.Broker)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	m.wantQueues(t, 0)
}

func TestRefusedLoginAndUnreachableBroker(t *testing.T) {
	broker := startMock(t, nil).Broker
	broker.Password = "wrong"
	_, err := Run(t.Context(), optionsFor(Load{}, broker))
	wantError(t, err, `AMQP login as "guest" failed`)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	broker.Ports["amqp"] = listener.Addr().(*net.TCPAddr).Port
	listener.Close()
	_, err = Run(t.Context(), optionsFor(Load{}, broker))
	wantError(t, err, "cannot reach the broker")
}

func TestSeparatePhasesShareQueuesAndStillCheck(t *testing.T) {
	m := startMock(t, nil)
	o := optionsFor(Load{Size: 64, Safe: true, Fill: true}, m.Broker)
	runPhase := func(phase Phase) error {
		o.Phase = phase
		_, err := Run(t.Context(), o)
		return err
	}
	if err := errors.Join(runPhase(FillPhase), runPhase(DrainPhase), runPhase(FillPhase)); err != nil {
		t.Fatal(err)
	}
	m.wantQueues(t, 1)
	<-m.queue(newTopology(o.Loads[0], FillPhase).queue(0))
	wantError(t, runPhase(DrainPhase), "message 1 of publisher 0 came when 0 was due")
	m.wantQueues(t, 0)
}

func TestComparingBrokers(t *testing.T) {
	first, second := startMock(t, nil), startMock(t, nil)
	first.Name, second.Name = "first", "second"
	o := optionsFor(Load{Name: "n", Size: 16, Safe: true, Fill: true}, first.Broker, second.Broker)
	o.Runs = 3
	results, err := Run(t.Context(), o)
	if err != nil || len(results) != 4 {
		t.Fatalf("got %+v, error %v", results, err)
	}
	for i, phase := range []Phase{FillPhase, DrainPhase} {
		a, b := results[2*i], results[2*i+1]
		if a.Broker != "first" || b.Broker != "second" || b.Phase != phase || len(b.Runs) != 3 || a.Ratio != 0 || b.Ratio != a.Rate/b.Rate {
			t.Errorf("%s: got %+v and %+v", phase, a, b)
		}
	}
}

func TestValidation(t *testing.T) {
	for _, l := range slices.Concat(standard, wide, large) {
		if err := l.withDefaults().Validate(); err != nil {
			t.Errorf("%s: %v", l.Name, err)
		}
	}
	for want, l := range map[string]Load{
		`unknown protocol "kafka"`: {Publish: "kafka"},
		"size must be from 0":      {Size: maxSize + 1},
		"fanout must be from 1":    {Queues: 2000, Fanout: 2000},
		"a fill must be safe":      {Fill: true},
		"under 8 bytes":            {Publishers: 2},
		`unknown MQTT version "4"`: {MQTTVersion: "4"},
		"exactly once needs":       {Publish: "mqtt", ExactlyOnce: true},
		"retaining needs":          {Consume: "mqtt", Retain: true},
		"MQTT consumers must":      {Consume: "mqtt", Fanout: 3, Consumers: 2},
	} {
		wantError(t, optionsFor(l).Loads[0].Validate(), want)
	}
}
