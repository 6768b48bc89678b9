package mqtt

import (
	"strings"

	"github.com/mochi-mqtt/server/v2/packets"
)

// Subscription is a topic filter and its options (3.8.3.1). Below V5 the only option is QoS.
type Subscription struct {
	Filter            string
	QoS               byte
	NoLocal           bool
	RetainAsPublished bool
	RetainHandling    byte // send retained messages: 0 always, 1 to a new subscription, 2 never
}

// Subscribe asks for one or more subscriptions (3.8).
type Subscribe struct {
	ID             uint16
	SubscriptionID uint32 // 0 if absent
	Subscriptions  []Subscription
}

// DecodeSubscribe decodes a SUBSCRIBE frame. Its filters pass CheckText, but have
// yet to pass ValidateFilter.
func DecodeSubscribe(f Frame) (Subscribe, error) {
	id, ps, list, err := takeListHeader(&f)
	if err == nil {
		err = checkOptions(list, f.Version)
	}
	pk := mochiPacket(TypeSubscribe, f.Version)
	if err == nil {
		err = mochiError(TypeSubscribe, pk.SubscribeDecode(f.Body))
	}
	if err != nil {
		return Subscribe{}, err
	}
	s := Subscribe{ID: id, Subscriptions: make([]Subscription, len(pk.Filters))}
	for p := range ps.All() {
		if p.ID == SubscriptionID {
			s.SubscriptionID = p.Number
		}
	}
	for i, in := range pk.Filters {
		s.Subscriptions[i] = Subscription{strings.Clone(in.Filter), in.Qos, in.NoLocal, in.RetainAsPublished, in.RetainHandling}
	}
	return s, nil
}

// takeListHeader reads what comes before the list in a SUBSCRIBE, SUBACK or UNSUBSCRIBE.
func takeListHeader(f *Frame) (id uint16, ps Properties, list []byte, err error) {
	if id, list, err = cutID(f.Type, f.Body); err != nil {
		return 0, nil, nil, err
	}
	if ps, err = f.takeProperties(2, f.Type.place()); err != nil {
		return 0, nil, nil, err
	}
	if f.Version == V5 {
		list = f.Body[3:]
	}
	if len(list) == 0 {
		err = violation(f.Type, "the payload is empty") // [MQTT-3.8.3-2] [MQTT-3.10.3-2]
	}
	return id, ps, list, err
}

// checkOptions looks at the byte after each filter before mochi does, which in V5
// panics if it is missing and ignores its reserved bits and values.
func checkOptions(list []byte, v Version) error {
	reserved := byte(0xfc)
	if v == V5 {
		reserved = 0xc0
	}
	for len(list) > 0 {
		_, rest, _ := cutField(list)
		switch {
		case len(rest) == 0:
			return malformed(TypeSubscribe, "a filter is cut short or has no options")
		case rest[0]&reserved != 0:
			return malformed(TypeSubscribe, "reserved option bits are set") // [MQTT-3.8.3-5]
		case rest[0]&3 == 3:
			return violation(TypeSubscribe, "maximum QoS is 3")
		case rest[0]>>4 == 3:
			return violation(TypeSubscribe, "retain handling is 3")
		}
		list = rest[1:]
	}
	return nil
}

// Append appends the packet to dst.
func (s Subscribe) Append(dst []byte, v Version) []byte {
	pk := mochiPacket(TypeSubscribe, v)
	pk.PacketID, pk.Properties.SubscriptionIdentifier = s.ID, []int{int(s.SubscriptionID)} // mochi leaves out a zero.
	for _, sub := range s.Subscriptions {
		pk.Filters = append(pk.Filters, packets.Subscription{
			Filter: sub.Filter, Qos: sub.QoS, NoLocal: sub.NoLocal, RetainAsPublished: sub.RetainAsPublished, RetainHandling: sub.RetainHandling,
		})
	}
	return mochiAppend(dst, pk.SubscribeEncode)
}

// Unsubscribe ends one or more subscriptions (3.10).
type Unsubscribe struct {
	ID      uint16
	Filters []string
}

// DecodeUnsubscribe decodes an UNSUBSCRIBE frame. Its filters pass CheckText, but
// have yet to pass ValidateFilter.
func DecodeUnsubscribe(f Frame) (Unsubscribe, error) {
	id, _, _, err := takeListHeader(&f)
	pk := mochiPacket(TypeUnsubscribe, f.Version)
	if err == nil {
		err = mochiError(TypeUnsubscribe, pk.UnsubscribeDecode(f.Body))
	}
	if err != nil {
		return Unsubscribe{}, err
	}
	u := Unsubscribe{ID: id, Filters: make([]string, len(pk.Filters))}
	for i, in := range pk.Filters {
		u.Filters[i] = strings.Clone(in.Filter)
	}
	return u, nil
}

// Suback answers a SUBSCRIBE (3.9).
type Suback struct {
	ID      uint16
	Reasons []Reason // the granted QoS or a failure, for each subscription in order
}

// DecodeSuback decodes a SUBACK frame.
func DecodeSuback(f Frame) (Suback, error) {
	id, _, list, err := takeListHeader(&f)
	if err != nil {
		return Suback{}, err
	}
	s := Suback{ID: id, Reasons: make([]Reason, len(list))}
	for i, code := range list {
		s.Reasons[i] = Reason(code)
		if err := s.Reasons[i].check(TypeSuback); err != nil {
			return Suback{}, err
		}
		if f.Version != V5 && s.Reasons[i] > UnspecifiedError {
			return Suback{}, violation(TypeSuback, "return code 0x%02X is reserved", code) // [MQTT-3.9.3-2]
		}
	}
	return s, nil
}

// Append appends the packet to dst. Below V5 every failure is 0x80.
func (s Suback) Append(dst []byte, v Version) []byte {
	pk := mochiReply(TypeSuback, v, s.ID, s.Reasons)
	return mochiAppend(dst, pk.SubackEncode)
}

// Unsuback answers an UNSUBSCRIBE (3.11).
type Unsuback struct {
	ID      uint16
	Reasons []Reason // for each filter in order; not sent below V5
}

// Append appends the packet to dst.
func (u Unsuback) Append(dst []byte, v Version) []byte {
	pk := mochiReply(TypeUnsuback, v, u.ID, u.Reasons)
	return mochiAppend(dst, pk.UnsubackEncode)
}

func mochiReply(t Type, v Version, id uint16, list []Reason) packets.Packet {
	pk := mochiPacket(t, v)
	pk.PacketID, pk.ReasonCodes = id, make([]byte, len(list))
	for i, reason := range list {
		if v != V5 && reason.Failed() {
			reason = UnspecifiedError
		}
		pk.ReasonCodes[i] = reason.code(t)
	}
	return pk
}
