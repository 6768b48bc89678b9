package conformance

import (
	"slices"
	"testing"
	"time"
)

// mqttEachRestart is forEachRestart for raw clients of MQTT 5.
func mqttEachRestart(t *testing.T, test func(t *testing.T, b mqttBench, restart func())) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) { test(t, mqttBench{&n.broker, mqtt5}, restart) })
}

func TestMQTTRestartKeepsSessionsAndTheirSubscriptionOptions(t *testing.T) {
	mqttEachRestart(t, func(_ *testing.T, b mqttBench, restart func()) {
		id, oldest := mqttSubscriptionID+mqttVarint(300), b.speaking(mqtt31)
		asleep, ended, bare := oldest.sleeper(2, "a.b/+"), b.sleeper(1, "a.b/+"), mqttStored("bare")
		clean := b.subscriber(1, "a.b/+")
		c := b.connect(mqttStored("options")).subscribe(2, "replaced", id).subscribe(1, "removed")
		c.subscribe(1|mqttRetainAsPublished, "as/#", id).subscribe(2|mqttNoLocal, "local")
		queued := mqttMessage(2, "a.b/c", "queued")
		clean.publish(0, queued.topic, "transient")
		clean.post(queued)
		b.amqp().publish("amq.topic", "as.amqp", "from AMQP")
		b.connect(bare)
		b.connect(mqttLogin{id: ended.id})
		c.subscribe(0, "replaced").unsubscribe("removed")
		restart()

		b.resume(bare)
		b.connect(mqttStored(clean.login.id)).expectOnly()
		b.connect(ended).expectOnly()
		c, publisher := b.resume(c.login), b.client()
		c.finish(c.expect(mqttMessage(1, "as/amqp", "from AMQP", id).resent())...)
		c.publish(2, "local", "own")
		for _, topic := range []string{"replaced", "removed", "as/x", "local", "a.b/c"} {
			publisher.post(mqttMessage(2, topic, "m").retained())
		}
		c.expectOnly(mqttMessage(0, "replaced", "m"), mqttMessage(1, "as/x", "m", id).retained(), mqttMessage(2, "local", "m"))
		c.subscribe(1|mqttRetainedIfNew, "as/#").expectOnly()
		oldest.resume(asleep).expectOnly(queued, mqttMessage(2, "a.b/c", "m"))
	})
}

func TestMQTTRestartKeepsUnfinishedExchanges(t *testing.T) {
	mqttEachRestart(t, func(_ *testing.T, b mqttBench, restart func()) {
		old := b.speaking(mqtt311)
		others := []func(){mqttUnfinishedPublishes(old), mqttUnfinishedPublishes(b), mqttChangedSubscriptions(b)}
		resumeOld, finishOld := mqttUnfinishedDeliveries(old)
		resume, finish := mqttUnfinishedDeliveries(b)
		restart()
		resume()
		restart()
		finish(resume())
		finishOld(resumeOld())
		for _, finish := range others {
			finish()
		}
	})
}

// Each answer is the last thing that the broker does before it ends, so no later sync can cover for it.
func TestMQTTEachStepOfQoS2IsSafeOnceAnswered(t *testing.T) {
	n := ownBroker(t)
	b, m := mqttBench{&n.broker, mqtt5}, mqttMessage(2, "t", "m").withID(7)
	crash := func() { n.kill(); n.start() }
	subscriber, publisher := b.sleeper(2, m.topic), mqttStored("publisher")
	b.connect(publisher).offerMessage(m)
	crash()
	b.resume(publisher).post(m.resent())
	crash()
	b.resume(publisher).post(mqttMessage(2, m.topic, "same id").withID(7))
	sent := b.resume(subscriber).expect(m, mqttMessage(2, m.topic, "same id"))
	crash()
	c := b.resume(subscriber)
	equal(t, "packet id", c.expect(sent[0].resent(), sent[1].resent())[1].id, sent[1].id)
	c.record(sent[0])
	crash()
	b.resume(subscriber).expectOnly(sent[1].resent())
}

func TestMQTTRestartDoesNotRepeatFinishedQoS2Messages(t *testing.T) {
	mqttEachRestart(t, func(_ *testing.T, b mqttBench, restart func()) {
		login := b.speaking(mqtt311).sleeper(2, "t")
		b.client().publish(2, "t", numbered(20)...)
		b.speaking(mqtt311).resume(login).expectBodies(numbered(20)...)
		restart()
		b.speaking(mqtt311).resume(login).expectOnly()
	})
}

func TestMQTTRestartKeepsSharedSubscriptions(t *testing.T) {
	mqttEachRestart(t, func(t *testing.T, b mqttBench, restart func()) {
		const filter = "$share/g/t/+"
		away, publisher, id := b.sleeper(1, filter), b.client(), mqttSubscriptionID+"\x07"
		b.subscriber(1, "$share/clean/t/+")
		c := b.connect(mqttStored("member")).subscribe(2, filter, id)
		publisher.publish(2, "t/a", "taken")
		taken := c.next()
		c.vanish()
		publisher.publish(1, "t/a", "waiting")
		restart()

		equal(t, "a group of clean sessions is left", b.amqp().hasQueue("mqtt-share-clean/t/+"), false)
		other := b.resume(away)
		equal(t, "bodies", mqttBodies(mqttCollect(1, other)[0]), []string{"waiting"})
		other.unsubscribe(filter)
		other.publish(2, "t/a", "later")
		c = b.resume(c.login)
		equal(t, "packet id", c.expect(taken.resent(), mqttMessage(2, "t/a", "later", id))[0].id, taken.id)
		c.unsubscribe(filter)
		eventually(t, "the group is gone", func() bool { return !b.amqp().hasQueue("mqtt-share-g/t/+") })
	})
}

func TestMQTTRestartKeepsRetainedMessages(t *testing.T) {
	mqttEachRestart(t, func(_ *testing.T, b mqttBench, restart func()) {
		c, kept := b.connect(mqttLogin{id: "publisher"}), []mqttPacket{
			mqttMessage(0, "r/0", "m").retained(), mqttMessage(2, "r/a.b c", "m", mqttEveryProperty()...).retained(),
			mqttMessage(1, "r/replaced", noise(300_000, 1)).retained(),
		}
		c.post(mqttMessage(1, "r/replaced", "old").retained(), mqttMessage(1, "r/cleared", "old").retained(), mqttMessage(1, "$r/hidden", "m").retained())
		for _, m := range kept {
			c.post(m)
		}
		c.post(mqttMessage(1, "r/cleared", "").retained())
		restart()
		b.subscriber(2, "#").expectUnordered(kept...)
		b.connect(c.login).subscribe(2|mqttNoLocal, "r/#").expectOnly()
		b.subscriber(1, "$r/#").expectBodies("m")
	})
}

func TestMQTTRestartContinuesARetainedReplay(t *testing.T) {
	mqttEachRestart(t, func(t *testing.T, b mqttBench, restart func()) {
		const count = 150
		b.client().post(mqttSpread(2, "r", count)...)
		c := b.connect(mqttStored("slow", mqttReceiveMaximum+short(3))).subscribe(2, "r/#")
		var got []mqttPacket
		for range 20 {
			got = append(got, c.next())
			c.finish(got[len(got)-1])
		}
		b.client().publish(2, "r/live", "live")
		restart()
		got = append(got, b.resume(c.login).remaining()...)
		equal(t, "the last message", got[len(got)-1].body, "live")
		got = slices.DeleteFunc(got, func(m mqttPacket) bool { return !m.retain })
		equal(t, "retained", slices.Sorted(slices.Values(mqttBodies(got))), slices.Sorted(slices.Values(numbered(count))))
	})
}

func TestMQTTRestartPublishesEachWillOnce(t *testing.T) {
	mqttEachRestart(t, func(t *testing.T, b mqttBench, restart func()) {
		will := func(body string, delay int) mqttPacket {
			return mqttMessage(2, "will", body, mqttWillDelay+long(delay))
		}
		observer, rich := b.sleeper(2, "will/#"), mqttMessage(2, "will/rich", "rich", mqttEveryProperty()...).retained()
		b.connect(mqttStored("a").withWill(will("discarded", 0))).disconnect()
		b.connect(mqttStored("b").withWill(will("published before", 0))).vanish()
		b.connect(mqttStored("c").withWill(will("cancelled before", 600))).vanish()
		b.resume(mqttStored("c"))
		b.connect(mqttStored("d").withWill(will("cancelled after", 600))).vanish()
		b.connect(mqttStored("e").withWill(will("session ended after", 600))).vanish()
		start := time.Now()
		b.connect(mqttStored("f").withWill(will("delayed", 2))).vanish()
		b.connect(mqttStored("g").withWill(rich))
		b.speaking(mqtt311).connect(mqttLogin{id: "h", will: will("clean 3.1.1", 0)})
		b.connect(mqttLogin{id: "i", will: will("clean 5", 600)})
		restart()

		b.resume(mqttStored("d"))
		for _, id := range []string{"c", "d", "e"} {
			b.connect(mqttLogin{id: id})
		}
		c, want := b.resume(observer), []string{"clean 3.1.1", "clean 5", "delayed", "published before", "rich", "session ended after"}
		got := mqttBodies(mqttCollect(len(want), c)[0])
		equal(t, "wills", slices.Sorted(slices.Values(got)), want)
		notBefore(t, start, 2000)
		b.subscriber(2, "will/#").expectOnly(rich)
		restart()
		b.resume(observer).expectOnly()
	})
}

// The clocks of a client that was connected at a crash start with the broker. All others run on.
func TestMQTTClocksRunWhileTheBrokerIsDown(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	for name, end := range map[string]func(*node){"SIGTERM": (*node).stop, "SIGKILL": (*node).kill} {
		t.Run(name, func(t *testing.T) {
			n := ownBroker(t)
			b, brief := mqttBench{&n.broker, mqtt5}, mqttSessionExpiry+long(2)
			will := func(topic string) mqttPacket { return mqttMessage(1, topic, "m", mqttWillDelay+long(2)).retained() }
			b.connect(mqttStored("left").withWill(will("will/left"))).vanish()
			b.connect(mqttStored("connected").withWill(will("will/connected")))
			online, expiring := b.connect(mqttStored("online", brief)), b.connect(mqttStored("expiring", brief).withWill(mqttMessage(1, "expired", "m", mqttWillDelay+long(600)).retained()))
			offline, lasting, start := b.sleeper(1, "m/#", brief), b.sleeper(1, "m/#"), time.Now()
			b.client().post(mqttMortals("m")...)
			end(n)
			mqttOutlast(time.Now(), 2)
			started := time.Now()
			n.start()

			crashed := name == "SIGKILL"
			b.attempt(online.login).accepted(crashed)
			b.connect(offline).expectOnly()
			// A clock that had stood still would be cancelled by this.
			b.resume(mqttStored("left"))
			equal(t, "topic", b.subscriber(1, "will/left").next().topic, "will/left")
			b.resume(lasting).expectExpiry(start, 2)
			b.subscriber(1, "m/#").expectExpiry(start, 2)
			for _, topic := range []string{"will/connected", "expired"} {
				if b.subscriber(1, topic).next(); crashed {
					notBefore(t, started, 2000)
				}
			}
			b.connect(mqttStored(expiring.login.id))
		})
	}
}

func TestMQTTClientsAreToldThatTheBrokerStops(t *testing.T) {
	n := ownBroker(t)
	b := mqttBench{&n.broker, mqtt5}
	clients := []*mqttPeer{b.client(), b.speaking(mqtt311).client()}
	n.stop()
	for _, c := range clients {
		c.expectClosed("\x8b")
	}
}

func TestMQTTManyStoredSessionsReconnectAtOnceAfterACrash(t *testing.T) {
	n := ownBroker(t)
	b, clients := mqttBench{&n.broker, mqtt5}, make([]*mqttPeer, 300)
	connectAll := func(present bool, after func(c *mqttPeer) string) {
		for i, id := range numbered(len(clients)) {
			clients[i] = b.speaking(mqtt311+mqttVersion(i%2)).over(b.dial("mqtt"), mqttStored(id))
		}
		for _, c := range clients {
			c.write(c.connectPacket(c.login) + after(c))
		}
		for _, c := range clients {
			c.reply(mqttConnack, 0)
			c.accepted(present)
		}
	}
	connectAll(false, func(c *mqttPeer) string {
		return c.subscribePacket(1, mqttFilter(2, "all")+mqttFilter(2, "one/"+c.login.id))
	})
	for i, c := range clients {
		if c.reply(mqttSuback, 1); i%3 == 0 {
			c.drop()
		}
	}
	publisher := b.client()
	publisher.publish(1, "all", "before")
	publisher.post(mqttSpread(2, "one", len(clients))...)
	n.kill()
	n.start()

	connectAll(true, func(*mqttPeer) string { return "" })
	b.client().publish(1, "all", "after")
	for _, c := range clients {
		equal(t, "bodies", mqttBodies([]mqttPacket{c.next(), c.next(), c.next()}), []string{"before", c.login.id, "after"})
	}
}
