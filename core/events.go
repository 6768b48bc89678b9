package core

import (
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/warrenmq/warren/core/access"
	"github.com/warrenmq/warren/core/message"
)

// EventExchange is where the default vhost hears of what happens in all of them.
const EventExchange = "amq.rabbitmq.event"

var eventExchange = ExchangeSpec{Name: EventExchange, Type: "topic", Durable: true, Internal: true}

// maxPendingEvents bounds those that wait to be published. Any more are dropped.
const maxPendingEvents = 1 << 17

// Event is a kind of change. It is counted and, if anybody listens, published.
type Event int

// The events. Adapters emit those of connections and channels.
const (
	ConnectionCreated Event = iota
	ConnectionClosed
	ChannelCreated
	ChannelClosed
	ConsumerCreated
	ConsumerDeleted
	// QueueDeclared is only counted.
	QueueDeclared
	QueueCreated
	QueueDeleted
	ExchangeCreated
	ExchangeDeleted
	BindingCreated
	BindingDeleted
	PolicySet
	PolicyCleared
	ParameterSet
	ParameterCleared
	VHostCreated
	VHostDeleted
	UserCreated
	UserDeleted
	PasswordChanged
	TagsSet
	PermissionCreated
	PermissionDeleted
	TopicPermissionCreated
	TopicPermissionDeleted
	LoginSucceeded
	LoginFailed
	AlarmSet
	AlarmCleared
	eventKinds
)

// eventKeys are RabbitMQ's routing keys.
var eventKeys = [eventKinds]string{
	ConnectionCreated: "connection.created", ConnectionClosed: "connection.closed",
	ChannelCreated: "channel.created", ChannelClosed: "channel.closed",
	ConsumerCreated: "consumer.created", ConsumerDeleted: "consumer.deleted",
	QueueCreated: "queue.created", QueueDeleted: "queue.deleted",
	ExchangeCreated: "exchange.created", ExchangeDeleted: "exchange.deleted",
	BindingCreated: "binding.created", BindingDeleted: "binding.deleted",
	PolicySet: "policy.set", PolicyCleared: "policy.cleared",
	ParameterSet: "parameter.set", ParameterCleared: "parameter.cleared",
	VHostCreated: "vhost.created", VHostDeleted: "vhost.deleted",
	UserCreated: "user.created", UserDeleted: "user.deleted", PasswordChanged: "user.password.changed", TagsSet: "user.tags.set",
	PermissionCreated: "permission.created", PermissionDeleted: "permission.deleted",
	TopicPermissionCreated: "topic.permission.created", TopicPermissionDeleted: "topic.permission.deleted",
	LoginSucceeded: "user.authentication.success", LoginFailed: "user.authentication.failure",
	AlarmSet: "alarm.set", AlarmCleared: "alarm.cleared",
}

// events are published in the background and in order, since they arise under any lock.
type events struct {
	counts [eventKinds]atomic.Uint64
	// listeners counts the bindings and taps of the exchange.
	listeners atomic.Int32

	// mu comes after all other locks.
	mu         sync.Mutex
	pending    []*message.Message
	publishing bool
}

func (e *exchange) countListeners(change int32) {
	if e.Name == EventExchange {
		e.vhost.broker.events.listeners.Add(change)
	}
}

// Count returns how often an event has happened since the start.
func (b *Broker) Count(e Event) uint64 { return b.events.counts[e].Load() }

// Emit may be called under any lock. It asks for the event's headers only if anybody listens.
func (b *Broker) Emit(e Event, headers func() message.Table) {
	all := &b.events
	if all.counts[e].Add(1); all.listeners.Load() == 0 || eventKeys[e] == "" {
		return
	}
	now := clock()
	properties := message.Properties{}.Append(message.Headers, headers().AppendInt("timestamp_in_ms", now)).
		Append(message.DeliveryMode, []byte{2}).Append(message.Timestamp, binary.BigEndian.AppendUint64(nil, uint64(now/1000)))
	m := message.New(&message.Envelope{Exchange: []byte(EventExchange), Key: []byte(eventKeys[e]), Persistent: true, Properties: properties}, nil)
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.pending) == maxPendingEvents {
		b.CountDrop(Overflowed, 1)
		return
	}
	if all.pending = append(all.pending, m); !all.publishing {
		all.publishing = true
		b.inBackground(b.publishEvents)
	}
}

func (b *Broker) publishEvents() {
	for all := &b.events; ; {
		all.mu.Lock()
		taken := all.pending
		all.pending, all.publishing = nil, len(taken) > 0
		all.mu.Unlock()
		if len(taken) == 0 {
			return
		}
		if v, err := b.VHost(DefaultVHost); err == nil {
			c := v.OwnClient()
			for _, m := range taken {
				c.Announce(m)
			}
			_ = c.AwaitCredit() // a failure is the journal's to report
		}
	}
}

// emit adds the vhost, and who has made the change.
func (ch *change) emit(e Event, headers func() message.Table) {
	ch.broker.Emit(e, func() message.Table { return ch.client.signed(headers()) })
}

func (c *Client) signed(headers message.Table) message.Table {
	user := "rmq-internal" // RabbitMQ's name for the broker itself
	if c.user != nil {
		user = c.user.Name()
	}
	return headers.AppendString("vhost", c.vhost.name).AppendString("user_who_performed_action", user)
}

func named(name string) func() message.Table {
	return func() message.Table { return message.Table{}.AppendString("name", name) }
}

func (q *Queue) headers() message.Table {
	return named(q.spec.Name)().AppendBool("durable", q.spec.Durable).AppendBool("auto_delete", q.spec.AutoDelete).
		AppendBool("exclusive", q.spec.Exclusive).AppendString("owner_pid", q.owner.place(0)).
		AppendString("type", q.kind()).AppendTable("arguments", q.spec.Arguments)
}

func (c *Client) place(channel uint16) string {
	if c == nil || c.Label == nil {
		return ""
	}
	return c.Label.Place(channel)
}

func loginHeaders(login *access.Login, name string) message.Table {
	return named(name)().AppendString("peer_host", login.From.String()).AppendString("protocol", login.Protocol).
		AppendString("connection_name", login.Connection).AppendString("connection_type", "network")
}

func (e *exchange) headers() message.Table {
	return named(e.Name)().AppendString("type", e.Type).AppendBool("durable", e.Durable).AppendBool("auto_delete", e.AutoDelete).
		AppendBool("internal", e.Internal).AppendTable("arguments", e.Arguments)
}

func (b *binding) headers() message.Table {
	info, kind := b.info(), "queue"
	if info.ToExchange {
		kind = "exchange"
	}
	return message.Table{}.AppendString("source_name", info.Exchange).AppendString("source_kind", "exchange").
		AppendString("destination_name", info.Destination).AppendString("destination_kind", kind).
		AppendString("routing_key", info.Key).AppendTable("arguments", info.Arguments)
}

func (c *Consumer) emit(e Event) {
	if c.fetching {
		return
	}
	c.client.broker.Emit(e, func() message.Table {
		about := c.about()
		return c.client.signed(message.Table{}.AppendString("consumer_tag", about.Tag).AppendString("queue", c.queue.spec.Name).
			AppendString("channel", c.client.place(about.Channel)).
			AppendBool("exclusive", c.exclusive).AppendBool("ack_required", !c.autoAck).AppendInt("prefetch_count", int64(c.prefetch)).
			AppendTable("arguments", about.Arguments))
	})
}

func (b *Broker) emitChanges(name string, before, after *access.Account) {
	switch {
	case before == access.Deleted:
		b.Emit(UserCreated, named(name))
	case after == access.Deleted:
		b.Emit(UserDeleted, named(name))
		return
	case before.Password != after.Password:
		b.Emit(PasswordChanged, named(name))
	}
	if !slices.Equal(before.Tags, after.Tags) {
		b.Emit(TagsSet, func() message.Table {
			var tags message.Table
			for _, tag := range after.Tags {
				tags = tags.AppendString("", tag)
			}
			return named(name)().Append(message.Field{Name: []byte("tags"), Kind: message.Array, Value: tags})
		})
	}
	emit := func(place access.Place, p access.Permissions, onNames, onTopics Event) {
		event, third, value := onNames, "configure", p[access.Configure]
		if place.Topics {
			event, third, value = onTopics, "exchange", place.Exchange
		}
		b.Emit(event, func() message.Table {
			return message.Table{}.AppendString("user", name).AppendString("vhost", place.VHost).
				AppendString(third, value).AppendString("write", p[access.Write]).AppendString("read", p[access.Read])
		})
	}
	for place, p := range GrantsOf(after) {
		if old, existed := GrantsOf(before)[place]; !existed || old != p {
			emit(place, p, PermissionCreated, TopicPermissionCreated)
		}
	}
	for place, p := range GrantsOf(before) {
		if _, stays := GrantsOf(after)[place]; !stays {
			emit(place, p, PermissionDeleted, TopicPermissionDeleted)
		}
	}
}
