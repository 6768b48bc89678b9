package core

import (
	"encoding/binary"
	"strconv"

	"github.com/warrenmq/warren/core/message"
)

const delayHeader = "x-delay"

// parcel says what to do with a message that waits for its time. It is kept as a
// message itself, whose time is when it is due and whose body is the one that waits.
type parcel struct {
	kind byte
	// name and owner are those of an exchange or a queue.
	name  string
	owner serial
}

// The kinds of parcel, which are stored.
const (
	parcelDelayed = 'd' // route it from the exchange
	parcelRetry   = 'r' // put it back into the queue
	parcelRedrive = 'l' // route it as the queue's dead letter
)

// parked is a parcel on its way into the wheel, as of the time from.
type parked struct {
	message *message.Message
	from    int64
}

func (r *run) park(p parcel, m *message.Message, durable bool, due int64) {
	r.repark(message.New(&message.Envelope{
		Exchange: binary.AppendUvarint([]byte{p.kind}, uint64(p.owner)), Key: []byte(p.name),
		Persistent: durable && m.Persistent(), Time: due,
	}, m.Encoded()), r.now)
}

func (r *run) repark(wrapped *message.Message, from int64) {
	r.parked, r.stores = append(r.parked, parked{wrapped, from}), true
	r.bytes += wrapped.Size()
}

// delayOf returns a message's x-delay, which STOMP can give only as text.
func delayOf(m *message.Message) int64 {
	f := m.Properties().Headers().Get(delayHeader)
	delay, ok := f.Int()
	if !ok && f.Kind == message.String {
		delay, _ = strconv.ParseInt(string(f.Value), 10, 64) // what is no number is no delay
	} else if fraction, ok := f.Float(); ok {
		delay = int64(max(min(fraction, never/2), 0))
	}
	return delay
}

// parkDelayed negates x-delay, as RabbitMQ's plugin does. That tells consumers
// the delay, and lets the message through when it comes to the exchange again.
func (r *run) parkDelayed(e *exchange, m *message.Message) {
	delay := delayOf(m)
	released := m.WithHeaders(m.Properties().Headers().Without(delayHeader).AppendInt(delayHeader, -delay))
	r.park(parcel{kind: parcelDelayed, name: e.Name, owner: e.id}, released, e.Durable, after(r.now, delay))
}

func (r *run) parkForRetry(q *Queue, rules *rules, m *message.Message, returns uint32, delay int64) {
	if delay == 0 {
		delay = rules.retryDelay(returns)
	}
	e := m.Envelope()
	e.Retried, e.Properties = true, e.Properties.With(message.Headers, withDeliveryCount(e.Properties.Headers(), returns))
	r.park(parcel{parcelRetry, q.spec.Name, q.id}, message.New(&e, m.Body()), q.stored, after(r.now, delay))
}

func contentOf(wrapped *message.Message) *message.Message {
	m, err := message.Decode(wrapped.Body())
	if err != nil {
		panic(err) // park made it, and the store has checked it
	}
	return m
}

// unpark carries out a parcel that is due. One whose exchange or queue has been
// deleted goes with it.
func (r *run) unpark(v *VHost, wrapped *message.Message) {
	m, kind := contentOf(wrapped), wrapped.Exchange()[0]
	owner, _ := binary.Uvarint(wrapped.Exchange()[1:])
	v.mu.RLock()
	e, q := v.exchanges[string(wrapped.Key())], v.queues[string(wrapped.Key())]
	v.mu.RUnlock()
	switch {
	case kind == parcelDelayed:
		queues := 0
		if m.Stamp(r.now); e != nil && e.id == serial(owner) {
			queues, _ = r.publish(v, wrapped.Key(), published{message: m}, nil)
		}
		if queues == 0 {
			v.broker.CountDrop(Unroutable, 1)
		}
	case q == nil || q.id != serial(owner):
	case kind == parcelRedrive:
		r.retryDeadLetter(q, m)
	default:
		r.beginRoute()
		r.match(q, false)
		r.add(published{message: m})
	}
}
