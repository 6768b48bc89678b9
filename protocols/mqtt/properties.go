package mqtt

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
)

// PropertyID identifies a property of MQTT 5 (2.2.2.2).
type PropertyID byte

// The properties.
const (
	PayloadFormat                 PropertyID = 0x01
	MessageExpiry                 PropertyID = 0x02
	ContentType                   PropertyID = 0x03
	ResponseTopic                 PropertyID = 0x08
	CorrelationData               PropertyID = 0x09
	SubscriptionID                PropertyID = 0x0B
	SessionExpiry                 PropertyID = 0x11
	AssignedClientID              PropertyID = 0x12
	ServerKeepAlive               PropertyID = 0x13
	AuthenticationMethod          PropertyID = 0x15
	AuthenticationData            PropertyID = 0x16
	RequestProblemInformation     PropertyID = 0x17
	WillDelay                     PropertyID = 0x18
	RequestResponseInformation    PropertyID = 0x19
	ResponseInformation           PropertyID = 0x1A
	ServerReference               PropertyID = 0x1C
	ReasonString                  PropertyID = 0x1F
	ReceiveMaximum                PropertyID = 0x21
	TopicAliasMaximum             PropertyID = 0x22
	TopicAlias                    PropertyID = 0x23
	MaximumQoS                    PropertyID = 0x24
	RetainAvailable               PropertyID = 0x25
	UserProperty                  PropertyID = 0x26
	MaximumPacketSize             PropertyID = 0x27
	WildcardSubscriptionAvailable PropertyID = 0x28
	SubscriptionIDAvailable       PropertyID = 0x29
	SharedSubscriptionAvailable   PropertyID = 0x2A
)

// valueKind is how a property's value is encoded (1.5).
type valueKind byte

const (
	kindFlag valueKind = iota + 1 // a byte that is 0 or 1
	kindUint16
	kindUint32
	kindVarint
	kindBinary
	kindText
	kindPair
)

// propertyRules is table 2-4, without AUTH, which is never decoded.
var propertyRules = [256]struct {
	name string
	kind valueKind
	in   places
}{
	PayloadFormat:                 {"Payload Format Indicator", kindFlag, inMessages},
	MessageExpiry:                 {"Message Expiry Interval", kindUint32, inMessages},
	ContentType:                   {"Content Type", kindText, inMessages},
	ResponseTopic:                 {"Response Topic", kindText, inMessages},
	CorrelationData:               {"Correlation Data", kindBinary, inMessages},
	SubscriptionID:                {"Subscription Identifier", kindVarint, inPublish | inSubscribe},
	SessionExpiry:                 {"Session Expiry Interval", kindUint32, inConnect | inEndings},
	AssignedClientID:              {"Assigned Client Identifier", kindText, inConnack},
	ServerKeepAlive:               {"Server Keep Alive", kindUint16, inConnack},
	AuthenticationMethod:          {"Authentication Method", kindText, inConnect | inConnack},
	AuthenticationData:            {"Authentication Data", kindBinary, inConnect | inConnack},
	RequestProblemInformation:     {"Request Problem Information", kindFlag, inConnect},
	WillDelay:                     {"Will Delay Interval", kindUint32, inWill},
	RequestResponseInformation:    {"Request Response Information", kindFlag, inConnect},
	ResponseInformation:           {"Response Information", kindText, inConnack},
	ServerReference:               {"Server Reference", kindText, inEndings},
	ReasonString:                  {"Reason String", kindText, inVerdicts | inReleases},
	ReceiveMaximum:                {"Receive Maximum", kindUint16, inConnect | inConnack},
	TopicAliasMaximum:             {"Topic Alias Maximum", kindUint16, inConnect | inConnack},
	TopicAlias:                    {"Topic Alias", kindUint16, inPublish},
	MaximumQoS:                    {"Maximum QoS", kindFlag, inConnack},
	RetainAvailable:               {"Retain Available", kindFlag, inConnack},
	UserProperty:                  {"User Property", kindPair, ^places(0)},
	MaximumPacketSize:             {"Maximum Packet Size", kindUint32, inConnect | inConnack},
	WildcardSubscriptionAvailable: {"Wildcard Subscription Available", kindFlag, inConnack},
	SubscriptionIDAvailable:       {"Subscription Identifier Available", kindFlag, inConnack},
	SharedSubscriptionAvailable:   {"Shared Subscription Available", kindFlag, inConnack},
}

// String returns the property's name in the standard.
func (id PropertyID) String() string {
	if propertyRules[id].name == "" {
		return fmt.Sprintf("property 0x%02X", byte(id))
	}
	return propertyRules[id].name
}

// Properties is a valid property block without its length (2.2.2).
type Properties []byte

// Property is one property. Its slices alias the block.
type Property struct {
	ID     PropertyID
	Number uint32 // the value of a numeric property
	Name   []byte // only for UserProperty
	Value  []byte // the value of any other
	Raw    []byte // the whole encoded property
}

// All yields the properties in order.
func (ps Properties) All() iter.Seq[Property] {
	return func(yield func(Property) bool) {
		var p Property
		for rest := ps; len(rest) > 0 && p.read(rest) && yield(p); {
			rest = rest[len(p.Raw):]
		}
	}
}

// AppendNumber appends a numeric property, in the width that it has.
func (ps Properties) AppendNumber(id PropertyID, n uint32) Properties {
	ps = append(ps, byte(id))
	switch propertyRules[id].kind {
	case kindFlag:
		return append(ps, byte(n))
	case kindUint16:
		return binary.BigEndian.AppendUint16(ps, uint16(n))
	case kindUint32:
		return binary.BigEndian.AppendUint32(ps, n)
	case kindVarint:
		return appendVarint(ps, int(n))
	}
	panic(id.String() + " is not a number")
}

// AppendBytes appends a string or binary property of at most MaxStringLength bytes.
func (ps Properties) AppendBytes(id PropertyID, value []byte) Properties {
	return appendField(append(ps, byte(id)), value)
}

// AppendUser appends a User Property. Each part has at most MaxStringLength bytes.
func (ps Properties) AppendUser(name, value []byte) Properties {
	return appendField(ps.AppendBytes(UserProperty, name), value)
}

// appendTo appends the block with its length.
func (ps Properties) appendTo(dst []byte) []byte {
	return append(appendVarint(dst, len(ps)), ps...)
}

// read sets p to the property at the start of b, and reports whether it is known and whole.
func (p *Property) read(b []byte) (ok bool) {
	*p = Property{ID: PropertyID(b[0])}
	rest := b[1:]
	switch kind := propertyRules[p.ID].kind; {
	case kind == kindFlag && len(rest) >= 1:
		p.Number, rest, ok = uint32(rest[0]), rest[1:], true
	case kind == kindUint16 && len(rest) >= 2:
		p.Number, rest, ok = uint32(binary.BigEndian.Uint16(rest)), rest[2:], true
	case kind == kindUint32 && len(rest) >= 4:
		p.Number, rest, ok = binary.BigEndian.Uint32(rest), rest[4:], true
	case kind == kindVarint:
		if n, width := readVarint(rest); width > 0 {
			p.Number, rest, ok = uint32(n), rest[width:], true
		}
	case kind == kindBinary, kind == kindText:
		p.Value, rest, ok = cutField(rest)
	case kind == kindPair:
		if p.Name, rest, ok = cutField(rest); ok {
			p.Value, rest, ok = cutField(rest)
		}
	}
	end := len(b) - len(rest)
	p.Raw = b[:end:end]
	return ok
}

// cutProperties splits a property block from the start of b and validates it for
// its place: the packet type's own, or inWill. An empty block is nil.
func cutProperties(t Type, place places, b []byte) (ps Properties, rest []byte, err error) {
	length, width := readVarint(b)
	if width <= 0 {
		return nil, nil, malformed(t, "property length is missing, padded or too long")
	}
	end := width + length
	if end > len(b) {
		return nil, nil, malformed(t, "properties run past the end")
	}
	if length == 0 {
		return nil, b[end:], nil
	}
	ps = b[width:end:end]
	return ps, b[end:], ps.check(t, place)
}

func (ps Properties) check(t Type, place places) error {
	var p Property
	var seen uint64
	for ; len(ps) > 0; ps = ps[len(p.Raw):] {
		whole := p.read(ps)
		repeatable := p.ID == UserProperty || p.ID == SubscriptionID && place == inPublish
		switch {
		case propertyRules[p.ID].in&place == 0:
			return malformed(t, "%v is not allowed here", p.ID) // 2.2.2.2
		case !whole:
			return malformed(t, "%v is cut short or badly encoded", p.ID)
		case seen&(1<<p.ID) != 0 && !repeatable:
			return violation(t, "%v is repeated", p.ID)
		}
		seen |= 1 << p.ID
		if err := p.checkValue(t, place); err != nil {
			return err
		}
	}
	if seen&(1<<AuthenticationData) != 0 && seen&(1<<AuthenticationMethod) == 0 {
		return violation(t, "%v has no %v", AuthenticationData, AuthenticationMethod) // 3.1.2.11.10
	}
	return nil
}

func (p *Property) checkValue(t Type, place places) error {
	switch propertyRules[p.ID].kind {
	case kindFlag:
		if p.Number > 1 {
			return violation(t, "%v is %d", p.ID, p.Number)
		}
	case kindPair, kindText:
		for _, text := range [...][]byte{p.Name, p.Value} {
			if err := checkPropertyText(t, place, p.ID, text); err != nil {
				return err
			}
		}
	}
	switch p.ID {
	case TopicAlias:
		if p.Number == 0 {
			return refuse(TopicAliasInvalid, t, "%v is 0", p.ID) // [MQTT-3.3.2-8]
		}
	case SubscriptionID, ReceiveMaximum, MaximumPacketSize:
		if p.Number == 0 {
			return violation(t, "%v is 0", p.ID)
		}
	case ResponseTopic:
		if len(p.Value) == 0 || bytes.ContainsAny(p.Value, "+#") {
			return violation(t, "%v is empty or holds a wildcard", p.ID) // [MQTT-3.3.2-14]
		}
	}
	return nil
}

// checkPropertyText is stricter for a message, whose properties reach other clients.
func checkPropertyText(t Type, place places, id PropertyID, text []byte) error {
	if _, width := findUnsafe(text); width == 0 {
		return nil
	}
	if err := checkText(t, id.String(), text); err != nil || place&inMessages == 0 {
		return err
	}
	return malformed(t, "%v holds a control character or a non-character", id) // 1.5.4
}
