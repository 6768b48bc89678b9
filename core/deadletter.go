package core

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
)

const deathHeader = "x-death"

// historyRoom is about what one death adds to the headers.
const historyRoom = 512

var (
	firstDeathHeaders = [...]string{"x-first-death-exchange", "x-first-death-queue", "x-first-death-reason"}
	lastDeathHeaders  = [...]string{"x-last-death-exchange", "x-last-death-queue", "x-last-death-reason"}
)

// deadLetter addresses a message to its queue's dead-letter exchange, and adds
// this death to its history as RabbitMQ does. A history that a client published
// is replaced.
func deadLetter(m *message.Message, q *Queue, rules *rules, reason Drop, now int64) *message.Message {
	e := m.Envelope()
	outdated := append(append(make([]string, 0, 8), deathHeader), lastDeathHeaders[:]...)
	if !e.DeadLettered {
		outdated = append(outdated, firstDeathHeaders[:]...)
	}
	if e.Retried {
		outdated = append(outdated, DeliveryCountHeader)
	}
	history, position := recordDeath(m, q, reason, now)
	if recent, moved := recentDeaths(m); moved && position >= recent {
		e.Properties = e.Properties.With(message.RecentDeaths, binary.AppendUvarint(nil, recent+1))
	}
	headers := slices.Grow(e.Properties.Headers().Without(outdated...), historyRoom).
		Append(message.Field{Name: []byte(deathHeader), Kind: message.Array, Value: history})
	describe := func(names [3]string) {
		headers = headers.AppendString(names[0], alias.String(m.Exchange())).
			AppendString(names[1], q.spec.Name).AppendString(names[2], reason.String())
	}
	if !e.DeadLettered {
		describe(firstDeathHeaders)
	}
	describe(lastDeathHeaders)

	e.Properties = e.Properties.Without(message.Headers, message.Expiration, message.SubscriptionIDs)
	e.Time, e.DeadLettered, e.Retried, e.Retain = now, true, false, false
	rules.addressDeadLetter(&e)
	e.Properties = e.Properties.Append(message.Headers, headers) // last, since each step before copies them all
	return message.New(&e, m.Body())
}

func (r *rules) addressDeadLetter(e *message.Envelope) {
	if e.Exchange = []byte(r.deadLetterExchange); r.rekeys {
		e.Key, e.KeyIsTopic, e.Properties = []byte(r.deadLetterKey), false, e.Properties.Without(message.BlindKeys)
	}
}

// restoreKey gives a dead letter the routing key with which it died.
func restoreKey(e *message.Envelope, m *message.Message, death message.Table) {
	if keys := appendKeys(nil, death.Get("routing-keys").Value); len(keys) > 0 && string(keys[0]) != string(m.Key()) {
		e.Key, e.KeyIsTopic = keys[0], false
	}
}

// retryDeadLetter routes one that has waited for a route by the rules that its queue has
// now. Whatever those say, it is kept until it has one, as it was promised.
func (r *run) retryDeadLetter(q *Queue, m *message.Message) {
	q.mu.Lock()
	rules := *q.rules
	q.mu.Unlock()
	if rules.atLeastOnce = true; rules.deadLetters {
		e := m.Envelope()
		for death := range deaths(m) {
			restoreKey(&e, m, death)
			break
		}
		rules.addressDeadLetter(&e)
		m = message.New(&e, m.Body())
	}
	r.forwardDeadLetter(q, &rules, m, Unroutable)
}

// recordDeath returns a history that starts with this death. It has one entry for
// each queue and reason, which keeps all but its count from the first time. The position
// is where that entry was, or past the end.
func recordDeath(m *message.Message, q *Queue, reason Drop, now int64) (history message.Table, position uint64) {
	var latest, earlier message.Table
	for death := range deaths(m) {
		if death.Text("queue") != q.spec.Name || death.Text("reason") != reason.String() {
			if earlier = earlier.AppendTable("", death); latest == nil {
				position++
			}
			continue
		}
		count, _ := death.Get("count").Int()
		latest = append(latest.AppendInt("count", count+1), death.Without("count")...)
	}
	if latest == nil {
		latest = firstDeath(m, q, reason, now)
	}
	return append(make(message.Table, 0, len(latest)+len(earlier)+8).AppendTable("", latest), earlier...), position
}

// recentDeaths returns how many of a message's deaths are later than its last move, if it has had one.
func recentDeaths(m *message.Message) (count uint64, moved bool) {
	value, moved := m.Properties().Get(message.RecentDeaths)
	count, _ = binary.Uvarint(value)
	return count, moved
}

func firstDeath(m *message.Message, q *Queue, reason Drop, now int64) message.Table {
	var keys message.Table
	published, _ := routingKeys(m, nil)
	for _, key := range published {
		keys = keys.Append(message.Field{Kind: message.String, Value: key})
	}
	death := make(message.Table, 0, historyRoom/2).AppendInt("count", 1).AppendString("reason", reason.String()).AppendString("queue", q.spec.Name).
		Append(message.Field{Name: []byte("time"), Kind: message.Time, Value: binary.BigEndian.AppendUint64(nil, uint64(now/1000))}).
		AppendString("exchange", string(m.Exchange())).
		Append(message.Field{Name: []byte("routing-keys"), Kind: message.Array, Value: keys})
	if expiration, found := m.Properties().Get(message.Expiration); found {
		death = death.AppendString("original-expiration", string(expiration))
	}
	return death
}

// deaths yields the entries of a dead letter's history, the latest first.
func deaths(m *message.Message) iter.Seq[message.Table] {
	return func(yield func(message.Table) bool) {
		if !m.Envelope().DeadLettered {
			return
		}
		for f := range message.Table(m.Properties().Headers().Get(deathHeader).Value).All() {
			if !yield(f.Value) {
				return
			}
		}
	}
}

func diedIn(m *message.Message, q *Queue) bool {
	for death := range deaths(m) {
		if death.Text("queue") == q.spec.Name {
			return true
		}
	}
	return false
}

// avoidCycles takes out of the route each queue in which the message has died
// with no rejection or move since, because it would go round for ever.
func (r *run) avoidCycles(m *message.Message) {
	recent, moved := recentDeaths(m)
	for death := range deaths(m) {
		if moved && recent == 0 || string(death.Get("reason").Value) == Rejected.String() {
			return
		}
		recent--
		name := death.Get("queue").Value
		r.route = slices.DeleteFunc(r.route, func(i int32) bool {
			q := r.targets[i].queue
			cycles := q.spec.Name == string(name)
			if cycles && q.stored {
				r.storedTargets--
			}
			return cycles
		})
	}
}
