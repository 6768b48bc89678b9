package core

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type position struct {
	lane journal.Lane
	seq  uint64
}

// memoryStore is a journal.Store whose commits can be held back or made to fail.
type memoryStore struct {
	mu    sync.Mutex
	items map[position]journal.Item
	// ends is like next, but counts spilled messages too.
	next, ends  map[journal.Lane]uint64
	definitions map[string][]byte
	// records counts the messages written, as a real store would group them.
	records    int
	unreadable journal.Lane
	// verdicts, unless it is nil or closed, gives each commit its result.
	verdicts chan error
	// committed, unless it is nil, is called under mu after each commit.
	committed func()
}

func (s *memoryStore) Commit(batch *journal.Batch) error {
	s.mu.Lock()
	verdicts := s.verdicts
	s.mu.Unlock()
	if verdicts != nil {
		if err := <-verdicts; err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.apply(batch.Durable, false)
	s.apply(batch.Spilled, true)
	for _, d := range batch.Definitions {
		if s.definitions[d.Key] = d.Value; d.Value == nil {
			delete(s.definitions, d.Key)
		}
	}
	if s.committed != nil {
		s.committed()
	}
	return nil
}

func (s *memoryStore) apply(changes journal.Changes, spilled bool) {
	var last *message.Message
	for _, p := range changes.Placements {
		if p.Message == nil {
			continue
		}
		if p.Message != last {
			last = p.Message
			s.records++
		}
		s.items[position{p.Lane, p.Seq}] = journal.Item{Message: p.Message, Seq: p.Seq, Spilled: spilled}
		s.ends[p.Lane] = max(s.ends[p.Lane], p.Seq+1)
		if !spilled {
			s.next[p.Lane] = max(s.next[p.Lane], p.Seq+1)
		}
	}
	for _, r := range changes.Removals {
		if at := (position{r.Lane, r.From}); r.To != r.From+1 {
			maps.DeleteFunc(s.items, func(at position, item journal.Item) bool {
				return at.lane == r.Lane && r.From <= at.seq && at.seq < r.To && item.Spilled == spilled
			})
		} else if s.items[at].Spilled == spilled {
			delete(s.items, at)
		}
	}
}

func (s *memoryStore) Read(lane journal.Lane, from, to uint64, limit int) (items []journal.Item, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if lane == s.unreadable {
		return nil, errors.New("bad sector")
	}
	for seq := from; seq < min(to, s.ends[lane]) && limit > 0 && err == nil; seq++ {
		if item, found := s.items[position{lane, seq}]; found {
			item.Message, err = message.Decode(item.Message.Encoded())
			items, limit = append(items, item), limit-item.Message.Size()
		}
	}
	return items, err
}

func (s *memoryStore) Definitions(visit func(journal.Definition)) error {
	for key, value := range s.definitions {
		visit(journal.Definition{Key: key, Value: value})
	}
	return nil
}

func (s *memoryStore) Backlog(lane journal.Lane) journal.Backlog {
	backlog := journal.Backlog{Next: s.next[lane]}
	for at := range s.items {
		if at.lane == lane {
			backlog.Count++
		}
	}
	return backlog
}

func (s *memoryStore) BodyBytes(lane journal.Lane, from, to uint64) (total int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for at, item := range s.items {
		if at.lane == lane && from <= at.seq && at.seq < to {
			total += int64(len(item.Message.Body()))
		}
	}
	return total, nil
}

// survivor returns what a restart would find now.
func (s *memoryStore) survivor() *memoryStore {
	s.mu.Lock()
	defer s.mu.Unlock()
	items := maps.Clone(s.items)
	maps.DeleteFunc(items, func(_ position, item journal.Item) bool { return item.Spilled })
	return &memoryStore{items: items, next: maps.Clone(s.next), ends: maps.Clone(s.next), definitions: maps.Clone(s.definitions)}
}

// rig is a broker on a memoryStore, with one client.
type rig struct {
	*Client
	t      *testing.T
	disk   *memoryStore
	memory int64
}

func newRig(t *testing.T, memory int64) *rig {
	r := &rig{t: t, memory: memory}
	r.start(&memoryStore{items: map[position]journal.Item{}, next: map[journal.Lane]uint64{}, ends: map[journal.Lane]uint64{}, definitions: map[string][]byte{}})
	t.Cleanup(func() {
		if r.disk.verdicts != nil {
			close(r.disk.verdicts)
		}
		_ = r.broker.Close() // some tests make it fail
	})
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start(disk *memoryStore) {
	b, err := Open(disk, Options{QueueMemory: r.memory, Log: slog.New(slog.DiscardHandler)})
	r.must(err)
	r.disk, r.Client = disk, &Client{broker: b}
	r.Client = r.connect(DefaultVHost)
}

// commitAll commits what is waiting, the broker's own work included.
func (b *Broker) commitAll() error { return b.journal.AwaitSafe(b.journal.Begin().End()) }

// restart stops cleanly, or loses all that follows the last change.
func (r *rig) restart(clean bool) { r.restartAfter(clean, 0) }

func (r *rig) restartAfter(clean bool, downtime time.Duration) {
	r.Flush()
	r.must(r.broker.commitAll())
	disk := r.disk.survivor()
	if r.must(r.broker.Close()); clean {
		disk = r.disk.survivor()
	}
	time.Sleep(downtime)
	r.start(disk)
}

func (r *rig) connect(vhost string) *Client {
	user, err := r.broker.Authenticate(access.Login{Anonymous: true, Loopback: true})
	r.must(err)
	c, err := r.broker.Connect(user, vhost, "test")
	r.must(err)
	return c
}

// declare makes a queue that is bound to amq.fanout.
func (r *rig) declare(name string, durable bool, arguments ...any) *Queue {
	q, err := r.DeclareQueue(QueueSpec{Name: name, Durable: durable, Arguments: tableOf(arguments...)})
	r.must(err)
	r.must(r.Bind(name, BindingSpec{Exchange: "amq.fanout"}))
	r.must(r.Sync())
	return q
}

// declareDelayed makes the exchange "later", which hands everything to one queue.
func (r *rig) declareDelayed(queue string) {
	r.must(r.DeclareExchange(ExchangeSpec{Name: "later", Type: delayedType, Durable: true, Arguments: tableOf("x-delayed-type", "fanout")}))
	r.must(r.Bind(queue, BindingSpec{Exchange: "later"}))
}

func (r *rig) publish(m *message.Message) {
	r.t.Helper()
	_, err := r.Publish(m, 0)
	r.must(err)
}

func transact(c *Client, settlements []Settlement, messages ...*message.Message) error {
	var tx Transaction
	for _, m := range messages {
		if _, err := c.PublishIn(&tx, m); err != nil {
			return err
		}
	}
	return c.Commit(&tx, settlements)
}

func (r *rig) fetch(q *Queue, limit int) []Delivery {
	r.t.Helper()
	deliveries, _, err := r.Fetch(q, limit)
	r.must(err)
	return deliveries
}

// expectNothingLeft checks that no message, count, bucket or key takes memory or disk.
func (r *rig) expectNothingLeft() {
	r.t.Helper()
	r.Flush()
	r.must(r.broker.Close())
	if used, stored := r.broker.pager.used.Load(), len(r.disk.items); used != 0 || stored != 0 {
		r.t.Errorf("%d bytes are left in memory, and %d messages on disk", used, stored)
	}
	for key := range r.disk.definitions {
		if key[0] == kindReturns || key[0] == kindBucket {
			r.t.Errorf("the definition %q is left on disk", key)
		}
	}
}

// tableOf takes alternating names and values.
func tableOf(pairs ...any) (table message.Table) {
	for pair := range slices.Chunk(pairs, 2) {
		switch name := pair[0].(string); value := pair[1].(type) {
		case string:
			table = table.AppendString(name, value)
		case bool:
			table = table.AppendBool(name, value)
		default:
			table = table.AppendInt(name, reflect.ValueOf(value).Int())
		}
	}
	return table
}

// with returns a copy of a message that has a property.
func with(m *message.Message, name message.Property, value []byte) *message.Message {
	e := m.Envelope()
	e.Properties = e.Properties.With(name, value)
	return message.New(&e, m.Body())
}

// delayed returns a copy of a message for the exchange "later".
func delayed(m *message.Message, delay int64) *message.Message {
	e := m.WithHeaders(tableOf(delayHeader, delay)).Envelope()
	e.Exchange = []byte("later")
	return message.New(&e, m.Body())
}

func deadLettersTo(queue string, arguments ...any) []any {
	return append(arguments, "x-dead-letter-exchange", "", "x-dead-letter-routing-key", queue)
}

// pass lets that many milliseconds of a bubble's time go by, and all work end.
func (r *rig) pass(milliseconds int64) {
	r.Flush()
	time.Sleep(time.Duration(milliseconds) * time.Millisecond)
	synctest.Wait()
}

func (r *rig) expectCount(q *Queue, want int) {
	r.t.Helper()
	if got, _ := q.Counts(); got != want {
		r.t.Fatalf("%v has %d messages ready, want %d", q, got, want)
	}
}

// numbered returns a message for a queue or, if none is named, for amq.fanout.
func numbered(queue string, n int, persistent bool, padding int) *message.Message {
	e := message.Envelope{Key: []byte(queue), Persistent: persistent}
	if queue == "" {
		e.Exchange = []byte("amq.fanout")
	}
	return message.New(&e, fmt.Appendf(nil, "%d %s", n, strings.Repeat(".", padding)))
}

func numberOf(d Delivery) int {
	text, _, _ := strings.Cut(string(d.Message.Body()), " ")
	n, _ := strconv.Atoi(text)
	return n
}

// collector is a sink that holds all that it is offered.
type collector struct {
	deliveries chan Delivery
	cause      error
}

func (*collector) Begin(*Consumer) bool      { return true }
func (i *collector) Offer(d Delivery) Answer { i.deliveries <- d; return Held }
func (*collector) End()                      {}
func (i *collector) Cancelled(cause error)   { i.cause = cause }

func (r *rig) consume(q *Queue, prefetch int) (*Consumer, *collector) {
	sink := &collector{deliveries: make(chan Delivery, 4096)}
	consumer, err := r.Consume(q, ConsumeOptions{Prefetch: prefetch}, sink)
	r.must(err)
	consumer.Resume()
	return consumer, sink
}

func refusedAs(err error, reason Reason) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Reason == reason
}
