package conformance

import (
	"fmt"
	"slices"
	"strings"
)

// mqttPeer exchanges single packets in any version of MQTT, and refuses any that a strict client
// would. It acknowledges nothing unless a method says so.
type mqttPeer struct {
	*socket
	mqttVersion
	login   mqttLogin
	asked   mqttPacket // has the properties of CONNECT
	maxSize int
	connack mqttPacket

	early       []mqttPacket // PUBLISH and PUBREL packets that came while it waited for a reply
	unfinished  map[int]bool // the broker's packet ids that are in use on this connection
	lastID      int
	markerTopic string
}

// tryRead returns the next packet from the socket. It may run on any goroutine.
func (c *mqttPeer) tryRead() (mqttPacket, error) {
	if c.reader.Buffered() < 1000 { // setting a deadline costs more than reading a small packet
		c.renew()
	}
	p, d, err := c.readPacket(c.reader, c.maxSize)
	if err != nil {
		return p, fmt.Errorf("reading an MQTT packet: %w", err)
	}
	d.require((p.kind == mqttConnack) == (c.connack.kind == 0),
		"[MQTT-3.2.0-1] [MQTT-3.2.0-2] [MQTT-3.14.0-1] [MQTT311-3.2.0-1] CONNACK comes first, and once")
	switch p.kind {
	case mqttConnack:
		c.connack = p
	case mqttPublish:
		alias := p.number(mqttTopicAlias, -1)
		d.require(alias != 0 && alias <= c.asked.number(mqttTopicAliasMaximum, 0),
			"[MQTT-3.1.2-26] [MQTT-3.1.2-27] [MQTT-3.3.2-8] [MQTT-3.3.2-11] a Topic Alias is within the client's range")
		d.require(!c.unfinished[p.id],
			"[MQTT-2.2.1-4] [MQTT-4.3.2-1] [MQTT-4.3.3-1] [MQTT311-2.3.1-4] a message has an unused packet id")
		if p.qos > 0 {
			c.unfinished[p.id] = true
		}
	case mqttDisconnect:
	default:
		d.require(c.asked.number(mqttRequestProblems, 1) == 1 || len(p.properties) == 0,
			"[MQTT-3.1.2-29] problem information comes only to a client that allows it")
	}
	if d.err != nil {
		return p, fmt.Errorf("%w, in %s", d.err, abridge(p.String()))
	}
	return p, nil
}

func (c *mqttPeer) receive() mqttPacket {
	c.t.Helper()
	p, err := c.tryRead()
	check(c.t, err)
	return p
}

// read returns the oldest packet that the test has not seen.
func (c *mqttPeer) read() mqttPacket {
	c.t.Helper()
	if len(c.early) == 0 {
		return c.receive()
	}
	p := c.early[0]
	c.early = c.early[1:]
	return p
}

// reply waits for a packet, which only the broker's own PUBLISH and PUBREL packets may precede.
// Its id is that of the request: [MQTT-2.2.1-5] [MQTT-2.2.1-6] [MQTT311-2.3.1-6] [MQTT311-2.3.1-7].
func (c *mqttPeer) reply(kind mqttKind, id int) mqttPacket {
	c.t.Helper()
	for {
		switch p := c.receive(); {
		case p.kind == kind && p.id == id:
			return p
		case p.kind == mqttPublish || p.kind == mqttPubrel:
			c.early = append(c.early, p)
		default:
			c.t.Fatalf("got %v, want packet %#x with id %d", p, kind, id)
		}
	}
}

func (c *mqttPeer) greet() *mqttPeer {
	c.t.Helper()
	c.write(c.connectPacket(c.login))
	c.reply(mqttConnack, 0)
	return c
}

// accepted checks the CONNACK: [MQTT-3.1.4-5] [MQTT311-3.1.4-4].
func (c *mqttPeer) accepted(present bool) *mqttPeer {
	c.t.Helper()
	equal(c.t, "CONNACK's code", c.connack.codes, "\x00")
	equal(c.t, "session present", c.connack.present, present && c.mqttVersion != mqtt31)
	return c
}

func (c *mqttPeer) newID() int {
	c.lastID = c.lastID%65535 + 1
	return c.lastID
}

// request sends a SUBSCRIBE and returns the codes in its SUBACK.
func (c *mqttPeer) request(filters string, properties ...string) string {
	c.t.Helper()
	id := c.newID()
	c.write(c.subscribePacket(id, filters, properties...))
	return c.reply(mqttSuback, id).codes
}

func (c *mqttPeer) subscribe(options byte, filter string, properties ...string) *mqttPeer {
	c.t.Helper()
	equal(c.t, "granted QoS", c.request(mqttFilter(options, filter), properties...), string([]byte{options & 3}))
	return c
}

// unsubscribe returns the codes in the UNSUBACK.
func (c *mqttPeer) unsubscribe(filters ...string) string {
	c.t.Helper()
	id := c.newID()
	c.write(c.unsubscribePacket(id, filters...))
	return c.reply(mqttUnsuback, id).codes
}

// ping shows that the broker has read all that came before: [MQTT-3.12.4-1] [MQTT311-3.12.4-1].
func (c *mqttPeer) ping() {
	c.t.Helper()
	c.write(mqttPingreq)
	c.reply(mqttPingresp, 0)
}

// start writes messages at once, and returns them with their packet ids.
func (c *mqttPeer) start(messages ...mqttPacket) []mqttPacket {
	c.t.Helper()
	var data strings.Builder
	messages = slices.Clone(messages)
	for i := range messages {
		if messages[i].id == 0 {
			messages[i].id = c.newID()
		}
		data.WriteString(c.publishPacket(messages[i]))
	}
	c.write(data.String())
	return messages
}

// answer returns the PUBACK or PUBREC for a message: [MQTT-3.3.4-1] [MQTT311-3.3.4-1].
func (c *mqttPeer) answer(m mqttPacket) mqttPacket {
	c.t.Helper()
	return c.reply(mqttPublish+mqttKind(m.qos<<4), m.id)
}

// offerMessage publishes at QoS 1 or 2, and goes no further than the PUBACK or PUBREC.
func (c *mqttPeer) offerMessage(m mqttPacket) mqttPacket {
	c.t.Helper()
	return c.answer(c.start(m)[0])
}

// release sends PUBREL and returns the PUBCOMP.
func (c *mqttPeer) release(id int) mqttPacket {
	c.t.Helper()
	c.write(mqttFrame(mqttPubrel, short(id)))
	return c.reply(mqttPubcomp, id)
}

// complete sees started messages of one QoS to the end, and requires their answers in order.
func (c *mqttPeer) complete(messages []mqttPacket) {
	c.t.Helper()
	if messages[0].qos == 0 {
		c.ping()
		return
	}
	var releases strings.Builder
	for _, m := range messages {
		if answer := c.answer(m); answer.failed() {
			c.t.Fatalf("refused with %v", answer)
		}
		releases.WriteString(mqttFrame(mqttPubrel, short(m.id)))
	}
	if messages[0].qos == 2 {
		c.write(releases.String())
		for _, m := range messages {
			equal(c.t, "PUBCOMP's code", c.reply(mqttPubcomp, m.id).codes, "\x00")
		}
	}
}

// post publishes messages of one QoS, as many at a time as the broker allows.
func (c *mqttPeer) post(messages ...mqttPacket) {
	c.t.Helper()
	window := 1000
	if externalBroker() != "" {
		window = 20 // Mosquitto's limit, which it cannot announce in MQTT 3
	}
	for batch := range slices.Chunk(messages, window) {
		c.complete(c.start(batch...))
	}
}

func (c *mqttPeer) publish(qos byte, topic string, bodies ...string) {
	c.t.Helper()
	messages := make([]mqttPacket, len(bodies))
	for i, body := range bodies {
		messages[i] = mqttMessage(qos, topic, body)
	}
	c.post(messages...)
}

// acknowledge sends PUBACK, PUBREC or PUBCOMP, with a reason code if there is one.
func (c *mqttPeer) acknowledge(kind mqttKind, id int, code string) {
	c.t.Helper()
	if kind != mqttPubrec || code >= "\x80" {
		delete(c.unfinished, id)
	}
	c.write(mqttFrame(kind, short(id), code))
}

// record sends PUBREC and waits for the PUBREL.
func (c *mqttPeer) record(m mqttPacket) {
	c.t.Helper()
	c.acknowledge(mqttPubrec, m.id, "")
	equal(c.t, "PUBREL's code", c.reply(mqttPubrel, m.id).codes, "\x00")
}

// finish sees received messages to the end.
func (c *mqttPeer) finish(messages ...mqttPacket) {
	c.t.Helper()
	for _, m := range messages {
		switch m.qos {
		case 1:
			c.acknowledge(mqttPuback, m.id, "")
		case 2:
			c.record(m)
			c.acknowledge(mqttPubcomp, m.id, "")
		}
	}
}

// next returns a message, unacknowledged.
func (c *mqttPeer) next() mqttPacket {
	c.t.Helper()
	p := c.read()
	if p.kind != mqttPublish {
		c.t.Fatalf("got %v, want a PUBLISH", p)
	}
	return p
}

// expect returns the next messages, unacknowledged. They must be these in all but their packet ids.
func (c *mqttPeer) expect(want ...mqttPacket) []mqttPacket {
	c.t.Helper()
	got := make([]mqttPacket, len(want))
	for i := range want {
		got[i] = c.next()
		equal(c.t, "message", got[i].String(), want[i].String())
	}
	return got
}

// remaining sends itself a marker, and finishes and returns the messages that come before it.
// A crash may bring back the last PUBREL or marker of an earlier connection, which it passes over.
func (c *mqttPeer) remaining() (messages []mqttPacket) {
	c.t.Helper()
	if c.markerTopic == "" {
		c.markerTopic = unique()
		c.subscribe(1, c.markerTopic)
	}
	c.publish(1, c.markerTopic, marker)
	for {
		p := c.read()
		c.finish(p)
		switch {
		case p.kind == mqttPubrel:
			c.acknowledge(mqttPubcomp, p.id, "")
		case p.kind != mqttPublish:
			c.t.Fatalf("got %v, want a PUBLISH", p)
		case p.topic == c.markerTopic:
			return messages
		case p.body != marker:
			messages = append(messages, p)
		}
	}
}

// expectOnly finishes all remaining messages, which must be these in all but their packet ids.
func (c *mqttPeer) expectOnly(want ...mqttPacket) {
	c.t.Helper()
	equal(c.t, "messages", mqttDescribe(c.remaining()), mqttDescribe(want))
}

// expectUnordered is expectOnly for messages that have no order, such as retained ones.
func (c *mqttPeer) expectUnordered(want ...mqttPacket) {
	c.t.Helper()
	got := slices.Sorted(slices.Values(mqttDescribe(c.remaining())))
	equal(c.t, "messages", got, slices.Sorted(slices.Values(mqttDescribe(want))))
}

// expectBodies is expectOnly where nothing but the bodies matters.
func (c *mqttPeer) expectBodies(want ...string) {
	c.t.Helper()
	equal(c.t, "bodies", mqttBodies(c.remaining()), want)
}

// untilClosed returns what the broker sent before it closed the connection. A DISCONNECT or a
// refusing CONNACK must be the last of it: [MQTT-3.14.4-1] [MQTT-3.14.4-2] [MQTT-3.2.2-7]
// [MQTT-4.13.2-1] [MQTT311-3.2.2-5].
func (c *mqttPeer) untilClosed() (packets []mqttPacket) {
	c.t.Helper()
	for ended := c.connack.codes > "\x00"; ; {
		p, err := c.tryRead()
		if mqttHungUp(err) {
			return packets
		}
		check(c.t, err)
		if ended {
			c.t.Fatalf("got %v after the broker's last word", p)
		}
		packets, ended = append(packets, p), p.kind == mqttDisconnect || c.connack.codes > "\x00"
	}
}

// expectClosed requires that the broker sends nothing more but, in MQTT 5, one of these reason
// codes. Other brokers may give another code or none, since the specification mostly says SHOULD.
func (c *mqttPeer) expectClosed(codes string) {
	c.t.Helper()
	packets := c.untilClosed()
	if c.mqttVersion != mqtt5 || codes == "" {
		equal(c.t, "packets before the close", mqttDescribe(packets), nil)
	} else if externalBroker() == "" {
		if len(packets) != 1 || packets[0].id != 0 || !packets[0].failed() || strings.IndexByte(codes, packets[0].codes[0]) < 0 {
			c.t.Fatalf("closed after %v, want one of the codes % x", packets, codes)
		}
	}
}

// disconnect takes the fields of an MQTT 5 DISCONNECT, and returns once the broker has closed its side.
func (c *mqttPeer) disconnect(fields ...string) {
	c.t.Helper()
	c.write(mqttFrame(mqttDisconnect, fields...))
	c.untilClosed()
}

// vanish ends the connection with no DISCONNECT, and returns once the broker has noticed.
func (c *mqttPeer) vanish() {
	c.t.Helper()
	c.closeWrite()
	c.untilClosed()
}
