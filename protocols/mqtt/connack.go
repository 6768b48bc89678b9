package mqtt

import (
	"bytes"
	"slices"

	"github.com/mochi-mqtt/server/v2/packets"
)

// returnCodes holds the meaning of each return code below V5 (3.2.2.3 of 3.1.1).
var returnCodes = []Reason{
	Success, UnsupportedProtocolVersion, ClientIdentifierNotValid, ServerUnavailable, BadUserNameOrPassword, NotAuthorized,
}

// Connack answers a CONNECT (3.2).
type Connack struct {
	SessionPresent bool // not sent in V31 or with a refusal
	Reason         Reason

	// The properties of V5. One that is zero or empty is left out.
	AssignedClientID  string
	ServerKeepAlive   uint16
	ReceiveMaximum    uint16
	TopicAliasMaximum uint16
	MaximumPacketSize uint32
	ReasonString      string // Append makes it legal and cuts it to 1 KiB
}

// Append appends the packet to dst. Below V5 it appends nothing for a reason that
// has no return code, since the server must then just hang up [MQTT-3.2.2-6 of 3.1.1].
func (c Connack) Append(dst []byte, v Version) []byte {
	if c.Reason == ServerShuttingDown {
		c.Reason = ServerUnavailable // Only DISCONNECT can carry the former.
	}
	pk := mochiPacket(TypeConnack, v)
	pk.SessionPresent = c.SessionPresent && c.Reason == Success && v != V31 // [MQTT-3.2.2-6]
	if v == V5 {
		pk.ReasonCode = c.Reason.code(TypeConnack)
		pk.Properties = packets.Properties{
			AssignedClientID: c.AssignedClientID, ServerKeepAlive: c.ServerKeepAlive, ServerKeepAliveFlag: c.ServerKeepAlive != 0,
			ReceiveMaximum: c.ReceiveMaximum, TopicAliasMaximum: c.TopicAliasMaximum, MaximumPacketSize: c.MaximumPacketSize,
			ReasonString: string(reasonText(c.ReasonString)),
		}
	} else {
		code := slices.Index(returnCodes, c.Reason)
		if code < 0 {
			return dst
		}
		pk.ReasonCode = byte(code)
	}
	return mochiAppend(dst, pk.ConnackEncode)
}

// DecodeConnack decodes a CONNACK frame for a client. It sets only SessionPresent
// and Reason, and returns the properties whole, as a server may send any of them.
func DecodeConnack(f Frame) (Connack, Properties, error) {
	ps, err := f.takeProperties(2, inConnack)
	if err != nil {
		return Connack{}, nil, err
	}
	pk := mochiPacket(TypeConnack, f.Version)
	if err := pk.ConnackDecode(f.Body); err != nil {
		return Connack{}, nil, mochiError(TypeConnack, err)
	}
	c := Connack{SessionPresent: pk.SessionPresent, Reason: Reason(pk.ReasonCode)}
	switch {
	case f.Body[0] > 1:
		err = malformed(TypeConnack, "reserved acknowledge flags are set") // [MQTT-3.2.2-1]
	case c.SessionPresent && c.Reason != Success:
		err = violation(TypeConnack, "a refusal has session present set") // [MQTT-3.2.2-6]
	case f.Version == V5:
		if err = checkEnd(TypeConnack, len(f.Body)-3); err == nil {
			err = c.Reason.check(TypeConnack)
		}
	case int(pk.ReasonCode) < len(returnCodes):
		c.Reason = returnCodes[pk.ReasonCode]
	default:
		err = violation(TypeConnack, "return code %d is reserved", pk.ReasonCode)
	}
	return c, bytes.Clone(ps), err
}
