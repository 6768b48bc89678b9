package conformance

import (
	"strings"
	"testing"
)

// The reason codes of MQTT 5 for packets that end a connection.
const (
	mqttMalformed     = "\x81"
	mqttProtocolError = "\x82"
	mqttBadTopic      = "\x90"
	// mqttEither is for rules whose breach the specification does not class.
	mqttEither = mqttMalformed + mqttProtocolError
)

// mqttOffence is a packet that must end its connection.
type mqttOffence struct {
	name, data string
	codes      string // of which MQTT 5 gets one
	only       mqttVersion
	own        bool // Mosquitto lets it pass
}

// mqttEachOffence covers [MQTT-4.13.1-1] [MQTT311-4.8.0-1].
func mqttEachOffence(t *testing.T, offences func(v mqttVersion) []mqttOffence, connect func(b mqttBench) *mqttPeer) {
	t.Parallel()
	for _, version := range []mqttVersion{mqtt311, mqtt5} {
		for _, offence := range offences(version) {
			if offence.only != 0 && offence.only != version {
				continue
			}
			t.Run(offence.name+"/"+version.String(), func(t *testing.T) {
				if offence.own {
					warrenOnly(t)
				}
				c := connect(mqttShared(t, version))
				c.offer(offence.data)
				c.expectClosed(offence.codes)
			})
		}
	}
}

// [MQTT-3.1.4-1] [MQTT311-3.1.4-1]. MQTT 3 has no code for these, so it gets no CONNACK: [MQTT311-3.2.2-6].
func TestMQTTMalformedConnects(t *testing.T) {
	mqttEachOffence(t, mqttConnectOffences, func(b mqttBench) *mqttPeer { return b.over(b.dial("mqtt"), mqttLogin{}) })
}

func mqttConnectOffences(v mqttVersion) []mqttOffence {
	id, guest := mqttString(unique()), mqttString("guest")
	connect := func(flags byte, payload string) string {
		return v.connectFields(flags, short(0), v.properties(), payload)
	}
	asking := func(properties ...string) string {
		return v.connectPacket(mqttLogin{id: unique(), properties: properties})
	}
	will := func(qos byte, topic string, properties ...string) string {
		return v.connectPacket(mqttLogin{id: unique(), will: mqttMessage(qos, topic, "m", properties...)})
	}
	return []mqttOffence{
		{name: "PINGREQ first [MQTT-3.1.0-1] [MQTT311-3.1.0-1]", data: mqttPingreq},
		{name: "protocol name [MQTT-3.1.2-1] [MQTT311-3.1.2-1]", data: strings.Replace(connect(2, id), "MQTT", "MQTX", 1), codes: "\x84"},
		{name: "reserved flag [MQTT-3.1.2-3] [MQTT311-3.1.2-3]", data: connect(3, id), codes: mqttMalformed},
		{name: "no will after its flag [MQTT-3.1.2-9] [MQTT311-3.1.2-9]", data: connect(0x06, id), codes: mqttMalformed},
		{name: "will without its flag [MQTT311-3.1.2-11]", data: connect(2, id+v.properties()+guest+guest), codes: mqttMalformed},
		{name: "will QoS without a will [MQTT-3.1.2-11] [MQTT311-3.1.2-13]", data: connect(0x0a, id), codes: mqttEither},
		{name: "will QoS 3 [MQTT-3.1.2-12] [MQTT311-3.1.2-14]", data: will(3, "a"), codes: mqttMalformed},
		{name: "will retain without a will [MQTT-3.1.2-13] [MQTT311-3.1.2-15]", data: connect(0x22, id), codes: mqttEither},
		{name: "user without its flag [MQTT-3.1.2-16] [MQTT311-3.1.2-18]", data: connect(2, id+guest), codes: mqttMalformed},
		{name: "no user after its flag [MQTT-3.1.2-17] [MQTT311-3.1.2-19]", data: connect(0x82, id), codes: mqttMalformed},
		{name: "password without its flag [MQTT-3.1.2-18] [MQTT311-3.1.2-20]", data: connect(0x82, id+guest+guest), codes: mqttMalformed},
		{name: "no password after its flag [MQTT-3.1.2-19] [MQTT311-3.1.2-21]", data: connect(0xc2, id+guest), codes: mqttMalformed},
		{name: "password without a user [MQTT311-3.1.2-22]", data: connect(0x42, id+guest), only: mqtt311},
		{name: "no client id [MQTT-3.1.3-3] [MQTT311-3.1.3-3]", data: connect(2, ""), codes: mqttMalformed},
		{name: "client id not UTF-8 [MQTT-3.1.3-4] [MQTT311-3.1.3-4]", data: connect(2, mqttString("\xff")), codes: mqttMalformed},
		{name: "will topic not UTF-8 [MQTT-3.1.3-11] [MQTT311-3.1.3-10]", data: will(0, "\xff"), codes: mqttMalformed},
		{name: "user not UTF-8 [MQTT-3.1.3-12] [MQTT311-3.1.3-11]", data: connect(0x82, id+mqttString("\xff")), codes: mqttMalformed},
		{name: "wildcard in a will topic", data: will(0, "a/#"), codes: mqttBadTopic},
		{name: "empty will topic", data: will(0, ""), codes: mqttBadTopic},
		{name: "flags in the fixed header", data: "\x11" + connect(2, id)[1:], only: mqtt311},
		{name: "Receive Maximum 0", data: asking(mqttReceiveMaximum + short(0)), codes: mqttProtocolError, only: mqtt5},
		{name: "Maximum Packet Size 0", data: asking(mqttMaximumPacketSize + long(0)), codes: mqttProtocolError, only: mqtt5},
		{name: "Request Problem Information 2", data: asking(mqttRequestProblems + "\x02"), codes: mqttProtocolError, only: mqtt5},
		{name: "Request Response Information 2", data: asking(mqttRequestResponse + "\x02"), codes: mqttProtocolError, only: mqtt5},
		{name: "Authentication Data alone", data: asking("\x16" + guest), codes: mqttProtocolError, only: mqtt5, own: true},
		{name: "a property twice", data: asking(mqttSessionExpiry+long(0), mqttSessionExpiry+long(0)), codes: mqttProtocolError, only: mqtt5},
		{name: "a property of PUBLISH", data: asking(mqttTopicAlias + short(1)), codes: mqttMalformed, only: mqtt5},
		{name: "a will's property twice", data: will(0, "a", mqttWillDelay+long(1), mqttWillDelay+long(1)), codes: mqttProtocolError, only: mqtt5},
		{name: "Topic Alias in a will", data: will(0, "a", mqttTopicAlias+short(1)), codes: mqttMalformed, only: mqtt5},
	}
}

func TestMQTTMalformedPublishes(t *testing.T) {
	mqttEachOffence(t, mqttPublishOffences, func(b mqttBench) *mqttPeer { return b.client() })
}

func mqttPublishOffences(v mqttVersion) []mqttOffence {
	root := unique()
	to := func(topic string) string { return v.publishPacket(mqttMessage(0, topic, "m")) }
	with := func(properties ...string) string { return v.publishPacket(mqttMessage(0, root, "m", properties...)) }
	offences := []mqttOffence{
		{name: "not UTF-8 [MQTT-3.3.2-1] [MQTT311-3.3.2-1]", data: to("a\xff"), codes: mqttMalformed},
		{name: "surrogate [MQTT-1.5.4-1] [MQTT311-1.5.3-1]", data: to("a\xed\xa0\x80"), codes: mqttMalformed},
		{name: "overlong UTF-8", data: to("a\xc0\xaf"), codes: mqttMalformed},
		{name: "NUL [MQTT-1.5.4-2] [MQTT-4.7.3-2] [MQTT311-1.5.3-2] [MQTT311-4.7.3-2]", data: to("a\x00"), codes: mqttMalformed},
		{name: "control character", data: to("a\x01"), codes: mqttMalformed + mqttBadTopic},
		{name: "non-character", data: to("a\uffff"), codes: mqttMalformed + mqttBadTopic},
		{name: "# in a topic [MQTT-3.3.2-2] [MQTT311-3.3.2-2]", data: to(root + "/#"), codes: mqttBadTopic},
		{name: "+ in a topic [MQTT-4.7.0-1] [MQTT311-4.7.1-1]", data: to(root + "+a"), codes: mqttBadTopic},
		{name: "empty topic [MQTT-4.7.3-1] [MQTT311-4.7.3-1]", data: to(""), codes: mqttProtocolError},
		{name: "QoS 3 [MQTT-3.3.1-4] [MQTT311-3.3.1-4]", data: v.publishPacket(mqttMessage(3, root, "m").withID(1)), codes: mqttMalformed},
		{name: "DUP at QoS 0 [MQTT-3.3.1-2] [MQTT311-3.3.1-2]", data: v.publishPacket(mqttMessage(0, root, "m").resent()), codes: mqttEither},
		{name: "packet id 0 [MQTT-2.2.1-3] [MQTT311-2.3.1-1]", data: v.publishPacket(mqttMessage(1, root, "m")), codes: mqttEither},
		{name: "topic past its packet", data: "\x30\x03\x00\x09a", codes: mqttMalformed},
		{name: "256 MiB [MQTT-3.2.2-15]", data: "\x30\xff\xff\xff\x7f", codes: "\x95", own: true},
	}
	if v != mqtt5 {
		return offences
	}
	return append(offences, []mqttOffence{
		{name: "no property length [MQTT-2.2.2-1]", data: mqtt311.publishPacket(mqttMessage(0, root, "")), codes: mqttMalformed},
		{name: "padded property length [MQTT-1.5.5-1]", data: mqttFrame(mqttPublish, mqttString(root), "\x80\x00"), codes: mqttMalformed},
		{name: "property past its block", data: mqttFrame(mqttPublish, mqttString(root), "\x02", mqttMessageExpiry, long(1)), codes: mqttMalformed},
		{name: "unknown property", data: with("\x7f\x00"), codes: mqttMalformed},
		{name: "a property of CONNECT", data: with(mqttSessionExpiry + long(1)), codes: mqttMalformed},
		{name: "a property twice", data: with(mqttContentType+mqttString("a"), mqttContentType+mqttString("a")), codes: mqttProtocolError},
		{name: "Payload Format Indicator 2", data: with(mqttPayloadFormat + "\x02"), codes: mqttEither},
		{name: "User Property name not UTF-8 [MQTT-1.5.7-1]", data: with(mqttPair("\xff", "a")), codes: mqttMalformed},
		{name: "User Property value with NUL [MQTT-1.5.7-1]", data: with(mqttPair("a", "\x00")), codes: mqttMalformed},
		{name: "User Property with a control character", data: with(mqttPair("a", "\x01")), codes: mqttMalformed},
		{name: "Response Topic not UTF-8 [MQTT-3.3.2-13]", data: with(mqttResponseTopic + mqttString("\xff")), codes: mqttMalformed},
		{name: "wildcard in a Response Topic [MQTT-3.3.2-14]", data: with(mqttResponseTopic + mqttString("a/#")), codes: mqttProtocolError + mqttBadTopic},
		{name: "Content Type not UTF-8 [MQTT-3.3.2-19]", data: with(mqttContentType + mqttString("\xff")), codes: mqttMalformed},
		{name: "Topic Alias 0 [MQTT-3.3.2-8]", data: with(mqttTopicAlias + short(0)), codes: "\x94"},
		{name: "Topic Alias 257 [MQTT-3.2.2-17] [MQTT-3.3.2-9]", data: with(mqttTopicAlias + short(257)), codes: "\x94"},
		{name: "Subscription Identifier [MQTT-3.3.4-6]", data: with(mqttSubscriptionID + "\x01"), codes: mqttProtocolError, own: true},
	}...)
}

func TestMQTTMalformedPackets(t *testing.T) {
	mqttEachOffence(t, mqttOtherOffences, func(b mqttBench) *mqttPeer { return b.client() })
}

func mqttOtherOffences(v mqttVersion) []mqttOffence {
	root := unique()
	subscribe := func(options byte, filter string, properties ...string) string {
		return v.subscribePacket(1, mqttFilter(options, filter), properties...)
	}
	return []mqttOffence{
		{name: "second CONNECT [MQTT-3.1.0-2] [MQTT311-3.1.0-2]", data: v.connectPacket(mqttLogin{id: root}), codes: mqttProtocolError},
		{name: "packet type 0", data: "\x00\x00", codes: mqttEither},
		{name: "CONNACK", data: mqttFrame(mqttConnack, "\x00\x00", v.properties()), codes: mqttEither},
		{name: "SUBACK", data: mqttFrame(mqttSuback, short(1), v.properties(), "\x00"), codes: mqttEither},
		{name: "AUTH [MQTT-4.12.0-7]", data: "\xf0\x00", codes: mqttProtocolError},
		{name: "AUTH's flags [MQTT-3.15.1-1]", data: "\xf1\x00", codes: mqttMalformed},
		{name: "five length bytes", data: "\x30\x80\x80\x80\x80\x01", codes: mqttMalformed},
		{name: "padded length [MQTT-1.5.5-1]", data: "\xc0\x80\x00", codes: mqttMalformed, only: mqtt5, own: true},
		{name: "PINGREQ's flags [MQTT-2.1.3-1] [MQTT311-2.2.2-2]", data: "\xc1\x00", codes: mqttMalformed},
		{name: "PINGREQ with a body", data: "\xc0\x01\x00", codes: mqttMalformed},
		{name: "PUBACK's flags", data: "\x42\x02\x00\x01", codes: mqttMalformed},
		{name: "PUBACK cut short", data: "\x40\x01\x01", codes: mqttMalformed},
		{name: "PUBACK's code [MQTT-3.4.2-1]", data: "\x40\x03\x00\x01\x05", codes: mqttEither, only: mqtt5},
		{name: "PUBREL's flags [MQTT-3.6.1-1] [MQTT311-3.6.1-1]", data: "\x60\x02\x00\x01", codes: mqttMalformed},
		{name: "SUBSCRIBE's flags [MQTT-3.8.1-1] [MQTT311-3.8.1-1]", data: "\x80" + subscribe(0, root)[1:], codes: mqttMalformed},
		{name: "SUBSCRIBE with id 0 [MQTT-2.2.1-3] [MQTT311-2.3.1-1]", data: v.subscribePacket(0, mqttFilter(0, root)), codes: mqttEither},
		{name: "filter not UTF-8 [MQTT-3.8.3-1] [MQTT311-3.8.3-1]", data: subscribe(0, "\xff"), codes: mqttMalformed},
		{name: "NUL in a filter [MQTT-4.7.3-2] [MQTT311-4.7.3-2]", data: subscribe(0, "a\x00"), codes: mqttMalformed},
		{name: "SUBSCRIBE without filters [MQTT-3.8.3-2] [MQTT311-3.8.3-3]", data: v.subscribePacket(1, ""), codes: mqttProtocolError},
		{name: "filter without options", data: v.subscribePacket(1, mqttString(root)), codes: mqttMalformed},
		{name: "reserved options [MQTT-3.8.3-5] [MQTT311-3.8.3-4]", data: subscribe(0x40, root), codes: mqttMalformed},
		{name: "options of MQTT 5 [MQTT311-3.8.3-4]", data: subscribe(mqttNoLocal, root), only: mqtt311},
		{name: "requested QoS 3 [MQTT311-3.8.3-4]", data: subscribe(3, root), codes: mqttEither},
		{name: "Retain Handling 3", data: subscribe(0x30, root), codes: mqttProtocolError, only: mqtt5},
		{name: "No Local in a share [MQTT-3.8.3-4]", data: subscribe(mqttNoLocal, "$share/g/"+root), codes: mqttProtocolError, only: mqtt5},
		{name: "Subscription Identifier 0", data: subscribe(0, root, mqttSubscriptionID+"\x00"), codes: mqttProtocolError, only: mqtt5},
		{name: "two Subscription Identifiers", data: subscribe(0, root, mqttSubscriptionID+"\x01", mqttSubscriptionID+"\x02"), codes: mqttProtocolError, only: mqtt5},
		{name: "SUBSCRIBE past 512 KiB", data: "\x82" + mqttVarint(512<<10+1), codes: "\x95", own: true},
		{name: "UNSUBSCRIBE's flags [MQTT-3.10.1-1] [MQTT311-3.10.1-1]", data: "\xa0" + v.unsubscribePacket(1, root)[1:], codes: mqttMalformed},
		{name: "UNSUBSCRIBE with id 0", data: v.unsubscribePacket(0, root), codes: mqttEither},
		{name: "UNSUBSCRIBE not UTF-8 [MQTT-3.10.3-1] [MQTT311-3.10.3-1]", data: v.unsubscribePacket(1, "\xff"), codes: mqttMalformed},
		{name: "UNSUBSCRIBE without filters [MQTT-3.10.3-2] [MQTT311-3.10.3-2]", data: v.unsubscribePacket(1), codes: mqttProtocolError},
		{name: "DISCONNECT's flags [MQTT-3.14.1-1] [MQTT311-3.14.1-1]", data: "\xe1\x00", codes: mqttMalformed},
		{name: "DISCONNECT that begins to store", data: mqttFrame(mqttDisconnect, "\x00", v.properties(mqttSessionExpiry+long(1))), codes: mqttProtocolError, only: mqtt5},
	}
}

// [MQTT-4.7.1-1] [MQTT-4.7.1-2] [MQTT-4.7.3-1] [MQTT-4.8.2-1] [MQTT-4.8.2-2] [MQTT311-4.7.1-2]
// [MQTT311-4.7.1-3] [MQTT311-4.7.3-1]. A server may also close the connection.
func TestMQTTInvalidFiltersAreNotGranted(t *testing.T) {
	b, root := mqttOwn(t, mqtt5), unique()
	filters := []string{"a/#/b", "a#", "#a", "a/##", "a+", "a/+b", "++", ""}
	shares := []string{"$share//a", "$share/g", "$share/g/", "$share/+/a", "$share/g#/a", "$share/g/a#"}
	c := b.client()
	for _, filter := range append(shares, filters...) {
		equal(t, "SUBACK for "+filter, c.request(mqttFilter(1, root)+mqttFilter(1, filter)+mqttFilter(2, root+"/a")), "\x01\x8f\x02")
		equal(t, "UNSUBACK for "+filter, c.unsubscribe(filter, root), "\x8f\x00")
	}
	b = b.speaking(mqtt311)
	for _, filter := range filters {
		for _, packet := range []string{b.subscribePacket(1, mqttFilter(0, filter)), b.unsubscribePacket(1, filter)} {
			c := b.client()
			c.write(packet)
			c.expectClosed("")
		}
	}
	equal(t, "SUBACK for an invalid share name", b.client().request(mqttFilter(1, "$share//a")+mqttFilter(1, root)), "\x80\x01")
}
