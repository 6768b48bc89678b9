package core

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/warrenmq/warren/core/message"
)

// tick is the unit of the model's steps and durations. Retries come back on a
// tick and messages expire just after one, so the two never race.
const tick = 8

// ruledModel follows a queue with random arguments, and the queue of its dead letters.
type ruledModel struct {
	*rig
	random     *rand.Rand
	work, dead *ruledQueue
	now        int64
	published  int
}

// ruledQueue has zero for each rule that is not set.
type ruledQueue struct {
	*Queue
	ttl, cacheTTL, retryMin, retryMax         int64
	priorities, length, bytes, limit, keyRoom int
	overflow, retry                           string
	atLeastOnce                               bool
	// anyOrder is for dead letters from several lanes, whose order paging may change.
	anyOrder bool

	// messages are in the order of delivery. away wait for their retry.
	messages, away, dying []*ruledMessage
	keys                  []ruledKey
}

type ruledKey struct {
	key int
	at  int64
}

type ruledMessage struct {
	modelMessage
	size, priority, lane, key, count int
	deadline, due                    int64
	reason                           string
}

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func TestQueueRulesAgreeWithSlices(t *testing.T) {
	for seed := range uint64(90) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := &ruledModel{rig: newRig(t, 1500<<(seed%3*3)), random: rand.New(rand.NewPCG(seed, 1)), now: clock()}
				m.declareQueues()
				for range 200 {
					m.step(oneOf(m.random, m.work, m.work, m.work, m.dead))
					m.compare()
				}
				m.finish(seed%2 == 0)
			})
		})
	}
}

func (m *ruledModel) declareQueues() {
	r := m.random
	w := &ruledQueue{
		ttl: oneOf[int64](r, 0, 20*tick), priorities: oneOf(r, 0, 3), length: oneOf(r, 0, 0, 8), bytes: oneOf(r, 0, 0, 2000),
		overflow: oneOf(r, "drop-head", "reject-publish", "reject-publish-dlx"), limit: oneOf(r, 0, 2),
		retry: oneOf(r, "disabled", "disabled", "all", "failed", "returned"), retryMin: 2 * tick, retryMax: oneOf[int64](r, 2*tick, 5*tick),
		keyRoom: oneOf(r, 0, 5), cacheTTL: oneOf[int64](r, 0, 15*tick), atLeastOnce: r.IntN(2) == 0,
	}
	if w.dropsHead() && w.retry != "disabled" {
		w.ttl = 0 // see canExpire
	}
	m.work, m.dead = w, &ruledQueue{overflow: oneOf(r, "drop-head", "reject-publish"), retry: "disabled", anyOrder: w.hasLanes()}
	if !m.dead.anyOrder {
		m.dead.length = oneOf(r, 0, 10)
	}
	m.t.Logf("work %v, dead %v", w.arguments(), m.dead.arguments())
	w.Queue, m.dead.Queue = m.declare("work", true, deadLettersTo("dead", w.arguments()...)...), m.declare("dead", true, m.dead.arguments()...)
}

func (q *ruledQueue) arguments() []any {
	arguments := []any{"x-overflow", q.overflow, "x-delayed-retry-type", q.retry, "x-message-deduplication", q.keyRoom > 0}
	for name, value := range map[string]int64{
		"x-message-ttl": q.ttl, "x-max-priority": int64(q.priorities), "x-max-length": int64(q.length), "x-max-length-bytes": int64(q.bytes),
		"x-delivery-limit": int64(q.limit), "x-delayed-retry-min": q.retryMin, "x-delayed-retry-max": q.retryMax,
		"x-cache-size": int64(q.keyRoom), "x-cache-ttl": q.cacheTTL,
	} {
		if value > 0 {
			arguments = append(arguments, name, value)
		}
	}
	if q.atLeastOnce {
		arguments = append(arguments, "x-dead-letter-strategy", "at-least-once")
	}
	return arguments
}

func (q *ruledQueue) hasLanes() bool  { return q.priorities > 0 || q.retry != "disabled" }
func (q *ruledQueue) dropsHead() bool { return q.overflow == "drop-head" && q.length+q.bytes > 0 }

// canExpire is false where a message could be both expired and in excess at once,
// since either reason would be right.
func (q *ruledQueue) canExpire() bool { return !q.dropsHead() }

// canWait is false where it would depend on the disk's speed which lane is trimmed.
func (q *ruledQueue) canWait() bool { return !q.dropsHead() || !q.hasLanes() }

func (q *ruledQueue) waiting() []*ruledMessage {
	return slices.DeleteFunc(slices.Clone(q.messages), func(e *ruledMessage) bool { return !e.ready() })
}

func (q *ruledQueue) overfull(more ...*ruledMessage) bool {
	all, bytes := append(q.waiting(), more...), 0
	for _, e := range all {
		bytes += e.size
	}
	return q.length > 0 && len(all) > q.length || q.bytes > 0 && bytes > q.bytes
}

func (q *ruledQueue) refuses(more ...*ruledMessage) bool {
	return q.overflow != "drop-head" && q.overfull(more...)
}

func (q *ruledQueue) insert(e *ruledMessage, lane int) {
	e.lane, q.messages = lane, append(q.messages, e)
	slices.SortStableFunc(q.messages, func(a, b *ruledMessage) int { return b.lane - a.lane })
}

func (q *ruledQueue) remove(e *ruledMessage) {
	q.messages = slices.DeleteFunc(q.messages, func(other *ruledMessage) bool { return other == e })
}

func (q *ruledQueue) die(e *ruledMessage, reason string) {
	q.remove(e)
	q.dying = append(q.dying, &ruledMessage{
		number: e.number, persistent: e.persistent, size: e.size, deadline: never, reason: reason,
	})
}

// arrive reports whether the queue refused the message.
func (q *ruledQueue) arrive(e *ruledMessage, now int64, forced bool) (refused bool) {
	keyed := q.keyRoom > 0 && e.key > 0
	if keyed && slices.ContainsFunc(q.keys, func(k ruledKey) bool { return k.key == e.key && (q.cacheTTL == 0 || now-k.at <= q.cacheTTL) }) {
		return false
	}
	if !forced && q.refuses(e) {
		if q.overflow == "reject-publish-dlx" {
			q.die(e, "maxlen")
		}
		return true
	}
	if keyed {
		q.keys = append(q.keys[max(0, len(q.keys)+1-q.keyRoom):], ruledKey{e.key, now})
	}
	if q.ttl > 0 {
		e.deadline = min(e.deadline, now+q.ttl+1)
	}
	q.insert(e, min(e.priority, q.priorities))
	return false
}

// advance brings retries back, and takes out what is expired or in excess.
func (m *ruledModel) advance() {
	for _, q := range []*ruledQueue{m.work, m.dead} {
		slices.SortStableFunc(q.away, func(a, b *ruledMessage) int { return cmp.Compare(a.due, b.due) })
		for ; len(q.away) > 0 && q.away[0].due+tick <= m.now; q.away = q.away[1:] {
			q.insert(q.away[0], q.priorities+1)
		}
		liveLane := -1
		for _, e := range q.waiting() {
			if e.deadline > m.now {
				liveLane = e.lane
			} else if e.lane != liveLane {
				q.die(e, "expired")
			}
		}
		for q.dropsHead() && q.overfull() {
			q.die(q.waiting()[0], "maxlen")
		}
		for _, e := range m.work.dying {
			m.dead.arrive(e, m.now, m.work.atLeastOnce)
		}
		q.dying = nil
	}
}

func (m *ruledModel) step(q *ruledQueue) {
	switch n := m.random.IntN(100); {
	case n < 25:
		m.publishSome(q)
	case n < 35:
		m.transact()
	case n < 55:
		m.fetchFrom(q, 1+m.random.IntN(6))
	case n < 80:
		settlements, apply := m.pickSettlements(q)
		Settle(settlements)
		apply()
	case n < 95:
		m.wait(1 + m.random.Int64N(8))
	case n < 96:
		_, err := m.Purge(q.Name())
		m.must(err)
		q.messages = slices.DeleteFunc(q.messages, (*ruledMessage).ready)
	default:
		m.restartQueues(n%2 == 0)
	}
}

func (m *ruledModel) compose(q *ruledQueue, atomic bool) (*message.Message, *ruledMessage) {
	m.published++
	e := &ruledMessage{priority: m.random.IntN(5), deadline: never}
	e.number, e.persistent = m.published, m.random.IntN(4) > 0 && (!atomic || q.canWait())
	made := with(numbered(q.Name(), e.number, e.persistent, m.random.IntN(1<<m.random.IntN(11))), message.Priority, []byte{byte(e.priority)})
	if e.size = len(made.Body()); e.persistent && q.canWait() && m.random.IntN(2) == 0 {
		e.key = 1 + m.random.IntN(8)
		made = made.WithHeaders(tableOf(dedupeHeader, e.key))
	}
	if q == m.work && q.canExpire() && m.random.IntN(3) == 0 {
		ttl := tick * (1 + m.random.Int64N(30))
		made, e.deadline = with(made, message.Expiration, fmt.Append(nil, ttl)), m.now+ttl+1
	}
	return made, e
}

func (m *ruledModel) publishSome(q *ruledQueue) {
	var want []uint64
	for range 1 + m.random.IntN(5) {
		made, e := m.compose(q, false)
		_, err := m.Publish(made, uint64(e.number))
		if m.must(err); q.arrive(e, m.now, false) {
			want = append(want, uint64(e.number))
		}
	}
	var got []uint64
	for _, refusal := range m.Refused() {
		got = append(got, refusal.Ref)
	}
	if !slices.Equal(got, want) {
		m.t.Fatalf("%v refused %v, want %v", q, got, want)
	}
}

func (m *ruledModel) transact() {
	var messages []*message.Message
	shares, refused := map[*ruledQueue][]*ruledMessage{}, false
	for range m.random.IntN(5) {
		q := oneOf(m.random, m.work, m.work, m.dead)
		made, e := m.compose(q, true)
		messages, shares[q] = append(messages, made), append(shares[q], e)
		refused = refused || q.refuses(shares[q]...)
	}
	settlements, apply := m.pickSettlements(m.work)
	if err := transact(m.Client, settlements, messages...); refusedAs(err, Full) != refused {
		m.t.Fatalf("the transaction gave %v, want refusal %v", err, refused)
	} else if refused {
		return
	}
	apply()
	for q, share := range shares {
		for _, e := range share {
			q.arrive(e, m.now, true)
		}
	}
}

// pickSettlements also returns a function that carries them out in the model.
func (m *ruledModel) pickSettlements(q *ruledQueue) (settlements []Settlement, apply func()) {
	var picked []*ruledMessage
	for _, i := range m.random.Perm(len(q.messages)) {
		if e := q.messages[i]; !e.ready() && m.random.IntN(3) > 0 {
			picked, settlements = append(picked, e), append(settlements, Settlement{e.hold, oneOf(m.random, Ack, Reject, Requeue, Requeue, Return, Return)})
		}
	}
	return settlements, func() {
		for i, e := range picked {
			q.conclude(e, settlements[i].Outcome, m.now)
		}
	}
}

func (q *ruledQueue) conclude(e *ruledMessage, outcome Outcome, now int64) {
	e.hold = Hold{}
	switch e.count++; {
	case outcome == Ack:
		q.remove(e)
	case outcome == Reject:
		q.die(e, "rejected")
	case q.limit > 0 && e.count > q.limit:
		q.die(e, "delivery_limit")
	case q.retry == "all", q.retry == "failed" && outcome == Requeue, q.retry == "returned" && outcome == Return:
		q.remove(e)
		e.due, q.away = now+min(q.retryMin*int64(e.count), q.retryMax), append(q.away, e)
	}
}

func (m *ruledModel) fetchFrom(q *ruledQueue, limit int) {
	var want []*ruledMessage
	for _, e := range q.waiting() {
		if len(want) == limit {
			break
		}
		if e.deadline <= m.now {
			q.die(e, "expired")
		} else {
			want = append(want, e)
		}
	}
	deliveries := m.fetch(q.Queue, limit)
	if len(deliveries) != len(want) {
		m.t.Fatalf("%v delivered %d messages, want %d", q, len(deliveries), len(want))
	}
	for i, d := range deliveries {
		e, headers := want[i], d.Message.Properties().Headers()
		if at := slices.IndexFunc(q.waiting(), func(e *ruledMessage) bool { return e.number == numberOf(d) }); q.anyOrder && at >= 0 {
			e = q.waiting()[at]
		}
		count, _ := headers.Get(DeliveryCountHeader).Int()
		if reason := headers.Text("x-last-death-reason"); numberOf(d) != e.number || d.Redelivered != e.sent || int(count) != e.count || reason != e.reason {
			m.t.Fatalf("%v delivered %d, redelivered %v, count %d, reason %q, want %+v", q, numberOf(d), d.Redelivered, count, reason, *e)
		}
		e.hold, e.sent = d.Hold, true
	}
}

func (m *ruledModel) wait(ticks int64) {
	m.pass(ticks * tick)
	for range ticks {
		m.now++
		m.advance()
		m.now += tick - 1
		m.advance()
	}
}

func (m *ruledModel) restartQueues(clean bool) {
	m.restart(clean)
	transient := func(e *ruledMessage) bool { return !e.persistent }
	for _, q := range []*ruledQueue{m.work, m.dead} {
		q.messages, q.away = slices.DeleteFunc(q.messages, transient), slices.DeleteFunc(q.away, transient)
		for _, e := range q.messages {
			e.hold, e.sent = Hold{}, e.sent || !clean
		}
		recovered, err := m.Queue(q.Name())
		m.must(err)
		q.Queue = recovered
	}
}

func (m *ruledModel) compare() {
	m.advance()
	m.pass(0)
	m.expectCount(m.work.Queue, len(m.work.waiting()))
	m.expectCount(m.dead.Queue, len(m.dead.waiting()))
	if used := m.broker.pager.used.Load(); used > m.memory {
		m.t.Fatalf("queues use %d bytes of a budget of %d", used, m.memory)
	}
}

// finish deletes the queues as they are, or else consumes all that they have.
func (m *ruledModel) finish(deleting bool) {
	for _, q := range []*ruledQueue{m.work, m.dead} {
		for !deleting && len(q.messages)+len(q.away) > 0 {
			m.fetchFrom(q, 50)
			for _, e := range slices.Clone(q.messages) {
				if !e.ready() {
					m.Settle(e.hold, Ack)
					q.remove(e)
				}
			}
			m.compare()
			m.wait(1)
		}
		if deleting || q.keyRoom > 0 {
			_, err := m.DeleteQueue(q.Name(), DeleteConditions{})
			m.must(err)
			if !deleting {
				q.Queue = m.declare(q.Name(), true)
			}
		}
	}
	m.pass(10 * tick)
	m.expectNothingLeft()
}
