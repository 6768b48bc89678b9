package conformance

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Other files have the limits on MQTT's packets, and on STOMP's frames and transactions.

const limitFrameSize = 128 << 10

var overQuota = verdicts{"amqp 406", "mqtt3 0x03", "mqtt3 0x80", "mqtt5 0x97", "stomp ERROR", "http 429"}

func TestLimitOnABodyInEveryProtocol(t *testing.T) {
	const limit = 64 << 10
	guest := guestOf(&ownBroker(t, "--max-message-size", "64KiB").broker)
	for _, entrance := range everyEntrance {
		largest := strings.Repeat("x", limit)
		if entrance == "mqtt5" || entrance == "web-mqtt" {
			largest = largest[20:] // the limit is on the packet
		}
		reader := guest.visit("mqtt3", "t")
		expectVerdict(t, entrance, guest.visit(entrance, "").publish("t", strings.Repeat("x", limit+1)),
			verdicts{"amqp 406", "mqtt3 closed", "mqtt5 0x95", "stomp ERROR", "http 413"})
		guest.require(entrance, guest.visit(entrance, "").publish("t", largest))
		equal(t, "body", reader.next(), largest)
	}
}

func TestLimitOnTheLevelsOfATopic(t *testing.T) {
	guest := guestOfNewVHost(t)
	for levels, want := range map[int][2]verdicts{
		256: {allowed, allowed},
		257: {{"mqtt3 closed", "mqtt5 0x90", "stomp ERROR", "http 400"}, {"mqtt3 closed", "mqtt3 0x80", "mqtt5 0x8f", "stomp ERROR", "http 400"}},
	} {
		for _, separator := range []string{"/", "."} {
			topic, what := strings.Repeat("a"+separator, levels-1)+"a", strconv.Itoa(levels)+" levels with "+separator
			for _, entrance := range []string{"mqtt3", "mqtt5", "stomp", "http"} {
				guest.expect(entrance+" publishes to "+what, publishing(entrance, topic), want[0])
				guest.expect(entrance+" subscribes to "+what, subscribing(entrance, topic), want[1])
			}
			guest.expect("a will on "+what, connectingByMQTT(mqtt5, mqttLogin{will: mqttMessage(0, topic, "")}), want[0])
			guest.expect("HTTP binds "+what, func(c caller) verdict {
				return byHTTP("PUT /queues/"+c.http().boundQueue()+"/topics/"+topic, "")(c)
			}, want[1])
		}
	}
}

func TestLimitOnNestingAndOnAnHTTPHead(t *testing.T) {
	guest := guestOfNewVHost(t)
	table := func(depth int) attempt {
		arguments := amqp.Table{}
		for range depth - 1 {
			arguments = amqp.Table{"t": arguments}
		}
		return byAMQP(stepQueue(unique(), "exclusive", arguments))
	}
	object := func(depth int) attempt {
		return byHTTP("POST /topics/t", "", "Warren-Headers", strings.Repeat(`{"t":`, depth)+"1"+strings.Repeat("}", depth))
	}
	head := func(size int) attempt { return byHTTP("POST /topics/t", "", "Padding", strings.Repeat("x", size)) }
	guest.expect("64 tables", table(64), allowed)
	guest.expect("66 tables", table(66), verdicts{"amqp 501"})
	guest.expect("16 objects", object(16), allowed)
	guest.expect("18 objects", object(18), verdicts{"http 400"})
	guest.expect("a head of 127 KiB", head(127<<10), allowed)
	guest.expect("a head of 140 KiB", head(140<<10), verdicts{"http 431"})
}

// widestAMQP takes the limits that the broker proposes, and opens these channels.
func (b *broker) widestAMQP(channels ...int) rawAMQP {
	b.t.Helper()
	c := rawAMQP{b.dial("amqp")}
	c.write(amqpProtocolHeader)
	c.expect(connectionStart)
	c.write(amqpFrame(frameMethod, 0, connectionStartOk+longstr("")+shortstr("PLAIN")+longstr("\x00guest\x00guest")+shortstr("en_US")))
	limits := short(2047) + long(limitFrameSize)
	equal(b.t, "proposed limits", c.expect(connectionTune)[:len(limits)], limits)
	c.write(amqpFrame(frameMethod, 0, connectionTuneOk+limits+short(0)) + amqpFrame(frameMethod, 0, connectionOpen+shortstr("/")+shortstr("")+"\x00"))
	c.expect(connectionOpenOk)
	for _, channel := range channels {
		c.openChannel(channel)
	}
	return c
}

func (c rawAMQP) openChannel(channel int) {
	c.t.Helper()
	c.write(amqpFrame(frameMethod, channel, channelOpen+shortstr("")))
	c.expect(channelOpenOk)
}

// offerBody announces a body for a queue, and sends that many full frames of it.
func (c rawAMQP) offerBody(channel int, queue string, size, frames int) {
	c.offer(amqpFrame(frameMethod, channel, basicPublish+short(0)+shortstr("")+shortstr(queue)+"\x00") +
		amqpFrame(frameHeader, channel, short(60)+short(0)+long(0)+long(size)+short(0)))
	frame := []byte(amqpFrame(frameBody, channel, strings.Repeat("x", limitFrameSize-8)))
	for range frames {
		_, _ = c.conn.Write(frame)
	}
}

func TestLimitOnAMQPChannelsAndFrames(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	c := b.widestAMQP(2047)
	c.write(amqpFrame(frameMethod, 2048, channelOpen+shortstr("")))
	c.expectConnectionClose(amqp.NotAllowed)

	c = b.widestAMQP(1)
	c.offerBody(1, unique(), 3*limitFrameSize, 1)
	c.openChannel(2)
	c.offer(amqpFrame(frameBody, 1, strings.Repeat("x", limitFrameSize+1)))
	c.expectConnectionClose(amqp.FrameError)
}

func TestLimitOnAMQPTransactionsAndUnfinishedBodies(t *testing.T) {
	const txSelect, txSelectOk = "\x00\x5a\x00\x0a", "\x00\x5a\x00\x0b"
	const frames, size = 120, 120 * (limitFrameSize - 8) // 17 such bodies are within 256 MiB, and 18 are not
	n := ownBroker(t)
	queue := n.amqp().queue()
	for name, send := range map[string]func(c rawAMQP, channel int){
		"transactions": func(c rawAMQP, channel int) {
			c.write(amqpFrame(frameMethod, channel, txSelect))
			c.expect(txSelectOk)
			c.offerBody(channel, queue, size, frames)
		},
		"unfinished bodies": func(c rawAMQP, channel int) { c.offerBody(channel, queue, size+1, frames) },
	} {
		c := n.widestAMQP()
		for channel := 1; channel <= 18; channel++ {
			c.openChannel(channel)
			send(c, channel)
		}
		_, refusal := c.read()
		equal(t, "reply code for "+name+" in "+abridge(refusal), refusal[4:6], short(amqp.PreconditionFailed))
		c.drop()
	}
}

func TestLimitOnConnectionsAndWaitingRequests(t *testing.T) {
	n := ownBroker(t, "--limits-connections", "4")
	guest, web := guestOf(&n.broker), n.http()
	queue := web.boundQueue()
	n.dial("mqtt") // has not logged in
	leaving, reader := guest.stomp(), guest.visit("amqp", "t")
	guest.mqtt()
	guest.visit("http", "t")
	full := atItsLimit
	for _, entrance := range everyEntrance {
		guest.expect(entrance, subscribing(entrance, "t"), full)
	}
	guest.expect("a poll", byHTTP("POST /queues/"+queue+"/receive?wait=1", ""), full)
	guest.expect("a request for a reply", askingByHTTP("queues/"+queue+"?"), full)
	web.publish("/topics/t", "does not wait")
	equal(t, "message", reader.next(), "does not wait")

	leaving.drop()
	eventually(t, "there is room", func() bool { return subscribing("mqtt5", "t")(guest) == granted })
	guest.expect("the next", subscribing("mqtt5", "t"), full)
}

func TestLimitOnTheQueuesAndExchangesOfAVHost(t *testing.T) {
	const limit = 10
	guest := guestOf(&ownBroker(t, "--limits-queues", strconv.Itoa(limit), "--vhosts", "other").broker)
	c, exchanges := guest.amqp(), 0
	for _, name := range numbered(limit) {
		guest.require("declaring", c.verdictOn(stepQueue(name, "durable", nil)))
		if c.verdictOn(stepExchange(name, "direct", "", nil)) == granted {
			exchanges++
		}
	}
	equal(t, "there was room for exchanges beside the built-in ones", exchanges > 0, true)
	for name, try := range map[string]attempt{
		"AMQP queue":      byAMQP(stepQueue("new", "durable", nil)),
		"AMQP exchange":   byAMQP(stepExchange("new", "direct", "", nil)),
		"MQTT 3 session":  connectingByMQTT(mqtt311, mqttStored("3")),
		"MQTT 5 session":  connectingByMQTT(mqtt5, mqttStored("5")),
		"STOMP send":      bySTOMP("SEND destination:/queue/sent"),
		"STOMP subscribe": subscribing("stomp", "t"),
		"HTTP queue":      byHTTP("PUT /queues/put", ""),
		"HTTP publish":    byHTTP("POST /queues/posted/messages", ""),
	} {
		guest.expect(name, try, overQuota)
		guest.in("other").expect(name+" in another vhost", try, allowed)
	}
	guest.expect("declaring again", byAMQP(stepQueue("0", "durable", nil), stepExchange("0", "direct", "", nil)), allowed)
	guest.expect("after a deletion", byAMQP(stepDeleteQueue("0", false, false), stepQueue("new", "durable", nil)), allowed)
}

func TestLimitOnBindingsSubscriptionsAndConsumers(t *testing.T) {
	guest := guestOf(&ownBroker(t, "--limits-subscriptions", "3").broker)
	inAMQP := func(add func(key string) step) func(c caller) func(string) verdict {
		return func(c caller) func(string) verdict {
			client := c.amqp()
			return func(key string) verdict { return client.verdictOn(add(key)) }
		}
	}
	for name, open := range map[string]func(c caller) (add func(key string) verdict){
		"queue bindings": inAMQP(func(key string) step { return stepBind("q", key, "amq.direct", nil) }),
		"exchange bindings": inAMQP(func(key string) step {
			return func(s *scene) error { return s.ExchangeBind("amq.fanout", key, "amq.direct", false, nil) }
		}),
		"AMQP consumers":  inAMQP(func(key string) step { return stepConsume("q", key, "", nil) }),
		"STOMP consumers": func(c caller) func(string) verdict { return c.visit("stomp", "").subscribe },
		"MQTT 3":          func(c caller) func(string) verdict { return c.visit("mqtt3", "").subscribe },
		"MQTT 5":          func(c caller) func(string) verdict { return c.visit("mqtt5", "").subscribe },
		"MQTT shares": func(c caller) func(string) verdict {
			v := c.visit("mqtt5", "")
			return func(key string) verdict { return v.subscribe("$share/g/" + key) }
		},
		"HTTP bindings": func(c caller) func(string) verdict {
			return func(key string) verdict { return byHTTP("PUT /queues/q/topics/"+key, "")(c) }
		},
	} {
		c := guest.newVHost(unique())
		c.require("setting up", byHTTP("PUT /queues/q", "")(c))
		add := open(c)
		for _, key := range numbered(3) {
			expectVerdict(t, name+" within the limit", add(key), allowed)
		}
		if !strings.HasSuffix(name, "consumers") {
			expectVerdict(t, name+" repeated at the limit", add("0"), allowed)
		}
		expectVerdict(t, name+" beyond the limit", add("3"), overQuota)
	}
}

func TestLimitOnUnacknowledgedMessagesWithoutAPrefetch(t *testing.T) {
	const limit, more = 65_535, 3
	warrenOnly(t)
	b := sharedBroker(t)
	c := b.amqp()
	queue, raw := c.queue(), b.rawAMQP(0)
	raw.write(strings.Repeat(publishFrame(queue, false)+headerFrame(0), limit+more))
	c.awaitReady(queue, limit+more)

	const basicConsume, basicConsumeOk, basicDeliver = "\x00\x3c\x00\x14", "\x00\x3c\x00\x15", "\x00\x3c\x00\x3c"
	raw.write(amqpFrame(frameMethod, 1, basicConsume+short(0)+shortstr(queue)+shortstr("c")+"\x00"+longstr("")))
	raw.expect(basicConsumeOk)
	deliverySize := len(amqpFrame(frameMethod, 1, basicDeliver+raw.expect(basicDeliver))) + len(headerFrame(0))
	check(t, errorOf(raw.reader.Discard((limit-1)*deliverySize)))
	equal(t, "messages held back", c.inspect(queue).Messages, more)
	raw.write(amqpFrame(frameMethod, 1, basicAck+long(0)+long(1)+"\x00"))
	raw.expect(basicDeliver)
	equal(t, "messages held back after an acknowledgement", c.inspect(queue).Messages, more-1)
	check(t, errorOf(c.QueueDelete(queue, false, false, false)))
}

func TestLimitOnTheTimeToLogIn(t *testing.T) {
	ca := newAuthority(t)
	n := ownBroker(t, slices.Concat(ca.serverFlags(), proxyFlags)...)
	guest, start, stalled := guestOf(&n.broker), time.Now(), map[string]*socket{}
	punctual := []visitor{guest.visit("mqtt5", "t"), guest.over(ca.client()).visit("stomp", "t"), guest.over(ca.client()).visit("web-mqtt", "t")}
	for _, listener := range everyListener {
		stalled[listener], stalled[listener+" before TLS"] = n.dial(listener), n.dial(listener+"-tls")
		if listener != "http" {
			stalled[listener+" after TLS"], _ = guest.over(ca.client()).socket(listener)
		}
	}
	stalled["half a PROXY header"], _ = guest.proxied(proxySignature).socket("amqp")
	stalled["no PROXY header"], _ = guest.proxied("").socket("http")
	stalled["amqp"].write(amqpProtocolHeader)
	stalled["http"].write("POST /v1/topics/t HTTP/1.1\r\n")
	trickler := n.dial("stomp")
	stalled["a login that keeps coming"] = trickler
	go func() {
		data := "CONNECT\nlogin:" + strings.Repeat("x", 100)
		for i := 0; i < len(data) && errorOf(trickler.conn.Write([]byte{data[i]})) == nil; i++ {
			time.Sleep(500 * time.Millisecond)
		}
	}()
	guest.eachAtOnce(slices.Collect(maps.Keys(stalled)), func(t *testing.T, _ caller, name string) {
		s := stalled[name]
		(&socket{t, s.conn, s.reader}).awaitClose()
		notBefore(t, start, 10_000)
	})
	guest.announce("t")
	for _, v := range punctual {
		equal(t, "message for a client that logged in", v.next(), "t")
	}
}

// The modest client came first, so its login shows that no timeout closed the others.
func TestLimitOnTheInputOfConnectionsThatHaveNotLoggedIn(t *testing.T) {
	const greedy = 100 // of 400 KiB each
	b := mqttBench{&ownBroker(t).broker, mqtt5}
	modest := b.over(b.dial("mqtt"), mqttLogin{id: strings.Repeat("x", 200)})
	connect := b.connectPacket(modest.login)
	modest.write(connect[:100])
	closed, start := make(chan error, greedy), "\x10"+mqttVarint(500<<10)+mqttString("MQTT")+"\x05\x02"+strings.Repeat("\x00", 400<<10)
	for range greedy {
		s := b.dial("mqtt")
		s.offer(start)
		go func() { closed <- errorOf(s.reader.ReadByte()) }()
	}
	t.Log("a greedy connection ended with:", await(t, "a greedy connection to end", closed))
	equal(t, "the modest client's login", modest.verdictOn(connect[100:]), granted)
}
