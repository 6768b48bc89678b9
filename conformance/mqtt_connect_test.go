package conformance

import (
	"strings"
	"testing"
	"time"
)

// [MQTT-3.1.4-2] [MQTT-3.1.3-8] [MQTT-4.12.0-1] [MQTT311-3.1.3-7] [MQTT311-3.1.3-8] [MQTT311-3.1.3-9].
// What follows a refused CONNECT is not processed: [MQTT-3.1.4-6] [MQTT311-3.1.4-5].
func TestMQTTRefusedConnects(t *testing.T) {
	t.Parallel()
	will := func(m mqttPacket) mqttLogin { return mqttLogin{id: unique(), will: m} }
	for name, tc := range map[string]struct {
		login mqttLogin
		codes map[mqttVersion]string
		own   bool
	}{
		"empty id":                 {mqttLogin{}, map[mqttVersion]string{mqtt31: "\x02"}, false},
		"empty id, stored session": {mqttStored(""), map[mqttVersion]string{mqtt311: "\x02"}, false},
		"authentication method":    {mqttLogin{id: unique(), properties: []string{mqttAuthMethod + mqttString("x")}}, map[mqttVersion]string{mqtt5: "\x8c"}, false},
		"wrong password":           {mqttLogin{id: unique(), user: "guest", password: "x"}, map[mqttVersion]string{mqtt31: "\x04", mqtt311: "\x04", mqtt5: "\x86"}, true},
		"empty password":           {mqttLogin{id: unique(), user: "guest"}, map[mqttVersion]string{mqtt311: "\x04", mqtt5: "\x86"}, true},
		"unknown user":             {mqttLogin{id: unique(), user: "x", password: "guest"}, map[mqttVersion]string{mqtt311: "\x04", mqtt5: "\x86"}, true},
		"unknown vhost":            {mqttLogin{id: unique(), user: "x:guest", password: "guest"}, map[mqttVersion]string{mqtt311: "\x04", mqtt5: "\x86"}, true},
		"will under $SYS/broker/":  {will(mqttMessage(0, "$SYS/broker/uptime", "m")), map[mqttVersion]string{mqtt311: "\x05", mqtt5: "\x87"}, true},
		"will that is not UTF-8":   {will(mqttMessage(0, unique(), "\xff", mqttPayloadFormat+"\x01")), map[mqttVersion]string{mqtt5: "\x99"}, true},
	} {
		for version, code := range tc.codes {
			t.Run(name+"/"+version.String(), func(t *testing.T) {
				if tc.own {
					warrenOnly(t)
				}
				b, topic := mqttShared(t, version), unique()
				observer, c := b.subscriber(0, topic), b.over(b.dial("mqtt"), tc.login)
				c.write(b.connectPacket(tc.login) + b.publishPacket(mqttMessage(0, topic, "refused")))
				equal(t, "code", c.reply(mqttConnack, 0).codes, code)
				c.expectClosed("")
				observer.expectOnly()
			})
		}
	}
}

// [MQTT-3.1.2-2] [MQTT311-3.1.2-2]. A level past 5 may be told in the form of either version.
func TestMQTTRefusesAnUnknownProtocolLevel(t *testing.T) {
	b := mqttShared(t, mqtt311)
	for _, level := range []mqttVersion{2, 9} {
		c := b.dial("mqtt")
		c.write(level.connectPacket(mqttLogin{id: unique()}))
		reply := c.awaitClose()
		if reply != "\x20\x02\x00\x01" && (level < mqtt5 || len(reply) < 5 || reply[0] != 0x20 || reply[3] != 0x84) {
			t.Fatalf("level %d got %q", level, reply)
		}
	}
}

// Every field is in its place: [MQTT-3.1.3-1] [MQTT311-3.1.3-1]. No extension is needed, and TCP
// will do: [MQTT-4.2.0-1] [MQTT311-7.0.0-2] [MQTT311-7.1.1-1].
func TestMQTTAcceptsAConnectWithEveryField(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		will := mqttMessage(1, unique(), "gone")
		observer := b.subscriber(1, will.topic)
		b.connect(mqttLogin{id: unique(), keepAlive: 65535, user: "guest", password: "guest", will: will, properties: []string{
			mqttSessionExpiry + long(0), mqttReceiveMaximum + short(65535), mqttMaximumPacketSize + long(1<<28), mqttPair("a", "b"),
			mqttTopicAliasMaximum + short(65535), mqttRequestResponse + "\x00", mqttRequestProblems + "\x01", mqttPair("a", "b"),
		}}).drop()
		observer.expect(will)
	}, mqtt31)
}

// [MQTT-3.1.3-5] [MQTT311-3.1.3-5], and ids that a server may allow. Each names a session of its
// own: [MQTT-3.1.3-2] [MQTT311-3.1.3-2].
func TestMQTTClientIDs(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		one, random := string('W'+rune(b.mqttVersion)-3), strings.ReplaceAll(unique(), "-", "0")
		long := strings.Repeat("x", 65535-len(random)-1) + random
		var clients []*mqttPeer
		for _, id := range []string{one, random + "a", random + "A", random + " é/+#.*", long + "a", long + "b"} {
			clients = append(clients, b.connect(mqttLogin{id: id}))
		}
		for _, c := range clients {
			c.expectOnly()
		}
	})
}

// [MQTT-3.1.3-6] [MQTT311-3.1.3-6].
func TestMQTTClientsWithEmptyIDsDoNotDisplaceEachOther(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		first, second := b.connect(mqttLogin{}), b.connect(mqttLogin{})
		first.ping()
		second.ping()
	})
}

// [MQTT-3.1.3-7] [MQTT-3.2.2-16].
func TestMQTTAssignedClientIDNamesTheSession(t *testing.T) {
	b, topic := mqttShared(t, mqtt5), unique()
	c := b.connect(mqttStored("")).subscribe(1, topic)
	id, other := c.connack.property(mqttAssignedID), b.connect(mqttLogin{}).connack.property(mqttAssignedID)
	if len(id) <= 2 || len(other) <= 2 || id == other {
		t.Fatalf("assigned %q and %q", id, other)
	}
	c.disconnect()
	b.client().publish(1, topic, "m")
	c = b.resume(mqttLogin{id: id[2:], resume: true})
	equal(t, "id assigned to a client that has one", c.connack.property(mqttAssignedID), "")
	c.expectBodies("m")
}

// With every QoS and with retained messages, a server has no occasion for [MQTT-3.2.2-9]
// [MQTT-3.2.2-10] [MQTT-3.2.2-12] [MQTT-3.2.2-13].
func TestMQTTConnackWithholdsNoFeature(t *testing.T) {
	connack := mqttOwn(t, mqtt5).client(mqttRequestResponse + "\x01").connack
	equal(t, "Maximum QoS", connack.property("\x24"), "")
	for name, id := range map[string]string{"retain": "\x25", "wildcards": "\x28", "subscription ids": "\x29", "shared subscriptions": "\x2a"} {
		equal(t, name, connack.number(id, 1), 1)
	}
	equal(t, "Receive Maximum", connack.number(mqttReceiveMaximum, 65535), 32767)
	equal(t, "Topic Alias Maximum", connack.number(mqttTopicAliasMaximum, 0), 256)
	equal(t, "Maximum Packet Size", connack.number(mqttMaximumPacketSize, 0), maxMessageSize)
	equal(t, "Server Keep Alive", connack.property(mqttServerKeepAlive), "")
}

// [MQTT-3.1.2-22] [MQTT-3.2.2-22] [MQTT311-3.1.2-24]. The will shows that it counts as a failure.
func TestMQTTKeepAliveClosesOnlyASilentConnection(t *testing.T) {
	b, will := mqttShared(t, mqtt5), mqttMessage(1, unique(), "silent")
	observer := b.subscriber(1, will.topic) // with a keep-alive of 0
	clients := []*mqttPeer{
		b.connect(mqttLogin{id: unique(), keepAlive: 2, will: will}),
		b.speaking(mqtt311).connect(mqttLogin{id: unique(), keepAlive: 2, will: will}),
	}
	pings := time.NewTicker(250 * time.Millisecond)
	defer pings.Stop()
	var lastPacket time.Time
	for range 14 { // past one and a half periods
		<-pings.C
		lastPacket = time.Now()
		clients[0].write(b.publishPacket(mqttMessage(0, unique(), "any packet counts")))
		clients[1].ping()
	}
	observer.expect(will)
	if externalBroker() == "" {
		notBefore(t, lastPacket, 3000)
	}
	observer.expect(will)
	for _, c := range clients {
		c.expectClosed("\x8d")
	}
}

func TestMQTTMaxKeepAliveBindsOnlyMQTT5(t *testing.T) {
	b := mqttBench{&ownBroker(t, "--mqtt-max-keep-alive", "1").broker, mqtt5}
	old, start := b.speaking(mqtt311).connect(mqttLogin{id: unique(), keepAlive: 60}), time.Now()
	var clients []*mqttPeer
	for asked, told := range map[int]int{0: 1, 1: -1, 60: 1} {
		c := b.connect(mqttLogin{id: unique(), keepAlive: asked})
		equal(t, "Server Keep Alive", c.connack.number(mqttServerKeepAlive, -1), told)
		clients = append(clients, c)
	}
	for _, c := range clients {
		c.expectClosed("\x8d")
		notBefore(t, start, 1500)
	}
	old.ping()
}

func TestMQTTClientHasTenSecondsToSendConnect(t *testing.T) {
	b := mqttOwn(t, mqtt5)
	start, connected, c := time.Now(), b.client(), b.dial("mqtt")
	c.write(b.connectPacket(mqttLogin{id: unique()})[:5])
	equal(t, "sent before the close", c.awaitClose(), "")
	notBefore(t, start, 10_000)
	connected.ping()
}

// [MQTT-3.1.4-3] [MQTT311-3.1.4-2]. The old connection's clean-up must leave the new one's session alone.
func TestMQTTTakeoverClosesTheOldConnection(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		topic, publisher := unique(), b.client()
		for _, login := range []mqttLogin{{id: unique()}, mqttStored(b.sessionID())} {
			current := b.connect(login).subscribe(1, topic)
			for _, body := range numbered(5) {
				old := current
				if current = b.attempt(login).accepted(login.resume); !login.resume {
					current.subscribe(1, topic)
				}
				old.expectClosed("\x8e")
				old.drop()
				publisher.publish(1, topic, body)
				current.expectBodies(body)
				current.ping()
			}
		}
	}, mqtt31)
}

func TestMQTTOneOfManySimultaneousConnectsKeepsTheClientID(t *testing.T) {
	b, topic := mqttShared(t, mqtt5), unique()
	login, rivals := b.sleeper(1, topic), make([]*mqttPeer, 20)
	for i := range rivals {
		rivals[i] = b.over(b.dial("mqtt"), login)
	}
	for _, c := range rivals {
		c.write(b.connectPacket(login))
	}
	ended := make(chan *mqttPeer, len(rivals))
	errs := make(chan error, len(rivals))
	for _, c := range rivals {
		go func() {
			p, err := c.tryRead()
			for err == nil && p.kind != mqttPublish {
				p, err = c.tryRead()
			}
			if !mqttHungUp(err) {
				errs <- err
			}
			ended <- c
		}()
	}
	for range len(rivals) - 1 {
		await(t, "a rival to be closed", ended)
	}
	b.client().publish(1, topic, "for the last one")
	last := await(t, "the message", ended)
	equal(t, "rivals that were not closed", len(errs), 1)
	check(t, <-errs)
	last.ping()
}

func TestMQTTRefusedLoginLeavesTheSessionAlone(t *testing.T) {
	b, will := mqttOwn(t, mqtt5), mqttMessage(1, unique(), "the impostor's will")
	c := b.connect(mqttStored(unique())).subscribe(1, will.topic)
	b.attempt(mqttLogin{id: c.login.id, user: "guest", password: "wrong", will: will}).expectClosed("")
	c.publish(1, will.topic, "m")
	c.expectBodies("m")
}

// Section 3.1.4 lets a client send without waiting for CONNACK.
func TestMQTTPacketsMayArriveInPiecesOrTogether(t *testing.T) {
	mqttEachVersion(t, func(_ *testing.T, b mqttBench) {
		for _, write := range []func(*socket, string){(*socket).trickle, (*socket).write} {
			mqttPipeline(b, b.dial("mqtt"), write)
		}
	}, mqtt31)
}

// mqttPipeline connects, subscribes and publishes before it reads anything.
func mqttPipeline(b mqttBench, s *socket, write func(*socket, string)) {
	b.t.Helper()
	c, m := b.over(s, mqttLogin{id: unique()}), mqttMessage(0, unique(), noise(200, 1))
	write(s, b.connectPacket(c.login)+b.subscribePacket(513, mqttFilter(0, m.topic))+b.publishPacket(m))
	c.reply(mqttConnack, 0)
	equal(b.t, "granted QoS", c.accepted(false).reply(mqttSuback, 513).codes, "\x00")
	c.expect(m)
}
