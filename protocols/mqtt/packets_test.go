package mqtt

import (
	"bytes"
	"strings"
)

// Statement numbers are those of 5.0 unless they say otherwise.

const (
	start31  = "\x00\x06MQIsdp\x03"
	start311 = "\x00\x04MQTT\x04"
	start5   = "\x00\x04MQTT\x05"
	user     = "\x26\x00\x01k\x00\x01v"
)

// block puts a length of one byte before its content, and packet a first byte before that.
func block(content string) string { return string([]byte{byte(len(content))}) + content }

func packet(first byte, body string) string { return string([]byte{first}) + block(body) }

func connect5(properties string) string {
	return packet(0x10, start5+"\x02\x00\x00"+block(properties)+"\x00\x00")
}

func will5(properties string) string {
	return packet(0x10, start5+"\x06\x00\x00\x00\x00\x00"+block(properties)+"\x00\x01t\x00\x00")
}

func publish5(properties string) string { return packet(0x30, "\x00\x01t"+block(properties)+"hi") }

// direction says which way a packet and its bytes must match.
type direction int

const (
	both direction = iota
	decodeOnly
	appendOnly
)

var validPackets = []struct {
	name    string
	version Version
	wire    string
	packet  any
	only    direction
}{
	{"CONNECT 3.1", 0, "\x10\x0f" + start31 + "\x02\x00\x3c\x00\x01c", Connect{Version: V31, ClientID: "c", CleanStart: true, KeepAlive: 60}, both},
	{"CONNECT 3.1.1", 0, "\x10\x0c" + start311 + "\x02\x00\x3c\x00\x00", Connect{Version: V311, CleanStart: true, KeepAlive: 60}, both},
	{"CONNECT 5", 0, connect5("\x11\x00\x00\x01\x02\x21\x00\x0a"), Connect{Version: V5, CleanStart: true, SessionExpiry: 258, ReceiveMaximum: 10}, both},
	{"full CONNECT 3.1.1", 0, "\x10\x1a" + start311 + "\xec\x01\x02\x00\x01c\x00\x01t\x00\x02\x00\xff\x00\x01u\x00\x01\xfe", Connect{
		Version: V311, ClientID: "c", KeepAlive: 258, Will: &Will{Topic: []byte("t"), Payload: []byte{0, 0xff}, QoS: 1, Retain: true},
		HasUsername: true, Username: "u", HasPassword: true, Password: "\xfe",
	}, decodeOnly},
	{"full CONNECT 5", 0, packet(0x10, start5+"\xd4\x00\x01"+
		block("\x27\x00\x01\x00\x00\x22\x00\x05\x17\x00\x19\x01\x15\x00\x01m\x16\x00\x01\xff"+user+user)+
		"\x00\x01c"+block("\x18\x00\x00\x00\x09"+user)+"\x00\x01#\x00\x01w\x00\x01u\x00\x01p"), Connect{
		Version: V5, ClientID: "c", KeepAlive: 1, HasUsername: true, Username: "u", HasPassword: true, Password: "p",
		Will:              &Will{Topic: []byte("#"), Payload: []byte("w"), QoS: 2, Properties: Properties("\x18\x00\x00\x00\x09" + user)},
		MaximumPacketSize: 65536, TopicAliasMaximum: 5, NoProblemInformation: true, AuthenticationMethod: "m", HasAuthenticationMethod: true,
	}, decodeOnly},
	{"empty authentication method", 0, connect5("\x15\x00\x00\x17\x01"), Connect{Version: V5, CleanStart: true, HasAuthenticationMethod: true}, decodeOnly},
	{"control character that reaches nobody", 0, connect5("\x26\x00\x01k\x00\x01\n"), Connect{Version: V5, CleanStart: true}, decodeOnly},
	{"password alone (3.1.2.9)", 0, packet(0x10, start5+"\x40\x00\x00\x00\x00\x00\x00\x01p"), Connect{Version: V5, HasPassword: true, Password: "p"}, both},
	{"bridge 3.1", 0, packet(0x10, "\x00\x06MQIsdp\x83\x00\x00\x00\x00\x00"), Connect{Version: V31, Bridge: true}, decodeOnly},
	{"bridge 3.1.1", 0, packet(0x10, "\x00\x04MQTT\x84\x00\x00\x00\x00\x00"), Connect{Version: V311, Bridge: true}, decodeOnly},
	{"3.1 ends before its user name", 0, packet(0x10, start31+"\xc0\x00\x00\x00\x00"), Connect{Version: V31}, decodeOnly},
	{"3.1 ends before its password", 0, packet(0x10, start31+"\xc0\x00\x00\x00\x00\x00\x01u"), Connect{Version: V31, HasUsername: true, Username: "u"}, decodeOnly},
	{"3.1 sets flags that mean nothing", 0, packet(0x10, start31+"\x29\x00\x00\x00\x00"), Connect{Version: V31}, decodeOnly},

	{"CONNACK 3.1.1", V311, "\x20\x02\x01\x00", Connack{SessionPresent: true}, both},
	{"CONNACK 3.1 has no flag", V31, "\x20\x02\x00\x00", Connack{SessionPresent: true}, appendOnly},
	{"CONNACK to an unknown level", 0, "\x20\x02\x00\x01", Connack{Reason: UnsupportedProtocolVersion}, both},
	{"CONNACK code 2", V31, "\x20\x02\x00\x02", Connack{Reason: ClientIdentifierNotValid}, both},
	{"CONNACK code 3", V311, "\x20\x02\x00\x03", Connack{Reason: ServerUnavailable}, both},
	{"CONNACK code 3 when stopping", V311, "\x20\x02\x00\x03", Connack{Reason: ServerShuttingDown, ReasonString: "x"}, appendOnly},
	{"CONNACK code 4", V311, "\x20\x02\x00\x04", Connack{Reason: BadUserNameOrPassword}, both},
	{"CONNACK code 5", V311, "\x20\x02\x00\x05", Connack{Reason: NotAuthorized}, both},
	{"no CONNACK [MQTT-3.2.2-6 of 3.1.1]", V311, "", Connack{Reason: MalformedPacket}, appendOnly},
	{"CONNACK 5 calls nothing unavailable", V5, "\x20\x03\x01\x00\x00", Connack{SessionPresent: true}, both},
	{"CONNACK 5 refusal [MQTT-3.2.2-6]", V5, "\x20\x03\x00\x88\x00", Connack{SessionPresent: true, Reason: ServerShuttingDown}, appendOnly},
	{"CONNACK 5 with a foreign code [MQTT-3.2.2-8]", V5, "\x20\x03\x00\x80\x00", Connack{Reason: SessionTakenOver}, appendOnly},
	{"full CONNACK 5", V5, packet(0x20, "\x00\x00"+block("\x12\x00\x01c\x13\x00\x09\x1f\x00\x04a\ufffd\x22\x01\x00\x27\x00\x01\x00\x00")), Connack{
		AssignedClientID: "c", ServerKeepAlive: 9, TopicAliasMaximum: 256, MaximumPacketSize: 65536, ReasonString: "a\x00",
	}, appendOnly},

	{"PUBLISH QoS 0", V31, "\x30\x07\x00\x03a/bhi", &Publish{Topic: []byte("a/b"), Payload: []byte("hi")}, both},
	{"PUBLISH with every flag", V311, "\x3d\x06\x00\x02é\x01\x02", &Publish{Topic: []byte("é"), Payload: []byte{}, ID: 258, QoS: 2, Retain: true, Dup: true}, both},
	{"PUBLISH of 128 bytes", V311, "\x32\x80\x01\x00\x01t\x00\x01" + strings.Repeat("x", 123), &Publish{Topic: []byte("t"), Payload: bytes.Repeat([]byte("x"), 123), ID: 1, QoS: 1}, both},
	{"PUBLISH with an unchecked topic", V311, "\x30\x05\x00\x03#\x00\xff", &Publish{Topic: []byte("#\x00\xff"), Payload: []byte{}}, both},
	{"PUBLISH 3.1.1 has no properties", V311, "\x30\x03\x00\x01t", &Publish{Topic: []byte("t"), Properties: Properties(user)}, appendOnly},
	{"PUBLISH 5", V5, "\x32\x08\x00\x01t\x00\x01\x00hi", &Publish{Topic: []byte("t"), Payload: []byte("hi"), ID: 1, QoS: 1}, both},
	{"PUBLISH 5 by alias", V5, "\x30\x06\x00\x00\x03\x23\x00\x01", &Publish{Topic: []byte{}, Payload: []byte{}, Properties: Properties("\x23\x00\x01")}, both},
	{"PUBLISH 5 with repeats [MQTT-3.3.4-4]", V5, publish5("\x0b\x01" + user + "\x0b\x80\x01" + user + "\x09\x00\x02\x00\xff"), &Publish{
		Topic: []byte("t"), Payload: []byte("hi"), Properties: Properties("\x0b\x01" + user + "\x0b\x80\x01" + user + "\x09\x00\x02\x00\xff"),
	}, both},

	{"PUBACK", V311, "\x40\x02\x01\x02", Ack{TypePuback, 258, Success}, both},
	{"PUBREC", V5, "\x50\x02\x01\x02", Ack{TypePubrec, 258, Success}, both},
	{"PUBREL", V31, "\x62\x02\x01\x02", Ack{TypePubrel, 258, Success}, both},
	{"PUBREL resent in 3.1", V31, "\x6a\x02\x01\x02", Ack{TypePubrel, 258, Success}, decodeOnly},
	{"PUBCOMP with a reason", V5, "\x70\x03\x01\x02\x92", Ack{TypePubcomp, 258, PacketIdentifierNotFound}, both},
	{"PUBACK 3.1.1 has no reason", V311, "\x40\x02\x00\x01", Ack{TypePuback, 1, NoMatchingSubscribers}, appendOnly},
	{"PUBACK with a foreign code [MQTT-3.4.2-1]", V5, "\x40\x03\x00\x01\x80", Ack{TypePuback, 1, PacketTooLarge}, appendOnly},
	{"PUBACK with properties", V5, packet(0x40, "\x00\x01\x97"+block("\x1f\x00\x01x"+user)), Ack{TypePuback, 1, QuotaExceeded}, decodeOnly},

	{"SUBSCRIBE", V311, "\x82\x0c\x00\x07\x00\x03a/+\x01\x00\x01#\x02", Subscribe{7, 0, []Subscription{{Filter: "a/+", QoS: 1}, {Filter: "#", QoS: 2}}}, both},
	{"SUBSCRIBE resent in 3.1", V31, "\x8a\x06\x00\x07\x00\x01a\x00", Subscribe{7, 0, []Subscription{{Filter: "a"}}}, decodeOnly},
	{"SUBSCRIBE 5, syntax unchecked", V5, packet(0x82, "\x00\x07\x05\x0b\xff\xff\xff\x7f\x00\x02a#\x26\x00\x00\x19"), Subscribe{
		7, maxVarint, []Subscription{{"a#", 2, true, false, 2}, {"", 1, false, true, 1}},
	}, both},
	{"SUBACK", V311, "\x90\x04\x00\x07\x01\x80", Suback{7, []Reason{1, UnspecifiedError}}, both},
	{"SUBACK 3.1.1 has one failure", V311, "\x90\x04\x00\x07\x02\x80", Suback{7, []Reason{2, TopicFilterInvalid}}, appendOnly},
	{"SUBACK 5", V5, "\x90\x05\x00\x07\x00\x02\x8f", Suback{7, []Reason{2, TopicFilterInvalid}}, both},
	{"UNSUBSCRIBE", V311, "\xa2\x08\x00\x07\x00\x01a\x00\x01#", Unsubscribe{7, []string{"a", "#"}}, decodeOnly},
	{"UNSUBSCRIBE resent in 3.1", V31, "\xaa\x05\x00\x07\x00\x01a", Unsubscribe{7, []string{"a"}}, decodeOnly},
	{"UNSUBSCRIBE 5", V5, packet(0xa2, "\x00\x07"+block(user)+"\x00\x01a\x00\x00"), Unsubscribe{7, []string{"a", ""}}, decodeOnly},
	{"UNSUBACK", V311, "\xb0\x02\x00\x07", Unsuback{7, []Reason{NoSubscriptionExisted}}, appendOnly},
	{"UNSUBACK 5", V5, "\xb0\x05\x00\x07\x00\x00\x11", Unsuback{7, []Reason{Success, NoSubscriptionExisted}}, appendOnly},

	{"PINGREQ", V5, "\xc0\x00", Pingreq{}, both},
	{"PINGRESP", V31, "\xd0\x00", Pingresp{}, both},
	{"DISCONNECT", V311, "\xe0\x00", Disconnect{}, both},
	{"DISCONNECT 5", V5, "\xe0\x00", Disconnect{}, both},
	{"DISCONNECT with a reason", V5, "\xe0\x02\x8e\x00", Disconnect{Reason: SessionTakenOver}, both},
	{"DISCONNECT with a foreign code [MQTT-3.14.2-1]", V5, "\xe0\x02\x80\x00", Disconnect{Reason: ServerUnavailable}, appendOnly},
	{"full DISCONNECT", V5, "\xe0\x0b\x00\x09\x11\x00\x00\x00\x00\x1f\x00\x01x", Disconnect{HasSessionExpiry: true, ReasonString: "x"}, both},

	{"mochi refuses an empty will payload", 0, will5(""), Connect{Version: V5, CleanStart: true, Will: &Will{Topic: []byte("t"), Payload: []byte{}}}, decodeOnly},
	{"mochi refuses an empty password", 0, packet(0x10, start311+"\xc0\x00\x00\x00\x00\x00\x00\x00\x00"), Connect{Version: V311, HasUsername: true, HasPassword: true}, both},
	{"mochi loses a lone reason code", V5, "\xe0\x01\x04", Disconnect{Reason: DisconnectWithWill}, decodeOnly},
	{"mochi refuses an empty AUTH", V5, "\xf0\x00", TypeAuth, decodeOnly},
	{"mochi leaves out response information", V5, publish5("\x08\x00\x01r\x09\x00\x00" + user), &Publish{
		Topic: []byte("t"), Payload: []byte("hi"), Properties: Properties("\x08\x00\x01r\x09\x00\x00" + user),
	}, both},
}

type invalidPacket struct {
	version Version
	wire    string
	reason  Reason
	cause   string
}

// mochiFaults are the packets that mochi alone would accept or panic on.
var mochiFaults = []invalidPacket{
	{V5, "\x82\x06\x00\x01\x00\x00\x01a", MalformedPacket, "no options"},
	{V5, "\x82\x07\x00\x01\x00\x00\x01a\x40", MalformedPacket, "reserved option"}, // [MQTT-3.8.3-5]
	{V5, "\x82\x07\x00\x01\x00\x00\x01a\x30", ProtocolError, "retain handling is 3"},
	{V5, "\x82\x0b\x00\x01\x04\x0b\x01\x0b\x02\x00\x01a\x00", ProtocolError, "Identifier is repeated"},
	{V5, "\x82\x09\x00\x01\x02\x0b\x00\x00\x01a\x00", ProtocolError, "Identifier is 0"},
	{V5, "\x82\x0a\x00\x01\x03\x0b\x81\x00\x00\x01a\x00", MalformedPacket, "badly encoded"}, // [MQTT-1.5.5-1]
	{V5, "\x82\x0b\x00\x01\x80\x80\x80\x80\x00\x00\x01a\x00", MalformedPacket, "property length"},
	{0, connect5("\x21\x00\x01\x21\x00\x01"), ProtocolError, "Receive Maximum is repeated"},
	{0, connect5("\x11\x00\x00"), MalformedPacket, "cut short"},
	{0, will5("\x18\x00\x00\x00\x01\x18\x00\x00\x00\x01"), ProtocolError, "Delay Interval is repeated"},
	{0, will5("\x02\x00"), MalformedPacket, "cut short"},
	{0, packet(0x10, start311+"\x08\x00\x00\x00\x00"), ProtocolError, "without a will"}, // [MQTT-3.1.2-11]
	{0, packet(0x10, start311+"\x02\x00\x00\x00\x00xx"), MalformedPacket, "2 bytes follow"},
	{0, packet(0x10, start5+"\x02\x00\x00"+block(user)+"\x00\x00x"), MalformedPacket, "1 bytes follow"},
	{0, packet(0x10, start311+"\x80\x00\x00\x00\x00\x00\x01\xff"), MalformedPacket, "user name is not UTF-8"}, // [MQTT-3.1.3-12]
	{V311, "\x30\x80\x80\x80\x80\x00", MalformedPacket, "four bytes"},
}

var invalidPackets = []invalidPacket{
	{V5, "\x00", MalformedPacket, "type 0 is reserved"},
	{V311, "\xf0", MalformedPacket, "type 15 is reserved"},
	{0, "\x11", MalformedPacket, "reserved flags"},    // [MQTT-2.1.3-1]
	{V311, "\x6a", MalformedPacket, "reserved flags"}, // [MQTT-3.6.1-1]
	{V5, "\x8a", MalformedPacket, "reserved flags"},   // [MQTT-3.8.1-1]
	{V31, "\x48", MalformedPacket, "reserved flags"},
	{V5, "\xc0\x80\x00", MalformedPacket, "padded"}, // [MQTT-1.5.5-1]
	{V5, "\xc0\x01", MalformedPacket, "length is 1, not 0"},
	{V311, "\x40\x03", MalformedPacket, "length is 3, not 2"},
	{V311, "\xe0\x01", MalformedPacket, "length is 1, not 0"},
	{V311, "\x30\xff\xff\xff\x7f", PacketTooLarge, "268435460 bytes"},
	{V311, "\x82\x81\x80\x20", PacketTooLarge, "limit of 524288"},

	{0, "\x10\x00", MalformedPacket, "protocol name"},
	{0, "\x10\x07\x00\x04HTTP\x04", MalformedPacket, `"HTTP"`},
	{0, "\x10\x07\x00\x04HTTP\x05", UnsupportedProtocolVersion, `"HTTP"`},  // [MQTT-3.1.2-1]
	{0, "\x10\x07\x00\x04MQTT\x06", UnsupportedProtocolVersion, "level 6"}, // [MQTT-3.1.2-2]
	{0, "\x10\x07\x00\x04MQTT\x85", UnsupportedProtocolVersion, "level 133"},
	{0, "\x10\x07\x00\x04MQTT\x03", UnsupportedProtocolVersion, "level 3"},
	{0, "\x10\x07" + start311, MalformedPacket, "flags"},
	{0, "\x10\x07" + start5, MalformedPacket, "property length"},
	{0, packet(0x10, start311+"\x03\x00\x00\x00\x00"), MalformedPacket, "reserved flag"},                  // [MQTT-3.1.2-3]
	{0, packet(0x10, start311+"\x20\x00\x00\x00\x00"), ProtocolError, "without a will"},                   // [MQTT-3.1.2-13]
	{0, packet(0x10, start311+"\x1c\x00\x00\x00\x00\x00\x01t\x00\x00"), MalformedPacket, "will QoS is 3"}, // [MQTT-3.1.2-12]
	{0, packet(0x10, start311+"\x04\x00\x00\x00\x00\x00\x01\xff\x00\x00"), MalformedPacket, "will topic"}, // [MQTT-3.1.3-11]
	{0, packet(0x10, start311+"\x40\x00\x00\x00\x00\x00\x00"), ProtocolError, "no user name"},             // [MQTT-3.1.2-22] of 3.1.1
	{0, packet(0x10, start311+"\x80\x00\x00\x00\x00"), MalformedPacket, "username flag"},                  // [MQTT-3.1.2-17]
	{0, packet(0x10, start311+"\x02\x00\x00\x00\x01\x00"), MalformedPacket, "client identifier"},          // [MQTT-3.1.3-4]
	{0, packet(0x10, start31+"\xc0\x00\x00\x00\x00\x00\x01u\x00\x02p"), MalformedPacket, "3 bytes follow"},
	{0, packet(0x10, start5+"\x04\x00\x00\x00\x00\x00"), MalformedPacket, "property length"}, // [MQTT-3.1.2-9]
	{0, connect5("\x21\x00\x00"), ProtocolError, "Receive Maximum is 0"},
	{0, connect5("\x27\x00\x00\x00\x00"), ProtocolError, "Maximum Packet Size is 0"},
	{0, connect5("\x17\x02"), ProtocolError, "Problem Information is 2"},
	{0, connect5("\x16\x00\x00"), ProtocolError, "has no Authentication Method"},
	{0, connect5("\x18\x00\x00\x00\x00"), MalformedPacket, "not allowed"},
	{0, connect5("\x26\x00\x01\x00\x00\x00"), MalformedPacket, "NUL"}, // [MQTT-1.5.4-2]
	{0, will5("\x23\x00\x01"), MalformedPacket, "not allowed"},
	{0, will5("\x03\x00\x01\n"), MalformedPacket, "control character"},
	{0, will5("\x08\x00\x01+"), ProtocolError, "wildcard"},

	{V311, "\x20\x02\x02\x00", MalformedPacket, "reserved"}, // [MQTT-3.2.2-1]
	{V311, "\x20\x02\x00\x06", ProtocolError, "return code 6"},
	{V311, "\x20\x02\x01\x05", ProtocolError, "session present"}, // [MQTT-3.2.2-6]
	{V5, "\x20\x03\x00\x01\x00", ProtocolError, "0x01"},          // [MQTT-3.2.2-8]
	{V5, "\x20\x04\x00\x00\x00x", MalformedPacket, "1 bytes follow"},

	{V311, "\x30\x03\x00\x02t", MalformedPacket, "past the end"},
	{V311, "\x32\x04\x00\x01t\x01", MalformedPacket, "identifier is missing"},
	{V311, "\x32\x05\x00\x01t\x00\x00", ProtocolError, "identifier is zero"}, // [MQTT-2.2.1-3]
	{V311, "\x36\x05\x00\x01t\x00\x01", MalformedPacket, "QoS is 3"},         // [MQTT-3.3.1-4]
	{V311, "\x38\x03\x00\x01t", ProtocolError, "DUP"},                        // [MQTT-3.3.1-2]
	{V5, "\x30\x03\x00\x01t", MalformedPacket, "property length"},            // [MQTT-2.2.2-1]
	{V5, "\x30\x05\x00\x01t\x02\x01", MalformedPacket, "properties run past"},
	{V5, publish5("\x03\x00\x02"), MalformedPacket, "cut short"},
	{V5, publish5("\x26\x00\x01k"), MalformedPacket, "cut short"},
	{V5, publish5("\x7f"), MalformedPacket, "property 0x7F is not allowed"},
	{V5, publish5("\x01\x01\x01\x01"), ProtocolError, "repeated"},
	{V5, publish5("\x01\x02"), ProtocolError, "Indicator is 2"},
	{V5, publish5("\x23\x00\x00"), TopicAliasInvalid, "is 0"}, // [MQTT-3.3.2-8]
	{V5, publish5("\x08\x00\x00"), ProtocolError, "empty"},
	{V5, publish5("\x08\x00\x03a/#"), ProtocolError, "wildcard"},             // [MQTT-3.3.2-14]
	{V5, publish5("\x03\x00\x03\xed\xa0\x80"), MalformedPacket, "not UTF-8"}, // [MQTT-1.5.4-1]
	{V5, publish5("\x26\x00\x02\u0085\x00\x00"), MalformedPacket, "control character"},
	{V5, publish5("\x26\x00\x00\x00\x03\uffff"), MalformedPacket, "non-character"},

	{V311, "\x40\x02\x00\x00", ProtocolError, "identifier is zero"},
	{V5, "\x40\x01\x00", MalformedPacket, "identifier is missing"},
	{V5, "\x40\x03\x00\x01\x92", ProtocolError, "0x92"}, // [MQTT-3.4.2-1]
	{V5, "\x62\x03\x00\x01\x80", ProtocolError, "0x80"}, // [MQTT-3.6.2-1]
	{V5, "\x50\x06\x00\x01\x00\x02\x01\x00", MalformedPacket, "not allowed"},
	{V5, "\x70\x05\x00\x01\x00\x00x", MalformedPacket, "1 bytes follow"},
	{V5, "\xe0\x01\x01", ProtocolError, "0x01"}, // [MQTT-3.14.2-1]
	{V5, "\xe0\x02\x00\x01", MalformedPacket, "past the end"},

	{V311, "\x82\x02\x00\x01", ProtocolError, "payload is empty"}, // [MQTT-3.8.3-2]
	{V5, "\x82\x03\x00\x01\x00", ProtocolError, "payload is empty"},
	{V311, "\x82\x06\x00\x00\x00\x01a\x00", ProtocolError, "identifier is zero"},
	{V311, "\x82\x06\x00\x01\x00\x01a\x04", MalformedPacket, "reserved option"}, // [MQTT-3-8.3-4] of 3.1.1
	{V5, "\x82\x07\x00\x01\x00\x00\x01a\x03", ProtocolError, "QoS is 3"},
	{V5, "\x82\x07\x00\x01\x00\x00\x01\x00\x00", MalformedPacket, "topic"}, // [MQTT-3.8.3-1]
	{V311, "\x90\x03\x00\x01\x8f", ProtocolError, "0x8F"},
	{V311, "\x90\x02\x00\x01", ProtocolError, "payload is empty"},
	{V311, "\x90\x03\x00\x01\x03", ProtocolError, "0x03"},         // [MQTT-3.9.3-2]
	{V311, "\xa2\x02\x00\x01", ProtocolError, "payload is empty"}, // [MQTT-3.10.3-2]
	{V311, "\xa2\x06\x00\x01\x00\x01ax", MalformedPacket, "topic"},
	{V5, "\xa2\x06\x00\x01\x00\x00\x01\xff", MalformedPacket, "utf-8"}, // [MQTT-3.10.3-1]
	{V5, "\xa2\x08\x00\x01\x02\x0b\x01\x00\x01a", MalformedPacket, "not allowed"},
}
