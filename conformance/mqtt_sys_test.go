package conformance

import (
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const mqttSys = "$SYS/broker/"

// mqttCounter reads a counter through a connection and a subscription of its own.
func mqttCounter(b mqttBench, name string) int {
	b.t.Helper()
	c := b.subscriber(0, mqttSys+name)
	defer c.disconnect()
	value, err := strconv.Atoi(c.next().body)
	check(b.t, err)
	return value
}

// mqttEvent decodes an event, which must have the fields of all events and one more.
func mqttEvent(t *testing.T, body, field string) (event map[string]any) {
	t.Helper()
	check(t, json.Unmarshal([]byte(body), &event))
	want := []string{"address", "client_id", "keep_alive", "time", "user", "version", field}
	equal(t, "fields", slices.Sorted(maps.Keys(event)), slices.Sorted(slices.Values(want)))
	return event
}

func TestMQTTEventsTellWhoCameAndWhyTheyLeft(t *testing.T) {
	warrenOnly(t)
	mqttEachVersion(t, func(t *testing.T, b mqttBench) {
		login := mqttStored(unique())
		login.keepAlive = 77
		observer := b.subscriber(2, mqttSys+"events/+/"+login.id)
		expect := func(c *mqttPeer, kind, field string) any {
			t.Helper()
			m := observer.next()
			equal(t, "topic, QoS and retain", []any{m.topic, m.qos, m.retain}, []any{mqttSys + "events/" + kind + "/" + login.id, byte(1), false})
			e := mqttEvent(t, m.body, field)
			equal(t, "event", []any{e["client_id"], e["user"], e["address"], e["keep_alive"]}, []any{login.id, "guest", c.conn.LocalAddr().String(), 77.0})
			return e[field]
		}
		b.attempt(mqttLogin{id: login.id, user: "guest", password: "a refusal is no event"})
		c := b.connect(login)
		equal(t, "session present", expect(c, "connected", "session_present"), any(false))
		c.disconnect()
		equal(t, "reason", expect(c, "disconnected", "reason"), any("normal"))
		old := b.resume(login)
		equal(t, "session present", expect(old, "connected", "session_present"), any(true))

		c = b.resume(login)
		displaced := expect(old, "disconnected", "reason")
		expect(c, "connected", "session_present")
		c.drop()
		reasons := map[any]bool{"": true, "normal": true, displaced: true, expect(c, "disconnected", "reason"): true}
		equal(t, "distinct reasons, with the empty one", len(reasons), 4)
		observer.expectOnly()
	})
}

func TestMQTTEventsReachEveryProtocolButNoLeadingWildcard(t *testing.T) {
	b := mqttBench{&ownBroker(t).broker, mqtt311}
	const id, encoded = "a%/.+#* é\x01", "a%25%2F%2E%2B%23%2A é%01"
	service, wild, browser := b.amqp(), b.subscriber(1, "#").subscribe(1, "+/broker/#"), b.stomp()
	everything := service.boundQueue("amq.topic", "#", "*.broker.#")
	events := service.consume(service.boundQueue("amq.topic", "$SYS.broker.events.*.*"))
	browser.subscribe("/topic/$SYS.broker.events.#")
	b.connect(mqttLogin{id: id}).disconnect()

	for _, event := range [][2]string{{"connected", "session_present"}, {"disconnected", "reason"}} {
		key, delivery, frame := "$SYS.broker.events."+event[0]+"."+encoded, events.next(), browser.next()
		destination, err := url.PathUnescape(frame.headers["destination"])
		check(t, err)
		equal(t, "key and destination", []string{delivery.RoutingKey, destination}, []string{key, "/topic/" + key})
		equal(t, "client id", mqttEvent(t, string(delivery.Body), event[1])["client_id"], any(id))
		equal(t, "STOMP's body", frame.body, string(delivery.Body))
	}
	service.expectQueue(everything)
	wild.expectOnly()
}

func TestMQTTCountersAreCurrentAtSubscription(t *testing.T) {
	b := mqttBench{&ownBroker(t).broker, mqtt5}
	publisher, subscriber, third := b.client(), b.subscriber(1, "t/#"), b.client()
	b.sleeper(1, "other") // the fourth connection at once
	third.disconnect()
	messages := mqttSpread(1, "t", 3)
	messages[0].body = strings.Repeat("x", 10_000)
	publisher.post(messages...)
	publisher.publish(1, "unheard", "m", "m")
	for range messages {
		subscriber.next()
	}

	got := map[string]string{}
	publisher.subscribe(0, mqttSys+"#")
	for len(got) < 15 {
		if m := publisher.next(); m.retain {
			got[strings.TrimPrefix(m.topic, mqttSys)] = m.body
		}
	}
	for name, pattern := range map[string]string{
		"version": `Warren \S+`, "uptime": `\d+ seconds`, "bytes/received": `10\d{3}`, "bytes/sent": `10\d{3}`,
		"clients/connected": "2", "clients/disconnected": "1", "clients/total": "3", "clients/maximum": "4",
		"messages/received": "5", "publish/messages/received": "5", "messages/sent": "3", "publish/messages/sent": "3",
		"publish/messages/dropped": "0", "subscriptions/count": "3", "retained messages/count": "3",
	} {
		if !regexp.MustCompile("^" + pattern + "$").MatchString(got[name]) {
			t.Errorf("%s is %q, want %s", name, got[name], pattern)
		}
	}
}

func TestMQTTCountersArePublishedWhenTheyChange(t *testing.T) {
	b := mqttOwn(t, mqtt5)
	service, c := b.amqp(), b.subscriber(mqttRetainedNever, mqttSys+"uptime")
	consumer := service.consume(service.boundQueue("amq.topic", "$SYS.broker.uptime"))
	for _, body := range []string{c.next().body, string(consumer.next().Body)} {
		equal(t, "seconds in "+body, strings.HasSuffix(body, " seconds"), true)
	}
}
