package conformance

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// errMQTTViolation tells a broker that breaks a rule from one that has only gone away.
var errMQTTViolation = errors.New("the broker broke a rule of MQTT")

// mqttGrammar lists the packets that a server may send, each with the one value of its reserved
// flags, its reason codes in MQTT 5 and 3, and its properties.
//
// Flags: [MQTT-2.1.3-1] [MQTT311-2.2.2-1].
// Codes: [MQTT-3.2.2-8] [MQTT-3.4.2-1] [MQTT-3.5.2-1] [MQTT-3.6.2-1] [MQTT-3.7.2-1] [MQTT-3.9.3-2]
// [MQTT-3.11.3-2] [MQTT-3.14.2-1] [MQTT311-3.9.3-2].
// No AUTH and no Authentication Method: [MQTT-4.12.0-6]. No Response Information: [MQTT-3.1.2-28].
// No Session Expiry Interval in DISCONNECT: [MQTT-3.14.2-2].
var mqttGrammar = map[mqttKind]struct{ codes5, codes3, properties string }{
	mqttConnack: {
		"\x00\x80\x81\x82\x83\x84\x85\x86\x87\x88\x89\x8a\x8c\x90\x95\x97\x99\x9a\x9b\x9c\x9d\x9f",
		"\x00\x01\x02\x03\x04\x05", "\x11\x12\x13\x1c\x1f\x21\x22\x24\x25\x26\x27\x28\x29\x2a",
	},
	mqttPublish:  {"", "", "\x01\x02\x03\x08\x09\x0b\x23\x26"},
	mqttPuback:   {"\x00\x10\x80\x83\x87\x90\x91\x97\x99", "\x00", "\x1f\x26"},
	mqttPubrec:   {"\x00\x10\x80\x83\x87\x90\x91\x97\x99", "\x00", "\x1f\x26"},
	mqttPubrel:   {"\x00\x92", "\x00", "\x1f\x26"},
	mqttPubcomp:  {"\x00\x92", "\x00", "\x1f\x26"},
	mqttSuback:   {"\x00\x01\x02\x80\x83\x87\x8f\x91\x97\x9e\xa1\xa2", "\x00\x01\x02\x80", "\x1f\x26"},
	mqttUnsuback: {"\x00\x11\x80\x83\x87\x8f\x91", "", "\x1f\x26"},
	mqttPingresp: {},
	mqttDisconnect: {
		"\x00\x80\x81\x82\x83\x87\x89\x8b\x8d\x8e\x8f\x90\x93\x94\x95\x96\x97\x98\x99\x9a\x9b\x9c\x9d\x9e\x9f\xa0\xa1\xa2",
		"", "\x1c\x1f\x26",
	},
}

// mqttDecoder reads one packet, and keeps the first rule that it breaks.
type mqttDecoder struct {
	version mqttVersion
	rest    string
	err     error
}

func (d *mqttDecoder) require(holds bool, rule string) {
	if !holds && d.err == nil {
		d.err = fmt.Errorf("%w: %s", errMQTTViolation, rule)
	}
}

func (d *mqttDecoder) take(size int) string {
	d.require(size <= len(d.rest), "a field ends within its packet")
	size = min(size, len(d.rest))
	field := d.rest[:size]
	d.rest = d.rest[size:]
	return field
}

func (d *mqttDecoder) binary() string { return d.take(mqttNumber(d.take(2))) }

func (d *mqttDecoder) text() string {
	text := d.binary()
	d.require(utf8.ValidString(text) && !strings.Contains(text, "\x00"), "strings are UTF-8 without NUL")
	return text
}

func (d *mqttDecoder) varint() int {
	n, size := binary.Uvarint([]byte(d.rest[:min(4, len(d.rest))]))
	d.require(d.take(size) == mqttVarint(int(n)), "[MQTT-1.5.5-1] an integer has the fewest bytes")
	return int(n)
}

// properties requires a length even where there are none: [MQTT-2.2.2-1].
func (d *mqttDecoder) properties(kind mqttKind) (properties []string) {
	if d.version != mqtt5 {
		return nil
	}
	block := d.take(d.varint())
	after, seen := d.rest, ""
	for d.rest = block; d.rest != "" && d.err == nil; {
		start := d.rest
		id := d.take(1)
		d.require(strings.Contains(mqttGrammar[kind].properties, id), "a property belongs to its packet")
		d.require(!strings.Contains(seen, id) || id == mqttUserProperty || id == mqttSubscriptionID, "a property comes once")
		switch seen += id; id {
		case mqttMessageExpiry, mqttSessionExpiry, mqttMaximumPacketSize:
			d.take(4)
		case mqttServerKeepAlive, mqttReceiveMaximum, mqttTopicAliasMaximum, mqttTopicAlias:
			d.take(2)
		case mqttSubscriptionID:
			d.varint()
		case mqttCorrelationData:
			d.binary()
		case mqttUserProperty:
			d.text()
			d.text()
		case mqttContentType, mqttResponseTopic, mqttAssignedID, mqttReasonString, "\x1c":
			d.text()
		default:
			d.take(1)
		}
		properties = append(properties, start[:len(start)-len(d.rest)])
	}
	d.rest = after
	return properties
}

func (d *mqttDecoder) publish(flags byte) mqttPacket {
	p := mqttPacket{kind: mqttPublish, dup: flags&8 != 0, qos: flags >> 1 & 3, retain: flags&1 != 0, topic: d.text()}
	d.require(!strings.ContainsAny(p.topic, "+#"), "a topic has no wildcard")
	d.require(p.qos > 0 || !p.dup, "[MQTT-3.3.1-2] [MQTT-4.3.1-1] [MQTT311-3.3.1-2] [MQTT311-4.3.1-1] QoS 0 has no DUP")
	if p.qos > 0 { // An id at QoS 0 would spoil the body: [MQTT-2.2.1-2] [MQTT311-2.3.1-5].
		p.id = mqttNumber(d.take(2))
		d.require(p.id != 0 && p.qos < 3, "QoS is 1 or 2, with a packet id other than 0")
	}
	p.properties = d.properties(p.kind)
	p.body = d.take(len(d.rest))
	return p
}

func (d *mqttDecoder) reply(kind mqttKind) mqttPacket {
	p := mqttPacket{kind: kind}
	switch kind {
	case mqttConnack:
		flags := d.take(1)
		p.present, p.codes, p.properties = flags == "\x01", d.take(1), d.properties(kind)
		d.require(flags <= "\x01", "[MQTT-3.2.2-1] CONNACK's reserved flags are 0")
		d.require(!p.present || p.codes == "\x00", "[MQTT-3.2.2-6] [MQTT311-3.2.2-4] a refusal has no session")
	case mqttSuback, mqttUnsuback:
		p.id, p.properties = mqttNumber(d.take(2)), d.properties(kind)
		p.codes = d.take(len(d.rest))
	case mqttPuback, mqttPubrec, mqttPubrel, mqttPubcomp:
		p.id = mqttNumber(d.take(2))
		fallthrough
	case mqttDisconnect:
		if p.codes = "\x00"; d.version == mqtt5 && d.rest != "" {
			if p.codes = d.take(1); d.rest != "" {
				p.properties = d.properties(kind)
			}
		}
	}
	grammar, known := mqttGrammar[kind]
	d.require(known, "a server sends this type, with these flags")
	codes := grammar.codes3
	if d.version == mqtt5 {
		codes = grammar.codes5
	}
	for i := range len(p.codes) {
		d.require(strings.IndexByte(codes, p.codes[i]) >= 0, "a reason code belongs to its packet")
	}
	return p
}

// readPacket returns the next packet, and the decoder for further rules. Its error is the socket's.
func (v mqttVersion) readPacket(reader *bufio.Reader, maxSize int) (mqttPacket, *mqttDecoder, error) {
	var header []byte
	for len(header) < 2 || header[len(header)-1] >= 0x80 {
		b, err := reader.ReadByte()
		if err != nil {
			return mqttPacket{}, nil, err
		}
		header = append(header, b)
	}
	d := &mqttDecoder{version: v, rest: string(header[1:])}
	body := make([]byte, d.varint())
	if _, err := io.ReadFull(reader, body); err != nil {
		return mqttPacket{}, nil, err
	}
	d.rest = string(body)
	d.require(len(header)+len(body) <= maxSize, "[MQTT-3.1.2-24] a packet is within the Maximum Packet Size")
	var p mqttPacket
	if mqttKind(header[0]&0xf0) == mqttPublish {
		p = d.publish(header[0])
	} else {
		p = d.reply(mqttKind(header[0]))
	}
	d.require(d.rest == "", "a packet ends with its last field")
	return p, d, nil
}
