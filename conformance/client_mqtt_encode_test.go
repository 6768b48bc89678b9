package conformance

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// mqttVersion is the protocol level. Its methods encode packets, and refuse nothing.
type mqttVersion byte

const (
	mqtt31 mqttVersion = 3 + iota
	mqtt311
	mqtt5
)

func (v mqttVersion) String() string { return []string{"3.1", "3.1.1", "5"}[v-mqtt31] }

// mqttKind is a packet's first byte, without the flags of a PUBLISH.
type mqttKind byte

const (
	mqttPublish     mqttKind = 0x30
	mqttConnack     mqttKind = 0x20
	mqttPuback      mqttKind = 0x40
	mqttPubrec      mqttKind = 0x50
	mqttPubrel      mqttKind = 0x62
	mqttPubcomp     mqttKind = 0x70
	mqttSubscribe   mqttKind = 0x82
	mqttSuback      mqttKind = 0x90
	mqttUnsubscribe mqttKind = 0xa2
	mqttUnsuback    mqttKind = 0xb0
	mqttPingresp    mqttKind = 0xd0
	mqttDisconnect  mqttKind = 0xe0
)

const mqttPingreq = "\xc0\x00"

// Property identifiers. A property is its identifier followed by its encoded value.
const (
	mqttPayloadFormat     = "\x01"
	mqttMessageExpiry     = "\x02"
	mqttContentType       = "\x03"
	mqttResponseTopic     = "\x08"
	mqttCorrelationData   = "\x09"
	mqttSubscriptionID    = "\x0b"
	mqttSessionExpiry     = "\x11"
	mqttAssignedID        = "\x12"
	mqttServerKeepAlive   = "\x13"
	mqttAuthMethod        = "\x15"
	mqttRequestProblems   = "\x17"
	mqttWillDelay         = "\x18"
	mqttRequestResponse   = "\x19"
	mqttReasonString      = "\x1f"
	mqttReceiveMaximum    = "\x21"
	mqttTopicAliasMaximum = "\x22"
	mqttTopicAlias        = "\x23"
	mqttUserProperty      = "\x26"
	mqttMaximumPacketSize = "\x27"
)

// Subscription options, to add to a QoS.
const (
	mqttNoLocal           = 0x04
	mqttRetainAsPublished = 0x08
	mqttRetainedIfNew     = 0x10
	mqttRetainedNever     = 0x20
)

func mqttString(s string) string { return short(len(s)) + s }
func mqttVarint(n int) string    { return string(binary.AppendUvarint(nil, uint64(n))) }

func mqttPair(name, value string) string {
	return mqttUserProperty + mqttString(name) + mqttString(value)
}

func mqttFrame(first mqttKind, fields ...string) string {
	body := strings.Join(fields, "")
	return string([]byte{byte(first)}) + mqttVarint(len(body)) + body
}

// mqttPacket is a packet from the broker, or a message to publish.
type mqttPacket struct {
	kind        mqttKind
	id          int
	qos         byte
	dup, retain bool
	topic, body string
	present     bool
	codes       string // one for each filter in SUBACK and UNSUBACK, and otherwise one at most
	properties  []string
}

func mqttMessage(qos byte, topic, body string, properties ...string) mqttPacket {
	return mqttPacket{kind: mqttPublish, qos: qos, topic: topic, body: body, properties: properties}
}

func (p mqttPacket) retained() mqttPacket { p.retain = true; return p }
func (p mqttPacket) resent() mqttPacket   { p.dup = true; return p }
func (p mqttPacket) failed() bool         { return p.codes >= "\x80" }

func (p mqttPacket) withID(id int) mqttPacket { p.id = id; return p }

// String has all of a PUBLISH but its packet id. Only properties of one kind have an order, and
// subscription identifiers have none.
func (p mqttPacket) String() string {
	if p.kind != mqttPublish {
		return fmt.Sprintf("packet %#x, id %d, codes %x, properties %q", p.kind, p.id, p.codes, p.properties)
	}
	properties := slices.SortedStableFunc(slices.Values(p.properties), func(a, b string) int {
		if a[:1] == mqttUserProperty && b[:1] == mqttUserProperty {
			return 0
		}
		return strings.Compare(a, b)
	})
	return fmt.Sprintf("%s = %s, QoS %d, retain %t, dup %t, properties %q", p.topic, p.body, p.qos, p.retain, p.dup, properties)
}

// property returns an encoded value, or "" if there is none.
func (p mqttPacket) property(id string) string {
	for _, property := range p.properties {
		if value, found := strings.CutPrefix(property, id); found {
			return value
		}
	}
	return ""
}

// number returns the value of a property of one, two or four bytes.
func (p mqttPacket) number(id string, absent int) int {
	if value := p.property(id); value != "" {
		return mqttNumber(value)
	}
	return absent
}

func mqttNumber(bigEndian string) (n int) {
	for _, b := range []byte(bigEndian) {
		n = n<<8 | int(b)
	}
	return n
}

func (v mqttVersion) properties(properties ...string) string {
	if v != mqtt5 {
		return ""
	}
	all := strings.Join(properties, "")
	return mqttVarint(len(all)) + all
}

func mqttFlag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

// mqttLogin is a CONNECT. Its zero value has a clean start and no credentials.
type mqttLogin struct {
	id             string
	resume         bool
	keepAlive      int
	user, password string
	will           mqttPacket
	properties     []string
}

// mqttStored asks for a session that outlasts any test, unless a property says otherwise.
func mqttStored(id string, properties ...string) mqttLogin {
	if (mqttPacket{properties: properties}).property(mqttSessionExpiry) == "" {
		properties = append(properties, mqttSessionExpiry+long(600))
	}
	return mqttLogin{id: id, resume: true, properties: properties}
}

func (l mqttLogin) withWill(will mqttPacket) mqttLogin { l.will = will; return l }

func (v mqttVersion) connectPacket(l mqttLogin) string {
	flags, payload := mqttFlag(!l.resume, 0x02), mqttString(l.id)
	if l.will.kind != 0 {
		flags |= 0x04 | l.will.qos<<3 | mqttFlag(l.will.retain, 0x20)
		payload += v.properties(l.will.properties...) + mqttString(l.will.topic) + mqttString(l.will.body)
	}
	if l.user != "" {
		flags |= 0xc0
		payload += mqttString(l.user) + mqttString(l.password)
	}
	return v.connectFields(flags, short(l.keepAlive), v.properties(l.properties...), payload)
}

// connectFields takes the fields that follow the flags.
func (v mqttVersion) connectFields(flags byte, fields ...string) string {
	name := "MQTT"
	if v == mqtt31 {
		name = "MQIsdp"
	}
	return mqttFrame(0x10, mqttString(name), string([]byte{byte(v), flags}), strings.Join(fields, ""))
}

func (v mqttVersion) publishPacket(m mqttPacket) string {
	id := ""
	if m.qos > 0 {
		id = short(m.id)
	}
	flags := mqttFlag(m.dup, 0x08) | m.qos<<1 | mqttFlag(m.retain, 0x01)
	return mqttFrame(mqttPublish|mqttKind(flags), mqttString(m.topic), id, v.properties(m.properties...), m.body)
}

// mqttFilter is an entry of a SUBSCRIBE.
func mqttFilter(options byte, filter string) string {
	return mqttString(filter) + string([]byte{options})
}

func (v mqttVersion) subscribePacket(id int, filters string, properties ...string) string {
	return mqttFrame(mqttSubscribe, short(id), v.properties(properties...), filters)
}

func (v mqttVersion) unsubscribePacket(id int, filters ...string) string {
	var payload strings.Builder
	for _, filter := range filters {
		payload.WriteString(mqttString(filter))
	}
	return mqttFrame(mqttUnsubscribe, short(id), v.properties(), payload.String())
}
