package conformance

import (
	"strings"
	"testing"
)

// [MQTT-3.8.4-8] [MQTT-4.3.2-2] [MQTT-4.3.2-4] [MQTT-4.3.3-2] [MQTT-4.3.3-4] [MQTT-4.3.3-8]
// [MQTT-4.3.3-11] [MQTT-4.6.0-5] [MQTT-4.6.0-6] [MQTT311-3.8.4-6] [MQTT311-4.6.0-5] [MQTT311-4.6.0-6].
func TestMQTTDeliversInOrderAtTheLowerQoS(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		topic, publisher := unique(), b.client()
		subscribers := []*mqttPeer{b.subscriber(0, topic), b.subscriber(1, topic), b.subscriber(2, topic)}
		for published := range byte(3) {
			publisher.publish(published, topic, numbered(50)...)
			for granted, c := range subscribers {
				var want []mqttPacket
				for _, body := range numbered(50) {
					want = append(want, mqttMessage(min(published, byte(granted)), topic, body))
				}
				c.expectOnly(want...)
			}
		}
	}, mqtt31)
}

// The sizes cross each step of the Remaining Length.
func TestMQTTBodiesArriveUnchanged(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		topic := unique()
		c := b.subscriber(0, topic)
		overhead := len(b.publishPacket(mqttMessage(0, topic, ""))) - 2
		for _, size := range []int{overhead, 127, 128, 16383, 16384, 1<<21 - 1, 1 << 21} {
			m := mqttMessage(0, topic, noise(size-overhead, 1))
			c.start(m)
			equal(b.t, "body", c.next().body, m.body)
		}
	})
}

// Topics and filters follow a level of the test's own. Retained messages match as live ones do.
// [MQTT-3.3.2-3] [MQTT311-3.3.2-3] [MQTT311-3.8.3-2].
func TestMQTTWildcards(t *testing.T) {
	topics := []string{"", "/", "//", "/a", "/A", "/b", "/$", "/a/", "/a/b", "/a/b/c", "/a//c", "/b/b", "/a.b", "/*"}
	mqttEachVersion(t, func(t *testing.T, b mqttBench) {
		root, publisher := b.retainedRoot(), b.client()
		messages := func(topics []string, retain bool) (messages []mqttPacket) {
			for _, topic := range topics {
				messages = append(messages, mqttPacket{kind: mqttPublish, qos: 1, topic: root + topic, body: "m", retain: retain})
			}
			return messages
		}
		publisher.post(messages(topics, true)...)
		for filter, want := range map[string][]string{
			"":       {""},
			"/a":     {"/a"},
			"/*":     {"/*"},
			"/a.b":   {"/a.b"},
			"/#":     topics,
			"/+":     {"/", "/a", "/A", "/b", "/$", "/a.b", "/*"},
			"/+/":    {"//", "/a/"},
			"/+/#":   topics[1:],
			"/a/#":   {"/a", "/a/", "/a/b", "/a/b/c", "/a//c"},
			"/a/+":   {"/a/", "/a/b"},
			"/+/b":   {"/a/b", "/b/b"},
			"/a/+/c": {"/a/b/c", "/a//c"},
			"/+/b/#": {"/a/b", "/a/b/c", "/b/b"},
		} {
			t.Log("filter", filter)
			c := b.subscriber(1, root+filter)
			c.expectUnordered(messages(want, true)...)
			publisher.post(messages(topics, false)...)
			c.expectOnly(messages(want, false)...)
		}
	})
}

// [MQTT-1.5.4-3] [MQTT-4.7.3-3] [MQTT-4.7.3-4] [MQTT311-1.5.3-3] [MQTT311-4.7.3-3] [MQTT311-4.7.3-4].
func TestMQTTTopicsAreNeitherNormalisedNorChanged(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		root, c := unique(), b.client()
		longest := root + strings.Repeat("x", 65534-len(root))
		topics := []string{
			root, "\ufeff" + root, root + "\ufeff", "/" + root, root + " ", root + "/\u00e9", root + "/e\u0301", root + "/%20", root + "/ ",
			root + "/Living room 1.5", root + "/Living room 1/5", root + "/\U0001f407", longest + "a", longest + "b",
		}
		for _, topic := range topics {
			c.subscribe(0, topic)
			for _, published := range topics {
				c.start(mqttMessage(0, published, "m"))
			}
			c.expectOnly(mqttMessage(0, topic, "m"))
			c.unsubscribe(topic)
		}
	})
}

// [MQTT-4.7.2-1] [MQTT311-4.7.2-1]. The filters end in a level of the test's own.
func TestMQTTLeadingWildcardSkipsDollarTopics(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		level := unique()
		hidden := mqttMessage(1, "$app/"+level, "m")
		wild, explicit := b.subscriber(1, "+/"+level), b.subscriber(1, "$app/"+level+"/#")
		wild.post(hidden.retained())
		explicit.expectOnly(hidden)
		wild.subscribe(1, "+/"+level+"/#").expectOnly()
		explicit.subscribe(1, hidden.topic).expectOnly(hidden.retained())
		wild.post(mqttMessage(1, hidden.topic, "").retained())
	})
}

// [MQTT-3.3.4-2] [MQTT-3.3.4-3] [MQTT-3.3.4-4] [MQTT311-3.3.5-1]. A server may also send a copy
// for each filter; since Warren does not, it has no occasion for [MQTT-3.3.4-5].
func TestMQTTOverlappingFiltersGiveOneCopy(t *testing.T) {
	warrenOnly(t)
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		root, small, large := unique(), mqttSubscriptionID+"\x01", mqttSubscriptionID+mqttVarint(1<<28-1)
		c := b.client().subscribe(0, root+"/#", small).subscribe(2, root+"/+").subscribe(1, root+"/a", large)
		both, one := mqttMessage(2, root+"/a", "m", small, large), mqttMessage(0, root, "m", small)
		if b.mqttVersion != mqtt5 {
			both.properties, one.properties = nil, nil
		}
		b.client().post(mqttMessage(2, root+"/a", "m"), mqttMessage(2, root, "m"))
		c.expectOnly(both, one)
	})
}

// [MQTT-3.3.4-3] [MQTT-3.8.4-3] [MQTT311-3.8.4-3].
func TestMQTTSubscribingAgainReplacesTheSubscription(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		c, topic := b.client(), unique()
		for _, want := range []mqttPacket{
			mqttMessage(0, topic, "m", mqttSubscriptionID+"\x01"), mqttMessage(2, topic, "m", mqttSubscriptionID+mqttVarint(300)), mqttMessage(1, topic, "m"),
		} {
			if b.mqttVersion != mqtt5 {
				want.properties = nil
			}
			c.subscribe(want.qos, topic, want.properties...).publish(2, topic, "m")
			c.expectOnly(want)
		}
	})
}

// [MQTT-3.8.4-4] [MQTT311-3.8.4-3].
func TestMQTTReplacingASubscriptionLosesAndRepeatsNothing(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		topic, publisher := unique(), b.client()
		c := b.subscriber(1, topic)
		for round := range 30 {
			var messages []mqttPacket
			for _, body := range numbered(10) {
				messages = append(messages, mqttMessage(1, topic, body))
			}
			started := publisher.start(messages...)
			c.subscribe(byte(round%3), topic)
			publisher.complete(started)
			c.expectBodies(numbered(10)...)
		}
	})
}

// [MQTT-3.8.4-1] [MQTT-3.8.4-2] [MQTT-3.8.4-5] [MQTT-3.8.4-6] [MQTT-3.8.4-7] [MQTT-3.9.3-1]
// [MQTT311-3.8.4-1] [MQTT311-3.8.4-2] [MQTT311-3.8.4-4] [MQTT311-3.8.4-5] [MQTT311-3.9.3-1].
func TestMQTTSubackAnswersEachFilterInOrder(t *testing.T) {
	mqttEachVersion(t, func(t *testing.T, b mqttBench) {
		c, first, second := b.client(), unique(), unique()
		c.lastID = 65534
		equal(t, "codes", c.request(mqttFilter(0, first)+mqttFilter(2, second)+mqttFilter(1, first)), "\x00\x02\x01")
		c.post(mqttMessage(2, first, "m"), mqttMessage(2, second, "m"))
		c.expectOnly(mqttMessage(1, first, "m"), mqttMessage(2, second, "m"))
	}, mqtt31)
}

// [MQTT-3.10.4-1] [MQTT-3.10.4-2] [MQTT-3.10.4-4] [MQTT-3.10.4-5] [MQTT-3.10.4-6] [MQTT-3.11.3-1]
// [MQTT311-3.10.4-1] [MQTT311-3.10.4-2] [MQTT311-3.10.4-4] [MQTT311-3.10.4-5] [MQTT311-3.10.4-6].
func TestMQTTUnsubscribeRemovesOnlyTheExactFilters(t *testing.T) {
	mqttEachVersion(t, func(t *testing.T, b mqttBench) {
		root := unique()
		c := b.subscriber(1, root+"/+").subscribe(1, root+"/a/kept").subscribe(1, root+"/a/gone")
		codes := c.unsubscribe(root+"/#") + c.unsubscribe(root+"/+", root+"/a.kept", root+"/a/gone", root+"/+")
		if b.mqttVersion == mqtt5 {
			equal(t, "codes", codes, "\x11\x00\x11\x00\x11")
		}
		b.client().post(mqttMessage(1, root+"/a", "+"), mqttMessage(1, root+"/a/gone", "gone"), mqttMessage(1, root+"/a/kept", "kept"))
		c.expectBodies("kept")
	}, mqtt31)
}

func TestMQTTSubscriptionHoldsFromSubackUntilUnsuback(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		topic, publisher := unique(), b.client()
		for _, c := range []*mqttPeer{b.client(), b.connect(mqttStored(b.sessionID()))} {
			for _, body := range numbered(25) {
				c.subscribe(0, topic)
				publisher.publish(1, topic, body)
				c.expect(mqttMessage(0, topic, body))
				c.unsubscribe(topic)
				publisher.publish(1, topic, "unsubscribed")
			}
			c.expectOnly()
		}
	})
}

// [MQTT-3.8.3-3]. It goes by the client id, so it holds on a later connection too.
func TestMQTTNoLocal(t *testing.T) {
	b, topic := mqttShared(t, mqtt5), unique()
	c, other := b.resume(b.sleeper(1|mqttNoLocal, topic)), b.subscriber(1, topic)
	c.publish(1, topic, "own")
	other.publish(1, topic, "other")
	c.expectBodies("other")
	other.expectBodies("own", "other")

	c.subscribe(0, topic+"/#").publish(1, topic, "own")
	c.expectOnly(mqttMessage(0, topic, "own"))
}
