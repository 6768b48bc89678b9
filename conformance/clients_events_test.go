package conformance

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// audit listens on amq.rabbitmq.event, which RabbitMQ has with the plugin rabbitmq_event_exchange.
type audit struct {
	*amqpConsumer
	t    *testing.T
	seen []amqp.Delivery
}

// audited keeps the events of Warren's other tests away.
func audited(t *testing.T) (caller, *audit) {
	var b *broker
	if externalBroker() == "" {
		b = &ownBroker(t).broker
	} else {
		b = sharedBroker(t)
	}
	c := b.amqp()
	return guestOf(b), &audit{amqpConsumer: c.startConsumer(c.boundQueue("amq.rabbitmq.event", "#"), true, nil), t: t}
}

// expect waits for an event with these headers, given as names and values, and returns all of its own.
func (a *audit) expect(key string, headers ...any) amqp.Table {
	a.t.Helper()
	a.t.Log("waiting for", key, headers)
	for i := 0; ; i++ {
		if i == len(a.seen) {
			a.seen = append(a.seen, a.next())
		}
		event := a.seen[i]
		matches := event.RoutingKey == key
		for j := 0; j < len(headers); j += 2 {
			matches = matches && fmt.Sprint(event.Headers[headers[j].(string)]) == fmt.Sprint(headers[j+1])
		}
		if matches {
			at := time.UnixMilli(event.Headers["timestamp_in_ms"].(int64))
			equal(a.t, "its time is now, in both forms", time.Since(at).Abs() < time.Minute && at.Sub(event.Timestamp).Abs() <= time.Second, true)
			equal(a.t, "delivery mode and body", []int{int(event.DeliveryMode), len(event.Body)}, []int{2, 0})
			return event.Headers
		}
	}
}

// nameOf is that of a client's connection in the management API.
func nameOf(conn interface {
	LocalAddr() net.Addr
	RemoteAddr() net.Addr
}) string {
	return fmt.Sprintf("%v -> %v", conn.LocalAddr(), conn.RemoteAddr())
}

func TestEventsFollowAnAMQPClientFromLoginToClose(t *testing.T) {
	guest, events := audited(t)
	user := guest.member(unique())
	conn, err := guest.broker.dialAMQP(user.user+":"+user.password, amqp.Config{
		Properties: amqp.Table{"connection_name": "billing"}, Heartbeat: 20 * time.Second, ChannelMax: 9,
	})
	check(t, err)
	c, name := guest.broker.channelOn(conn), nameOf(conn)
	signed := func(key string, headers ...any) amqp.Table {
		t.Helper()
		return events.expect(key, append(headers, "vhost", "/", "user_who_performed_action", user.user)...)
	}
	events.expect("user.authentication.success", "name", user.user, "connection_name", name, "connection_type", "network")
	connection := signed("connection.created", "name", name, "user", user.user, "user_provided_name", "billing", "auth_mechanism", "PLAIN",
		"timeout", 20, "channel_max", 9, "ssl", false, "type", "network", "peer_port", conn.LocalAddr().(*net.TCPAddr).Port)["pid"]
	channel := signed("channel.created", "name", name+" (1)", "number", 1, "user", user.user, "connection", connection)["pid"]

	queue, exchange := unique(), c.exchange("topic")
	check(t, errorOf(c.QueueDeclare(queue, false, false, true, false, nil)))
	check(t, c.QueueBind(queue, "a.*", exchange, false, nil))
	check(t, c.Qos(7, 0, false))
	tag := c.consume(queue).tag
	binding := []any{"source_name", exchange, "source_kind", "exchange", "destination_name", queue, "destination_kind", "queue", "routing_key", "a.*"}
	signed("exchange.created", "name", exchange, "type", "topic", "durable", true, "auto_delete", false, "internal", false)
	signed("queue.created", "name", queue, "durable", false, "auto_delete", false, "exclusive", true, "owner_pid", connection)
	signed("binding.created", binding...)
	signed("consumer.created", "queue", queue, "consumer_tag", tag, "channel", channel, "ack_required", true, "exclusive", false, "prefetch_count", 7)

	check(t, c.Cancel(tag, false))
	check(t, c.QueueUnbind(queue, "a.*", exchange, nil))
	check(t, errorOf(c.QueueDelete(queue, false, false, false)))
	check(t, c.ExchangeDelete(exchange, false, false))
	check(t, c.Close())
	signed("consumer.deleted", "queue", queue, "consumer_tag", tag, "channel", channel)
	signed("binding.deleted", binding...)
	signed("queue.deleted", "name", queue)
	signed("exchange.deleted", "name", exchange)
	events.expect("channel.closed", "pid", channel, "user_who_performed_action", user.user)
	check(t, conn.Close())
	events.expect("connection.closed", "name", name, "pid", connection, "user_provided_name", "billing")
}

func TestEventsTellOfMQTTAndSTOMPClientsThatComeAndVanish(t *testing.T) {
	guest, events := audited(t)
	for _, s := range []*socket{guest.mqtt().socket, guest.stomp().socket} {
		name := nameOf(s.conn)
		connection := events.expect("connection.created", "name", name, "user", "guest", "vhost", "/")["pid"]
		s.drop()
		events.expect("connection.closed", "name", name, "pid", connection)
	}
}

func TestEventsTellOfFailedLoginsByName(t *testing.T) {
	guest, events := audited(t)
	for _, entrance := range []string{"amqp", "mqtt5", "stomp"} {
		stranger := guest.broker.as(unique(), "secret")
		stranger.expect("a login", subscribing(entrance, "t"), badLogin)
		events.expect("user.authentication.failure", "name", stranger.user)
	}
}

func TestEventsTellOfAccountsAndVHosts(t *testing.T) {
	guest, events := audited(t)
	guest = guest.newVHost(unique())
	user := guest.confined(unique(), "^w", "^r")
	guest.putUser(user.user, "monitoring,management")
	guest.manage(http.MethodPut, map[string]any{"pattern": "^x", "definition": map[string]int{"max-length": 1}}, "policies", guest.vhost, "p")
	guest.manage(http.MethodDelete, nil, "policies", guest.vhost, "p")
	guest.banish(user)
	guest.deleteUser(user)
	guest.manage(http.MethodDelete, nil, "vhosts", guest.vhost)
	for key, headers := range map[string][]any{
		"vhost.created":            {"name", guest.vhost},
		"user.created":             {"name", user.user},
		"permission.created":       {"user", user.user, "vhost", guest.vhost, "configure", ".*", "write", ".*", "read", ".*"},
		"topic.permission.created": {"user", user.user, "vhost", guest.vhost, "exchange", "amq.topic", "write", "^w", "read", "^r"},
		"user.password.changed":    {"name", user.user},
		"user.tags.set":            {"name", user.user, "tags", []string{"monitoring", "management"}},
		"policy.set":               {"name", "p", "vhost", guest.vhost, "pattern", "^x", "apply-to", "all", "definition", "map[max-length:1]"},
		"policy.cleared":           {"name", "p", "vhost", guest.vhost},
		"permission.deleted":       {"user", user.user, "vhost", guest.vhost},
		"user.deleted":             {"name", user.user},
		"vhost.deleted":            {"name", guest.vhost},
	} {
		events.expect(key, headers...)
	}
}

func TestEventsLeaveOutSecretsAndTheLoginsOfRequests(t *testing.T) {
	warrenOnly(t)
	guest, events := audited(t)
	user, key := guest.member("web"), strings.Repeat("k", 100)
	user.http().publish("/topics/t", "m")
	user.http().events("t").cut()
	events.expect("connection.closed", "user", "web", "protocol", "HTTP events")
	user.withPassword("mistyped").expect("a request", publishing("http", "t"), badLogin)
	guest.broker.as(key, "").expect("a key for a name", publishing("mqtt5", "t"), badLogin)
	events.expect("user.authentication.failure", "name", "web", "protocol", "http", "peer_host", "127.0.0.1")
	events.expect("user.authentication.failure", "name", "", "protocol", "mqtt")
	for _, event := range events.seen {
		text := fmt.Sprint(event.RoutingKey, event.Headers)
		for _, unwanted := range []string{key, user.password, quickHash(user.password), "mistyped", "authentication.success"} {
			if strings.Contains(text, unwanted) {
				t.Errorf("%s has %q", text, unwanted)
			}
		}
	}
}
