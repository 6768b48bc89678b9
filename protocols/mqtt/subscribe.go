package mqtt

import "github.com/mochi-mqtt/server/v2/packets"

// Subscription is a topic filter and the highest QoS wanted for it.
type Subscription struct {
	Filter string
	QoS    byte
}

// Subscribe asks for one or more subscriptions (3.8).
type Subscribe struct {
	ID            uint16
	Subscriptions []Subscription
}

// DecodeSubscribe decodes a SUBSCRIBE frame and validates its filters.
func DecodeSubscribe(f Frame) (Subscribe, error) {
	pk := mochiPacket(TypeSubscribe)
	if err := mochiDecode(f, pk.SubscribeDecode); err != nil {
		return Subscribe{}, err
	}
	if err := checkFilters(&pk); err != nil {
		return Subscribe{}, err
	}
	s := Subscribe{ID: pk.PacketID, Subscriptions: make([]Subscription, len(pk.Filters))}
	for i, sub := range pk.Filters {
		s.Subscriptions[i] = Subscription{Filter: sub.Filter, QoS: sub.Qos}
	}
	return s, nil
}

// Append appends the packet to dst, which is returned unchanged with an error.
func (s Subscribe) Append(dst []byte) ([]byte, error) {
	pk := mochiPacket(TypeSubscribe)
	pk.PacketID = s.ID
	for _, sub := range s.Subscriptions {
		pk.Filters = append(pk.Filters, packets.Subscription{Filter: sub.Filter, Qos: sub.QoS})
	}
	if err := checkFilters(&pk); err != nil {
		return dst, err
	}
	return mochiAppend(dst, TypeSubscribe, pk.SubscribeEncode)
}

// Unsubscribe ends one or more subscriptions (3.10).
type Unsubscribe struct {
	ID      uint16
	Filters []string
}

// DecodeUnsubscribe decodes an UNSUBSCRIBE frame and validates its filters.
func DecodeUnsubscribe(f Frame) (Unsubscribe, error) {
	pk := mochiPacket(TypeUnsubscribe)
	if err := mochiDecode(f, pk.UnsubscribeDecode); err != nil {
		return Unsubscribe{}, err
	}
	if err := checkFilters(&pk); err != nil {
		return Unsubscribe{}, err
	}
	u := Unsubscribe{ID: pk.PacketID, Filters: make([]string, len(pk.Filters))}
	for i, sub := range pk.Filters {
		u.Filters[i] = sub.Filter
	}
	return u, nil
}

// Append appends the packet to dst, which is returned unchanged with an error.
func (u Unsubscribe) Append(dst []byte) ([]byte, error) {
	pk := mochiPacket(TypeUnsubscribe)
	pk.PacketID = u.ID
	for _, filter := range u.Filters {
		pk.Filters = append(pk.Filters, packets.Subscription{Filter: filter})
	}
	if err := checkFilters(&pk); err != nil {
		return dst, err
	}
	return mochiAppend(dst, TypeUnsubscribe, pk.UnsubscribeEncode)
}

func checkFilters(pk *packets.Packet) error {
	t := Type(pk.FixedHeader.Type)
	if pk.PacketID == 0 {
		return zeroID(t)
	}
	if len(pk.Filters) == 0 {
		return malformed(t, "there is no topic filter") // [MQTT-3.8.3-3] [MQTT-3.10.3-2]
	}
	for _, sub := range pk.Filters {
		if sub.Qos > maxQoS {
			return malformed(t, "requested QoS is %d", sub.Qos)
		}
		if err := checkFilter(t, sub.Filter); err != nil {
			return err
		}
	}
	return nil
}

// SubackFailure is the code for a subscription that was refused.
const SubackFailure = 0x80

// Suback answers a SUBSCRIBE (3.9).
type Suback struct {
	ID    uint16
	Codes []byte // the granted QoS or SubackFailure, for each subscription in order
}

// DecodeSuback decodes a SUBACK frame.
func DecodeSuback(f Frame) (Suback, error) {
	pk := mochiPacket(TypeSuback)
	if err := mochiDecode(f, pk.SubackDecode); err != nil {
		return Suback{}, err
	}
	s := Suback{ID: pk.PacketID, Codes: pk.ReasonCodes}
	if err := s.check(); err != nil {
		return Suback{}, err
	}
	return s, nil
}

// Append appends the packet to dst, which is returned unchanged with an error.
func (s Suback) Append(dst []byte) ([]byte, error) {
	if err := s.check(); err != nil {
		return dst, err
	}
	pk := mochiPacket(TypeSuback)
	pk.PacketID, pk.ReasonCodes = s.ID, s.Codes
	return mochiAppend(dst, TypeSuback, pk.SubackEncode)
}

func (s Suback) check() error {
	if s.ID == 0 {
		return zeroID(TypeSuback)
	}
	if len(s.Codes) == 0 {
		return malformed(TypeSuback, "there is no return code")
	}
	for _, code := range s.Codes {
		if code > maxQoS && code != SubackFailure {
			return malformed(TypeSuback, "return code %#x is reserved", code) // [MQTT-3.9.3-2]
		}
	}
	return nil
}
